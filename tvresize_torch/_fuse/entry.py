"""`fuse`, which tells loaders, transforms and processors apart."""

import functools
from typing import Any

from torch import nn
from torch.utils.data import DataLoader

from .._arguments.devices import Device, destination
from .fusion import Fusion
from .loader.module import fuse_loader
from .transforms.module import FusedSequential, FusedTransform


def fuse(pipeline: Any, device: Device | None = None) -> Any:
    """A faster `pipeline` that gives equal results. The original is left alone.

    Runs of crop, resize, flip, pad, convert and normalise become one pass. Any other step runs as
    before. The result's `calls.taken` counts the fused steps, and `calls.passed` the others, with
    the reason.

    Args:
        pipeline: A `DataLoader`, a torchvision v1 or v2 transform, `weights.transforms()`, timm's
            `create_transform(...)`, a Hugging Face image processor, or a processor that holds one.
        device: Where to leave the result, which has the values that the CPU gives. A last fused
            run is also computed there, and so is the decoding of a loader's JPEG files.

    Returns:
        For a transform, an `nn.Module` with the original's attributes and a `batch(images)` method,
        which stacks the results. For a processor, an instance of its class. For a loader, a
        `DataLoader` with the original's attributes and batches.

    Example:
        >>> from PIL import Image
        >>> from torchvision.models import ResNet50_Weights
        >>> transform = ResNet50_Weights.DEFAULT.transforms()
        >>> fused = tvr.fuse(transform)
        >>> photo = Image.effect_noise((500, 375), 60).convert("RGB")
        >>> torch.equal(fused(photo), transform(photo)), fused.calls.passed
        (True, Counter())
    """
    fusion = Fusion(fuse, destination(device))
    if isinstance(pipeline, DataLoader):
        return fuse_loader(pipeline, fusion)
    if any(kind.__module__.startswith("transformers.") for kind in type(pipeline).__mro__):
        from .transformers.processors import fuse_processor

        return fuse_processor(pipeline, fusion)
    maker = pipeline.func if isinstance(pipeline, functools.partial) else pipeline
    if isinstance(maker, type):
        raise TypeError(
            f"pipeline must be a transform, got the class {maker.__name__}; "
            "call it first, as in weights.transforms()"
        )
    if not callable(pipeline):
        raise TypeError(
            "pipeline must be a DataLoader, a transform or an image processor, "
            f"got {type(pipeline).__name__}"
        )
    original = pipeline._unfused if isinstance(pipeline, FusedTransform) else pipeline
    kind = FusedSequential if isinstance(original, nn.Sequential) else FusedTransform
    return kind(original, fusion)
