#!/bin/bash
# Builds a program and the example plugin with redop-mic.pc, as the docs say to, and runs them.
#
#   pkg_config.sh SOURCE_FOLDER BUILD_FOLDER CLANG MPI_FLAG...
set -euo pipefail
source=$1 build=$2 clang=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

export PKG_CONFIG_PATH=$build/offload:$build/packaging:${PKG_CONFIG_PATH:-}
read -ra flags < <(pkg-config --cflags --libs redop-mic \
    "--define-variable=includedir=$source/include" "--define-variable=libdir=$build/src")
flags+=(-O2 -Wno-unused-command-line-argument "$@")

# expect OUTPUT RANKS PROGRAM...
expect() {
    local wanted=$1 said
    shift
    said=$("$build/tests/support/launch" "$@")
    [ "$said" = "$wanted" ] || { echo "FAILED: $2 said '$said', not '$wanted'" && exit 1; }
}

"$clang" -c -DSECOND "$source/tests/mic/program.c" -o second.o "${flags[@]}"
"$clang" "$source/tests/mic/program.c" second.o -o program "${flags[@]}"
"$clang" -shared -fPIC "$source/examples/plugin.c" -o plugin.so "${flags[@]}"
"$source/offload/redop-mic-check" program plugin.so

expect '3 70' 1 ./program
expect '2 4 50, combined on a MIC device' 2 "$build/examples/plugin_host" ./plugin.so
expect '3 6 50, combined on the CPU' 3 "$build/examples/plugin_host" "$build/examples/plugin.so"

if [ "$(uname -m)" = x86_64 ]; then
    image=$(LC_ALL=C grep -obaF $'\x7fELF' plugin.so | sed -n '2s/:.*//p')
    tail -c "+$((image + 1))" plugin.so >image.so
    [[ $(objdump -d image.so) == *addpd* ]] || { echo "FAILED: the device's loop is scalar" && exit 1; }
fi
