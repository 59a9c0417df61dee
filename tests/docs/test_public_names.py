"""Every public name is used by an example in docs/reference."""

import ast
import contextlib
import enum
import importlib
import inspect
import pkgutil
import re

import pytest
import torch
from support.pages import DOCS, prose, samples
from torch.utils.data import DataLoader
from torchvision.transforms import v2

import tvresize_torch as tvr
from tvresize_torch import capi

REFERENCE = sorted((DOCS / "reference").glob("*.md"))

# An argument of the fused loader's class, which frameworks must find to make the loader again.
INTERNAL = {"fusion"}


def label(owner, attribute):
    """The same for all instances of a class."""
    if inspect.ismodule(owner):
        return f"{owner.__name__}.{attribute}"
    named = owner if inspect.isfunction(owner) else type(owner)
    return f"{named.__module__}.{named.__name__}.{attribute}"


def public_names():
    """Those of the modules, and what their objects add to the classes that they extend."""
    inner = [m.name for m in pkgutil.iter_modules(tvr.__path__) if not m.name.startswith("_")]
    modules = [tvr, *(importlib.import_module(f"tvresize_torch.{name}") for name in inner)]
    names = {label(module, name) for module in modules for name in module.__all__}

    with tvr.enable() as calls:
        pass
    fused, resizer = tvr.fuse(v2.ToImage()), capi.Resizer()
    needs = resizer.resize_workspace(1, 8, 8, 4, 4, 3, capi.Interpolation.LINEAR, True)
    functions = filter(inspect.isfunction, (getattr(tvr, name) for name in tvr.__all__))
    for owner, base in [
        (fused, torch.nn.Module()),
        (tvr.fuse(DataLoader([0])), DataLoader([0])),
        (tvr.Resize(8), v2.Resize(8)),
        (tvr.RandomResizedCrop(8), v2.RandomResizedCrop(8)),
        *((owner, object) for owner in [calls, fused.calls, resizer, needs, *functions]),
    ]:
        added = set(dir(owner)) - set(dir(base)) - INTERNAL
        names |= {label(owner, name) for name in added if not name.startswith("_")}

    # `dir` of a fused processor shows only the original's attributes.
    processor = tvr.fuse(pytest.importorskip("transformers").CLIPImageProcessor())
    return names | {label(tvr, "__version__"), label(processor, "calls")}


def names_used(page):
    """It runs the examples, to learn whose attribute each `a.b` is."""
    variables = {"__name__": "sample"}
    for sample in samples(page, "python"):
        exec(sample, variables)
        for node in ast.walk(ast.parse(sample)):
            owner = ast.unparse(node.value) if isinstance(node, ast.Attribute) else ""
            if re.fullmatch(r"[\w.]+", owner):
                with contextlib.suppress(NameError):  # a local variable
                    yield label(eval(owner, variables), node.attr)


def test_every_public_name_has_an_example(tmp_path_factory, monkeypatch):
    wanted, used = public_names(), set()
    for page in REFERENCE:
        monkeypatch.chdir(tmp_path_factory.mktemp(page.stem))
        used.update(names_used(page))
    assert sorted(wanted - used) == []


def test_every_member_of_an_enum_is_listed():
    enums = [kind for kind in vars(capi).values() if isinstance(kind, enum.EnumMeta)]
    members = {name for kind in enums for name in kind.__members__}
    listed = re.findall(r"`(\w+)`", prose(DOCS / "reference" / "raw-memory.md"))
    assert members and members <= set(listed)
