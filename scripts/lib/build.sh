# shellcheck shell=bash
# Sets up and compiles the folders under build/.

# shellcheck source=scripts/lib/packages.sh
. scripts/lib/packages.sh

# configure NAME OPTION...: sets up build/NAME, or brings it up to date.
configure() {
    local name=$1 again=()
    shift
    [ ! -e "build/$name/meson-private/coredata.dat" ] || again=(--reconfigure)
    quietly "build/logs/$name-setup.log" meson setup "${again[@]}" "build/$name" "$@"
}

# compile NAME: builds all of build/NAME, and shows only the compiler's complaints.
compile() {
    local log=build/logs/$1-compile.log
    ninja -C "build/$1" >"$log" 2>&1 && return
    grep -v '^\[[0-9]*/[0-9]*\]' "$log" | cut -c 1-300 | tail -n 60 >&2
    return 1
}
