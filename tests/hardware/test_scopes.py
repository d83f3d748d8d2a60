"""What the package's own scope classes do that the rig has to allow for."""

import itertools
import logging
import subprocess
import sys

import numpy as np
import pytest

import ladderlab
from ladderlab import RigError
from ladderlab.core.window import Window
from ladderlab.rigs.chipwhisperer.models import MODELS, STREAM_BLOCK
from support.boards import SERIAL, agreement
from support.cli import cw
from support.frames import KEY, PUBLIC_KEY
from support.runs import built, open_rig, random_inputs, rig

pytestmark = pytest.mark.filterwarnings("ignore:some runs were thrown away")

RUN = ("run", "--key", KEY.hex(), "--json")
STEP, STREAM = Window(0, 1), Window(0, 60)


@pytest.mark.parametrize("model", MODELS)
def test_each_scope_flashes_and_records_without_a_word_from_the_package(attach, caplog, model):
    target, inputs = "cwnano" if model == "Nano" else "stm32f4", random_inputs(1)
    attach(model, target, noise=0).blank()
    with open_rig(built(target, "base")) as board:
        traces, _ = board.record(inputs, STEP)
    assert agreement(traces, rig(target, "base", noise=0).record(inputs, STEP)[0]) == 1
    assert [each.message for each in caplog.records if each.levelno >= logging.WARNING] == []


def test_a_husky_without_pkg_resources_names_the_cure(attach, monkeypatch):
    scope = attach("Husky")
    monkeypatch.setitem(sys.modules, "chipwhisperer.capture.trace", None)
    assert 'pip install "setuptools<81"' in cw(*RUN).json["error"]
    package = cw("doctor", "--json").json["checks"][4]
    assert (package["status"], "setuptools<81" in package["fix"]) == ("failed", True)
    scope.device.unplug()
    attach("Lite")
    assert cw(*RUN).json["output"] == PUBLIC_KEY.hex()


@pytest.mark.parametrize(
    "method", ["OpenADC.con", "OpenADC.default_setup", "OpenADC.capture", "STM32FProgrammer.find"]
)
def test_a_bug_is_not_taken_for_a_lost_scope_or_chip(attach, chipwhisperer, monkeypatch, method):
    attach().blank()
    owner, name = method.split(".")
    classes = chipwhisperer.scopes if owner == "OpenADC" else chipwhisperer.programmers
    monkeypatch.setattr(getattr(classes, owner), name, lambda *_, **__: None.trace)
    assert cw(*RUN, "--target", "stm32f4").json["error"].startswith("internal error (AttributeError")


@pytest.mark.parametrize("model", MODELS)
def test_a_scope_that_is_unplugged_is_lost(attach, model):
    attach(model, "cwnano" if model == "Nano" else "stm32f4").faults += ["unplug"]
    assert cw(*RUN).json["error"].startswith("lost ChipWhisperer")


def test_a_scope_that_is_unplugged_while_flashing_is_lost(attach):
    scope = attach()
    scope.board.write_flash = lambda *_: scope.device.unplug()
    assert cw("flash", "--json").json["error"].startswith("lost ChipWhisperer")


def test_windows_s_capitals_in_a_serial_number(attach):
    attach(serial=SERIAL.upper())
    attach(serial=SERIAL.upper() + "0")
    for typed in (SERIAL, SERIAL.upper()):
        assert ladderlab.flash(serial=typed).serial == SERIAL


@pytest.mark.parametrize("damage", ["slip", "overflow"])
def test_a_damaged_stream_of_a_pro_is_taken_again(attach, damage):
    device, inputs = attach("Pro", noise=0).device, random_inputs(1)
    send = device.stream.send

    def once(data):
        device.stream.send, at = send, 7 * STREAM_BLOCK
        device.has_overflowed = damage == "overflow"
        send(data[:at] + b"\0" + data[at + 1 :] if damage == "slip" else data)

    with open_rig(built("stm32f4", "base")) as board:
        clean, _ = board.record(inputs, STREAM)
        device.stream.send = once
        assert np.array_equal(board.record(inputs, STREAM)[0], clean)
        assert board.retries == {"missed trigger": 1}


def test_a_pro_s_stream_that_just_fills_its_blocks_keeps_its_last_samples(attach):
    attach("Pro", noise=0)
    # The package makes room for 33 blocks of 4,095 bytes, and 101,351 samples take one byte more.
    inputs, window = random_inputs(1), Window(0, 101_351, "cycles")
    with open_rig(built("stm32f4", "base"), gain=20) as board:
        short, longer = (board.record(inputs, each)[0][0] for each in (window, Window(0, 102_000, "cycles")))
    assert np.array_equal(short[-9:], longer[: len(short)][-9:])


def test_a_husky_that_does_not_set_its_clock_is_refused(attach, chipwhisperer, monkeypatch, caplog):
    attach("Husky")
    pll = chipwhisperer.capture.scopes.cwhardware.ChipWhispererHuskyClock.CDCI6214

    def refuse(*_):
        raise ValueError("no such divider")

    monkeypatch.setattr(pll, "_adc_mul_setter", refuse)
    with pytest.raises(RigError, match="takes 4 samples in each clock cycle, where 3 were asked"):
        open_rig(built("stm32f4", "base"), samples_per_cycle=3)
    assert ("ladderlab", logging.ERROR, "chipwhisperer: Failed to update adc_mul: no such divider") in (
        caplog.record_tuples
    )


@pytest.mark.slow
@pytest.mark.parametrize("multiple", MODELS["Husky"].multiples)
def test_each_multiple_of_a_husky_reads_back(attach, multiple):
    device = attach("Husky").device
    with open_rig(built("stm32f4", "base"), samples_per_cycle=multiple):
        assert device.multiple() == multiple


def test_the_gain_of_a_stream_is_set_at_the_stream_s_sampling(attach):
    adc = attach("Husky").device.adc
    digitize = adc.digitize
    adc.digitize = lambda power, wanted: digitize(
        power, wanted._replace(gain=wanted.gain * wanted.multiple**2)
    )
    for window in (STEP, STREAM):
        with open_rig(built("stm32f4", "base")) as board:
            assert 0.45 < np.abs(board.record(random_inputs(1), window)[0]).max() / 2048 < 0.85


def test_the_package_s_warnings_are_printed_as_ours(attach, capfd):
    attach().device.reads[0x17] = lambda *_: bytes([0, 11, 0])
    done = cw(*RUN)
    assert done.err.count("chipwhisperer: Your firmware (0.11.0) is outdated") == 1
    assert "ChipWhisperer NAEUSB" not in done.err + capfd.readouterr().err
    assert not logging.getLogger("ChipWhisperer NAEUSB").filters


@pytest.mark.slow
def test_to_load_the_package_prints_nothing_and_leaves_logging_alone():
    script = (
        "import logging; from ladderlab.rigs.chipwhisperer import package;"
        "package.import_package(); package.require_husky_support(); print(logging.root.handlers)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_a_nano_waits_for_a_run_as_long_as_the_rig_does(attach, clock, monkeypatch):
    monkeypatch.setattr("time.perf_counter", itertools.count(0, 2).__next__)
    device = attach("Nano", "cwnano").device
    with open_rig(built("cwnano", "base")) as board:
        board.record(random_inputs(1), STEP)
        # Each run seems to take 2 s, and this trigger comes after 4 s.
        due, is_done = clock.seconds + 4, device.is_done
        device.is_done = lambda: is_done() and clock.seconds > due
        board.record(random_inputs(1), STEP)
        assert not board.retries
