"""What `fuse` returns for a DataLoader: one that stands in for the original."""

import copy
from collections.abc import Iterator
from typing import Any

from torch.utils.data import DataLoader

from ... import _internals
from ..._arguments.devices import resolve
from ..._calls import Calls
from ..._internals import ITERATOR
from ..fusion import Fusion
from ..sources import CPU
from .batches import mapped
from .running import Batches, Run

OWN_ITERATOR = "its class iterates in its own way"


class FusedLoader(DataLoader[Any]):
    """It has a copy of the original's attributes."""

    _unfused: DataLoader[Any]
    fusion: Fusion  # frameworks look for the arguments of `__init__` under their own names

    def __init__(self, *arguments: Any, fusion: Fusion, **options: Any) -> None:
        """A framework may make a loader again from its attributes, to add a sampler."""
        vars(self).update(vars(fuse_loader(DataLoader(*arguments, **options), fusion)))

    @property
    def calls(self) -> Calls:
        return self.fusion.calls

    def _plain(self) -> DataLoader[Any]:
        """One of the original's class, with today's attributes and no workers yet."""
        loader = copy.copy(self._unfused)
        vars(loader).update(vars(self), **{ITERATOR: None})
        del loader._unfused, loader.fusion  # type: ignore[attr-defined]
        return loader

    def __iter__(self) -> Any:
        if _internals.iterates_itself(self._unfused):
            return self._as_before(iter(self._unfused))
        persists = self.persistent_workers and self.num_workers > 0
        last = vars(self)[ITERATOR] if persists else None
        run = Run(self._plain(), resolve(self.fusion.device or CPU)) if last is None else last.run
        batches = Batches(run, self.calls)
        vars(self)[ITERATOR] = batches if persists else None
        return batches

    def _as_before(self, batches: Iterator[Any]) -> Iterator[Any]:
        device = self.fusion.device
        for batch in batches:
            self.calls.passed[type(self._unfused).__name__, OWN_ITERATOR] += 1
            yield batch if device is None else mapped(batch, lambda value: value.to(device))

    def __len__(self) -> int:
        return len(self._plain())

    def __getattr__(self, name: str) -> Any:
        """The methods of the original's class."""
        if "_unfused" not in vars(self) or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._unfused, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.fusion.reduced(self._plain())

    def __repr__(self) -> str:
        return self.fusion.described(self._unfused)


def fuse_loader(original: DataLoader[Any], fusion: Fusion) -> FusedLoader:
    resolve(fusion.device or CPU)
    original = original._plain() if isinstance(original, FusedLoader) else original
    fused = object.__new__(FusedLoader)
    vars(fused).update(vars(original), _unfused=original, fusion=fusion, **{ITERATOR: None})
    return fused
