"""`enable` and `disable`."""

import functools
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from torch.compiler import is_dynamo_compiling

from .._internals import compile_context, never_compile
from .._originals import hands_off, untouched
from . import compiled, interpolate, pillow, torchvision
from .hook import Hook

# Takes a call's arguments, and returns our result, or why the original must give it, or None for
# a call that is the original's and does not count.
Attempt = Callable[..., Any]


@dataclass(frozen=True)
class Calls:
    """What became of this process's eager calls. As a context manager, it undoes its `enable`."""

    entries: frozenset[str]  # the entry points that are routed
    taken: Counter[str]  # by entry point
    passed: Counter[tuple[str, str]]  # by entry point and reason
    before: "Calls | None" = field(repr=False)

    def __enter__(self) -> "Calls":
        return self

    def __exit__(self, *_: object) -> None:
        _install(self.before)

    def __str__(self) -> str:
        lines = [f"{count:9,} {entry}" for entry, count in self.taken.most_common()]
        lines.append(f"passed on: {self.passed.total():,}")
        lines += [f"{count:9,} {entry}: {why}" for (entry, why), count in self.passed.most_common()]
        return "\n".join([f"taken: {self.taken.total():,}", *lines])


_in_force: Calls | None = None


def enable(*, interpolate: bool = True, torchvision: bool = True, pillow: bool = True) -> Calls:
    """Sends the whole process's resizes through our kernels, wherever they give the same answer
    sooner. Also a context manager.

    Args:
        interpolate: `torch.nn.functional.interpolate`, and so `torch.nn.Upsample`.
        torchvision: Tensors in its v1 and v2 `resize` and `resized_crop`, and the transforms.
        pillow: `PIL.Image.Image.resize`, and so PIL images in torchvision.

    Returns:
        The counts of calls, in `taken` and `passed`. They run until `disable`.
    """
    wanted = {"interpolate": interpolate, "torchvision": torchvision, "pillow": pillow}
    entries = frozenset(entry for entry, routed in wanted.items() if routed)
    counts = (_in_force.taken, _in_force.passed) if _in_force else (Counter(), Counter())
    calls = Calls(entries, *counts, before=_in_force)
    _install(calls)
    return calls


def disable() -> None:
    """Undoes `enable`, however often it was called."""
    _install(None)


def _install(calls: Calls | None) -> None:
    global _in_force
    _in_force = calls
    routes = _routes(calls) if calls else {}
    for hook in (interpolate.HOOK, pillow.HOOK, *torchvision.ATTEMPTS):
        if hook in routes:
            hook.attach(routes[hook])
        elif hook.fits:
            hook.detach()
    if interpolate.HOOK not in routes:
        compiled.unmark_caches()


def _routes(calls: Calls) -> dict[Hook, Callable[..., Any]]:
    routes = {}
    for entry, hook, attempt in [
        ("interpolate", interpolate.HOOK, interpolate.attempt),
        ("pillow", pillow.HOOK, pillow.attempt),
    ]:
        if hook.fits and entry in calls.entries:
            routes[hook] = _route(calls, entry, attempt, hook.original, hook.original)
    # torchvision's own `interpolate` is never ours to take, unless the whole call would be.
    routed = "torchvision" in calls.entries
    for hook, attempt in torchvision.ATTEMPTS.items():
        if hook.fits and (routed or "interpolate" in calls.entries):
            original = functools.partial(untouched, hook.original)
            traced = torchvision.for_dynamo(hook, routed)
            routes[hook] = _route(
                calls, "torchvision", attempt if routed else None, original, traced
            )
    return routes


def _route(
    calls: Calls,
    entry: str,
    attempt: Attempt | None,
    original: Callable[..., Any],
    traced: Callable[..., Any],
) -> Callable[..., Any]:
    taken, passed = calls.taken, calls.passed

    def route(*arguments: Any) -> Any:
        if is_dynamo_compiling():
            return traced(*arguments)
        outcome = None if attempt is None or hands_off.get() else attempt(*arguments)
        if type(outcome) is str:
            passed[entry, outcome] += 1
        elif outcome is not None:
            if compile_context() is None:
                taken[entry] += 1
            return outcome
        return original(*arguments)

    never_compile(route)
    return route


def _forget_the_parents_calls() -> None:
    if _in_force:
        _in_force.taken.clear()
        _in_force.passed.clear()


os.register_at_fork(after_in_child=_forget_the_parents_calls)
