"""Which rig, which scope and which target."""

import os
import plistlib
import subprocess
import sys

import pytest

from ladderlab.rigs.chipwhisperer import usb
from ladderlab.rigs.chipwhisperer.models import MODELS
from support.cli import cw
from support.frames import KEY, PUBLIC_KEY

RUN = ("run", "--key", KEY.hex(), "--json")


def test_without_a_scope_auto_simulates_and_says_so():
    done = cw(*RUN, "--variant", "rand")
    assert done.json["origin"] == "simulated"
    assert done.err == "No ChipWhisperer is attached: using the simulator.\n"


def test_without_a_scope_the_package_is_not_even_imported(tmp_path):
    script = (
        "import pathlib, sys, ladderlab, ladderlab.rigs.chipwhisperer.usb as usb; usb._listed = list;"
        "print(ladderlab.run(key=bytes(32)).origin, {'chipwhisperer', 'usb1'} & set(sys.modules))"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert done.stdout == "simulated set()\n"


@pytest.mark.parametrize("flags", [("--scope", "hardware"), ("--serial", "12")])
def test_hardware_without_a_scope_says_what_to_check(flags):
    done = cw(*RUN, *flags)
    assert done.status == 3
    assert "USB cable" in done.err


def test_a_scope_that_does_not_open_is_no_reason_to_simulate(attach, chipwhisperer):
    attach()
    with chipwhisperer.scope():
        done = cw(*RUN)
    assert done.status == 3
    assert "cannot open ChipWhisperer Lite" in done.err
    assert "notebooks" in done.err


def test_nor_is_a_missing_package(attach, monkeypatch):
    attach()
    monkeypatch.setitem(sys.modules, "chipwhisperer", None)
    done = cw(*RUN)
    assert done.status == 3
    assert "pip install chipwhisperer" in done.err


def test_sim_leaves_an_attached_board_alone(attach, monkeypatch):
    scope = attach()
    assert cw(*RUN, "--scope", "sim").json["origin"] == "simulated"
    monkeypatch.setenv("LADDERLAB_SCOPE", "sim")
    assert cw(*RUN, "--variant", "rand").json["origin"] == "simulated"
    assert cw("flash").status == 2
    assert cw("doctor").status == 0
    assert not scope.log


def test_serial_picks_among_several(attach):
    first, second = attach(serial="5020aa01"), attach("Husky", serial="5020aa02")
    several = cw(*RUN)
    assert several.status == 3
    assert "--serial: ChipWhisperer Lite 5020aa01, ChipWhisperer Husky 5020aa02" in several.err
    assert "pick one" in cw(*RUN, "--serial", "5020").err
    assert "no scope has the serial number" in cw(*RUN, "--serial", "9").err
    assert "Using ChipWhisperer Husky" in cw(*RUN, "--serial", " AA02").err
    assert second.log
    assert not first.log


@pytest.mark.parametrize(
    ("model", "target"),
    [("Lite", "stm32f0"), ("Lite", "cwlitearm"), ("Husky", "stm32f4"), ("Nano", "cwnano"), ("Pro", "xmega")],
)
def test_a_blank_board_is_named_once(attach, model, target):
    scope = attach(model, target).blank()
    assert target in cw(*RUN).err
    assert cw("flash", "--target", target, "--variant", "rand").status == 0
    done = cw(*RUN, "--variant", "rand")
    assert (done.json["target"], done.json["origin"]) == (target, "measured")
    assert done.json["output"] == PUBLIC_KEY.hex()
    assert (done.json["cycles"] is None) == (model == "Nano")
    assert scope.erasures == 1


def test_linux_s_list(tmp_path, monkeypatch):
    devices = {
        "1-1": ("2b3e", "ace2", "abc"),
        "1-2": ("2b3e", "c305", "fpga"),
        "usb1": ("1d6b", "ace2", None),
    }
    for name, values in devices.items():
        (tmp_path / name).mkdir()
        for attribute, value in zip(
            ("idVendor", "idProduct", "serial", "busnum", "devnum"), (*values, 1, 12), strict=True
        ):
            if value is not None:
                (tmp_path / name / attribute).write_text(f"{value}\n")
    monkeypatch.setattr(usb, "_SYSFS", tmp_path)
    monkeypatch.setattr(usb, "_listed", usb._linux)
    (device,) = usb.attached()
    assert (device.model, device.serial, device.node.parts[-2:]) == (MODELS["Lite"], "abc", ("001", "012"))
    monkeypatch.setattr(usb, "_SYSFS", tmp_path / "absent")
    assert usb.attached() == []


def test_the_lists_of_macos_and_windows():
    husky = {"idVendor": 0x2B3E, "idProduct": 0xACE5, "USB Serial Number": "5020"}
    tree = {"IORegistryEntryChildren": [{"IORegistryEntryChildren": [husky]}]}
    assert list(usb.from_ioreg(plistlib.dumps(tree))) == [(0x2B3E, 0xACE5, "5020", None)]
    ids = "USB\\ROOT_HUB30\\4&1\0USB\\VID_2B3E&PID_ACE5&MI_00\\6&2&0000\0USB\\VID_2B3E&PID_ACE5\\5020\0\0"
    assert list(usb.from_instance_ids(ids)) == [(0x2B3E, 0xACE5, "5020", None)]
