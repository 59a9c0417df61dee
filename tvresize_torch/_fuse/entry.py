"""`fuse`, which picks the adapter for a pipeline."""

import functools
from typing import Any

from .._arguments.devices import Device
from . import devices
from .pipeline import FusedPipeline


def fuse(pipeline: Any, device: Device | None = None) -> Any:
    """A faster `pipeline` that gives equal results. The original is left alone.

    Runs of crop, resize, flip, pad, convert and normalise become one pass. Any other step, sample
    or call option runs as before. `repr` of the result shows which is which.

    Args:
        pipeline: A torchvision v1 or v2 transform, `weights.transforms()`, timm's
            `create_transform(...)`, a Hugging Face image processor, or a processor that holds one.
        device: Where to leave the result. A last fused run is also computed there.

    Returns:
        For a transform, a callable with a `batch(images)` method, which stacks the results. For a
        processor, an instance of its class.

    Example:
        >>> from PIL import Image
        >>> from torchvision.models import ResNet50_Weights
        >>> transform = ResNet50_Weights.DEFAULT.transforms()
        >>> photo = Image.effect_noise((500, 375), 60).convert("RGB")
        >>> torch.equal(tvr.fuse(transform)(photo), transform(photo))
        True
    """
    target = devices.destination(device)
    if any(kind.__module__.startswith("transformers.") for kind in type(pipeline).__mro__):
        from .transformers.processors import fuse_processor

        return fuse_processor(pipeline, target)
    maker = pipeline.func if isinstance(pipeline, functools.partial) else pipeline
    if isinstance(maker, type):
        raise TypeError(
            f"pipeline must be a transform, got the class {maker.__name__}; "
            "call it first, as in weights.transforms()"
        )
    if not callable(pipeline):
        raise TypeError(
            f"pipeline must be a transform or an image processor, got {type(pipeline).__name__}"
        )
    original = pipeline.pipeline if isinstance(pipeline, FusedPipeline) else pipeline
    return FusedPipeline(original, target)
