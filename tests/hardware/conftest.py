"""No test here can reach a real device: the list of USB devices and the way to open one are replaced."""

import shutil
import time

import pytest

from ladderlab.rigs.chipwhisperer import gain, usb
from ladderlab.rigs.chipwhisperer.models import USB_VENDOR
from support.boards import FaultyScope
from support.runs import built


@pytest.fixture
def chipwhisperer(missing):
    try:
        import chipwhisperer
    except ImportError:
        missing("chipwhisperer")
    return chipwhisperer


@pytest.fixture(autouse=True)
def scopes(chipwhisperer, monkeypatch, tmp_path):
    """The attached scopes."""
    attached = []

    def listed():
        return [
            (USB_VENDOR, each._model.usb_product, each.sn, None) for each in attached if each.is_plugged_in
        ]

    def connect(name, sn):
        (scope,) = [each for each in attached if (each._model.name, each.sn) == (name, sn)]
        if scope.is_open:
            raise OSError("Unable to communicate with found ChipWhisperer")
        scope.is_open = True
        return scope

    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **more: None if name == "mspdebug" else which(name, **more)
    )
    monkeypatch.setattr(usb, "_listed", listed)
    monkeypatch.setattr(chipwhisperer, "scope", connect)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setattr(gain, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.delenv("LADDERLAB_SCOPE")
    monkeypatch.chdir(tmp_path)
    yield attached
    assert not any(scope.is_open for scope in attached)


@pytest.fixture
def attach(scopes):
    """Plugs in a scope whose board runs this firmware."""

    def plug_in(model="Lite", target="stm32f4", variant="base", curve=None, **more):
        scopes.append(FaultyScope(built(target, variant, curve=curve), model, **more))
        return scopes[-1]

    return plug_in
