"""Runs benchmark suites, saves their results and rewrites the tables in docs/performance.md."""

import argparse
import sys
import traceback
from pathlib import Path

import torch

from . import charts
from .harness import ban, compare, results, suites, tables


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add, add_mode = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("suites", nargs="*", help=f"default: all that can run here, of {', '.join(suites.NAMES)}")
    add("--only", metavar="REGEX", help="run matching rows or tables; only --results saves them")
    add_mode("--results", type=Path, metavar="FOLDER", help="save there, and leave docs/ alone")
    add_mode("--docs", action="store_true", help="only rewrite docs/ from the saved results")
    add_mode(
        "--ban", metavar="NAMES", help="time GPU rows without each of these kernels: a,b or all"
    )
    add_mode("--compare", nargs=2, type=Path, metavar=("OLD", "NEW"), help="show the slower rows")
    args = parser.parse_args()

    devices = {"cpu": args.ban is None, "gpu": torch.cuda.is_available()}
    runnable = [suite for suite in suites.NAMES if devices[suite.partition("_")[0]]]
    if not runnable:
        parser.error("--ban needs a GPU")
    if refused := [suite for suite in args.suites if suite not in runnable]:
        parser.error(f"cannot run {refused} here; choose from {runnable}")
    args.suites = args.suites or runnable
    return args


def update_docs() -> None:
    for page in tables.PAGES:
        page.write_text(tables.filled(page.read_text()))
    charts.draw_all()


def run(names: list[str], only: str | None, folder: Path | None) -> None:
    """A suite that fails does not keep the others from running."""
    failed = []
    for suite in names:
        try:
            measured = suites.run(suite, only)
        except Exception:
            traceback.print_exc()
            failed.append(suite)
            continue
        if measured.tables and (folder or only is None):
            results.save(measured, suite, folder or results.SAVED)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")
    if only is None and folder is None:
        update_docs()


def main() -> None:
    args = parse_arguments()
    if args.docs:
        update_docs()
    elif args.compare:
        sys.exit(1 if compare.report(*args.compare) else 0)
    elif args.ban is not None:
        ban.report(args.suites, args.only, args.ban.split(","))
    else:
        run(args.suites, args.only, args.results)


if __name__ == "__main__":
    main()
