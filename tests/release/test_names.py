"""The release's public names, their parameters and its exceptions."""

from importlib import import_module

import pytest

import ladderlab
from ladderlab import labs
from release.files import expected
from release.signatures import broken_calls

NAMES = expected("names")


def find(name):
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(module), attribute)


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_is_exported_and_takes_the_same_calls(name):
    module, _, attribute = name.rpartition(".")
    assert attribute in import_module(module).__all__
    found, released = find(name), NAMES[name]
    assert isinstance(found, type) == released["class"]
    if "parameters" in released:
        assert broken_calls(found, released["parameters"]) == []


@pytest.mark.parametrize("name", [name for name in NAMES if "caught_by" in NAMES[name]])
def test_the_same_handlers_catch_an_exception(name):
    handlers = {handler for each in NAMES.values() for handler in each.get("caught_by", ())}
    catching = {handler for handler in handlers if issubclass(find(name), find(handler))}
    assert catching == set(NAMES[name]["caught_by"])
    assert getattr(find(name), "exit_status", None) == NAMES[name]["exit_status"]


def test_a_simulation_error_keeps_its_details():
    error = ladderlab.SimulationError("text", "kind", 4)
    assert (str(error), error.kind, error.address) == ("text", "kind", 4)


def test_the_constants_remain():
    assert labs.P == 2**255 - 19
    assert isinstance(ladderlab.__version__, str)
