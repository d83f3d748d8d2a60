"""ChipWhisperer's unmodified classes on the virtual scope."""

import re
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab.firmware.leakage import CLASSES
from ladderlab.rigs.chipwhisperer.models import MODELS
from support.frames import KEY, OUTPUT, POINT
from support.hidden import random_model
from support.runs import built


@pytest.fixture
def connect(chipwhisperer):
    def both(*arguments, **options):
        scope = ladderlab.virtual_scope(*arguments, **options)
        scope.default_setup()
        return scope, chipwhisperer.target(scope, chipwhisperer.targets.SimpleSerial2)

    return both


def shoot(scope, target):
    target.set_key(bytearray(KEY))
    scope.arm()
    target.simpleserial_write("p", bytearray(POINT))
    return scope.capture(), target.simpleserial_read("r", 32)


@pytest.mark.parametrize("name", ["stm32f4", "stm32f0", "xmega", "msp430"])
def test_a_chipwhisperer_script(connect, name):
    scope, target = connect(name, "base")
    assert shoot(scope, target) == (False, OUTPUT)
    trace = scope.get_last_trace()
    assert (trace.shape, trace.dtype) == ((5000,), np.float64)
    assert -0.5 < trace.min() < 0 < trace.max() < 0.49
    assert np.array_equal(scope.get_last_trace(as_int=True), (trace + 0.5) * 4096)
    assert scope.adc.trig_count == 4 * ladderlab.run(key=KEY, target=name, scope="sim").cycles


