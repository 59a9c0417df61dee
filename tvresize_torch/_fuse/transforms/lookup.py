"""Finds a transform's rule, and makes sure that it still holds."""

import importlib
from collections.abc import Callable, Sequence, ValuesView
from types import FunctionType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torchvision import tv_tensors

from ... import _internals
from ..._calls import Calls
from .. import check, origins, sources
from ..calls import CUSTOMISED, DIFFERS, UNKNOWN, NotFusable
from ..deferred import Deferred, Step
from . import augmentations, targets, torchvision
from .containers import CONTAINERS, Chooser, Container
from .rules import Rule
from .samples import Leaves

_LISTED: dict[type, Rule | Container] = {
    **torchvision.RULES,
    **augmentations.RULES,
    **targets.RULES,
    **CONTAINERS,
}
_METHODS = ("__call__", "forward", "check_inputs", "get_params", "make_params", "transform")
_OPTIONAL = "open_clip", "timm"  # their rules are imported with their first transform
_LIBRARIES = (*_OPTIONAL, "torch", "torchvision", "tvresize_torch")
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
_judged: dict[Any, tuple[Callable[[], bool], Rule | Container | str]] = {}


def rule_for(transform: Any) -> Rule | Container | str:
    """A string is the reason why it has to run as it is."""
    kind = _kind_of(transform)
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
    kinds = _INDEXED if isinstance(rule, Chooser) else _COLLECTIONS
    return rule if isinstance(rule.held_by(transform), kinds) else "its steps are not in a sequence"


def effects(transform: Any, is_tiny: bool = False) -> list[str]:
    """Each step's. It is quick, and checks nothing. For an image that `is_tiny`, a resize that
    keeps it so has an effect of its own."""
    rule = _listed(_kind_of(transform))
    if isinstance(rule, Container):
        if isinstance(rule, Chooser):
            return ["chooses"]
        if type(steps := rule.held_by(transform)) not in _PLAIN:
            return ["several"]
        return [effect for inner in steps for effect in effects(inner, is_tiny)]
    if is_tiny and rule is not None and rule.effect == "resizes" and _has_tiny_size(transform):
        return ["stays tiny"]
    return [UNKNOWN if rule is None else rule.effect]


def _has_tiny_size(resize: Any) -> bool:
    size = getattr(resize, "size", None)
    sides = size if isinstance(size, (list, tuple)) else [size]
    return all(type(side) is int and 3 * side**2 < sources.TINY for side in sides)


def prepare(transform: Any) -> None:
    """Judges its rules now, so that neither the first call nor each forked worker has to."""
    rule = rule_for(transform)
    if isinstance(rule, Container) and type(steps := rule.held_by(transform)) in _PLAIN:
        for inner in steps:
            prepare(inner)


def _kind_of(transform: Any) -> Any:
    """What its rule is listed under."""
    return transform if type(transform) is FunctionType else type(transform)


def _listed(kind: Any) -> Rule | Container | None:
    rule = _LISTED.get(kind)
    if rule is None and (package := origins.package_of(kind)) in _OPTIONAL:
        return importlib.import_module(f"{__package__}.{package}").RULES.get(kind)
    return rule


def _judge(transform: Any, names: list[str]) -> Rule | Container | str:
    kind = _kind_of(transform)
    rule = _listed(kind) or UNKNOWN
    code = [kind] if kind is transform else [getattr(kind, name) for name in names]
    if not all(origins.is_from(method, _LIBRARIES) for method in code):
        return CUSTOMISED
    if isinstance(rule, Rule) and rule.on_sample and _internals.tree_map is None:
        rule = rule._replace(on_sample=None)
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
    takes_floats, tensors = rule.effect == "normalises", check.tensors()
    photos = [] if takes_floats else [check.photo()]
    masks = [] if takes_floats or not rule.on_sample else [tv_tensors.Mask(tensors[1])]
    clip = torch.stack([tensors[1], ~tensors[1]])
    call, on_sample = rule.call, rule.on_sample

    def on_a_sample(image: Deferred) -> Any:
        leaves = Leaves(lambda _: UNKNOWN, _record, Calls())
        sample = on_sample(example, _with_boxes(leaves.blank_for(image)), leaves)  # type: ignore[misc]
        return tuple(leaves.owed[id(x)].image if id(x) in leaves.owed else x for x in sample)

    def agree(ours: Any, theirs: Any, images: list[Any]) -> bool:
        return check.agree(_with_draws(ours), _with_draws(theirs), images, takes_floats)

    if call and not agree(
        lambda x: call(example, x, _record), example, [*tensors, clip, *photos, *masks]
    ):
        return False
    return not on_sample or agree(
        on_a_sample, lambda x: example(*_with_boxes(x)), [tensors[1], *photos]
    )


def _with_boxes(image: Any) -> tuple[Any, ...]:
    sides, corners = (check.HEIGHT, check.WIDTH), [[2.0, 1, 15, 11], [4, 4, 4, 9]]
    return image, tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=sides, device="cpu")


def _with_draws(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def call(image: Any) -> Any:
        try:
            with _OwnDraws() as draws:
                return function(image), draws.generator.get_state()
        except NotFusable as reason:
            return str(reason)

    return call


def _record(step: Step, image: Any) -> Deferred:
    """In place of `apply`, which would hide a rule that records nothing."""
    longer = (image if type(image) is Deferred else Deferred.of(image, Calls())).then(step)
    if isinstance(longer, str):
        raise NotFusable(longer)
    return longer
