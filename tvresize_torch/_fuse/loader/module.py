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

    unfused: DataLoader[Any]
    fusion: Fusion

    def __init__(self, *arguments: Any, fusion: Fusion, **options: Any) -> None:
        """A framework may make a loader again from its attributes, to add a sampler."""
        vars(self).update(vars(fuse_loader(DataLoader(*arguments, **options), fusion)))

    @property
    def calls(self) -> Calls:
        return self.fusion.calls

    def plain(self) -> DataLoader[Any]:
        """One of the original's class, with today's attributes and no workers yet."""
        loader = copy.copy(self.unfused)
        vars(loader).update(vars(self), **{ITERATOR: None})
        del loader.unfused, loader.fusion  # type: ignore[attr-defined]
        return loader

    def __iter__(self) -> Any:
        if _internals.iterates_itself(self.unfused):
            return self.as_before(iter(self.unfused))
        persists = self.persistent_workers and self.num_workers > 0
        last = vars(self)[ITERATOR] if persists else None
        run = Run(self.plain(), resolve(self.fusion.device or CPU)) if last is None else last.run
        batches = Batches(run, self.calls)
        vars(self)[ITERATOR] = batches if persists else None
        return batches

    def as_before(self, batches: Iterator[Any]) -> Iterator[Any]:
        device = self.fusion.device
        for batch in batches:
            self.calls.passed[type(self.unfused).__name__, OWN_ITERATOR] += 1
            yield batch if device is None else mapped(batch, lambda value: value.to(device))

    def __len__(self) -> int:
        return len(self.plain())

    def __getattr__(self, name: str) -> Any:
        """The methods of the original's class."""
        if "unfused" not in vars(self) or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.unfused, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.fusion.reduced(self.plain())

    def __repr__(self) -> str:
        return self.fusion.described(self.unfused)


def fuse_loader(original: DataLoader[Any], fusion: Fusion) -> FusedLoader:
    resolve(fusion.device or CPU)
    original = original.plain() if isinstance(original, FusedLoader) else original
    fused = object.__new__(FusedLoader)
    vars(fused).update(vars(original), unfused=original, fusion=fusion, **{ITERATOR: None})
    return fused
