"""Compiles csrc/ for setup.py. docs/install.md lists the variables that steer the build."""

import sys


def require_linux() -> None:
    if sys.platform != "linux":
        sys.exit(
            f"tvresize-torch supports only Linux (x86-64 and aarch64), and this is {sys.platform}. "
            "On Windows use WSL 2; on macOS use a Linux container."
        )


def report(message: str) -> None:
    print(f"tvresize: {message}", file=sys.stderr, flush=True)
