"""Runs a program under `enable`, as Python would run it."""

import atexit
import builtins
import importlib.machinery
import os
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from .._internals import run_module_as_main
from .switch import Calls, enable


def run_module(name: str, arguments: list[str]) -> None:
    """`python -m name arguments`."""
    sys.argv[:] = ["-m", *arguments]
    _launch(run_module_as_main, name)


def run_path(path: str, arguments: list[str]) -> None:
    """`python path arguments`, for a script, or a folder or zip file that has a `__main__.py`."""
    sys.argv[:] = [path, *arguments]
    path = os.path.join(os.getcwd(), path)
    if pkgutil.get_importer(path) is not None:
        _look_first_in(path, always=True)
        return _launch(run_module_as_main, "__main__", False)
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        print(f"{sys.orig_argv[0]}: can't open file {path!r}: {reason}", file=sys.stderr)
        sys.exit(2)
    _look_first_in(os.path.dirname(os.path.realpath(path)), always=False)
    _launch(_run_script, path, source)


def _look_first_in(folder: str, always: bool) -> None:
    """In place of the current folder, which `python -m` put there unless the path is to be safe."""
    is_safe = getattr(sys.flags, "safe_path", sys.flags.isolated)
    if not is_safe and Path(current := sys.path.pop(0)) == Path(__file__).parents[2]:
        sys.path.append(current)  # spawned workers must find this package too
    if always or not is_safe:
        sys.path.insert(0, folder)
        _forget_what_is_shadowed(folder)


def _forget_what_is_shadowed(folder: str) -> None:
    """The program's own `profile.py` must win over the one that torch has already imported."""
    for found in pkgutil.iter_modules([folder]):
        spec = getattr(sys.modules.get(found.name), "__spec__", None)
        is_elsewhere = spec and spec.has_location and not spec.origin.startswith(folder + os.sep)
        if is_elsewhere and found.name not in ("__main__", "tvresize_torch"):
            del sys.modules[found.name]


def _run_script(path: str, source: bytes) -> None:
    names = vars(sys.modules["__main__"])
    loader = importlib.machinery.SourceFileLoader("__main__", path)
    names.update(__file__=path, __cached__=None, __loader__=loader)
    exec(compile(source, path, "exec", dont_inherit=True), names)


def _launch(run: Callable[..., Any], *arguments: Any) -> None:
    main = ModuleType("__main__")
    sys.modules.update(__main__=main, __mp_main__=main)  # a spawned worker's name for it
    vars(main).update(__builtins__=builtins, __annotations__={})
    atexit.register(_report, enable(), os.getpid())
    try:
        run(*arguments)
    except BaseException as error:
        # Python itself prints the error and chooses the exit status. It is only not to show us.
        if not isinstance(error, SystemExit):
            _show_only(_below_this_file(error.__traceback__))
        raise


def _below_this_file(traceback: TracebackType | None) -> TracebackType | None:
    while traceback is not None and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    return traceback


def _show_only(traceback: TracebackType | None) -> None:
    programs = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, _: Any) -> None:
        sys.excepthook = programs
        programs(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = hook


def _report(calls: Calls, process: int) -> None:
    if os.getpid() == process:  # and not a fork of it
        rank = f", rank {os.environ['RANK']}" if "RANK" in os.environ else ""
        sys.stderr.write(f"tvresize_torch{rank}\n{calls}\n")  # in one piece, among other ranks'
