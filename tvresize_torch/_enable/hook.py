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

from .._internals import never_compile

Attempt = Callable[..., Any]  # takes a call's arguments by position; None leaves it to the original


class Hook:
    """It `fits` only a `function` that is defined in `module` and takes these `parameters`."""

    def __init__(self, function: Any, module: str, parameters: str) -> None:
        function = inspect.unwrap(function)
        self.fits = (
            isinstance(function, FunctionType)
            and function.__globals__.get("__name__") == module
            and function.__closure__ is None
            and _parameters_of(function) == parameters
        )
        if self.fits:
            self.function, self.code = function, function.__code__
            self.forwarding = _forwarding(self.code, parameters)
            self.original = FunctionType(
                self.code, function.__globals__, None, function.__defaults__
            )

    def original_with(self, **replaced: Any) -> Callable[..., Any]:
        """The original, with some of its globals replaced."""
        names = self.function.__globals__ | replaced
        del names["__name__"]  # or Dynamo would take them for the module's
        return FunctionType(self.code, names, None, self.function.__defaults__)

    def attach(self, attempt: Attempt, original: Callable[..., Any] | None = None) -> None:
        if self.fits:
            never_compile(attempt)
            # They stay after `detach`, for calls that are under way in other threads.
            self.function.__globals__["_tvresize_attempt"] = attempt
            self.function.__globals__["_tvresize_original"] = original or self.original
            self.function.__code__ = self.forwarding

    def detach(self) -> None:
        if self.fits:
            self.function.__code__ = self.code


def _parameters_of(function: FunctionType) -> str | None:
    """None unless each can be passed both by position and by name, as the forwarding line's can."""
    parameters = inspect.signature(function).parameters
    are_plain = all(each.kind is each.POSITIONAL_OR_KEYWORD for each in parameters.values())
    return ", ".join(parameters) if are_plain else None


def _forwarding(like: CodeType, parameters: str) -> CodeType:
    source = (
        f"def {like.co_name}({parameters}): return "
        f"_tvresize_original({parameters}) "
        f"if (result := _tvresize_attempt({parameters})) is None else result"
    )
    names: dict[str, Any] = {}
    exec(compile(source, like.co_filename, "exec"), names)
    return names[like.co_name].__code__.replace(co_firstlineno=like.co_firstlineno)
