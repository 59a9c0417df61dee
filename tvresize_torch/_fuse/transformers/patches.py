"""The functions that cut an image into patches, whose reshaping is too long to follow."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import check
from ..calls import NotFusable
from ..deferred import Deferred, Step
from ..handles import Handle, handle_of
from ..plan import Patches, Plan
from .session import Arguments, Options, Ours, Session, closed
from .steps import deferring

_MODELS = (
    *("CohereCompass", "Ernie4_5_VLMoe", "Glm46V", "Glm4v", "Glm5Next", "GlmImage", "Glmga"),
    *("MiniMaxM3VL", "Ovis2_5", "Qwen2VL", "VideoLlama3"),
)
# By the class that defines a `patchify` like Qwen2-VL's, how many dimensions its input has.
RANKS = {
    **{f"{model}ImageProcessorPil": 3 for model in _MODELS},
    **{f"{model}ImageProcessor": 4 for model in _MODELS},
    "Qwen2VLVideoProcessor": 5,
    "Qwen3VLVideoProcessor": 5,
}
_EXAMPLE = {"patch_size": 3, "merge_size": 2, "temporal_patch_size": 4}


def as_siglip(session: Session, function: Any) -> Callable[..., Any]:
    """SigLIP 2's function, whose patches have their channels last."""

    def record(plan: Plan, patch_size: int) -> Plan:
        return plan.cut(Patches(patch_size, order="HWC"))

    return deferring(session, Step("patches", record, function, (3,)))


def as_qwen(_: Session, method: Any) -> Ours:
    """Qwen2-VL's method, which also gives the grid."""
    rank, run = RANKS[method.__qualname__.partition(".")[0]], partial(closed, method)

    def record(plan: Plan, patch_size: int, merge_size: int, temporal_patch_size: int) -> Plan:
        if len(plan.source.leading) != (rank == 5):
            raise NotFusable("its input has other dimensions")
        floats = plan.convert(torch.float32, Tensor.float) if rank == 3 else plan
        return floats.cut(Patches(patch_size, merge_size, temporal_patch_size))

    def patches_of(*arguments: Any, **options: Any) -> Any:
        return run(*arguments, **options)[0]

    def cut(image: Deferred, sizes: Arguments, options: Options) -> Any:
        patches = image.then(Step("patchify", record, patches_of, sizes, options, rank))
        if isinstance(patches, str):
            return patches
        return patches, *patches.plans[0].grid[rank < 5 :]

    def compare() -> bool:
        theirs = partial(run, **_EXAMPLE)
        return check.agree(lambda x: cut(x.unstack(), (), _EXAMPLE), theirs, [_example(rank)])

    holds = check.once(method.__func__, compare)

    def ours(arguments: Arguments, options: Options) -> Any:
        image = arguments[0]
        if holds and isinstance(image, Handle) and image.deferred.value is None:
            result = cut(image.deferred, arguments[1:], options)
            if not isinstance(result, str):
                return handle_of(result[0]), *result[1:]
        return method(*arguments, **options)

    return ours


def _example(rank: int) -> Any:
    image = check.arrays()[-1]
    frames = np.stack([image + 37 * i for i in range(5)])
    return frames[0] if rank == 3 else torch.from_numpy(frames if rank == 4 else frames[None])
