"""Hands the compiling to native_build/. The package's metadata is in pyproject.toml."""

import importlib.util
import runpy
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent))  # pip leaves it out

from native_build import binaries, cuda, require_linux

MODULE = "tvresize_torch._C"


def torch_folder() -> Path:
    """The build needs only torch's files, and importing it takes seconds."""
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        sys.exit("The build needs: pip install torch")
    return Path(spec.origin).parent


class Build(build_ext):
    def run(self) -> None:
        torch = torch_folder()
        kernels = cuda.plan(runpy.run_path(str(torch / "version.py")))
        binaries.build(Path(self.get_ext_fullpath(MODULE)), Path(self.build_temp), torch, kernels)


require_linux()
setup(ext_modules=[Extension(MODULE, sources=[])], cmdclass={"build_ext": Build})
