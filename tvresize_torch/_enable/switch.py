"""`enable` and `disable`."""

import os
import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .. import _C, _internals
from . import compiled, counts, interpolate, kernels, pillow, torchvision


@dataclass(eq=False)
class Calls:
    """What became of the eager calls, those of workers included. As a context manager, it undoes
    its `enable`."""

    _entries: frozenset[str]  # the entry points that are routed
    _counters: tuple[Counter[str], Counter[tuple[str, str]]]
    _before: "Calls | None" = field(repr=False)
    _has_ended: bool = field(default=False, repr=False)

    @property
    def taken(self) -> Counter[str]:
        """By entry point."""
        counts.collect()
        return self._counters[0]

    @property
    def passed(self) -> Counter[tuple[str, str]]:
        """By entry point and reason."""
        counts.collect()
        return self._counters[1]

    def __enter__(self) -> "Calls":
        with _lock:
            _open_blocks.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        """Blocks in different threads need not nest. The one that began last does the restoring."""
        with _lock:
            is_latest = _open_blocks[-1] is self
            _open_blocks.remove(self)
            self._has_ended = True
            before = self._before
            while before is not None and before._has_ended:
                before = before._before
            if is_latest:
                _install(before)

    def __str__(self) -> str:
        lines = [f"{count:9,} {entry}" for entry, count in self.taken.most_common()]
        lines.append(f"passed on: {self.passed.total():,}")
        lines += [f"{count:9,} {entry}: {why}" for (entry, why), count in self.passed.most_common()]
        return "\n".join([f"taken: {self.taken.total():,}", *lines])


_in_force: Calls | None = None
_open_blocks: list[Calls] = []
_lock = threading.Lock()


def enable(*, interpolate: bool = True, torchvision: bool = True, pillow: bool = True) -> Calls:
    """Sends the whole process's resizes through our kernels, wherever they give the same answer
    sooner. Also a context manager.

    Args:
        interpolate: `torch.nn.functional.interpolate`, and so `torch.nn.Upsample`.
        torchvision: Tensors in its v1 and v2 `resize` and `resized_crop`, and the transforms.
        pillow: `PIL.Image.Image.resize`, and so PIL images in torchvision.

    Returns:
        The counts of calls, in `taken` and `passed`, with those of workers that start later. They
        run until `disable`.

    Example:
        >>> upsample = torch.nn.Upsample(scale_factor=8, mode="bilinear")
        >>> with tvr.enable() as calls:
        ...     logits = upsample(torch.rand(1, 21, 64, 64))
        >>> calls.taken.total() + calls.passed.total()
        1
    """
    wanted = {"interpolate": interpolate, "torchvision": torchvision, "pillow": pillow}
    return _enable(frozenset(entry for entry, routed in wanted.items() if routed))


def _enable(entries: frozenset[str]) -> Calls:
    with _lock:
        so_far = _in_force._counters if _in_force else (Counter(), Counter())
        calls = Calls(entries, so_far, _in_force)
        _install(calls)
    return calls


def disable() -> None:
    """Undoes `enable`, however often it was called.

    Example:
        >>> calls = tvr.enable()
        >>> tvr.disable()
        >>> larger = torch.nn.functional.interpolate(torch.rand(1, 21, 64, 64), scale_factor=8)
        >>> print(calls)
        taken: 0
        passed on: 0
    """
    with _lock:
        _install(None)


def _install(calls: Calls | None) -> None:
    global _in_force
    counts.collect()
    _in_force = calls
    entries = calls._entries if calls else frozenset()
    if calls:
        counts.taken, counts.passed = calls._counters
        _internals.inherited_by_children()[__name__] = _Heritage()
    else:
        counts.stop_listening()
        _internals.inherited_by_children().pop(__name__, None)
    _C.take_gradients("interpolate" in entries or "torchvision" in entries)
    # First in and last out, because torchvision calls `interpolate`.
    if entries & {"interpolate", "torchvision"}:
        kernels.install()
        torchvision.attach(routed="torchvision" in entries)
    if "interpolate" in entries:
        interpolate.HOOK.attach(interpolate.attempt)
    else:
        interpolate.HOOK.detach()
        compiled.unmark_caches()
    if not entries & {"interpolate", "torchvision"}:
        torchvision.detach()
    if "pillow" in entries:
        pillow.HOOK.attach(pillow.attempt)
    else:
        pillow.HOOK.detach()


# ---- Workers. Each starts with the switch as it is here, and reports its calls. ----


class _Heritage:
    """It is pickled for a worker that is not forked, and takes effect there as it is unpickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        addresses = [table.address for table in _tables_for_a_worker()]
        return _inherit, (_in_force._entries if _in_force else None, addresses)


def _tables_for_a_worker() -> list[counts.Table]:
    return counts.tables_for_a_worker(listen=_in_force is not None)


def _inherit(entries: frozenset[str] | None, addresses: list[counts.Address]) -> _Heritage:
    if entries is not None and _in_force is None:  # importing the script may have enabled it
        _enable(entries)
    counts.become_worker(counts.open_tables(addresses))
    return _Heritage()


def _before_fork() -> None:
    _lock.acquire()
    _tables_for_a_worker()  # so that they exist


def _after_fork_in_child() -> None:
    _lock.release()
    counts.become_worker(_tables_for_a_worker())


os.register_at_fork(
    before=_before_fork, after_in_parent=_lock.release, after_in_child=_after_fork_in_child
)
