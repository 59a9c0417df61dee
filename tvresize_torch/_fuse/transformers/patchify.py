"""The `patchify` methods of Qwen2-VL and its relatives, whose reshaping is too long to follow."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import check
from ..deferred import Deferred, Step
from ..plan import Patches, Plan
from .features import handle_of
from .handles import deferred_of
from .session import Session, closed

_MODELS = (
    *("CohereCompass", "Ernie4_5_VLMoe", "Glm46V", "Glm4v", "Glm5Next", "GlmImage", "Glmga"),
    *("MiniMaxM3VL", "Ovis2_5", "Qwen2VL", "VideoLlama3"),
)
# By the class that defines the method, how many dimensions its input has.
RANKS = {
    **{f"{model}ImageProcessorPil": 3 for model in _MODELS},
    **{f"{model}ImageProcessor": 4 for model in _MODELS},
    "Qwen2VLVideoProcessor": 5,
}
_EXAMPLE = {"patch_size": 3, "merge_size": 2, "temporal_patch_size": 4}
_verdicts: dict[Callable[..., Any], bool] = {}


def patchify(_: Session, method: Any, arguments: Any, named: Any) -> Any:
    images, *sizes = arguments
    rank, image = RANKS[method.__qualname__.partition(".")[0]], deferred_of(images)
    run = partial(closed, method)
    if method.__func__ not in _verdicts:
        _verdicts[method.__func__] = check.agree(
            lambda image: _cut(run, rank, image.unstack(), **_EXAMPLE),
            partial(run, **_EXAMPLE),
            [_example(rank)],
        )
    if _verdicts[method.__func__] and type(image) is Deferred and image.value is None:
        cut = _cut(run, rank, image, *sizes, **named)
        if not isinstance(cut, str):
            return handle_of(cut[0]), *cut[1:]
    return method(images, *sizes, **named)


def _cut(run: Any, rank: int, image: Deferred, /, *sizes: Any, **named: Any) -> Any:
    """The patches and their grid, or a reason."""

    def record(plan: Plan, patch_size: int, merge_size: int, temporal_patch_size: int) -> Plan:
        floats = plan.convert(torch.float32, Tensor.float) if rank == 3 else plan
        return floats.cut(Patches(patch_size, merge_size, temporal_patch_size))

    if len(image.shape) != rank or len(image.plans[0].leading) != (rank == 5):
        return "its input has other dimensions"
    step = Step("patchify", record, lambda *call, **more: run(*call, **more)[0], sizes, named)
    patches = image.then(step)
    if isinstance(patches, str):
        return patches
    return patches, *patches.plans[0].grid[rank < 5 :]


def _example(rank: int) -> Any:
    image = check.arrays()[1][:, :12]
    if rank == 3:
        return image.copy()
    frames = np.stack([image + 37 * i for i in range(5)])
    return torch.from_numpy(frames if rank == 4 else frames[None])
