"""No test here can reach a real device: the system's list of USB devices and libusb's are both replaced."""

import datetime
import functools
import pickle
import shutil
import time
from types import SimpleNamespace

import pytest

from ladderlab.rigs.chipwhisperer import tuning, usb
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
def clock(chipwhisperer, monkeypatch):
    """Nothing sleeps, and the package's time-outs see a clock that moves on whenever they look at it."""

    class Clock:
        seconds = 0

        def now(self):
            self.seconds += 0.25
            return datetime.datetime.min + datetime.timedelta(seconds=self.seconds)

    ticking, scopes = Clock(), chipwhisperer.capture.scopes
    for module in (scopes.cwnano, scopes._OpenADCInterface):
        monkeypatch.setattr(module, "datetime", SimpleNamespace(datetime=ticking))
    monkeypatch.setattr(time, "sleep", lambda _: None)
    return ticking


_TABLES = {}


def _load_once(file):
    key = file.name
    return _TABLES[key] if key in _TABLES else _TABLES.setdefault(key, pickle.load(file))


@functools.cache
def _cached_search(search):
    found = functools.cache(lambda *arguments: search(None, *arguments))
    return lambda self, *arguments: found(*arguments)


@pytest.fixture(autouse=True)
def _quick_connections(chipwhisperer, monkeypatch):
    """The package loads the same tables and searches for the same clock dividers on each connection."""
    scopes = chipwhisperer.capture.scopes
    monkeypatch.setattr(scopes.cwhardware.PartialReconfiguration, "pickle", SimpleNamespace(load=_load_once))
    settings = scopes._OpenADCInterface.ClockSettings
    monkeypatch.setattr(settings, "_calculateClkGenMulDiv", _cached_search(settings._calculateClkGenMulDiv))


@pytest.fixture(autouse=True)
def scopes(chipwhisperer, monkeypatch, tmp_path):
    """The attached scopes. The rig reaches them through the package's own classes."""
    from ladderlab.rigs.virtual.libusb import only_on_the_bus

    attached = []

    class Devices:
        def __iter__(self):
            return (each.device for each in attached)

    def listed():
        plugged_in = [each for each in attached if each.device.is_plugged_in]
        return [(USB_VENDOR, each.device.model.usb_product, each.sn, None) for each in plugged_in]

    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **more: None if name == "mspdebug" else which(name, **more)
    )
    monkeypatch.setattr(usb, "_listed", listed)
    monkeypatch.setattr(tuning, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.delenv("LADDERLAB_SCOPE")
    monkeypatch.delenv("LADDERLAB_MSPDEBUG_DRIVER", raising=False)
    monkeypatch.chdir(tmp_path)
    with only_on_the_bus(Devices()):
        yield attached
    assert not any(scope.device.is_open for scope in attached)


@pytest.fixture
def attach(scopes):
    """Plugs in a scope whose board runs this firmware."""

    def plug_in(model="Lite", target="stm32f4", variant="base", curve=None, **more):
        scopes.append(FaultyScope(built(target, variant, curve=curve), model, **more))
        return scopes[-1]

    return plug_in
