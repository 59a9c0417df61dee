"""Each public function's docstring describes its arguments, and has an example that is right."""

import doctest
import inspect
import re

import pytest
import torch

import tvresize_torch as tvr

pytestmark = pytest.mark.parametrize("name", [n for n in tvr.__all__ if callable(getattr(tvr, n))])


def test_every_argument_is_described(name):
    function = getattr(tvr, name)
    section = "".join(re.findall(r"^Args:\n((?: .*\n)+)", inspect.getdoc(function), re.M))
    entries = re.findall(r"^    (\w[\w, ]*): ", section, re.M)
    described = [argument for entry in entries for argument in entry.split(", ")]
    assert sorted(described) == sorted(inspect.signature(function).parameters)


def test_the_example_is_right(name):
    text = inspect.getdoc(getattr(tvr, name))
    example = doctest.DocTestParser().get_doctest(text, {"torch": torch, "tvr": tvr}, name, None, 0)
    assert any(f"tvr.{name}(" in step.source for step in example.examples)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
