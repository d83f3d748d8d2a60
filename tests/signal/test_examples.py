"""The examples in the docstrings and in docs/signal.md run, and print what they say."""

import doctest
import pkgutil
from importlib import import_module
from inspect import isfunction
from pathlib import Path

import pytest

from ladderlab import signal

MODULES = [f"ladderlab.signal.{each.name}" for each in pkgutil.iter_modules(signal.__path__)]


@pytest.mark.parametrize("name", ["ladderlab.signal", *MODULES, "ladderlab.core.wording"])
def test_the_docstrings_examples_run(name):
    assert doctest.testmod(import_module(name)).failed == 0


def test_each_public_function_has_an_example():
    functions = [each for name in signal.__all__ if isfunction(each := getattr(signal, name))]
    assert len(functions) == 5
    assert all(doctest.DocTestParser().get_examples(each.__doc__) for each in functions)


def test_the_manuals_example_runs():
    page = Path(__file__).parents[2] / "docs" / "signal.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert (failed, attempted > 0) == (0, True)
