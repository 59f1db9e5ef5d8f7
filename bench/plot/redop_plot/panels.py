"""Sorts rows into panels, and finds their titles."""

from collections.abc import Iterator, Sequence

from .results import Case, Row, causes_of, group

# A title, and the rows under it.
Panel = tuple[str, list[Row]]


def size_text(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} GiB"


def count_text(count: int, noun: str) -> str:
    return "" if count == 0 else f"{count} {noun}{'' if count == 1 else 's'}"


def case_phrases(case: Case) -> list[str]:
    return [
        case.collective,
        f"{case.op} of {case.type}" if case.op else "",
        "in place" if case.in_place else "",
        f"root {case.root}" if case.root else "",
        f"{case.buffers} buffers" if case.buffers else "",
        "back to back" if case.mode == "throughput" else "",
        case.device if case.device != "cpu" else "",
        count_text(case.ranks, "rank"),
        count_text(case.nodes, "node"),
        case.mpi,
        case.cpu,
        f"beside {case.other_build}" if case.other_build else "",
    ]


def titles(cases: Sequence[Case]) -> tuple[str, list[str]]:
    """What all the cases share, and what sets each apart."""
    words = [case_phrases(case) + case.settings.split() for case in cases]
    shared = set.intersection(*(set(own[1:]) for own in words)) | {""}
    common = [word for word in case_phrases(cases[0]) if word and word in shared]
    return ", ".join(common), [", ".join(w for w in own if w not in shared) for own in words]


def warning(rows: list[Row]) -> str:
    """Empty unless some of the rows are unreliable."""
    spoiled, sizes = {row.bytes for row in rows if row.unreliable}, {row.bytes for row in rows}
    if not spoiled:
        return ""
    return f"UNRELIABLE at {len(spoiled)} of {count_text(len(sizes), 'size')}: {causes_of(rows)}"


def size_panels(rows: list[Row]) -> tuple[str, list[Panel]]:
    cases = group(rows, lambda row: row.case)
    common, own = titles(list(cases))
    return common, list(zip(own, cases.values(), strict=True))


def sweeps(rows: list[Row]) -> Iterator[tuple[Case, str, list[Row]]]:
    """Rows that differ only in their rank count, with a note on their layout."""
    for case, sweep in group(rows, lambda row: row.case._replace(ranks=0, nodes=0)).items():
        layouts = {(row.case.ranks, row.case.nodes) for row in sweep}
        if len(layouts) == len({ranks for ranks, _ in layouts}):
            yield case, "", sweep
            continue
        # One rank count on different node counts cannot share a line.
        for density, part in group(sweep, lambda r: r.case.ranks / max(r.case.nodes, 1)).items():
            yield case, f", {density:.3g} a node", part


def scaling_panels(rows: list[Row]) -> tuple[str, list[Panel]]:
    """The smallest, middle and largest size that ran at several rank counts."""
    cases, chosen = [], []
    for case, layout, sweep in sweeps(rows):
        by_size = group(sweep, lambda row: row.bytes)
        sizes = sorted(s for s in by_size if len({row.case.ranks for row in by_size[s]}) > 1)
        for size in sorted({sizes[0], sizes[len(sizes) // 2], sizes[-1]} if sizes else ()):
            cases.append(case)
            chosen.append((size_text(size) + layout, by_size[size]))
    if not cases:
        return "", []
    common, own = titles(cases)
    return common, [(f"{a}, {b}", line) for a, (b, line) in zip(own, chosen, strict=True)]
