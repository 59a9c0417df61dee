"""PIL photos through Hugging Face processors to a GPU. Wall time, until the GPU has finished."""

from functools import partial
from typing import Any

import tvresize_torch as tvr

from ..harness import gpu
from ..harness.results import OURS
from ..harness.trial import Tables, Trial
from ..workloads.pipelines import TILING, photos, processor, require_equal, tiling


def to_the_gpu(original: Any, images: list[Any], options: dict[str, Any]) -> Trial:
    ours = partial(tvr.fuse(original, "cuda"), images, return_tensors="pt", **options)
    theirs = partial(original, images, return_tensors="pt", **options)
    require_equal(ours(), theirs())
    calls = {OURS: ours, 'original, device="cuda"': partial(theirs, device="cuda")}
    return Trial(calls, gpu.times_until_finished)


def whole(name: str) -> Trial:
    return to_the_gpu(processor(name), photos(), {})


def tiles(name: str) -> Trial:
    return to_the_gpu(*tiling(name, 32))


TABLES: Tables = {
    "processors": {name: partial(whole, name) for name in ["CLIP", "Detr", "Qwen2VL", "Siglip2"]},
    "tiles": {name: partial(tiles, name) for name in TILING},
}
