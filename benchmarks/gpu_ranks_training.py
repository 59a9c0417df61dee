"""A training step of a small 3-D U-Net with `enable` and without: 2x1x96x96x96, bfloat16."""

from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import tvresize_torch as tvr

from . import switched
from .measure import Row

CLASSES = 4
FORMATS = {"contiguous": torch.contiguous_format, "channels-last": torch.channels_last_3d}


def block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv3d(outputs, outputs, 3, padding=1),
        nn.ReLU(inplace=True),
    )


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([block(1, 16), block(16, 32), block(32, 64)])
        self.up = nn.ModuleList([block(64 + 32, 32), block(32 + 16, 16)])
        self.head = nn.Conv3d(16, CLASSES, 1)

    def forward(self, x: Tensor) -> Tensor:
        skipped = []
        for level, down in enumerate(self.down):
            x = down(F.max_pool3d(x, 2) if level else x)
            skipped.append(x)
        for up, skip in zip(self.up, skipped[-2::-1], strict=True):
            x = up(torch.cat([F.interpolate(x, scale_factor=2, mode="trilinear"), skip], 1))
        return self.head(x)


def step(memory_format: torch.memory_format, side: int, device: str) -> Callable[[], Tensor]:
    """It returns the loss. Every call with the same arguments starts from the same state."""
    torch.manual_seed(0)
    model = UNet().to(device, memory_format=memory_format)  # type: ignore[call-overload]
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    scans = torch.rand(2, 1, side, side, side, device=device)
    labels = (scans[:, 0] * CLASSES).long()

    def call() -> Tensor:
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16):
            loss = F.cross_entropy(model(scans), labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return call


def check(name: str, side: int, device: str) -> None:
    """The first losses are the same with `enable`, to the precision of bfloat16."""
    theirs, ours = (step(FORMATS[name], side, device) for _ in range(2))
    for _ in range(2):
        with tvr.enable():
            loss = ours()
        if not torch.isclose(loss, theirs(), rtol=2**-7):
            raise SystemExit(f"{name}: the loss is wrong")


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for name in filter(wanted, FORMATS):
        check(name, 96, "cuda")
        call = step(FORMATS[name], 96, "cuda")
        yield switched.row(name, call, 2, torch.cuda.synchronize, least_repeats=5)
