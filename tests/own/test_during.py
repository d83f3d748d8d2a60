"""Windows that are chosen by a function's name."""

import pickle

import numpy as np
import pytest

import ladderlab
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import InputError, LadderlabWarning
from ladderlab.core.window import During
from ladderlab.rigs.base import Inputs
from ladderlab.rigs.sim.simulator import Simulator

CODE = """\
#include <stdint.h>
#define KEPT __attribute__((noinline))
volatile uint8_t sink;
KEPT void leaf(uint8_t value) { sink = value; }
KEPT void tail(uint8_t value) { sink = 1; leaf(value); }
KEPT void spin(volatile uint8_t *count) { while (--*count) {} }
KEPT void deep(int depth) { if (depth) deep(depth - 1); sink = 2; }
KEPT void cloned(void) __asm__("mul.constprop.0");
KEPT void cloned(void) { sink = 3; }
KEPT void rest(void) __asm__("split.part.0");
KEPT void rest(void) { sink = 4; }
KEPT void split(void) { sink = 5; rest(); sink = 5; }
KEPT void unused(void) { sink = 6; }
KEPT void sometimes(void) { sink = 8; }
KEPT void late(void) { sink = 9; }
static inline void gone(void) { sink = 7; }
void f(uint8_t *out, const uint8_t *key) {
    uint8_t count = 5;
    PAD; leaf(0); tail(0); spin(&count); deep(DEPTH); cloned(); split(); rest(); gone();
    if (sink == 99) unused();
    leaf(key[0]);
    MORE; late();
    *out = *key;
}
"""
MOVING = "count = 1 + (key[1] & 15); spin(&count); if (key[2] & 1) sometimes()"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    (source := tmp_path_factory.mktemp("during") / "code.c").write_text(CODE)

    def build(target="stm32f4", **macros):
        macros = {"PAD": "", "MORE": "", "DEPTH": 300 if target == "stm32f4" else 20, **macros}
        return ladderlab.build(
            source=source, function="f", args="out:1,secret:4", define=macros, target=target
        )

    return build


def window(firmware, during):
    return Setup.choose({"firmware": firmware, "during": during, "seed": 1}).window


def visited(firmware, during):
    """The function of each stretch of the window, and of the cycle on either side."""
    found, simulator = window(firmware, during), Simulator(firmware, jobs=1)
    job = simulator.job(Inputs.extreme(firmware.operation)[:1])
    counters = simulator.program_counters(job, found.start - 1, found.stop - found.start + 2)
    names = [firmware.program.locate(at).function for at in counters.tolist()]
    inside = [name for name, before in zip(names[1:-1], [None, *names[1:]], strict=False) if name != before]
    return names[0], inside, names[-1]


@pytest.mark.parametrize(
    "target",
    ["stm32f4", *(pytest.param(name, marks=pytest.mark.slow) for name in ("stm32f0", "xmega", "msp430"))],
)
def test_a_window_is_exactly_one_call(build, target):
    firmware = build(target)
    assert visited(firmware, "leaf") == visited(firmware, "leaf:3") == ("f", ["leaf"], "f")
    assert visited(firmware, "leaf:2")[:2] == ("tail", ["leaf"])
    assert visited(firmware, "tail")[1][:2] == ["tail", "leaf"]
    assert visited(firmware, "spin") == ("f", ["spin"], "f")
    assert visited(firmware, "deep") == ("f", ["deep"], "f")
    assert visited(firmware, "deep:2") == ("deep", ["deep"], "deep")
    outer, inner = window(firmware, "deep:19"), window(firmware, "deep:20")
    assert outer.start < inner.start < inner.stop < outer.stop
    assert visited(firmware, "mul") == visited(firmware, "mul.constprop.0") == ("f", ["mul.constprop.0"], "f")
    assert visited(firmware, "split") == ("f", ["split", "split.part.0", "split"], "f")
    assert visited(firmware, "split:2") == ("f", ["split.part.0"], "f")


