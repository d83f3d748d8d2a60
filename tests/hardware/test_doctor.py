"""`cw doctor` names what is wrong and how to fix it, and changes nothing."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

import ladderlab
from ladderlab.checkup import board
from ladderlab.checkup.packages import check_engine
from ladderlab.firmware.build import build_firmware
from ladderlab.rigs.chipwhisperer import usb
from ladderlab.rigs.chipwhisperer.station import Station
from ladderlab.rigs.sim.rig import SimulatedRig
from support.cli import cw
from support.runs import built


def checks(*flags, status=3):
    done = cw("doctor", "--json", *flags)
    assert (done.status, done.json["ok"]) == (status, status == 0)
    return {check["name"]: check for check in done.json["checks"]}


@pytest.mark.parametrize(("model", "target"), [("Lite", "stm32f4"), ("Nano", "cwnano"), ("Husky", "xmega")])
def test_doctor_on_a_sound_board_changes_nothing(attach, model, target):
    scope = attach(model, target, "rand")
    found = checks(status=0)
    for name in ("packages", "toolchain", "simulator", "chipwhisperer", "scope", "chip", "known answer"):
        assert found[name]["status"] == "ok"
    assert found["firmware"]["found"] == built(target, "rand").identity
    assert (scope.erasures, True in scope.pdic_levels) == (0, False)


def test_doctor_without_a_scope():
    assert checks(status=0)["scope"]["status"] == "skipped"
    assert "USB cable" in checks("--scope", "hardware")["scope"]["fix"]


def test_doctor_names_each_fix(attach, monkeypatch):
    scope = attach()
    assert checks("--target", "xmega")["chip"]["fix"] == "Use --target stm32f4"
    scope.faults += ["missed trigger"] * 7
    assert "TIO4" in checks()["known answer"]["found"]
    scope.faults += ["wrong output"] * 6
    assert checks()["known answer"]["fix"] == "cw flash --target stm32f4"
    scope.faults += ["bad CRC"]
    assert checks(status=0)["known answer"]["status"] == "warning"
    scope.blank()
    assert checks()["firmware"]["fix"].startswith("cw flash --target NAME")
    monkeypatch.setitem(sys.modules, "chipwhisperer", None)
    assert "pip install chipwhisperer" in checks()["chipwhisperer"]["fix"]


def test_doctor_on_usb_permissions(monkeypatch, tmp_path):
    node, access = tmp_path / "012", os.access
    node.touch()
    monkeypatch.setattr(usb, "_listed", lambda: [(0x2B3E, 0xACE2, "5020", node)])
    monkeypatch.setattr(
        os, "access", lambda path, *more, **named: path != node and access(path, *more, **named)
    )
    assert "/etc/udev/rules.d" in checks()["USB access"]["fix"]


def test_doctor_on_a_cache_that_cannot_be_written(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LADDERLAB_CACHE", str(tmp_path / "file"))
    assert "LADDERLAB_CACHE" in checks()["toolchain"]["fix"]


def test_doctor_without_mspdebug(attach, monkeypatch):
    scope = attach(target="msp430")
    assert "mspdebug" not in checks(status=0)
    assert True not in scope.pdic_levels
    monkeypatch.setenv("LADDERLAB_MSPDEBUG_DRIVER", "tilib")
    assert checks()["mspdebug"]["status"] == "failed"
    scope.blank()
    assert checks("--target", "msp430")["firmware"]["fix"].startswith("cw flash --target msp430")


@pytest.mark.parametrize(
    "flags", [[], pytest.param(["--report", "kit.json", "--yes"], marks=pytest.mark.slow)]
)
def test_doctor_on_an_engine_that_does_not_load(flags):
    script = (
        "import sys; sys.modules['ladderlab._engine'] = None;"
        f"from ladderlab.cli.main import run; sys.exit(run(['doctor', '--json', *{flags}]))"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    check, *others = json.loads(done.stdout)["checks"]
    assert len(others) == os.path.exists("kit.json") == bool(flags)
    assert (done.returncode, check["name"], check["status"]) == (3, "packages", "failed")
    assert "the engine does not load" in check["found"]


def test_doctor_warns_of_an_engine_for_another_processor(monkeypatch):
    assert check_engine().status == "ok"
    monkeypatch.setattr("ladderlab._engine.simd", lambda: "scalar")
    assert (check_engine().status, "slow" in check_engine().found) == ("warning", True)


def test_doctor_on_a_simulator_that_answers_wrongly(monkeypatch):
    run = SimulatedRig.run

    def wrong(rig, inputs):
        replies = run(rig, inputs)
        return replace(replies, outputs=replies.outputs ^ 1)

    monkeypatch.setattr(SimulatedRig, "run", wrong)
    assert "wrong X25519 result" in checks()["simulator"]["found"]


def test_in_python_the_result_names_flags_and_an_error_names_keywords(attach):
    attach(serial="1")
    attach(serial="2")
    assert "pick one scope with --serial" in ladderlab.doctor().checks[-1].found
    with pytest.raises(ladderlab.InputError, match="`serial` is for a scope: add `scope='hardware'`"):
        ladderlab.doctor(scope="sim", serial="1")


@pytest.mark.parametrize("chip_id", [0x411, 0x413], ids=["a new chip", "the chip of a built-in board"])
def test_doctor_on_a_board_that_is_not_built_in(attach, monkeypatch, chip_id):
    programming = {"programmer": "stm32", "chip_id": chip_id}
    own = replace(built("stm32f4", "base").target, name="my-board", chipwhisperer=programming)
    attach().board.target = own
    monkeypatch.setattr(board, "load_target", {"boards/mine": own}.get)

    def found():
        with Station() as station:
            return {check.name: check for check in board.check_board(station, "boards/mine")}

    assert found()["chip"].fix.endswith("cw flash --target boards/mine")
    ladderlab.flash(firmware=build_firmware(own, "base"))
    after = found()
    assert (after["chip"].found, after["known answer"].status) == ("my-board, by its firmware", "ok")
