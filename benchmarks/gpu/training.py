"""Training steps of unedited models, with `enable` and without."""

from collections.abc import Callable
from functools import partial

import torch

from ..harness import switched
from ..harness.trial import Tables, Trial, require
from ..workloads import training

MODELS = {"LR-ASPP": training.lraspp, "FPN": training.fpn, "SegFormer-B0": training.segformer}


def deeplab(compiled: bool) -> Trial:
    step = training.step_on_images(training.deeplab(compiled), 16, 512, "cuda")
    return switched.trial(step, 3, torch.cuda.synchronize, least_repeats=5)


def unet(memory_format: torch.memory_format) -> Trial:
    """The first losses must be the same with `enable`, to the precision of bfloat16."""
    theirs, ours = (training.step_on_scans(memory_format, 96, "cuda") for _ in range(2))
    for _ in range(2):
        with switched.enabled():
            loss = ours()
        require(torch.isclose(loss, theirs(), rtol=2**-7), "the loss is wrong")
    return switched.trial(ours, 2, torch.cuda.synchronize, least_repeats=5)


def small_batch(make: Callable[[], training.Trainee], batch: int) -> Trial:
    step = training.step_on_images(make(), batch, 512, "cuda")
    return switched.paired_trial(step, 4, torch.cuda.synchronize)


TABLES: Tables = {
    "deeplab": {"eager": partial(deeplab, False), "compiled": partial(deeplab, True)},
    "unet": {
        "contiguous": partial(unet, torch.contiguous_format),
        "channels-last": partial(unet, torch.channels_last_3d),
    },
    "small": {
        f"{name}, batch of {batch}": partial(small_batch, make, batch)
        for name, make in MODELS.items()
        for batch in (1, 2, 8)
    },
}
