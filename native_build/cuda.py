"""Decides whether to build the GPU kernels, with which toolkit, and for which architectures."""

import ctypes
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from . import report

OLDEST_TOOLKIT = (12, 1)  # the first with 32 KB of kernel arguments
OLDEST_ARCHITECTURE = 75

# Code for 8.0 also runs on 8.6 and 8.9, but a Jetson needs its own. Thor was 10.1 before CUDA 13.
DEFAULTS = [75, 80, 90, 100, 120]
JETSONS = [87, 101, 110]

# The names that torch accepts.
NAMED = {
    "Kepler": "3.5+PTX",
    "Kepler+Tesla": "3.7",
    "Maxwell": "5.0 5.2+PTX",
    "Maxwell+Tegra": "5.3",
    "Pascal": "6.0 6.1+PTX",
    "Volta": "7.0+PTX",
    "Volta+Tegra": "7.2",
    "Turing": "7.5+PTX",
    "Ampere": "8.0 8.6+PTX",
    "Ampere+Tegra": "8.7",
    "Ada": "8.9+PTX",
    "Hopper": "9.0+PTX",
    "Blackwell": "10.0 10.3 12.0 12.1+PTX",
    "Blackwell+Tegra": "11.0",
    "Rubin": "10.7+PTX",
}


class Toolkit(NamedTuple):
    home: Path
    major: int
    architectures: list[int]


class Target(NamedTuple):
    number: int  # 86 for 8.6
    variant: str = ""  # "a" or "f"
    ptx: bool = False

    def __str__(self) -> str:
        return f"{self.number / 10:.1f}{self.variant}{'+PTX' if self.ptx else ''}"


class Cuda(NamedTuple):
    toolkit: Toolkit
    targets: list[Target]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout.decode()


def compilers() -> list[Path]:
    """Where nvcc may be: the user's choice, the system's toolkits, then pip's."""
    paths = [Path(home, "bin/nvcc") for home in [os.environ.get("CUDA_HOME")] if home]
    paths += [Path(nvcc) for nvcc in [shutil.which("nvcc")] if nvcc]
    paths.append(Path("/usr/local/cuda/bin/nvcc"))
    paths += sorted(Path("/usr/local").glob("cuda-*/bin/nvcc"), reverse=True)
    if wheels := importlib.util.find_spec("nvidia"):
        paths += [Path(p, "cu13/bin/nvcc") for p in wheels.submodule_search_locations or []]
    return paths


def toolkits() -> Iterator[Toolkit]:
    for nvcc in filter(Path.exists, compilers()):
        release = re.search(r"release (\d+)\.(\d+)", output_of(nvcc, "--version"))
        if release and (int(release[1]), int(release[2])) >= OLDEST_TOOLKIT:
            # nvcc may be a link or a wrapper script, but it knows where its toolkit is.
            steps = output_of(nvcc, "--dryrun", "-E", "-x", "cu", os.devnull)
            here = re.search(r"_HERE_=(.*)", steps)
            known = re.findall(r"sm_(\d+)", output_of(nvcc, "--list-gpu-code"))
            home = Path(here[1] if here else nvcc.parent).parent
            yield Toolkit(home, int(release[1]), sorted(set(map(int, known))))


