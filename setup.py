"""Compiles csrc/ with torch.utils.cpp_extension. docs/guide/install.md lists the variables."""

import os
import platform
import shlex
import shutil
import sys
import sysconfig
from glob import glob
from pathlib import Path

if sys.platform != "linux":
    sys.exit(f"tvresize-torch needs Linux, not {sys.platform}. Use WSL 2 or a Linux container.")
sys.path.insert(0, str(Path(__file__).parent))  # pip leaves it out
os.environ["PATH"] += os.pathsep + sysconfig.get_path("scripts")  # for ninja
os.environ.setdefault("CCACHE_BASEDIR", os.getcwd())  # so that checkouts share their objects
# cpp_extension's checks and warnings are about matching the toolchain that torch was built with.
os.environ.update(TORCH_DONT_CHECK_COMPILER_ABI="1", TORCH_LOGS="-torch.utils.cpp_extension")

import pybind11
import torch
from setuptools import Extension, setup
from torch.utils import cpp_extension

import setup_cuda

LIBRARY = "tvresize_torch.lib.libtvresize"
WERROR = os.environ.get("TVRESIZE_WERROR") == "1"
# -ffp-contract=off: the nearest rule, and equal bits everywhere, need every rounding as written.
CXX_FLAGS = ["-std=c++20", "-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
CXX_FLAGS += ["-DNDEBUG", "-fwrapv", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra"]
CXX_FLAGS += ["-Werror"] if WERROR else []


def words_of(variable: str) -> list[str]:
    return shlex.split(os.environ.get(variable, ""))


def sources(folder: str, suffix: str = ".cpp") -> list[str]:
    return sorted(glob(f"{folder}/**/*{suffix}", recursive=True))


def c_library() -> Extension:
    files = [file for file in sources("csrc") if Path(file).parts[1] not in ("torch", "python")]
    files = [file for file in files if "/isa/avx" not in file or platform.machine() == "x86_64"]
    if cuda := setup_cuda.choose():
        toolkit, targets = cuda
        # No CUDA type crosses to torch, so the toolkit need not be torch's. cpp_extension refuses
        # any other, and ignores the kernels' headers if torch has none, so torch claims this one.
        cpp_extension.CUDA_HOME, torch.version.cuda = toolkit.home, toolkit.release
        cxx = [*CXX_FLAGS, f'-DTVR_CUDA_ARCHITECTURES="{" ".join(targets)}"']
        nvcc = [*setup_cuda.NVCC_FLAGS, *setup_cuda.gencode_flags(targets)]
        flags = {"cxx": cxx, "nvcc": nvcc + (["-Werror=all-warnings"] if WERROR else [])}
        files += sources("csrc", ".cu")
        library = cpp_extension.CUDAExtension(LIBRARY, files, extra_compile_args=flags)
    else:
        library = cpp_extension.CppExtension(LIBRARY, files, extra_compile_args=CXX_FLAGS)
    # C programs use it too, so it takes nothing of torch's and carries its own CUDA runtime.
    library.include_dirs = []
    library.libraries = ["cudart_static", "dl", "pthread", "rt"] if cuda else []
    library.extra_link_args = ["-Wl,-soname,libtvresize.so,--exclude-libs,ALL,--no-undefined"]
    return library


def torch_ops() -> Extension:
    # As system headers, torch's give no warnings. Ninja does not watch those, but it does flags.
    headers = [f"-isystem{cpp_extension.include_paths()[0]}", f"-DBUILT_WITH={torch.__version__}"]
    stable_abi = "-DTORCH_TARGET_VERSION=0x020a000000000000"  # that of torch 2.10
    return cpp_extension.CppExtension(
        f"{LIBRARY}_ops",
        sources("csrc/torch"),
        py_limited_api=True,  # leaves out libtorch_python, which has no stable ABI
        extra_compile_args=[*CXX_FLAGS, *headers, stable_abi],
        # libtorch brings in libtorch_cuda where there is one, which resolves our weak symbol.
        extra_link_args=["-ltvresize", "-Wl,-rpath,$ORIGIN,--no-as-needed", "-ltorch"],
    )


def binding() -> Extension:
    return Extension(
        "tvresize_torch._C",
        sources("csrc/python"),
        include_dirs=[pybind11.get_include(), *map(sysconfig.get_path, ["include", "platinclude"])],
        extra_compile_args=[*CXX_FLAGS, "-O1"],
        extra_link_args=["-ltvresize", "-Wl,-rpath,$ORIGIN/lib"],
    )


class Build(cpp_extension.BuildExtension):
    build_temp: str

    def get_ext_filename(self, name: str) -> str:
        if name.rpartition(".")[2].startswith("lib"):  # no Python module, so no ABI tag
            return name.replace(".", "/") + ".so"
        return super().get_ext_filename(name)

    def build_extensions(self) -> None:
        # cpp_extension takes one word as CXX, and adds ccache by itself.
        cxx, *options = [w for w in words_of("CXX") if not w.endswith("ccache")] or ["c++"]
        os.environ["CXX"] = cxx
        self.compiler.set_executables(  # without the flags that Python was built with
            compiler_so=[cxx, *options, *words_of("CPPFLAGS"), *words_of("CXXFLAGS")],
            compiler_cxx=[cxx, *options],
            linker_so_cxx=[cxx, "-shared", *words_of("LDFLAGS")],
        )
        self.compiler.add_library_dir(os.path.dirname(self.get_ext_fullpath(LIBRARY)))
        self.compiler.set_include_dirs(["csrc", "csrc/include"])
        # setuptools would compile a.cpp and a.cu to the same a.o.
        self.compiler.object_filenames = lambda files, output_dir, **_: [
            f"{output_dir}/{file}.o" for file in files
        ]
        super().build_extensions()

    def build_extension(self, extension: Extension) -> None:
        # Ninja forgets the headers of files that it is not given, so each binary has a folder.
        shared = self.build_temp
        self.build_temp = os.path.join(shared, extension.name)
        super().build_extension(extension)
        self.build_temp = shared

    def run(self) -> None:
        cpp_extension.verify_ninja_availability()
        library = Path(self.get_ext_fullpath(LIBRARY))
        library.parent.mkdir(parents=True, exist_ok=True)
        sys.tracebacklimit = 0  # a traceback would bury the compiler's message
        super().run()
        shutil.copytree("csrc/include", library.parents[1] / "include", dirs_exist_ok=True)


cpp_extension.IS_HIP_EXTENSION = False  # or a ROCm torch would hand our files to hipcc
setup(ext_modules=[c_library(), torch_ops(), binding()], cmdclass={"build_ext": Build})
