"""Qwen2-VL's `patchify` methods, whose reshaping a stand-in cannot follow."""

from collections.abc import Callable
from typing import Any

import torch

from ..plan import Patches, Plan
from .stand_ins import StandIn


def _cut(images: StandIn, patch: int, merge: int, frames: int) -> tuple[Any, int, int, int]:
    patches = images.each(Plan.cut, Patches(patch, merge, frames))
    return patches, *patches.plans[0].grid


def _stills(_: Any, images: Any, patch_size: int, merge_size: int, temporal_patch_size: int) -> Any:
    patches, _, rows, columns = _cut(images, patch_size, merge_size, temporal_patch_size)
    return patches, rows, columns


def _float_stills(self: Any, image: StandIn, *sizes: int, **named: int) -> Any:
    floats = image.each(Plan.convert, torch.float32, torch.Tensor.float)
    return _stills(self, floats, *sizes, **named)


def _clips(_: Any, videos: Any, patch_size: int, merge_size: int, temporal_patch_size: int) -> Any:
    return _cut(videos, patch_size, merge_size, temporal_patch_size)


# Models whose image processors cut as Qwen2-VL's does.
_MODELS = (
    "CohereCompass",
    "Ernie4_5_VLMoe",
    "Glm46V",
    "Glm4v",
    "Glm5Next",
    "GlmImage",
    "Glmga",
    "MiniMaxM3VL",
    "Ovis2_5",
    "Qwen2VL",
    "VideoLlama3",
)
# By the class that defines the method.
_BY_CLASS: dict[str, Callable[..., Any]] = {
    **{f"{model}ImageProcessor": _stills for model in _MODELS},
    **{f"{model}ImageProcessorPil": _float_stills for model in _MODELS},
    "Qwen2VLVideoProcessor": _clips,
}


def overrides(kind: type) -> dict[str, Callable[..., Any]]:
    method: Any = getattr(kind, "patchify", None)
    if not getattr(method, "__module__", "").startswith("transformers.models."):
        return {}
    ours = _BY_CLASS.get(method.__qualname__.partition(".")[0])
    return {"patchify": ours} if ours else {}