def driver_major() -> int | None:
    """The newest major version of CUDA that this machine's driver runs, if there is a driver."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    version = ctypes.c_int()
    failed = driver.cuDriverGetVersion(ctypes.byref(version))  # as a toolkit's stub does
    return None if failed else version.value // 1000


def local_gpus() -> str:
    if not shutil.which("nvidia-smi"):
        return ""
    listing = output_of("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    return " ".join(re.findall(r"^\d+\.\d$", listing, re.M))


def parse_targets(text: str) -> Iterator[Target]:
    for word in re.findall(r"[^\s;,]+", text):
        for entry in (local_gpus() if word == "native" else NAMED.get(word, word)).split():
            if not (parts := re.fullmatch(r"(\d+)\.(\d)([af]?)(\+PTX)?", entry)):
                sys.exit(
                    f"TORCH_CUDA_ARCH_LIST holds {entry!r}; it takes numbers such as "
                    f"'8.0 9.0+PTX', 'native', and the names {', '.join(NAMED)}"
                )
            yield Target(int(parts[1] + parts[2]), parts[3], bool(parts[4]))


def default_targets(toolkit: Toolkit) -> list[Target]:
    numbers = DEFAULTS + (JETSONS if platform.machine() == "aarch64" else [])
    *older, newest = sorted(set(numbers) & set(toolkit.architectures))
    return [*map(Target, older), Target(newest, ptx=True)]


def buildable_targets(asked: str, toolkit: Toolkit) -> list[Target]:
    targets = set()
    for target in parse_targets(asked):
        if target.number < OLDEST_ARCHITECTURE:
            report(f"dropping architecture {target}: the kernels need 7.5 or later")
            if target.ptx:  # which asks for the later GPUs too
                targets.add(Target(OLDEST_ARCHITECTURE, ptx=True))
        elif target.number not in toolkit.architectures:
            stand_in = Target(max(n for n in toolkit.architectures if n < target.number), ptx=True)
            report(
                f"{toolkit.home} does not know architecture {target}; building {stand_in} for it"
            )
            targets.add(stand_in)
        else:
            targets.add(target)
    return sorted(t for t in targets if t.ptx or t._replace(ptx=True) not in targets)


def choose_toolkit(torch_major: int | None) -> Toolkit | None:
    """The first one whose code will run.

    The driver decides, since torch may be one that pip fetched for the build alone. With no driver,
    as while a container's image is built, torch is the only hint.
    """
    found, driver = list(toolkits()), driver_major()
    limit = driver or torch_major
    suitable = [toolkit for toolkit in found if limit is None or toolkit.major <= limit]
    if suitable or not found:
        return next(iter(suitable), None)
    major = found[0].major
    advice = (
        "Install CUDA 12 (12.1 or later) from NVIDIA, or with `conda create -p ~/cuda12 -c "
        "conda-forge cuda-nvcc=12`, and set CUDA_HOME to its folder"
    )
    if driver is None:
        report(
            f"torch uses CUDA {limit}, but the only toolkit here is CUDA {major}, whose code "
            f"needs driver 580 or later. For an older driver: {advice}."
        )
        return found[0]
    sys.exit(
        f"This machine's driver runs CUDA {driver}, but the only toolkit here is CUDA {major}. "
        f"{advice if driver == 12 else 'Update the driver'}. Or set TVRESIZE_CUDA=0 to build for "
        f"the CPU alone, or TVRESIZE_CUDA={major} to build for a newer driver."
    )


def plan(torch_version: Mapping[str, str | None]) -> Cuda | None:
    """None for a CPU-only build. `torch_version` holds the names of `torch.version`."""
    wanted = os.environ.get("TVRESIZE_CUDA", "")
    if wanted not in ("", "0", "1", "12", "13"):
        sys.exit(f"TVRESIZE_CUDA must be 0, 1, 12 or 13, got {wanted!r}")
    if wanted == "0":
        return None

    def do_without(reason: str) -> None:
        if wanted:
            sys.exit(f"TVRESIZE_CUDA={wanted}, but {reason}")
        report(f"building for the CPU alone: {reason}")

    if torch_version.get("hip") and not wanted:
        do_without("this torch is for ROCm, and the GPU kernels are for NVIDIA cards")
        return None
    if wanted in ("12", "13"):
        toolkit = next((each for each in toolkits() if each.major == int(wanted)), None)
    else:
        torch_cuda = torch_version.get("cuda")
        toolkit = choose_toolkit(int(torch_cuda.split(".")[0]) if torch_cuda else None)
    if toolkit is None:
        do_without("no suitable nvcc (CUDA 12.1 or later) was found; set CUDA_HOME")
        return None
    asked = os.environ.get("TORCH_CUDA_ARCH_LIST", "").strip()
    targets = buildable_targets(asked, toolkit) if asked else default_targets(toolkit)
    if not targets:
        do_without(f"TORCH_CUDA_ARCH_LIST={asked!r} names no GPU of 7.5 or later")
        return None
    report(f"building for {' '.join(map(str, targets))} with {toolkit.home}")
    return Cuda(toolkit, targets)
