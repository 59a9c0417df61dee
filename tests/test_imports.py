"""The package's imports run one way, wherever in a module they stand."""

import ast
import graphlib

import pytest
from support import ROOT

PACKAGE = ROOT / "tvresize_torch"
# Each may import from its own layer and from those after it.
LAYERS = ["_fuse", "_enable", "_adapters", "_functions", "_inputs", "_ops", "_arguments"]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                places = [base / f"{alias.name}.py", base / alias.name / "__init__.py"]
                places += [base.with_suffix(".py"), base / "__init__.py"]
                if alias.name != "_C" and base.name != "_C":
                    yield next(place for place in places if place.exists())


IMPORTS = {path: set(imported_by(path)) for path in PACKAGE.rglob("*.py")}


def test_no_import_runs_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(IMPORTS)


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_a_layer_knows_nothing_of_those_above_it(layer):
    used = {
        other.relative_to(PACKAGE).parts[0]
        for path, others in IMPORTS.items()
        if path.is_relative_to(PACKAGE / layer)
        for other in others
    }
    assert layer in used and not used & set(LAYERS[: LAYERS.index(layer)])
