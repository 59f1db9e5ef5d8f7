#!/bin/bash
# redop-mic-check passes the sound plugins, and names the cure for each broken one.
#
#   check_builds.sh REDOP_MIC_CHECK FOLDER
set -euo pipefail
check=$1
cd "$2"

# expect STATUS WORDS FILE...
expect() {
    local wanted=$1 words=$2 status=0 said
    shift 2
    said=$("$check" "$@" 2>&1) || status=$?
    if [ "$status" != "$wanted" ] || [[ $said != *"$words"* ]]; then
        echo "FAILED: for $* it gave $status, not $wanted with '$words': $said"
        exit 1
    fi
}

expect 0 '' first.so namespace.so
expect 1 'plain.so: it was built without offload' first.so plain.so
expect 1 'built without offload' host_only.so
expect 1 'left out the device image' no_image.so
expect 1 'not a static archive' archived.so
expect 1 'needs defined_nowhere' unresolved.so
expect 1 '-z,nodelete' bare_first.so
expect 1 '-Bsymbolic' bare_first.so
expect 2 'not a program or a shared library' first.o
expect 2 'not a program or a shared library' absent.so
expect 2 'Usage'
