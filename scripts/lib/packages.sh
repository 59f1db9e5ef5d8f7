# shellcheck shell=bash
# Installs what the scripts need: system packages from Debian, and environments from conda-forge.

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# quietly LOG COMMAND...: shows the command's output only if it fails.
quietly() {
    local log=$1
    shift
    mkdir -p "$(dirname "$log")"
    "$@" >"$log" 2>&1 && return
    tail -n 60 "$log" >&2
    echo "${0##*/}: '$*' failed; all of its output is in $log" >&2
    return 1
}

# The first python3 on PATH may be one that cannot see Debian's modules.
system_python() {
    if [ -x /usr/bin/python3 ]; then /usr/bin/python3 "$@"; else python3 "$@"; fi
}

# need_packages GROUP...: installs the missing packages of these groups of packages.txt.
need_packages() {
    local wanted missing=() package as_root=() groups="$*"
    wanted=$(sed -n -E "s/^(${groups// /|}): *//p" scripts/lib/packages.txt | xargs -n 1 | sort -u)
    if ! command -v dpkg-query apt-get >/dev/null || [ ! -e /etc/debian_version ]; then
        echo "This system is not Debian, so nothing is installed for you. If a step fails, install"
        echo "your system's equivalents of these Debian packages:"
        echo "$wanted" | fmt -w 90 | sed 's/^/    /'
        return
    fi
    for package in $wanted; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if [ "$(id -u)" -ne 0 ]; then
        command -v sudo >/dev/null ||
            die "there is no sudo; as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    # One unreachable source fails the update, yet the others may have all that is needed.
    quietly build/logs/apt-update.log "${as_root[@]}" apt-get update || true
    quietly build/logs/apt-install.log "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=120 "${missing[@]}" ||
        die "could not install: ${missing[*]}"
}

# need_conda NAME PACKAGE...: makes build/conda/NAME an environment that has these packages.
need_conda() {
    local name=$1 prefix=$PWD/build/conda/$1
    shift
    [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ] || return 0
    command -v micromamba >/dev/null || die "install micromamba, to get these from conda-forge: $*"
    echo "Installing from conda-forge into build/conda/$name: $*"
    rm -rf "$prefix"
    quietly "build/logs/conda-$name.log" \
        micromamba create -y -p "$prefix" --override-channels -c conda-forge "$@" ||
        die "could not install: $*"
    echo "$*" >"$prefix/.packages"
}

# need_pypi NAME PINS: makes build/NAME a virtual environment that has the packages in the file PINS.
need_pypi() {
    local venv=build/$1 pins=$2
    cmp -s "$pins" "$venv/requirements.txt" && return
    echo "Installing from PyPI into $venv: $(xargs <"$pins")"
    if ! quietly "build/logs/$1.log" system_python -m venv --clear "$venv" ||
        ! quietly "build/logs/$1-pip.log" "$venv/bin/python" -m pip install -r "$pins"; then
        die "could not install the packages of $pins"
    fi
    cp "$pins" "$venv/requirements.txt"
}

need_test_python() {
    need_pypi python scripts/lib/python.txt
}

need_python_linters() {
    need_pypi venv scripts/lib/requirements.txt
}
