"""Finds and runs the suites. trial.py says what one is."""

import importlib
import pkgutil
import platform
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torchvision

from . import probe, tables
from .results import OURS, Results, Row, is_ours
from .trial import Tables, Trial

NAMES = [
    f"{device}_{module.name}"
    for device in ("cpu", "gpu")
    for module in pkgutil.iter_modules([str(Path(__file__).parents[1] / device)])
]


def tables_of(suite: str) -> Tables:
    return importlib.import_module(f"benchmarks.{suite.replace('_', '.', 1)}").TABLES


def cases(suite: str, only: str | None) -> Iterator[tuple[str, str, Callable[[], Trial]]]:
    """Each row whose name or table matches `only`: the table, the name and the trial's maker."""
    for table, rows in tables_of(suite).items():
        for name, make in rows.items():
            if only is None or re.search(only, name) or re.fullmatch(only, table):
                yield table, name, make


def _machine(on_gpu: bool) -> str:
    if on_gpu:
        name = torch.cuda.get_device_name()
    else:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        name = model[1] if model else platform.machine()
    return f"{name}, torch {torch.__version__}, torchvision {torchvision.__version__}"


def _measure(make: Callable[[], Trial], on_gpu: bool) -> Row:
    threads = torch.get_num_threads()
    torch.set_num_threads(threads if on_gpu else 1)
    try:
        trial = make()
        row = trial.timer(trial.calls)
    finally:
        torch.set_num_threads(threads)
    row.floor = row.floor or trial.floor
    row.extra |= trial.extra
    if on_gpu:
        with trial.setting():
            for contender in filter(is_ours, trial.calls):
                row.kernels[contender] = " ".join(probe.kernels_of(trial.calls[contender]))
    return row


def run(suite: str, only: str | None) -> Results:
    """It prints each row as it is measured, and then the tables."""
    on_gpu = suite.startswith("gpu_")
    results = Results(_machine(on_gpu), {})
    print(f"\n{suite}: {results.machine}")
    for table, name, make in cases(suite, only):
        print(f"  {table}: {name}:", end=" ", flush=True)
        row = results.tables.setdefault(table, {})[name] = _measure(make, on_gpu)
        print(f"{row.time[OURS]:.1f} us", *dict.fromkeys(row.kernels.values()), sep="; ")
    for table, rows in results.tables.items():
        print(f"\n{table}\n{tables.markdown(rows)}")
    if not results.tables:
        print("  no row matches")
    return results