@pytest.mark.parametrize(
    ("during", "message"),
    [
        ("laef", "no function 'laef'.*perhaps: leaf"),
        ("leaf:4", "leaf is called 3 times.*leaf:3"),
        ("spin:2", "spin is called 1 time "),
        ("unused", "never called while f runs"),
        ("gone", "inlined it into f.*noinline"),
        ("leaf:0", "counts calls from 1"),
        ("leaf:-1", "NAME:N"),
        ("", "NAME:N"),
    ],
)
def test_what_cannot_be_found_is_explained(build, during, message):
    with pytest.raises(InputError, match=message):
        window(build(), during)


def test_a_capture_records_the_call(build, tmp_path):
    options = {"firmware": build(), "traces": 4, "seed": 1, "scope": "sim"}
    named = ladderlab.capture(out=tmp_path / "named", during="leaf:3", **options)
    plain = ladderlab.capture(out=tmp_path / "plain", cycles=named.window.span, **options)
    assert np.array_equal(named.traces[:], plain.traces[:])
    assert pickle.loads(pickle.dumps(named.window)).during == During("leaf", 3)
    assert "--during leaf:3" in Setup.of(ladderlab.open_capture(tmp_path / "named")).command("capture")
    ladderlab.capture(out=tmp_path / "named", resume=True, during="leaf:3")
    with pytest.raises(InputError, match="differs"):
        ladderlab.capture(out=tmp_path / "named", resume=True, during="leaf")
    with pytest.raises(InputError, match="give one of them"):
        ladderlab.capture(during="leaf", cycles="0:9", **options)


@pytest.mark.slow
def test_the_name_finds_the_leak_again_after_a_rebuild(build):
    options = {"inputs": "fixed-vs-random-key", "key": "00000000", "seed": 1, "scope": "sim"}
    results = [ladderlab.tvla(firmware=build(PAD=pad), during="leaf:3", **options) for pad in ("", "deep(9)")]
    assert results[0].to_json()["window"]["start"] < results[1].to_json()["window"]["start"]
    for result in results:
        assert (result.outcome, result.peaks[0].function) == ("leaks", "leaf")
        assert result.covered.window.startswith("call 3 of leaf")


@pytest.mark.slow
def test_a_call_that_moves_is_never_cleared(build):
    firmware = build(MORE=MOVING)
    assert not window(firmware, "leaf:3").moves
    with pytest.raises(InputError, match="only for some inputs"):
        window(firmware, "sometimes")
    with pytest.warns(LadderlabWarning, match="not at the same cycles"):
        result = ladderlab.tvla(
            firmware=firmware, during="late", inputs="fixed-vs-random-key", traces=8, seed=1
        )
    assert result.outcome == "inconclusive"
    assert "not at the same cycles in every run" in result.verdict


@pytest.mark.slow
def test_faults_and_checks_keep_to_the_call():
    firmware = ladderlab.build(variant="base")
    faults = ladderlab.fault(firmware=firmware, during="fe_mul:1200", faults=60, seed=1)
    assert {firmware.program.locate(trial.address).function for trial in faults.trials} == {"fe_mul"}
    assert (faults.outcome, faults.covered.window) == ("leaks", "call 1,200 of fe_mul")
    check = ladderlab.check(
        firmware=firmware, during="fe_mul:30", only="tvla-point,timing", quick=True, seed=1
    )
    results = {each.check: each for each in check.results}
    assert results["timing"].covered.window == "whole run"
    assert check.covered.window.startswith("call 30 of fe_mul")
    assert "--during fe_mul:30" in results["tvla-point"].command
    assert {finding.stack[0].function for finding in check.findings} == {"fe_mul"}


@pytest.mark.slow
def test_a_plot_finds_the_call_among_steps(tmp_path):
    options = {"traces": 1, "seed": 1, "scope": "sim", "noise": 0, "model": "classic"}
    steps = ladderlab.capture(out=tmp_path / "steps", steps="4:8", **options)
    call = ladderlab.capture(out=tmp_path / "call", during="fe_mul:30", **options)
    samples = ladderlab.plot(steps, during="fe_mul:30").samples
    assert np.array_equal(steps.traces[0, samples.start : samples.stop][2:], call.traces[0][2:])
    with pytest.raises(InputError, match="name another call"):
        ladderlab.plot(steps, during="fe_mul:300")
