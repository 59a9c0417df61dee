"""`enable` and `disable`."""

import os
import threading
from collections import Counter
from dataclasses import dataclass, field

from . import compiled, counts, interpolate, pillow, torchvision


@dataclass(eq=False)
class Calls:
    """What became of this process's eager calls. As a context manager, it undoes its `enable`."""

    entries: frozenset[str]  # the entry points that are routed
    taken: Counter[str]  # by entry point
    passed: Counter[tuple[str, str]]  # by entry point and reason
    before: "Calls | None" = field(repr=False)
    has_ended: bool = field(default=False, repr=False)

    def __enter__(self) -> "Calls":
        with _lock:
            _open_blocks.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        """Blocks in different threads need not nest. The one that began last does the restoring."""
        with _lock:
            is_latest = _open_blocks[-1] is self
            _open_blocks.remove(self)
            self.has_ended = True
            before = self.before
            while before is not None and before.has_ended:
                before = before.before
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
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


def enable(*, interpolate: bool = True, torchvision: bool = True, pillow: bool = True) -> Calls:
    """Sends the whole process's resizes through our kernels, wherever they give the same answer
    sooner. Also a context manager.

    Args:
        interpolate: `torch.nn.functional.interpolate`, and so `torch.nn.Upsample`.
        torchvision: Tensors in its v1 and v2 `resize` and `resized_crop`, and the transforms.
        pillow: `PIL.Image.Image.resize`, and so PIL images in torchvision.

    Returns:
        The counts of calls, in `taken` and `passed`. They run until `disable`.

    Example:
        >>> upsample = torch.nn.Upsample(scale_factor=8, mode="bilinear")
        >>> with tvr.enable() as calls:
        ...     logits = upsample(torch.rand(1, 21, 64, 64))
        >>> calls.taken.total() + calls.passed.total()
        1
    """
    wanted = {"interpolate": interpolate, "torchvision": torchvision, "pillow": pillow}
    entries = frozenset(entry for entry, routed in wanted.items() if routed)
    with _lock:
        so_far = (_in_force.taken, _in_force.passed) if _in_force else (Counter(), Counter())
        calls = Calls(entries, *so_far, before=_in_force)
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
    _in_force = calls
    entries = calls.entries if calls else frozenset()
    if calls:
        counts.taken, counts.passed = calls.taken, calls.passed
    # First in and last out, because torchvision calls `interpolate`.
    if entries & {"interpolate", "torchvision"}:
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
