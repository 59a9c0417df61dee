"""The time of `correlate` against kernel size, for each rank."""

from collections.abc import Callable, Iterator, Sequence

from . import correlations, report
from .gpu_correlate import measure_case
from .measure import OURS, Row

CASES = correlations.cases(
    {1: [3, 10, 31, 100, 255, 700, 2047], 2: [2, 3, 5, 7, 10, 15, 22, 31], 3: [2, 3, 4, 5]}
)


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    return (measure_case(case) for case in CASES if wanted(case.name))


def plot(rows: Sequence[Row]) -> None:
    from matplotlib.figure import Figure

    by_name = {row.name: row for row in rows}
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    for panel, (rank, shape) in zip(panels, correlations.SHAPES.items(), strict=True):
        cases = [case for case in CASES if case.rank == rank]
        sides, measured = [case.side for case in cases], [by_name[case.name] for case in cases]
        for contender in ("cuDNN", "naive", OURS):
            panel.loglog(sides, [row.time[contender] for row in measured], "o-", label=contender)
        panel.loglog(sides, [row.floor for row in measured], "k:", label="floor")
        panel.set_xticks(sides, map(str, sides))
        panel.minorticks_off()
        panel.set(title=" x ".join(f"{size:,}" for size in shape), xlabel="kernel side")
    panels[0].set_ylabel("microseconds")
    panels[0].legend(frameon=False)
    figure.savefig(report.DOCS / "correlate.png", dpi=110)
