"""--summary: the geometric means as text."""

import math

from .panels import count_text, size_panels, size_text, warning
from .results import Row, group, mean_interval, mean_speedup


def print_summary(rows: list[Row]) -> None:
    common, panels = size_panels(rows)
    print(common)
    for title, case_rows in panels:
        baseline = case_rows[0].case.baseline
        print(f"\n{title}: speed-up over {baseline}, geometric mean and 95% interval")
        for variant, line in group(case_rows, lambda row: row.variant).items():
            sizes = sorted(row.bytes for row in line)
            low, high = mean_interval(line)
            has_interval = variant != baseline and not math.isnan(low + high)
            interval = f"[{low:.3f}, {high:.3f}]" if has_interval else ""
            print(
                f"  {variant:16} {mean_speedup(line):7.3f}  {interval:18}"
                f"{count_text(len(sizes), 'size')}, {size_text(sizes[0])} to {size_text(sizes[-1])}"
            )
        if doubt := warning(case_rows):
            print(f"  {doubt}")
