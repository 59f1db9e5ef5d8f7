#!/bin/bash
# Proves that the AVX-512F loops use nothing that Knights Landing lacks: each source is compiled,
# and then assembled by an assembler that knows only that processor's instructions.
#
#   knights_landing.sh COMPILER SOURCE... -- FLAG...
set -euo pipefail
compiler=$1
shift
sources=()
while [ "$1" != -- ]; do
    sources+=("$1")
    shift
done
shift
command -v "$compiler" >/dev/null || { echo "skipped: install $compiler" && exit 77; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
flags=(-O2 -S -D_GNU_SOURCE "$@")
[[ $compiler != *clang* ]] || flags+=(-fno-integrated-as)
features=generic64+avx512f+avx512cd+avx512er+avx512pf+avx2+fma+f16c+bmi+bmi2+lzcnt+popcnt+movbe
features+=+adx+prfchw+ibt

assemble() {
    as "-march=$features" "$work/loops.s" -o "$work/loops.o"
}

fail() {
    echo "FAILED: $*"
    exit 1
}

for source in "${sources[@]}"; do
    "$compiler" "${flags[@]}" "$source" -o "$work/loops.s"
    assemble || fail "$source uses an instruction that Knights Landing lacks"
    grep -q '%zmm' "$work/loops.s" || fail "$source has no 512-bit loop"
    echo "ok $source"
done

# The control: with Skylake's additions allowed, the same assembler has to refuse.
"$compiler" "${flags[@]}" -mavx512vl -mavx512bw -mavx512dq "${sources[0]}" -o "$work/loops.s"
! assemble 2>/dev/null || fail "the assembler took Skylake's instructions too"
