"""usage: python -m tvresize_torch [script.py | -m module] [arguments]

Runs the program with tvresize_torch.enable() on, and prints the counts of its resizes at exit.
With no program, prints what this build contains.
"""

import sys
from pathlib import Path

import torch

from . import __version__, capi
from ._enable import kernels, launcher
from ._enable.counts import TAKEN


def _gpu(index: int) -> str:
    card = torch.cuda.get_device_properties(index)
    verdict = kernels.judge_device(torch.device("cuda", index))
    return f"{card.name} ({card.major}.{card.minor}{'' if verdict == TAKEN else f'; {verdict}'})"


def _describe_build() -> None:
    package = Path(__file__).parent
    for label, value in {
        "tvresize-torch": __version__,
        "torch": torch.__version__,
        "CUDA kernels": capi.cuda_architectures() or "none (CPU-only build)",
        "GPUs": ", ".join(map(_gpu, range(torch.cuda.device_count()))) or "none visible",
        "C header": package / "include" / "tvresize.h",
        "C library": package / "lib" / "libtvresize.so",
    }.items():
        print(f"{label + ':':<16}{value}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            _describe_build()
        case ["-h" | "--help"]:
            print(__doc__, end="")
        case ["-m", module, *arguments]:
            launcher.run_module(module, arguments)
        case [script, *arguments] if not script.startswith("-"):
            launcher.run_path(script, arguments)
        case _:
            print(__doc__, end="", file=sys.stderr)
            sys.exit(2)
