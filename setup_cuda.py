"""What cpp_extension does not decide: whether to build the kernels, with which nvcc, for what."""

import ctypes
import os
import platform
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from glob import glob
from subprocess import getoutput
from typing import NamedTuple

import torch
from torch.utils import cpp_extension

# No fast-math or flush-to-zero: the kernels read integers as subnormal floats.
NVCC_FLAGS = ["-std=c++20", "-O3", "--expt-relaxed-constexpr", "-Xfatbin=-compress-all"]
NVCC_FLAGS += ["-Xcompiler=-fvisibility=hidden,-ffp-contract=off,-Wall,-Wextra"]


class Toolkit(NamedTuple):
    home: str
    major: int
    release: str
    architectures: list[float]


def report(message: str) -> None:
    print(f"tvresize: {message}", file=sys.stderr)


def compilers() -> list[str]:
    """Where nvcc may be: the user's choice, the system's toolkits, then pip's."""
    homes = ["/usr/local/cuda", *sorted(glob("/usr/local/cuda-*"), reverse=True)]
    homes += [f"{folder}/nvidia/cu13" for folder in sys.path]
    return [os.path.expandvars("$CUDA_HOME/bin/nvcc"), "nvcc", *(f"{h}/bin/nvcc" for h in homes)]


def toolkits() -> Iterator[Toolkit]:
    for nvcc in map(shlex.quote, filter(shutil.which, compilers())):
        release = re.search(r"release ((\d+)\.\d+)", getoutput(f"{nvcc} --version"))
        if release and float(release[1]) >= 12.1:  # the first with 32 KB of kernel arguments
            # nvcc may be a link or a wrapper script, but it knows where its toolkit is.
            here = re.findall(r"_HERE_=(.*)", getoutput(f"{nvcc} --dryrun -E -x cu /dev/null"))[0]
            known = re.findall(r"sm_(\d+)", getoutput(f"{nvcc} --list-gpu-code"))
            numbers = sorted(int(number) / 10 for number in known)
            yield Toolkit(os.path.dirname(here), int(release[2]), release[1], numbers)


def driver_major() -> int | None:
    """The newest major version of CUDA that this machine's driver runs, if there is a driver."""
    version = ctypes.c_int()
    try:
        failed = ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return None if failed else version.value // 1000  # a toolkit's stub fails


def choose_toolkit(wanted: str) -> Toolkit | None:
    found = list(toolkits())
    if wanted in ("12", "13"):
        return next((each for each in found if each.major == int(wanted)), None)
    # torch may be one that pip fetched for the build alone, so it counts only with no driver.
    driver = driver_major()
    limit = driver or float(torch.version.cuda or "inf")
    if (suitable := [each for each in found if each.major <= limit]) or not found:
        return next(iter(suitable), None)
    problem = f"the only toolkit is CUDA {found[0].major}, whose code needs driver 580 or later"
    advice = "set CUDA_HOME to CUDA 12 (12.1 or later), or TVRESIZE_CUDA=0 for the CPU alone"
    if driver:
        sys.exit(f"The driver runs CUDA {driver}, but {problem}. Update it, or {advice}.")
    report(f"torch uses CUDA {limit}, but {problem}. For an older driver, {advice}.")
    return found[0]


def local_gpus() -> list[str]:
    """torch cannot be asked: the build's may be CPU-only, or too new for the driver."""
    listing = getoutput("nvidia-smi --query-gpu=compute_cap --format=csv,noheader")
    return re.findall(r"^\d+\.\d$", listing, re.M)


def every_gpu(toolkit: Toolkit) -> list[str]:
    # Code for 8.0 also runs on 8.6 and 8.9, but a Jetson needs its own.
    jetsons = {8.7, 10.1, 11.0} if platform.machine() == "aarch64" else set()
    *older, newest = sorted({7.5, 8.0, 9.0, 10.0, 12.0, *jetsons} & set(toolkit.architectures))
    return [*map(str, older), f"{newest}+PTX"]


def spell_out(word: str) -> list[str]:
    """The numbers that one word of TORCH_CUDA_ARCH_LIST stands for."""
    if word == "native":
        return local_gpus()
    if re.fullmatch(r"\d+\.\d[af]?(\+PTX)?", word):
        return [word]
    os.environ["TORCH_CUDA_ARCH_LIST"] = word  # torch knows the names, such as Ampere
    try:
        codes = re.findall(r"code=(\w+)_(\d+)", " ".join(cpp_extension._get_cuda_arch_flags()))
    except ValueError:
        sys.exit(f"TORCH_CUDA_ARCH_LIST holds {word!r}; write as in '8.0 9.0+PTX Ampere native'")
    return [f"{int(number) / 10}{'+PTX' if kind == 'compute' else ''}" for kind, number in codes]


def choose_targets(toolkit: Toolkit) -> list[str]:
    """Entries such as "9.0a" and "12.0+PTX", all of which this toolkit can compile."""
    words = re.findall(r"[^\s;,]+", os.environ.get("TORCH_CUDA_ARCH_LIST", ""))
    targets = {}
    for entry in [e for w in words or local_gpus() or every_gpu(toolkit) for e in spell_out(w)]:
        number = float(entry.rstrip("af+PTX"))
        if number < 7.5:
            report(f"dropping architecture {entry}: the kernels need 7.5 or later")
            if entry.endswith("+PTX"):  # which asks for the later GPUs too
                targets["7.5+PTX"] = 7.5
        elif number in toolkit.architectures:
            targets[entry] = number
        else:
            earlier = max(known for known in toolkit.architectures if known < number)
            report(f"{toolkit.home} does not know architecture {entry}; it gets {earlier}+PTX")
            targets[f"{earlier}+PTX"] = earlier
    return sorted((t for t in targets if f"{t}+PTX" not in targets), key=targets.__getitem__)


def gencode_flags(targets: list[str]) -> Iterator[str]:
    for target in targets:
        name = target.removesuffix("+PTX").replace(".", "")
        for kind in ["sm", "compute"] if target.endswith("+PTX") else ["sm"]:
            yield f"-gencode=arch=compute_{name},code={kind}_{name}"


def choose() -> tuple[Toolkit, list[str]] | None:
    """The toolkit and the architectures, or None for a CPU-only build."""
    wanted = os.environ.get("TVRESIZE_CUDA", "")
    if wanted not in ("", "0", "1", "12", "13"):
        sys.exit(f"TVRESIZE_CUDA must be 0, 1, 12 or 13, got {wanted!r}")
    if wanted == "0":
        return None
    if torch.version.hip and not wanted:
        reason = "this torch is for ROCm, and the GPU kernels are for NVIDIA cards"
    elif not (toolkit := choose_toolkit(wanted)):
        reason = "no suitable nvcc (CUDA 12.1 or later) was found; set CUDA_HOME"
    elif not (targets := choose_targets(toolkit)):
        reason = "there is no GPU of 7.5 or later to build for; set TORCH_CUDA_ARCH_LIST"
    else:
        report(f"building for {' '.join(targets)} with {toolkit.home}")
        return toolkit, targets
    if wanted:
        sys.exit(f"TVRESIZE_CUDA={wanted}, but {reason}")
    report(f"building for the CPU alone: {reason}")
    return None
