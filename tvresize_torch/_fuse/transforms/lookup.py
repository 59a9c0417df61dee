"""Finds a transform's rule, and makes sure that it still holds."""

from collections.abc import Callable, Sequence, ValuesView
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ... import _internals
from ..._calls import Calls
from .. import check, origins
from ..calls import CUSTOMISED, DIFFERS, UNKNOWN, NotFusable
from ..deferred import Deferred, Step
from . import augmentations, torchvision
from .containers import CONTAINERS, Chooser, Container
from .rules import Rule

_LISTED: dict[type, Rule | Container] = {**torchvision.RULES, **augmentations.RULES, **CONTAINERS}
_METHODS = ("__call__", "forward", "check_inputs", "get_params", "make_params", "transform")
_LIBRARIES = ("timm", "torch", "torchvision", "tvresize_torch")
_DRAWS = (
    "bernoulli",
    "multinomial",
    "normal_",
    "rand",
    "randint",
    "randn",
    "random_",
    "randperm",
    "uniform_",
)
# Only these may be looked through ahead of a call. Others may draw an order, or be used up.
_PLAIN = (list, tuple, torch.nn.ModuleList, torch.nn.Sequential)
# Any other iterable may be a generator, which can change a step after it has yielded it.
_INDEXED = (*_PLAIN, Sequence)
_COLLECTIONS = (*_INDEXED, ValuesView)

# For each class, whether its methods are still those that were judged, and the verdict.
_judged: dict[type, tuple[Callable[[], bool], Rule | Container | str]] = {}


def rule_for(transform: Any) -> Rule | Container | str:
    """A string is the reason why it has to run as it is."""
    kind = type(transform)
    judged = _judged.get(kind)
    if judged is None and _listed(kind) is None:
        return UNKNOWN
    if _internals.is_customised(transform, _METHODS):
        return CUSTOMISED
    if judged is None or not judged[0]():
        names = [name for name in _METHODS if hasattr(kind, name)]
        judged = _judged[kind] = origins.watch(kind, names), _judge(transform, names)
    rule = judged[1]
    if not isinstance(rule, Container):
        return rule
    kinds = _INDEXED if type(rule) is Chooser else _COLLECTIONS
    return rule if isinstance(rule.held_by(transform), kinds) else "its steps are not in a sequence"


def effects(transform: Any) -> list[str]:
    """Each step's. It is quick, and checks nothing."""
    rule = _listed(type(transform))
    if isinstance(rule, Container):
        if type(rule) is Chooser:
            return ["chooses"]
        if type(steps := rule.held_by(transform)) not in _PLAIN:
            return ["several"]
        return [effect for inner in steps for effect in effects(inner)]
    return [UNKNOWN if rule is None else rule.effect]


def prepare(transform: Any) -> None:
    """Judges its rules now, so that neither the first call nor each forked worker has to."""
    rule = rule_for(transform)
    if isinstance(rule, Container) and type(steps := rule.held_by(transform)) in _PLAIN:
        for inner in steps:
            prepare(inner)


def _listed(kind: type) -> Rule | Container | None:
    rule = _LISTED.get(kind)
    if rule is None and kind.__module__.startswith("timm."):
        from . import timm

        return timm.RULES.get(kind)
    return rule


def _judge(transform: Any, names: list[str]) -> Rule | Container | str:
    rule = _listed(type(transform)) or UNKNOWN
    if not all(origins.is_from(getattr(type(transform), name), _LIBRARIES) for name in names):
        return CUSTOMISED
    if isinstance(rule, Rule) and not all(_agrees(t, rule) for t in rule.examples(transform)):
        return DIFFERS
    if isinstance(rule, Chooser) and not _only_passes_on(type(transform), rule):
        return DIFFERS
    return rule


class _OwnDraws(TorchFunctionMode):
    """Gives this thread's random numbers a generator of their own."""

    def __init__(self) -> None:
        self.generator = torch.Generator().manual_seed(0)

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        own = {"generator": self.generator} if getattr(function, "__name__", "") in _DRAWS else {}
        return function(*args, **(kwargs or {}) | own)


def _only_passes_on(kind: type, chooser: Chooser) -> bool:
    try:
        with _OwnDraws():
            return chooser.only_passes_on(kind)
    except Exception:  # a release that we do not know may raise anything
        return False


def _agrees(example: Any, rule: Rule) -> bool:
    """On the result, and on the state in which it leaves the generator."""
    takes_floats = rule.effect == "normalises"

    def ours(image: Any) -> Any:
        try:
            with _OwnDraws() as draws:
                return rule.call(example, image, _record), draws.generator.get_state()
        except NotFusable as reason:
            return str(reason)

    def theirs(image: Any) -> Any:
        with _OwnDraws() as draws:
            return example(image), draws.generator.get_state()

    tensors = check.tensors()
    clip = torch.stack([tensors[1], ~tensors[1]])
    photos = [] if takes_floats else [check.photo()]
    return check.agree(ours, theirs, [*tensors, clip, *photos], takes_floats)


def _record(step: Step, image: Any) -> Deferred:
    """In place of `apply`, which would hide a rule that records nothing."""
    longer = (image if type(image) is Deferred else Deferred.of(image, Calls())).then(step)
    if isinstance(longer, str):
        raise NotFusable(longer)
    return longer
