"""Times a training step of torchvision's DeepLabV3, as it comes, with `enable` and without."""

import argparse
import statistics
import time

import torch
import torch.nn.functional as F
from torchvision.models.segmentation import deeplabv3_mobilenet_v3_large

import tvresize_torch as tvr


def main() -> None:
    gpu = torch.cuda.is_available() and bool(tvr.capi.cuda_architectures())
    device = "cuda" if gpu else "cpu"
    parser = argparse.ArgumentParser("python -m examples.unedited", description=__doc__)
    parser.add_argument("--batch", type=int, default=16 if gpu else 2, help="at least 2")
    parser.add_argument("--side", type=int, default=512 if gpu else 256)
    parser.add_argument("--steps", type=int, default=5)
    args = parser.parse_args()
    if args.batch < 2 or min(args.side, args.steps) < 1:
        parser.error("--batch must be at least 2, and --side and --steps at least 1")

    model = deeplabv3_mobilenet_v3_large(weights_backbone=None, num_classes=21).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    images = torch.rand(args.batch, 3, args.side, args.side, device=device)
    labels = torch.randint(21, (args.batch, args.side, args.side), device=device)

    def step() -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=gpu):
            loss = F.cross_entropy(model(images)["out"], labels)
        loss.backward()
        optimizer.step()
        loss.item()  # waits for the GPU
        return (time.perf_counter() - start) * 1e3

    def milliseconds() -> float:
        step()
        return statistics.median(step() for _ in range(args.steps))

    before = milliseconds()
    calls = tvr.enable()
    after = milliseconds()
    print(f"a step on the {'GPU' if gpu else 'CPU'}: {before:.1f} ms, with enable() {after:.1f} ms")
    print(calls)


if __name__ == "__main__":
    main()
