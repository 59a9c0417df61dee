"""The `match` argument, and the rule that it stands for.

A rule is one of the library's own names for an arithmetic. Unlike "pillow", it means the same on
every machine, so it is what the ops take and what graphs record.
"""

import functools
import re

import torch

from .._arguments.modes import MODES, PILLOW_RULES
from . import pillow

# These take `antialias` as given for a PIL image too. Pillow's filters always antialias.
OTHER_LIBRARIES = ("torchvision", "opencv")

_FIRST_RELEASES = {rule: rule.removeprefix("pillow-") for rule in PILLOW_RULES}


def _release(text: str) -> tuple[int, ...]:
    return tuple(int(number) for number in text.split("."))


_NEWEST = _release(_FIRST_RELEASES[PILLOW_RULES[0]])[0]
_KNOWN = f"'{PILLOW_RULES[-1]}' to 'pillow-{_NEWEST}', such as 'pillow-11.3'"


def rule_for(match: str | None, mode: str = "bilinear") -> str:
    if match is None:
        return "none"
    if not isinstance(match, str):
        raise TypeError(f"match must be a string or None, got {match!r}")
    rule = _find_rule(match, mode)
    if rule is None and match == "pillow":
        raise ValueError(
            "match='pillow': the installed Pillow resizes like none of the releases that we know "
            f"in {mode!r}. Name one of those: {_KNOWN}"
        )
    if rule is None:
        raise ValueError(
            "match must be None, 'torchvision', 'opencv', 'pillow' or a release that we know, "
            f"from {_KNOWN}; got {match!r}"
        )
    return rule


def check_name(match: str | None) -> None:
    """For a caller that may have no use for the rule, and so need not know the installed Pillow."""
    if match != "pillow":
        rule_for(match)


def tensor_rule(match: str | None, mode: str, antialias: bool, dtype: torch.dtype) -> str:
    """The ops' `rule`, for a `mode` and `antialias` from `tensor_mode`."""
    if match is None:
        return "none"
    rule = rule_for(match, mode)
    if MODES[mode].picks:
        return rule
    if dtype != torch.uint8:
        raise ValueError(f"match={match!r} needs uint8 input for {mode!r}, got {dtype}")
    if rule == "torchvision" and not MODES[mode].in_torchvision:
        raise ValueError(f"match='torchvision' has no {mode!r}: it is one of Pillow's filters")
    if match not in OTHER_LIBRARIES and not antialias:
        raise ValueError(f"match={match!r} requires antialias=True: Pillow's filters always do")
    return rule


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _find_rule(match: str, mode: str) -> str | None:
    if match == "pillow":
        return pillow.rule_for_mode(mode)
    return match if match in OTHER_LIBRARIES else _rule_of_release(match)


@functools.lru_cache
def _rule_of_release(match: str) -> str | None:
    named = re.fullmatch(r"pillow-(\d+(\.\d+){0,2})", match)
    if named is None or (release := _release(named[1]))[0] > _NEWEST:
        return None
    return next(
        (rule for rule, first in _FIRST_RELEASES.items() if release >= _release(first)), None
    )
