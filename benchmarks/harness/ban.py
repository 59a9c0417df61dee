"""What a family of GPU kernels is worth: the time that rows lose when it may not run."""

from collections import defaultdict
from collections.abc import Iterator

from . import gpu, probe, suites
from .results import is_ours
from .trial import Call

# A family earns its place if its ban costs this much on some row, in GPU or in wall time.
WORTHWHILE = 0.15

# The shares by which GPU time and wall time grow. None if no other family can do the work.
Cost = tuple[float, float] | None


def _cost(call: Call, rule: str) -> tuple[Cost, str]:
    """With a line that describes it. The probe watches both sides, so its own cost cancels out."""
    turns: dict[str, list[tuple[float, float]]] = {"": [], rule: []}
    for side in [*turns] * 3:
        with probe.watching(side):
            turns[side].append(gpu.gpu_and_wall_time(call))
    free, banned = ([min(times) for times in zip(*side, strict=True)] for side in turns.values())
    on_gpu, wall = (after / before - 1 for before, after in zip(free, banned, strict=True))
    return (on_gpu, wall), (
        f"GPU {free[0]:.1f} -> {banned[0]:.1f} us ({on_gpu:+.0%}), "
        f"wall {free[1]:.1f} -> {banned[1]:.1f} us ({wall:+.0%})"
    )


def _costs(call: Call, families: list[str]) -> Iterator[tuple[str, Cost, str]]:
    """Of each ban that changes which kernels run."""
    usual = probe.kernels_of(call)
    for family in usual if families == ["all"] else families:
        try:
            instead = probe.kernels_of(call, f"-{family}")
        except RuntimeError as error:
            yield family, None, f"raised: {error}"
            continue
        if instead != usual:
            cost, line = _cost(call, f"-{family}")
            yield family, cost, f"{line}; {' '.join(usual)} -> {' '.join(instead)}"


def verdict(costs: list[Cost]) -> str:
    known = [cost for cost in costs if cost]
    parts = [f"ran on {len(costs)} rows"]
    if known:
        on_gpu, wall = map(max, zip(*known, strict=True))
        parts.append(f"its ban costs at most {on_gpu:+.0%} on the GPU and {wall:+.0%} of wall time")
    if len(known) < len(costs):
        parts.append(f"nothing else can do {len(costs) - len(known)}")
    stays = any(cost is None or max(cost) >= WORTHWHILE for cost in costs)
    return f"{'stays' if stays else 'can go'}: {'; '.join(parts)}"


def report(names: list[str], only: str | None, families: list[str]) -> None:
    """Bans one family at a time, on each row where it runs."""
    costs = defaultdict(list)
    for suite in names:
        for table, name, make in suites.cases(suite, only):
            trial = make()
            with trial.setting():
                for ours in filter(is_ours, trial.calls):
                    for family, cost, line in _costs(trial.calls[ours], families):
                        print(f"{suite}, {table}: {name} [{ours}] -{family}: {line}", flush=True)
                        costs[family].append(cost)
    print()
    for family in sorted(costs):
        print(family, verdict(costs[family]))
    if unseen := {*families} - {*costs, "all"}:
        raise SystemExit(f"banning {', '.join(sorted(unseen))} changed none of these rows")
