#!/bin/bash
# Copies a plugin, and marks its device image as Knights Corner's: code for a device that is missing.
#
#   make_foreign.sh PLUGIN COPY
set -euo pipefail
image=$(LC_ALL=C grep -obaF $'\x7fELF' "$1" | sed -n '2s/:.*//p')
cp "$1" "$2"
# e_machine is 18 bytes into the header, and EM_K1OM is 181.
printf '\xb5\x00' | dd of="$2" bs=1 seek=$((${image:?} + 18)) conv=notrunc status=none
