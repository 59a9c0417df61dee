"""Reroutes another library's function without replacing it.

Only its code is exchanged, for a line that forwards the arguments. The function stays the object
that it was, with its name, signature and place in the source. So names imported earlier are
rerouted too; pickles, `__torch_function__`, `torch.fx` and TorchScript find what they did before;
and `torch.compile`, which guards on the code, notices the change.
"""

import inspect
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any


class Hook:
    """It `fits` only a `function` that is defined in `module` and takes these `parameters`."""

    def __init__(self, function: Any, module: str, parameters: str) -> None:
        function = inspect.unwrap(function)
        self.fits = (
            isinstance(function, FunctionType)
            and function.__globals__["__name__"] == module
            and function.__closure__ is None
            and ", ".join(inspect.signature(function).parameters) == parameters
        )
        if self.fits:
            self.function, self.code = function, function.__code__
            self.route_name = f"_tvresize_{function.__name__}"
            self.forwarding = _forwarding(self.code, parameters, self.route_name)
            self.original = self.copy(function.__globals__)

    def copy(self, names: dict[str, Any]) -> Callable[..., Any]:
        """The function with its own code, and with `names` as its globals."""
        return FunctionType(self.code, names, argdefs=self.function.__defaults__)

    def attach(self, route: Callable[..., Any]) -> None:
        """Sends every call to `route`, with all arguments by position."""
        self.function.__globals__[self.route_name] = route  # stays, for calls that are under way
        self.function.__code__ = self.forwarding

    def detach(self) -> None:
        self.function.__code__ = self.code


def _forwarding(like: CodeType, parameters: str, route_name: str) -> CodeType:
    names: dict[str, Any] = {}
    source = f"def {like.co_name}({parameters}): return {route_name}({parameters})"
    exec(compile(source, like.co_filename, "exec"), names)
    return names[like.co_name].__code__.replace(co_firstlineno=like.co_firstlineno)
