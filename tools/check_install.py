"""Installs the package as a stranger would, outside the checkout, and runs it there.

It tries a wheel built from the sdist, and the last commit through git+file://, under each TORCH:
pip's arguments, or a Python that has a torch. With none, pip chooses the torch.
The builds see TVRESIZE_CUDA and TORCH_CUDA_ARCH_LIST. Each environment is deleted after its turn.
"""

import argparse
import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

BEFORE_THE_EXAMPLE = f"""
import torch, tvresize_torch
assert not torch.cuda.is_initialized(), "importing initialised CUDA"
assert not tvresize_torch.__file__.startswith({f"{ROOT}/"!r}), "this is the checkout's copy"
"""


def run(*command: str | Path, cwd: Path, python_path: Path | str = "") -> None:
    print("+", shlex.join(map(str, command)), flush=True)
    subprocess.run(command, cwd=cwd, env={**os.environ, "PYTHONPATH": str(python_path)}, check=True)


@contextlib.contextmanager
def new_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tvresize-") as folder:
        yield Path(folder)


def pip(python: Path | str, verb: str, *arguments: str | Path, cwd: Path) -> None:
    run(python, "-m", "pip", verb, "--quiet", *arguments, cwd=cwd)


def build_wheel(folder: Path) -> Path:
    """By way of the sdist, and in a build environment of pip's own."""
    run(sys.executable, "setup.py", "-q", "egg_info", "-e", folder, "sdist", "-d", folder, cwd=ROOT)
    (sdist,) = folder.glob("*.tar.gz")
    pip(sys.executable, "wheel", "--no-deps", sdist, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    return wheel


def run_examples(python: Path | str, folder: Path, python_path: Path | str = "") -> None:
    example = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.S | re.M)[0]
    (folder / "example.py").write_text(BEFORE_THE_EXAMPLE + example)
    run(python, "example.py", cwd=folder, python_path=python_path)
    shutil.copytree(ROOT / "examples", folder / "examples")
    run(python, "-m", "examples.demo", cwd=folder, python_path=python_path)
    run(python, "-m", "tvresize_torch", cwd=folder, python_path=python_path)


def check_in_new_environment(*installs: list[str]) -> None:
    """Each of `installs` holds the arguments of one `pip install`."""
    with new_folder() as folder:
        venv.create(folder / "venv", with_pip=True)
        python = folder / "venv" / "bin" / "python"
        for arguments in installs:
            pip(python, "install", "--no-compile", *arguments, cwd=folder)
        run_examples(python, folder)


def check_beside(python: Path, source: str) -> None:
    """Leaves that Python's environment as it is."""
    with new_folder() as folder:
        site = folder / "site"
        pip(sys.executable, "install", "--no-deps", "--target", site, source, cwd=folder)
        run_examples(python, folder, site)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("torches", nargs="*", metavar="TORCH")
    torches = parser.parse_args().torches
    with new_folder() as folder:
        for source in [str(build_wheel(folder)), f"git+{ROOT.as_uri()}"]:
            if not torches:
                check_in_new_environment([source])
            for torch in torches:
                if Path(torch).is_file():
                    check_beside(Path(torch).absolute(), source)
                else:
                    check_in_new_environment(shlex.split(torch), ["--no-deps", source])
    print("The README's example and the demo ran in every environment.")


if __name__ == "__main__":
    main()
