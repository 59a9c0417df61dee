"""Compares our own times in two folders of results, row by row."""

from pathlib import Path

from . import results, suites
from .results import is_ours

TOLERANCE = 0.05


def _our_times(folder: Path) -> dict[str, tuple[float, str]]:
    """By label: the time, and the kernels that ran if they are known."""
    times = {}
    for suite in suites.NAMES:
        if not results.path_of(suite, folder).exists():
            continue
        for table, rows in results.load(suite, folder).tables.items():
            for name, row in rows.items():
                for clock, measured in [("", row.time), (", wall", row.wall)]:
                    for contender, time in measured.items():
                        if is_ours(contender) and time:
                            label = f"{suite}, {table}: {name} [{contender}{clock}]"
                            times[label] = time, row.kernels.get(contender, "")
    return times


def report(old_folder: Path, new_folder: Path) -> int:
    """Prints the times that have grown by more than TOLERANCE, worst first, and counts them."""
    old, new = _our_times(old_folder), _our_times(new_folder)
    growth = {label: new[label][0] / old[label][0] - 1 for label in old if label in new}
    if not growth:
        raise SystemExit(f"{old_folder} and {new_folder} have no row in common")
    slower = [label for label in growth if growth[label] > TOLERANCE]
    for label in sorted(slower, key=growth.__getitem__, reverse=True):
        (before, old_kernels), (after, kernels) = old[label], new[label]
        ran = f"; {old_kernels or '?'} -> {kernels}" if kernels else ""
        print(f"{growth[label]:+5.0%} {label}: {before:.1f} -> {after:.1f} us{ran}")
    print(
        f"{len(slower)} of {len(growth)} times are more than {TOLERANCE:.0%} slower. "
        f"{len(old) - len(growth)} are only in {old_folder}, "
        f"and {len(new) - len(growth)} only in {new_folder}."
    )
    return len(slower)
