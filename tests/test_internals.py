"""Other libraries' private names are in one module, and the package outlives each of them."""

import ast
import subprocess
import sys

from support import ROOT

from tvresize_torch import _internals

# Each name is hidden in a forked process, only during the import: torch itself needs it.
WITHOUT_EACH = """
import functools, importlib, os, sys, traceback
import torch, torch.distributed.tensor
from torch.autograd import forward_ad
from torchvision import tv_tensors

class Hidden:
    def __get__(self, *_): raise AttributeError

def check(path):
    module, _, name = path.partition(":")
    owner, name = importlib.import_module(module), name.split(".")[:2]
    owner, name = functools.reduce(getattr, name[:-1], owner), name[-1]
    value = getattr(owner, name)
    delattr(owner, name) if name in vars(owner) else setattr(owner, name, Hidden())
    import tvresize_torch as tvr
    setattr(owner, name, value)
    assert not tvr._internals.FOUND[path]

    class Photo(tv_tensors.Image): pass
    image = torch.ones(3, 4, 4)
    for resize in [tvr.Resize(2), lambda x: tvr.resize_batch([x], 2)[0]]:
        for x in [image, Photo(image)]:
            assert torch.equal(resize(x), image[:, :2, :2])
        leaf = image.clone().requires_grad_()
        assert round(torch.autograd.grad(resize(leaf).sum(), leaf)[0].sum().item()) == 12
        with forward_ad.dual_level():
            dual = resize(forward_ad.make_dual(image, image))
            assert torch.equal(forward_ad.unpack_dual(dual).tangent, image[:, :2, :2])
    assert tvr.correlate(leaf, image).requires_grad

with forward_ad.dual_level():  # loads what it needs, once for all
    forward_ad.make_dual(torch.ones(1), torch.ones(1))
for path in sys.argv[1:]:
    if os.fork() == 0:
        try:
            check(path)
            print(path, flush=True)
        except Exception:
            traceback.print_exc()
        os._exit(0)
    os.wait()
"""


def test_the_installed_libraries_have_every_name():
    assert [path for path, found in _internals.FOUND.items() if not found] == []


def test_any_one_name_may_disappear():
    command = [sys.executable, "-c", WITHOUT_EACH, *_internals.FOUND]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.stdout.split() == list(_internals.FOUND), run.stderr


def private_names(source):
    """Those that it imports from other packages, or reads as attributes."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            names = [] if ast.unparse(node.value) == "torch.ops.tvresize" else [node.attr]
        elif isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            paths = [getattr(node, "module", ""), *(alias.name for alias in node.names)]
            names = ".".join(paths).split(".")
        else:
            continue
        yield from (name for name in names if name.startswith("_") and not name.endswith("_"))


# The members of our own objects that programs hold, in the only files that may read them.
OWN = {
    "_enable/switch.py": {"_entries", "_counters", "_before", "_has_ended"},
    "_fuse/entry.py": {"_unfused"},
    "_fuse/loader/module.py": {"_unfused", "_plain", "_as_before"},
    "_fuse/transforms/module.py": {"_unfused", "_fusion", "_is_originals", "_additions"},
}


def test_no_other_module_uses_one():
    package, used = ROOT / "tvresize_torch", {}
    for path in package.rglob("*.py"):
        names = set(private_names(path.read_text())) - {"_replace", "_fields"}  # public, of tuples
        if names:
            used[path.relative_to(package).as_posix()] = names
    assert used.pop("_internals.py")
    assert used == OWN
