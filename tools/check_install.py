"""Installs the package as a stranger would, in new environments outside the checkout.

`routes` tries a wheel built from the sdist, and the last commit through git+file://.
`torches TORCH...` tries one wheel under each TORCH: pip's arguments, or a Python that has a torch.
The builds see TVRESIZE_CUDA and TORCH_CUDA_ARCH_LIST. Each environment is deleted after its turn.
"""

import argparse
import contextlib
import os
import re
import shlex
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


def run_example(python: Path | str, folder: Path, python_path: Path | str = "") -> None:
    example = re.findall(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.S | re.M)[0]
    (folder / "example.py").write_text(BEFORE_THE_EXAMPLE + example)
    run(python, "example.py", cwd=folder, python_path=python_path)
    run(python, "-m", "tvresize_torch", cwd=folder, python_path=python_path)


def check_in_new_environment(*installs: list[str]) -> None:
    """Each of `installs` holds the arguments of one `pip install`."""
    with new_folder() as folder:
        venv.create(folder / "venv", with_pip=True)
        python = folder / "venv" / "bin" / "python"
        for arguments in installs:
            pip(python, "install", "--no-compile", *arguments, cwd=folder)
        run_example(python, folder)


def check_beside(python: Path, wheel: Path) -> None:
    """Leaves that Python's environment as it is."""
    with new_folder() as folder:
        pip(sys.executable, "install", "--no-deps", "--target", folder / "site", wheel, cwd=folder)
        run_example(python, folder, folder / "site")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["routes", "torches"])
    parser.add_argument("torches", nargs="*", metavar="TORCH")
    args = parser.parse_args()
    if (args.check == "torches") != bool(args.torches):
        parser.error("name at least one TORCH after `torches`, and none after `routes`")
    with new_folder() as folder:
        wheel = build_wheel(folder)
        if args.check == "routes":
            check_in_new_environment([str(wheel)])
            check_in_new_environment([f"git+{ROOT.as_uri()}"])
        for torch in args.torches:
            if Path(torch).is_file():
                check_beside(Path(torch).absolute(), wheel)
            else:
                check_in_new_environment(shlex.split(torch), ["--no-deps", str(wheel)])
    print("The README's first example ran in every environment.")


if __name__ == "__main__":
    main()
