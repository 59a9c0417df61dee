"""32 PIL photos through Hugging Face processors to a GPU. Wall time, until the GPU has finished."""

from functools import partial

import tvresize_torch as tvr

from ..harness import gpu
from ..harness.results import OURS
from ..harness.trial import Tables, Trial
from ..workloads.pipelines import photos, processor, require_equal


def to_the_gpu(name: str) -> Trial:
    original = processor(name)
    ours = partial(tvr.fuse(original, "cuda"), photos(), return_tensors="pt")
    theirs = partial(original, photos(), return_tensors="pt")
    require_equal(ours(), theirs())
    calls = {OURS: ours, 'original, device="cuda"': partial(theirs, device="cuda")}
    return Trial(calls, gpu.times_until_finished)


TABLES: Tables = {
    "processors": {
        name: partial(to_the_gpu, name) for name in ["CLIP", "Detr", "Qwen2VL", "Siglip2"]
    }
}
