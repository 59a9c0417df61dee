"""Builds three binaries: the C library, the torch ops over it, and its Python binding.

docs/install.md lists the environment variables that steer the build.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pybind11
from setuptools import Extension, setup
from torch.utils import cpp_extension

CSRC = Path("csrc")
PACKAGE = "tvresize_torch"
LIBRARY = f"{PACKAGE}.lib.libtvresize"
OPS = f"{PACKAGE}.lib.libtvresize_ops"
OLDEST_CUDA = (12, 1)  # the first with 32 KB of kernel arguments
WERROR = os.environ.get("TVRESIZE_WERROR") == "1"

# -ffp-contract=off: the nearest rule, and equal bits everywhere, need every rounding as written.
CXX_FLAGS = [
    *("-std=c++20", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
    *("-fvisibility=hidden", "-Wall", "-Wextra"),
    *(["-Werror"] if WERROR else []),
]


def find_toolkit() -> tuple[Path, tuple[int, int]] | None:
    """The first CUDA toolkit that is new enough, and its version: the user's, else pip's."""
    candidates = [Path(home, "bin", "nvcc") for home in [os.environ.get("CUDA_HOME")] if home]
    candidates += [Path(nvcc) for nvcc in [shutil.which("nvcc")] if nvcc]
    candidates.append(Path("/usr/local/cuda/bin/nvcc"))
    if wheels := importlib.util.find_spec("nvidia"):
        candidates += [Path(p, "cu13/bin/nvcc") for p in wheels.submodule_search_locations or []]
    for nvcc in filter(Path.exists, candidates):
        banner = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout
        release = re.search(r"release (\d+)\.(\d+)", banner)
        if release and (version := (int(release[1]), int(release[2]))) >= OLDEST_CUDA:
            # nvcc may be a link or a wrapper script, but it knows where its toolkit is.
            dry_run = [str(nvcc), "--dryrun", "-E", "-x", "cu", os.devnull]
            steps = subprocess.run(dry_run, capture_output=True, text=True).stderr
            here = re.search(r"_HERE_=(.*)", steps)
            return Path(here[1] if here else nvcc.parent).parent, version
    return None


def architectures(version: tuple[int, int]) -> list[str]:
    """Entries such as "9.0" or "12.0+PTX"."""
    if asked := os.environ.get("TORCH_CUDA_ARCH_LIST", "").replace(";", " ").split():
        if not all(re.fullmatch(r"\d+\.\d[af]?(\+PTX)?", entry) for entry in asked):
            sys.exit(f"TORCH_CUDA_ARCH_LIST must look like '8.0 9.0+PTX', got {' '.join(asked)!r}")
        return asked
    # Code for 8.0 also runs on 8.6 and 8.9, and PTX on cards newer than the toolkit.
    common = ["7.5", "8.0", "9.0"] + (["10.0", "12.0"] if version >= (12, 8) else [])
    return [*common[:-1], common[-1] + "+PTX"]


def nvcc_flags(targets: list[str]) -> list[str]:
    # No fast-math or flush-to-zero: the kernels read integers as subnormal floats.
    flags = ["-std=c++20", "-O3", "-Xcompiler=-fvisibility=hidden,-ffp-contract=off,-Wall,-Wextra"]
    flags += ["-Xfatbin=-compress-all", *(["-Werror=all-warnings"] if WERROR else [])]
    for target in targets:
        number = target.removesuffix("+PTX").replace(".", "")
        flags.append(f"-gencode=arch=compute_{number},code=sm_{number}")
        if target.endswith("+PTX"):
            flags.append(f"-gencode=arch=compute_{number},code=compute_{number}")
    return flags


def sources(*folders: str, suffix: str = ".cpp") -> list[str]:
    return sorted(str(path) for folder in folders for path in (CSRC / folder).rglob(f"*{suffix}"))


def extension(name: str, folders: list[str], cxx: list[str], link: list[str]) -> Extension:
    return Extension(
        name,
        sources(*folders),
        depends=sources(".", suffix=".h") + sources(".", suffix=".cuh"),
        include_dirs=[str(CSRC.resolve()), str(CSRC.resolve() / "include")],
        extra_compile_args={"cxx": CXX_FLAGS + cxx},
        extra_link_args=link,
        language="c++",
    )


def c_library() -> Extension:
    link = ["-Wl,-soname,libtvresize.so", "-Wl,--exclude-libs,ALL", "-Wl,--no-undefined"]
    library = extension(LIBRARY, ["api", "core", "cpu", "cuda"], [], link)
    wanted = os.environ.get("TVRESIZE_CUDA")
    toolkit = None if wanted == "0" else find_toolkit()
    if toolkit is None:
        if wanted == "1":
            sys.exit("TVRESIZE_CUDA=1, but no nvcc of CUDA 12.1 or later was found; set CUDA_HOME")
        print("tvresize: building without CUDA", file=sys.stderr)
        return library
    home, version = toolkit
    targets = architectures(version)
    cpp_extension.CUDA_HOME = str(home)
    # The runtime is linked in statically and no CUDA type crosses to torch, so the toolkit need
    # not be the one that torch was built with.
    cpp_extension._check_cuda_version = lambda *_: None
    library.sources += sources("cuda", suffix=".cu")
    flags: dict[str, list[str]] = library.extra_compile_args
    flags["nvcc"] = nvcc_flags(targets)
    flags["cxx"].append(f'-DTVR_CUDA_ARCHITECTURES="{" ".join(targets)}"')
    library.library_dirs += [str(home / "lib64"), str(home / "lib")]
    library.libraries += ["cudart_static", "dl", "pthread", "rt"]
    return library


def torch_ops() -> Extension:
    cxx = ["-DTORCH_TARGET_VERSION=0x020a000000000000"]  # the stable ABI of torch 2.10
    cxx += [f"-isystem{path}" for path in cpp_extension.include_paths()]
    # libtorch brings in libtorch_cuda where there is one, which resolves our weak symbol.
    link = [f"-L{path}" for path in cpp_extension.library_paths()]
    link += ["-Wl,-rpath,$ORIGIN", "-Wl,--no-as-needed", "-ltorch", "-ltorch_cpu"]
    return extension(OPS, ["torch"], cxx, link)


def binding() -> Extension:
    cxx = [f"-isystem{pybind11.get_include()}", "-O1"]
    return extension(f"{PACKAGE}._C", ["python"], cxx, ["-Wl,-rpath,$ORIGIN/lib"])


class Build(cpp_extension.BuildExtension):
    """Gives the two plain shared libraries plain names, and ships the header beside them."""

    def get_ext_filename(self, name: str) -> str:
        if name.rpartition(".")[2].startswith("lib"):
            return os.path.join(*name.split(".")) + ".so"
        return str(super().get_ext_filename(name))

    def build_extension(self, ext: Extension) -> None:
        if ext.name != LIBRARY:
            ext.library_dirs.append(str(Path(self.get_ext_fullpath(LIBRARY)).parent))
            ext.libraries.append("tvresize")
        self.force = True  # ninja decides what is stale: it also sees changed flags
        super().build_extension(ext)

    def run(self) -> None:
        Path(PACKAGE, "lib").mkdir(exist_ok=True)
        super().run()
        package = Path(self.get_ext_fullpath(LIBRARY)).parents[1]
        shutil.copytree(CSRC / "include", package / "include", dirs_exist_ok=True)


setup(ext_modules=[c_library(), torch_ops(), binding()], cmdclass={"build_ext": Build})
