"""SigLIP 2's cut into patches, which takes three moves: reshape, put channels last, flatten."""

from operator import methodcaller
from typing import Any

from torch import Tensor

from ..deferred import Deferred
from ..plan import Patches

_ORDER = 1, 3, 2, 4, 0


class _Tiles(Deferred):
    """An image part of the way through the cut. Its `plans` are still those of the whole image."""

    __slots__ = ("is_ordered",)

    def __init__(self, image: Deferred, shape: tuple[int, ...], replay: Any) -> None:
        super().__init__(image.plans, (), replay, image)
        # No other move or step takes an image without `outer`, and one that is not new is replayed.
        self.shape, self.outer, self.is_new = shape, None, False
        self.is_ordered = type(image) is _Tiles


def reshape(image: Deferred, *shape: Any) -> Deferred | None:
    if set(map(type, shape)) != {int}:
        return None
    replay = methodcaller("reshape", *shape)
    if type(image) is _Tiles:
        rows, columns, patch, *_ = image.shape
        if not image.is_ordered or shape != (rows * columns, -1):
            return None
        return _flattened(image, Patches(patch, order="HWC"), replay)
    if image.outer != () or len(image.shape) != 3 or len(shape) != 5 or shape[-1] < 1:
        return None
    (channels, height, width), patch = image.shape, shape[-1]
    fits = shape == (channels, height / patch, patch, width / patch, patch)
    return _Tiles(image, shape, replay) if fits and image.plans[0].can_be_cut else None


def permute(image: Deferred, *order: Any) -> Deferred | None:
    if type(image) is not _Tiles or image.is_ordered or order != _ORDER:
        return None
    name = "permute" if image.plans[0].kind is Tensor else "transpose"
    return _Tiles(image, tuple(image.shape[i] for i in order), methodcaller(name, *order))


def _flattened(tiles: _Tiles, patches: Patches, replay: Any) -> Deferred:
    plan = tiles.plans[0].cut(patches)
    flat = Deferred([plan], (), replay, tiles)
    flat.name, flat.is_new = "patches", plan.copies > 0
    return flat
