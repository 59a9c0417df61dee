"""`python -m tvresize_torch` prints what this build contains."""

from pathlib import Path

import torch

from . import __version__, capi


def _gpus() -> str:
    cards = [torch.cuda.get_device_properties(i) for i in range(torch.cuda.device_count())]
    return ", ".join(f"{card.name} ({card.major}.{card.minor})" for card in cards) or "none visible"


if __name__ == "__main__":
    package = Path(__file__).parent
    for label, value in {
        "tvresize-torch": __version__,
        "torch": torch.__version__,
        "CUDA kernels": capi.cuda_architectures() or "none (CPU-only build)",
        "GPUs": _gpus(),
        "C header": package / "include" / "tvresize.h",
        "C library": package / "lib" / "libtvresize.so",
    }.items():
        print(f"{label + ':':<16}{value}")