def test_the_example_in_the_docs(capsys):
    page = (Path(__file__).parents[2] / "docs" / "hardware.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert len(names["trace"]) == 5000
    assert len(names["output"]) == 32


def test_capture_trace_and_program_target(connect, chipwhisperer):
    class Wide(chipwhisperer.targets.SimpleSerial2):
        output_len = 32

    scope, _ = connect("stm32f4", "rand", model="lite")
    chipwhisperer.program_target(
        scope, chipwhisperer.programmers.STM32FProgrammer, str(built("stm32f4", "base").hex)
    )
    trace = chipwhisperer.capture_trace(scope, chipwhisperer.target(scope, Wide), POINT, bytearray(KEY))
    assert (trace.textout, len(trace.wave)) == (OUTPUT, 5000)


def test_offset_and_decimation(connect):
    scope, target = connect(noise=0)
    for _ in range(2):  # The first run finds other values in RAM than the later ones.
        shoot(scope, target)
    plain = scope.get_last_trace()
    scope.adc.offset, scope.adc.decimate, scope.adc.samples = 1001, 3, 1000
    shoot(scope, target)
    assert np.array_equal(scope.get_last_trace(), plain[1001:4001:3])


def test_the_seed_repeats_the_noise(connect):
    traces = []
    for seed in (1, 1, 2):
        scope, target = connect(seed=seed)
        shoot(scope, target)
        traces.append(scope.get_last_trace().tobytes())
    assert traces[0] == traces[1] != traces[2]


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_each_buffer_s_limit(connect, model):
    scope, target = connect(model=model.name)
    for extra in (0, 1):
        scope.adc.samples = model.buffer + extra
        assert shoot(scope, target) == (bool(extra), OUTPUT)


def test_what_fails_on_a_real_scope(connect, chipwhisperer):
    scope, target = connect()
    scope.arm()
    assert scope.capture() is True
    scope.adc.stream_mode = True
    assert shoot(scope, target)[0] is True
    assert "overflow" in scope.adc.errors
    target.baud = 38_400
    target.simpleserial_write("v", bytearray())
    assert target.in_waiting() == 0


@pytest.mark.parametrize(
    ("keyword", "value"), [("model", "Huge"), ("model", None), ("noise", -1), ("seed", -1), ("target", "z80")]
)
def test_bad_arguments(keyword, value):
    with pytest.raises(ladderlab.InputError, match=f"{keyword}.*{value}"):
        ladderlab.virtual_scope(**{keyword: value})


@pytest.mark.parametrize(
    "options", [{"waits": {"lode": 1}}, {"waits": {"load": -1}}, {"waits": 2}, {"delay": 0.5}], ids=str
)
def test_bad_waits_and_delays(options):
    with pytest.raises(ladderlab.InputError, match=next(iter(options))):
        ladderlab.virtual_scope(**options)


def codes(connect, **hidden):
    """A trace without noise at one sample a cycle, and the cycles of the run."""
    scope, target = connect(noise=0, **hidden)
    scope.clock.adc_mul = 1
    assert shoot(scope, target) == (False, OUTPUT)
    return scope.get_last_trace(as_int=True).astype(int), scope.adc.trig_count


@pytest.mark.parametrize("delay", [30, -30])
def test_a_delay_moves_the_simulator_s_trace(connect, tmp_path, delay):
    model = random_model(tmp_path / "hidden.toml", 1)
    (plain, cycles), (late, same) = (codes(connect, power_model=model, delay=it) for it in (0, delay))
    assert np.abs(np.roll(late, -delay) - plain)[100:-100].max() <= 1 < plain.std() / 20
    assert same == cycles


def test_waits_are_idle_cycles_before_those_of_their_class(connect, tmp_path):
    model = tmp_path / "levels.toml"
    levels = "".join(f"{name} = {1000 * rank}\n" for rank, name in enumerate(CLASSES))
    analogue = "gain = 1\npulse_decay = 0\nnoise = 0\n"
    model.write_text(f"[levels]\n{levels}[weights]\nload_ones = 1\n[analogue]\n{analogue}")
    (plain, cycles), (slow, more) = (
        codes(connect, power_model=model, waits=it) for it in (None, {"load": 2})
    )
    classes = np.rint((plain.max() - plain) / np.ptp(plain) * 5)
    waits = [[plain.min()] * 2 if kind == CLASSES.index("load") else [] for kind in classes]
    expected = np.concatenate([[*before, code] for before, code in zip(waits, plain, strict=True)])
    assert np.array_equal(slow, expected[: len(slow)])
    assert more > 1.2 * cycles


@pytest.mark.parametrize(
    ("level", "weight", "response"), [(0, 1, [1]), (-50, -3, [1, 0.5]), (100, 0.5, [1, -0.5, -0.5])], ids=str
)
def test_the_adc_suits_any_model(connect, tmp_path, level, weight, response):
    model = tmp_path / "odd.toml"
    levels = "".join(f"{name} = {level}\n" for name in CLASSES)
    analogue = f"gain = 20\nresponse = {response}\npulse_decay = 0\nnoise = 0\n"
    model.write_text(f"[levels]\n{levels}[weights]\nload_ones = {weight}\n[analogue]\n{analogue}")
    trace, _ = codes(connect, power_model=model)
    assert 0 < trace.min() < trace.max() - 1000 < trace.max() < 4095


@pytest.mark.parametrize("model", MODELS)
def test_the_scope_is_the_package_s_own_and_reconnects_to_no_other(connect, chipwhisperer, attach, model):
    other = attach(model)
    scope, _ = connect(model=model)
    assert type(scope) is (chipwhisperer.scopes.CWNano if model == "Nano" else chipwhisperer.scopes.OpenADC)
    assert "samples" in repr(scope)
    scope.dis()
    scope.con()
    scope.default_setup()
    assert shoot(scope, chipwhisperer.target(scope, chipwhisperer.targets.SimpleSerial2)) == (False, OUTPUT)
    assert (scope.sn, other.log) == ("virtual", [])
    with pytest.raises(ladderlab.InputError, match="no firmware to upgrade"):
        scope._getNAEUSB().enterBootloader(True)


@pytest.mark.parametrize(
    ("group", "name", "value"), [("adc", "presamples", 10), ("trigger", "triggers", "tio1")]
)
def test_what_is_not_simulated_is_refused(connect, group, name, value):
    scope, _ = connect()
    setattr(getattr(scope, group), name, value)
    with pytest.raises(ValueError, match="does not simulate"):
        scope.arm()


def test_the_usb_ids_and_names_are_the_package_s(chipwhisperer):
    source = Path(chipwhisperer.__file__).read_text("utf-8")
    pairs = re.findall(r"name == ['\"](\w+)['\"]:\s+kwargs\['idProduct'\] = (0x\w+)", source)
    assert {name: int(product, 16) for name, product in pairs} == {
        model.name: model.usb_product for model in MODELS.values()
    }
