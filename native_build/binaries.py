"""The three binaries: the C library, the torch ops over it, and its Python binding.

They are one ninja graph. torch's own builder is of no use here: it ties the toolkit to torch's,
sends CUDA files to hipcc under a ROCm torch, and prints every command line.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

import pybind11

from .cuda import Cuda

CSRC = Path("csrc")
INCLUDES = [f"-I{CSRC}", f"-I{CSRC / 'include'}"]

# -ffp-contract=off: the nearest rule, and equal bits everywhere, need every rounding as written.
CXX_FLAGS = [
    *("-std=c++20", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
    *("-DNDEBUG", "-fwrapv", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra"),
]
# No fast-math or flush-to-zero: the kernels read integers as subnormal floats.
NVCC_FLAGS = [
    *("-std=c++20", "-O3", "--expt-relaxed-constexpr", "-Xfatbin=-compress-all"),
    "-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off,-Wall,-Wextra",
]

RULES = """\
rule compile
  command = $tool -MD -MF $out.d -c $in -o $out
  description = compiling $in
  depfile = $out.d
  deps = gcc
rule link
  command = $tool -shared $in -o $out $flags
  description = linking $name
"""


def words_of(variable: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(variable) or default)


def ninja_paths(*paths: Path) -> str:
    return " ".join(re.sub(r"[$ :]", r"$\g<0>", str(path)) for path in paths)


def ninja_words(words: Sequence[str]) -> str:
    return shlex.join(words).replace("$", "$$")


def sources(folder: Path, suffix: str = ".cpp") -> list[Path]:
    return sorted(folder.rglob(f"*{suffix}"))


class Graph:
    """A ninja file that builds into `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lines = [f"builddir = {ninja_paths(folder)}", RULES]
        self.cxx = words_of("CXX", "c++")
        self.werror = os.environ.get("TVRESIZE_WERROR") == "1"

    def compile(self, files: list[Path], tool: list[str]) -> list[Path]:
        cache = ["ccache"] if shutil.which("ccache") else []
        objects = [self.folder / f"{file}.o" for file in files]
        for file, output in zip(files, objects, strict=True):
            self.lines.append(f"build {ninja_paths(output)}: compile {ninja_paths(file)}")
            self.lines.append(f"  tool = {ninja_words([*cache, *tool, *INCLUDES])}")
        return objects

    def compile_cpp(self, files: list[Path], flags: list[str]) -> list[Path]:
        # The user's flags come first, so that they cannot undo the ones that fix the rounding.
        tool = [*self.cxx, *words_of("CPPFLAGS"), *words_of("CXXFLAGS"), *CXX_FLAGS, *flags]
        return self.compile(files, tool + (["-Werror"] if self.werror else []))

    def compile_cuda(self, files: list[Path], cuda: Cuda) -> list[Path]:
        tool = [str(cuda.toolkit.home / "bin/nvcc"), *NVCC_FLAGS]
        if host_compiler := os.environ.get("CC"):
            tool += ["-ccbin", host_compiler]
        for target in cuda.targets:
            name = f"{target.number}{target.variant}"
            codes = ["sm", "compute"] if target.ptx else ["sm"]
            tool += [f"-gencode=arch=compute_{name},code={code}_{name}" for code in codes]
        return self.compile(files, tool + (["-Werror=all-warnings"] if self.werror else []))

    def link(self, name: str, inputs: list[Path], flags: list[str]) -> Path:
        output = self.folder / name
        self.lines.append(f"build {ninja_paths(output)}: link {ninja_paths(*inputs)}")
        self.lines.append(f"  tool = {ninja_words([*self.cxx, *words_of('LDFLAGS')])}")
        self.lines += [f"  flags = {ninja_words(flags)}", f"  name = {name}"]
        return output

    def run(self) -> None:
        path = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
        ninja = shutil.which("ninja", path=path) or sys.exit("The build needs: pip install ninja")
        file = self.folder / "build.ninja"
        self.folder.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join(self.lines) + "\n")
        jobs = [f"-j{count}" for count in words_of("MAX_JOBS")]
        if subprocess.run([ninja, "-f", file, *jobs]).returncode != 0:
            sys.exit("tvresize: the build failed; the compiler's messages are above")


def c_library(graph: Graph, cuda: Cuda | None) -> Path:
    others = {*sources(CSRC / "torch"), *sources(CSRC / "python")}
    files = [file for file in sources(CSRC) if file not in others]
    link = ["-Wl,-soname,libtvresize.so", "-Wl,--exclude-libs,ALL", "-Wl,--no-undefined"]
    if cuda is None:
        return graph.link("libtvresize.so", graph.compile_cpp(files, []), link)
    objects = graph.compile_cuda(sources(CSRC, ".cu"), cuda)
    names = " ".join(map(str, cuda.targets))
    objects += graph.compile_cpp(files, [f'-DTVR_CUDA_ARCHITECTURES="{names}"'])
    # The runtime is linked in statically and no CUDA type crosses to torch, so the toolkit need
    # not be the one that torch was built with.
    link += [f"-L{cuda.toolkit.home / folder}" for folder in ("lib64", "lib")]
    link += ["-lcudart_static", "-ldl", "-lpthread", "-lrt"]
    return graph.link("libtvresize.so", objects, link)


def torch_ops(graph: Graph, library: Path, torch: Path) -> Path:
    flags = ["-DTORCH_TARGET_VERSION=0x020a000000000000"]  # the stable ABI of torch 2.10
    objects = graph.compile_cpp(sources(CSRC / "torch"), [*flags, f"-isystem{torch / 'include'}"])
    # libtorch brings in libtorch_cuda where there is one, which resolves our weak symbol.
    link = [f"-L{torch / 'lib'}", "-Wl,-rpath,$ORIGIN", "-Wl,--no-as-needed"]
    return graph.link("libtvresize_ops.so", [*objects, library], [*link, "-ltorch", "-ltorch_cpu"])


def binding(graph: Graph, library: Path, name: str) -> Path:
    headers = [pybind11.get_include(), *map(sysconfig.get_path, ["include", "platinclude"])]
    flags = [*(f"-isystem{folder}" for folder in headers), "-O1"]
    objects = graph.compile_cpp(sources(CSRC / "python"), flags)
    return graph.link(name, [*objects, library], ["-Wl,-rpath,$ORIGIN/lib"])


def build(module: Path, temporary: Path, torch: Path, cuda: Cuda | None) -> None:
    """Puts the binding at `module`, and the libraries and the C header in folders beside it."""
    graph = Graph(temporary)
    library = c_library(graph, cuda)
    destinations = {
        library: module.parent / "lib",
        torch_ops(graph, library, torch): module.parent / "lib",
        binding(graph, library, module.name): module.parent,
    }
    graph.run()
    for binary, folder in destinations.items():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / binary.name).unlink(missing_ok=True)  # a running process may have it mapped
        shutil.copy(binary, folder)
    shutil.copytree(CSRC / "include", module.parent / "include", dirs_exist_ok=True)
