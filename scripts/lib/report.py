"""Shows what matters in a Meson test log: each failure's output and each skip's reason."""

import argparse
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

MAX_LOG_LINES = 60
MAX_LINE_LENGTH = 400
# The tests' own words, and unittest's.
SAYS_SKIPPED = re.compile(r"skipped: |OK \(.*skipped=")


def output_lines(test: dict[str, Any]) -> list[str]:
    text = test.get("stdout", "") + "\n" + test.get("stderr", "")
    return [line[:MAX_LINE_LENGTH] for line in text.splitlines() if line.strip()]


def suites(test: dict[str, Any]) -> list[str]:
    """Meson names a test "project:suite+suite / name"."""
    return list(test["name"].partition(" / ")[0].rpartition(":")[2].split("+"))


def skip_reason(lines: list[str]) -> str:
    reasons = [line for line in lines if "skip" in line.lower()] or lines or ["no reason given"]
    return reasons[-1].removeprefix("skipped: ")


def shortened(lines: list[str]) -> list[str]:
    """Keeps both ends: a sanitizer's finding is at the start, and an assertion's at the end."""
    half = MAX_LOG_LINES // 2
    if len(lines) <= MAX_LOG_LINES:
        return lines
    return [*lines[:half], f"[{len(lines) - MAX_LOG_LINES} lines left out]", *lines[-half:]]


def report(test: dict[str, Any], no_skips: list[str]) -> str:
    """Prints what there is to say of a test, and returns its outcome."""
    name, result = test["name"].rpartition(" / ")[2], test["result"]
    lines = output_lines(test)
    if result == "OK" and any(SAYS_SKIPPED.match(line) for line in lines):
        result = "SKIP"
    if result in ("OK", "EXPECTEDFAIL"):
        return "passed"
    if result == "SKIP" and not set(no_skips) & set(suites(test)):
        print(f"skipped {name}: {skip_reason(lines)}")
        return "skipped"
    cause = "it may not be skipped" if result == "SKIP" else f"{result}, exit {test['returncode']}"
    print(f"FAILED {name} ({cause})")
    for line in shortened(lines):
        print("    " + line)
    return "failed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="meson-logs/testlog.json")
    parser.add_argument("--counts", type=Path, required=True, help="gets: passed failed skipped")
    parser.add_argument("--no-skips", action="append", default=[], metavar="SUITE")
    parser.add_argument("--status", type=int, default=0, help="the exit status of meson test")
    args = parser.parse_args()

    lines = args.log.read_text().splitlines() if args.log.exists() else []
    counts = Counter(report(json.loads(line), args.no_skips) for line in lines)
    if not counts["failed"] and (args.status != 0 or not lines):
        print("FAILED: meson test did not run to its end; its output is in build/logs")
        counts["failed"] = 1
    args.counts.write_text(f"{counts['passed']} {counts['failed']} {counts['skipped']}\n")


if __name__ == "__main__":
    main()
