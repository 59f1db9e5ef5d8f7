"""The rows of a result file, and their statistics."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

REALS = ("median_us", "gb_per_s", "speedup", "speedup_low", "speedup_high", "ceiling_gb_per_s")


class InputError(Exception):
    """What is wrong with a file or an option, in words for the user."""


class Case(NamedTuple):
    """What must be equal for two rows to share a panel."""

    collective: str
    op: str
    type: str
    in_place: bool
    root: int
    buffers: str
    mode: str
    device: str
    ranks: int
    nodes: int
    mpi: str
    cpu: str
    settings: str
    baseline: str
    builtin_op: str
    other_build: str


@dataclass(frozen=True)
class Row:
    case: Case
    variant: str
    bytes: int
    median_us: float
    gb_per_s: float
    speedup: float
    speedup_low: float
    speedup_high: float
    ceiling_gb_per_s: float
    hidden: float
    unreliable: str  # the causes, separated by semicolons


Key = TypeVar("Key")


def group(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def causes_of(rows: Iterable[Row]) -> str:
    """Each kind of cause once. What follows a cause's colon is the detail of one size."""
    listed = (cause for row in rows for cause in row.unreliable.split(";"))
    causes = (cause.partition(":")[0].strip() for cause in listed)
    return "; ".join(dict.fromkeys(filter(None, causes)))


def strays(control: Row) -> bool:
    """As redop-bench judges it."""
    distance = max(control.speedup, 1 / control.speedup)
    return distance > 1.25 or (
        distance > 1.1 and (control.speedup_low > 1 or control.speedup_high < 1)
    )


def judge_by_controls(rows: list[Row]) -> list[Row]:
    """For a file that has no verdicts of its own."""
    spoiled = {(row.case, row.bytes) for row in rows if row.variant == "control" and strays(row)}
    return [
        replace(row, unreliable=f"{row.unreliable}; the control strayed".lstrip("; "))
        if (row.case, row.bytes) in spoiled
        else row
        for row in rows
    ]


def merge_repeats(rows: list[Row]) -> list[Row]:
    """Repeated runs give their medians, and an interval that covers all of theirs."""
    merged = []
    for key, same in group(rows, lambda row: (row.case, row.variant, row.bytes)).items():
        values = {name: statistics.median(getattr(row, name) for row in same) for name in REALS}
        values["hidden"] = statistics.median(row.hidden for row in same)
        values["speedup_low"] = min(row.speedup_low for row in same)
        values["speedup_high"] = max(row.speedup_high for row in same)
        merged.append(Row(*key, **values, unreliable=causes_of(same)))
    return merged


def mean_speedup(rows: list[Row]) -> float:
    return statistics.geometric_mean(row.speedup for row in rows)


def mean_interval(rows: list[Row]) -> tuple[float, float]:
    """The sizes' errors add in quadrature, on each side by itself. NaN if one has no interval."""
    below = math.hypot(*(math.log(row.speedup / row.speedup_low) for row in rows))
    above = math.hypot(*(math.log(row.speedup_high / row.speedup) for row in rows))
    mean = mean_speedup(rows)
    return mean / math.exp(below / len(rows)), mean * math.exp(above / len(rows))
