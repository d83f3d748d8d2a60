"""ChipWhisperer's unmodified classes on the virtual scope, and its names against the real classes."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab.firmware.leakage import CLASSES
from ladderlab.rigs import chipwhisperer as hardware
from ladderlab.rigs.chipwhisperer.models import MODELS
from ladderlab.rigs.virtual.flashing import Pdi
from ladderlab.rigs.virtual.settings import SettingGroup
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
    with pytest.raises(ValueError, match="Python int"):
        scope.adc.samples = np.int64(100)
    with pytest.raises(AttributeError, match="sampels"):
        scope.adc.sampels = 100
    with pytest.raises(ValueError, match="stream_mode"):
        connect(model="Lite")[0].adc.stream_mode = True
    with pytest.raises(AttributeError):
        connect(model="Nano")[0].adc.offset = 1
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


def real(path):
    module, name = path.rsplit(".", 1)
    return getattr(import_module(f"chipwhisperer.{module}"), name)


def real_classes(model):
    """By the attribute of the scope that holds each. The scope itself is under the empty name."""
    if model.is_nano:
        names = {"": "CWNano", "adc": "ADCSettings", "io": "GPIOSettings"}
        return {group: real(f"capture.scopes.cwnano.{name}") for group, name in names.items()}
    husky_clock = "cwhardware.ChipWhispererHuskyClock.ChipWhispererHuskyClock"
    paths = {
        "": "OpenADC.OpenADC",
        "adc": "_OpenADCInterface.TriggerSettings",
        "gain": "_OpenADCInterface.GainSettings",
        "clock": husky_clock if model.is_husky else "_OpenADCInterface.ClockSettings",
        "io": "cwhardware.ChipWhispererExtra.GPIOSettings",
        "trigger": "cwhardware.ChipWhispererExtra.TriggerSettings",
    }
    return {group: real(f"capture.scopes.{path}") for group, path in paths.items()}


def has(kind, name):
    """As a member of the class, or as an attribute that its methods assign."""
    return hasattr(kind, name) or re.search(rf"self\.{name}\b(: [\w.\[\]]+)? *= ", inspect.getsource(kind))


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_every_setting_exists_on_the_real_class(model):
    """The rig runs on the virtual scope, which has no other names, so a misspelt one fails here or there."""
    scope, classes = ladderlab.virtual_scope(model=model.name), real_classes(model)
    groups = {name: group for name, group in vars(scope).items() if isinstance(group, SettingGroup)}
    assert groups.keys() == classes.keys() - {""}
    for attribute, group in groups.items():
        assert has(classes[""], attribute)
        for name in vars(group):
            assert name.startswith("_") or has(classes[attribute], name), f"{attribute}.{name}"
        for name in group._settings:
            assert getattr(classes[attribute], name).fset, f"{attribute}.{name} cannot be set"
    assert not has(classes["adc"], "sampels")


def test_every_call_on_the_scope_exists_on_the_real_class():
    source = "".join(path.read_text("utf-8") for path in Path(hardware.__file__).parent.glob("*.py"))
    names = set(re.findall(r"handle\.(\w+)", source))
    nano, others = (real_classes(MODELS[name])[""] for name in ("Nano", "Lite"))
    assert {name for name in names if not has(others, name)} == {"reset_clock_phase"}
    assert {name for name in names if not has(nano, name)} == {"gain", "clock"}
    assert has(real("capture.scopes._OpenADCInterface.OpenADCInterface"), "hwMaxSamples")
    inspect.signature(others.default_setup).bind(None, verbose=False)
    for kind in (nano, others):
        inspect.signature(kind.get_last_trace).bind(None, as_int=True)
    port = real("hardware.naeusb.programmer_xmega.XMEGAPDI")
    assert all(hasattr(port, name) for name in vars(Pdi) if not name.startswith("_"))


def test_the_usb_ids_and_names_are_the_package_s(chipwhisperer):
    source = Path(chipwhisperer.__file__).read_text("utf-8")
    pairs = re.findall(r"name == ['\"](\w+)['\"]:\s+kwargs\['idProduct'\] = (0x\w+)", source)
    assert {name: int(product, 16) for name, product in pairs} == {
        model.name: model.usb_product for model in MODELS.values()
    }
