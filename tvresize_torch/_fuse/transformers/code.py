"""Reading a method's code."""

import dis
import enum
import itertools
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import torch

from ..origins import package_of

# They reach an array's memory only through its methods and NumPy's protocols.
_POLITE = frozenset(["numpy", "transformers", *sys.stdlib_module_names])


def names_in(function: Any) -> set[str]:
    """The attributes and globals that it mentions."""
    return {name for code in _codes(function) for name in code.co_names}


def needs_real_arrays(function: Any, guards_torch: bool) -> bool:
    """Whether it, or a model's function that it calls, uses a library such as torch or OpenCV.
    `guards_torch` says that the function itself will find `features.Torch` under that name."""
    functions = [function]
    for one in functions:  # the list grows
        for name, value in _libraries_and_globals(one):
            if isinstance(value, FunctionType) and ".models." in value.__module__:
                functions += [value] * (value not in functions)
            elif name not in _POLITE and not (guards_torch and one is function and value is torch):
                return True
    return False


def _libraries_and_globals(function: Any) -> Iterator[tuple[str, Any]]:
    """The modules and callables that it uses, each after the name of its package. Another
    library's enums do not count."""
    for code in _codes(function):
        for instruction, following in itertools.pairwise(dis.get_instructions(code)):
            if instruction.opname == "IMPORT_NAME":
                yield instruction.argval.partition(".")[0], None
            elif instruction.opname == "LOAD_GLOBAL":
                value = function.__globals__.get(instruction.argval)
                if isinstance(value, ModuleType):
                    if not isinstance(vars(value).get(following.argval), enum.EnumMeta):
                        yield value.__name__.partition(".")[0], value
                elif callable(value) and not isinstance(value, enum.EnumMeta):
                    yield package_of(value), value


def _codes(function: Any) -> Iterator[CodeType]:
    """With those of its comprehensions and inner functions."""
    codes = [function.__code__] if isinstance(function, FunctionType) else []
    for code in codes:  # the list grows
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        yield code
