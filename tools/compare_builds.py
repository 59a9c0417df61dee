"""Checks that another build of the package gives the same bits as this one, on seeded random calls.

The calls cover each function of the first release, every dtype and mode, and each kernel in turn.
They leave out the results that have been corrected since.
"""

import argparse
import collections
import hashlib
import math
import os
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms.v2 import functional as F

ROOT = Path(__file__).resolve().parents[1]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.uint8, torch.uint16, torch.int16, torch.int8, torch.int32, torch.int64]
MODES = ["nearest", "nearest-exact", "bilinear", "bilinear", "bicubic", "bicubic", "lanczos"]
FORCED = ["tables", "rows_first", "columns_first", "direct", "general", "block_per_output"]
KERNELS = {"cpu": ["", "", "portable"], "cuda": ["", *(f"cuda.{name}" for name in FORCED)]}


class Draw(random.Random):
    device = "cpu"

    def side(self) -> int:
        return int(math.exp(self.uniform(0, math.log(self.choice([40, 300, 900])))))

    def sides(self) -> list[int]:
        return [self.side(), self.side()]

    def image(self, dtype: torch.dtype, channels: int, sides: list[int]) -> Tensor:
        margin, generator = self.choice([0, 0, 1, 3]), torch.manual_seed(self.getrandbits(32))
        values = torch.randn(2, channels, sides[0], sides[1] + margin, generator=generator)
        values = values if dtype.is_floating_point else (values * 3000).long()
        memory = self.choice([torch.contiguous_format, torch.channels_last])
        return values.to(dtype).to(self.device, memory_format=memory)[..., margin:]


def calls(tvr: Any, draw: Draw) -> dict[str, Callable[[], Any]]:
    dtype, channels = draw.choice([*FLOATS, *INTEGERS, torch.bool]), draw.choice([1, 3, 3, 4, 19])
    mode, size = draw.choice(MODES), draw.sides()
    antialias = mode == "lanczos" or ("nearest" not in mode and draw.random() < 0.6)
    sampling = {"interpolation": mode, "antialias": antialias}
    image, other = (draw.image(dtype, channels, draw.sides()) for _ in range(2))
    height, width = draw.sides()
    box = [draw.randint(1 - height, 9), draw.randint(1 - width, 9), height, width]
    floats = draw.image(draw.choice(FLOATS), channels, draw.sides())

    def interpolate() -> list[Tensor]:
        factors = [draw.choice([0.5, 0.77, 2.0, 3.3]) for _ in range(2)]
        source = torch.nn.functional.pad(floats, [1] * 4).requires_grad_()
        corners = None if "nearest" in mode or mode == "lanczos" else draw.random() < 0.3
        targets: list[dict[str, Any]] = [{"size": size}, {"scale_factor": factors}]
        target = draw.choice(targets)
        y = tvr.interpolate(source, mode=mode, align_corners=corners, antialias=antialias, **target)
        return [y, *torch.autograd.grad(y, source, y)]

    def preprocess() -> Tensor:
        steps = {"boxes": [box, box], "center_crop": draw.sides(), "flip": [True, False]}
        steps |= draw.choice([{"dtype": dtype}, {"dtype": draw.choice(FLOATS), "std": 0.3}])
        return tvr.preprocess([image[0], other[0]], size, **sampling, **steps)

    def pil() -> Tensor:
        picture = F.to_pil_image(draw.image(torch.uint8, draw.choice([1, 3]), draw.sides())[0])
        return F.pil_to_tensor(tvr.resized_crop(picture, *box, size, mode))

    def correlate() -> Tensor:
        signal = floats if floats.itemsize < 8 else floats.float()
        return tvr.correlate(signal, signal[0, : draw.randint(1, 3), :5, : draw.randint(1, 9)])

    rule = {"coordinates": "half_pixel", "rounding": draw.choice(["floor", "ceil", "round"])}
    return {
        "resize": lambda: tvr.resize(image, size, **sampling),
        "resized_crop": lambda: tvr.resized_crop(image, *box, size, **sampling),
        "resize_batch": lambda: tvr.resize_batch([image[0], other[0]], size, **sampling),
        "resize_nearest": lambda: tvr.resize_nearest(image, size, **rule),
        "interpolate": interpolate,
        "preprocess": preprocess,
        "PIL": pil,
        "correlate": correlate,
    }


def fingerprints(device: str, count: int) -> Iterator[str]:
    import tvresize_torch as tvr  # whichever PYTHONPATH names

    for seed in range(count):
        draw = Draw(seed)
        draw.device = device
        name, call = draw.choice(list(calls(tvr, draw).items()))
        tvr._C.probe_begin(draw.choice(KERNELS[device]))
        result, digest = call(), hashlib.sha256()
        for tensor in result if isinstance(result, list) else [result]:
            digest.update(
                tensor.detach().cpu().flatten().clone().view(torch.uint8).numpy().tobytes()
            )
        yield f"{seed} {name} {digest.hexdigest()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, nargs="?", help="a checkout that is built in place")
    parser.add_argument("--device", choices=list(KERNELS), default="cpu")
    parser.add_argument("--count", type=int, default=3000)
    args = parser.parse_args()
    if args.other is None:
        print(*fingerprints(args.device, args.count), sep="\n")
        return
    command = [sys.executable, __file__, f"--device={args.device}", f"--count={args.count}"]
    runs = [
        subprocess.Popen(
            command, env={**os.environ, "PYTHONPATH": str(root)}, stdout=subprocess.PIPE, text=True
        )
        for root in (ROOT, args.other.resolve())
    ]
    ours, theirs = (run.communicate()[0].splitlines() for run in runs)
    if any(run.returncode for run in runs):
        sys.exit("a build failed to run the calls")
    differing = [a.split()[:2] for a, b in zip(ours, theirs, strict=True) if a != b]
    print(f"{args.device}: {dict(collections.Counter(line.split()[1] for line in ours))}")
    if differing:
        sys.exit(f"{len(differing)} of {args.count} calls differ; the first are {differing[:10]}")
    print(f"All {args.count} calls give the same bits.")


if __name__ == "__main__":
    main()
