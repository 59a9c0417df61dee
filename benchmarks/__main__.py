"""Runs benchmark suites, saves their results and rewrites the tables in docs/.

A suite is a module here named cpu_* or gpu_*, whose `run(wanted)` yields a Row for each workload
whose name `wanted` accepts. It may also define `plot(rows)`, to redraw its chart in docs/.
"""

import argparse
import importlib
import pkgutil
import re
from pathlib import Path

import torch

from . import pipelines, report
from .measure import OURS

MODULES = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
SUITES = [name for name in MODULES if name.startswith(("cpu_", "gpu_"))]


def run_suite(suite: str, only: str | None, results: Path) -> None:
    device = "cuda" if suite.startswith("gpu_") else "cpu"
    print(f"\n{suite}: {report.machine(device)}", flush=True)
    rows = []
    module = importlib.import_module(f"{__package__}.{suite}")
    for row in module.run(lambda name: re.search(only or "", name) is not None):
        print(f"  {row.name}: {row.time[OURS]:.1f} us", flush=True)
        rows.append(row)
    print(report.table(rows) if rows else "  no workload matches")
    if only is None:
        report.save(results / f"{suite}.json", device, rows)


def update_docs() -> None:
    report.rewrite_docs()
    pipelines.plot()
    for saved in report.RESULTS.glob("*.json"):
        if plot := getattr(importlib.import_module(f"{__package__}.{saved.stem}"), "plot", None):
            plot(report.load(saved)[1])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", help=f"default: all that can run here, of {SUITES}")
    parser.add_argument("--only", metavar="REGEX", help="run matching workloads and save nothing")
    parser.add_argument("--results", type=Path, help="save in this folder and leave docs/ alone")
    parser.add_argument("--docs", action="store_true", help="only rewrite docs/ from saved results")
    args = parser.parse_args()
    runnable = [s for s in SUITES if s.startswith("cpu_") or torch.cuda.is_available()]
    if refused := [suite for suite in args.suites if suite not in runnable]:
        parser.error(f"cannot run {refused} on this machine; choose from {runnable}")
    for suite in [] if args.docs else args.suites or runnable:
        run_suite(suite, args.only, args.results or report.RESULTS)
    if args.only is None and args.results is None:
        update_docs()


if __name__ == "__main__":
    main()
