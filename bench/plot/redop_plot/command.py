"""Draws redop-bench's results, from CSV or JSON files, as SVG and PNG."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .figures import draw_all
from .reading import read_file
from .results import InputError, Row, merge_repeats
from .summary import print_summary

HEADLINE_VARIANTS = ("redop-alloc", "redop-kernel", "plain")


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="redop-plot", description=__doc__)
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="from redop-bench -o")
    add("-o", "--output", default="redop", metavar="PREFIX", help="of the pictures' names (redop)")
    add("--variants", metavar="LIST", help="draw only these")
    add("--decimal", choices=[".", ","], metavar="MARK", help="a CSV's decimal mark, . or ,")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--headline", action="store_true", help="draw one picture, of the main speed-ups")
    only("--summary", action="store_true", help="print means and intervals, and draw nothing")
    return parser.parse_args(argv)


def select(rows: list[Row], arguments: argparse.Namespace) -> list[Row]:
    present = list(dict.fromkeys(row.variant for row in rows))
    wanted = [name for name in HEADLINE_VARIANTS if name in present] if arguments.headline else []
    if arguments.variants:
        wanted = [name.strip() for name in arguments.variants.split(",")]
    for name in wanted:
        if name not in present:
            raise InputError(f'the files have no variant "{name}", only {", ".join(present)}')
    return [row for name in wanted for row in rows if row.variant == name] or rows


def main(argv: Sequence[str]) -> int:
    arguments = parse_arguments(argv)
    try:
        rows = []
        for path in arguments.files:
            found = read_file(path, arguments.decimal)
            if not found:
                print(f"redop-plot: {path} has no finished rows", file=sys.stderr)
            rows += found
        if not rows:
            return 1
        rows = select(merge_repeats(rows), arguments)
        if arguments.summary:
            print_summary(rows)
        else:
            draw_all(rows, arguments.output, arguments.headline)
    except InputError as error:
        print(f"redop-plot: {error}", file=sys.stderr)
        return 1
    return 0
