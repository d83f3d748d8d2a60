"""Leaks with a known cause are planted, and each must be named with its instruction and its term."""

from functools import cache

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.cause import causes_at, explain, own_place
from ladderlab.campaign.setup import Setup
from ladderlab.firmware.folders import TARGETS
from support.cli import cw
from support.own import gcc_image, written
from support.planted import PLANTED_LINE, plant

SLOW = pytest.mark.slow
STORE, LOAD, OVERWRITE = (PLANTED_LINE + offset for offset in (1, 3, 5))
# For each core: a word's type, a statement that sets a register to zero, and a word of all ones.
CORES = {
    "stm32f4": ("uint32_t", '"movs %0, #0" : "+l"({})', "0xffffffff"),
    "stm32f0": ("uint32_t", '"movs %0, #0" : "+l"({})', "0xffffffff"),
    "xmega": ("uint8_t", '"ldi %0, 0" : "+d"({})', "0xff"),
    "msp430": ("uint16_t", '"mov #0, %0" : "+r"({})', "0xffff"),
}
TERMS = {
    "classic": {STORE: "memory_", LOAD: "memory_", OVERWRITE: "register_flips"},
    "fitted": {STORE: "store_ones", LOAD: "load_ones", OVERWRITE: "register_flips"},
}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    @cache
    def build(target):
        """A mask of the swap bit is stored, loaded and overwritten. In between, the buses are cleared."""
        word, clear, _ = CORES[target]
        quiet = (
            '__asm__ volatile("nop\\n nop\\n nop\\n nop"); '
            f"blank = zero; zero = blank; __asm__ volatile({clear.format('zero')}); "
            '__asm__ volatile(".rept 30\\n nop\\n .endr");'
        )
        lines = [
            f"static volatile {word} cell, blank; {word} zero = 0, mask = -({word})(bits & 1); "
            f'__asm__ volatile("" : "+r"(mask)); {quiet}',
            "cell = mask;",
            quiet,
            f"{word} loaded = cell;",
            quiet,
            f"__asm__ volatile({clear.format('loaded')});",
            quiet,
        ]
        variant = plant(tmp_path_factory.mktemp(target), "\n".join(lines), extends="rand")
        return ladderlab.build(target=target, variant=variant)

    return build


def key_test(firmware, **options):
    return {"firmware": firmware, "inputs": "fixed-vs-random-key", "steps": "2:3", "seed": 1, **options}


def model_with(folder, weight):
    classic = (TARGETS / "cw308_stm32f4" / "leakage.toml").read_text()
    levels, analogue = classic[: classic.index("[weights]")], classic[classic.index("[analogue]") :]
    return written(folder, f"{levels}[weights]\n{weight}\n{analogue}", "model.toml")


def samples_at(setup, run, line):
    causes = causes_at(setup, run, range(600))
    return [
        sample
        for sample, cause in enumerate(causes)
        if cause.stack[0].line == line and cause.stack[0].file.endswith("planted.c")
    ]


@pytest.mark.parametrize("model", TERMS)
@pytest.mark.parametrize(
    "target", ["stm32f4", *(pytest.param(name, marks=SLOW) for name in ("stm32f0", "xmega", "msp430"))]
)
def test_a_store_a_load_and_an_overwrite_are_named_even_from_their_tails(planted, target, model):
    setup = Setup.choose(key_test(planted(target), model=model))
    inputs, groups = setup.plan.inputs(0, 256)
    ones = CORES[target][2]
    for line, term in TERMS[model].items():
        own = samples_at(setup, inputs, line)
        tail = own[-1] + 1
        causes = explain(setup, inputs, groups, [*own, tail])
        assert causes_at(setup, inputs, [tail])[0].stack[0].line != line
        assert causes[-1].stack[0].line == line
        named = [cause for cause in causes if cause.term and cause.term.startswith(term)]
        assert {own_place(cause).line for cause in named} == {line}
        assert all(f"or {ones}" in cause.explanation for cause in named)
    assert " is overwritten: " in named[0].explanation
    assert named[0].explanation.split()[0] in named[0].instruction


def test_a_term_that_shows_early_is_not_blamed_on_the_instruction_before(planted, tmp_path):
    model = model_with(tmp_path, "load_ones = {value = 3, offset = -4}")
    setup = Setup.choose(key_test(planted("stm32f4"), model=model, samples_per_cycle=2))
    inputs, groups = setup.plan.inputs(0, 64)
    sample = samples_at(setup, inputs, LOAD)[-1] - 8
    (there,), (cause,) = causes_at(setup, inputs, [sample]), explain(setup, inputs, groups, [sample])
    assert there.instruction == "nop"
    assert (cause.term, cause.stack[0].line) == ("load_ones", LOAD)


def test_at_order_2_the_variances_name_the_term(planted):
    """The fixed key has one swap bit, and the random keys have either."""
    setup = Setup.choose(key_test(planted("stm32f4"), model="fitted"))
    inputs, groups = setup.plan.inputs(0, 256)
    sample = samples_at(setup, inputs, LOAD)[-1] + 1
    (cause,) = explain(setup, inputs, groups, [sample], order=2)
    assert (cause.term, cause.stack[0].line) == ("load_ones", LOAD)
    assert "+/- 16." in cause.explanation


@pytest.mark.parametrize("order", [1, 2])
def test_groups_that_do_not_differ_get_no_term(order):
    setup = Setup.choose({"inputs": "random-point", "steps": "5:6", "seed": 1})
    inputs, _ = setup.plan.inputs(0, 128)
    causes = explain(setup, inputs, np.arange(128) % 2, range(0, 2300, 23), order)
    assert {cause.term for cause in causes} == {None}
    assert all(cause.instruction for cause in causes)


@pytest.mark.parametrize("options", [{"variant": "naive"}, {"jitter": 3}])
def test_runs_that_are_out_of_step_get_no_term(options):
    setup = Setup.choose({"inputs": "fixed-vs-random-key", "steps": "3:4", "seed": 1, **options})
    samples = range(400, 2000, 100)
    assert {cause.term for cause in explain(setup, *setup.plan.inputs(0, 64), samples)} == {None}
    in_step = Setup.choose({"inputs": "fixed-vs-random-key", "steps": "3:4", "seed": 1})
    assert any(cause.term for cause in explain(in_step, *in_step.plan.inputs(0, 64), samples))


def test_the_command_prints_the_causes_of_its_strongest_peaks(planted):
    variant = planted("stm32f4").variant.path
    arguments = ("tvla", "--variant", variant, "--inputs", "fixed-vs-random-key", "--steps", "2:3")
    arguments += ("--traces", 400, "--seed", 1)
    peaks = cw(*arguments, "--json").json["peaks"]
    store = next(peak for peak in peaks if peak["stack"][0]["line"] == STORE)
    assert (store["term"], store["instruction"][:3]) == ("store_ones", "str")
    assert [frame["function"] for frame in store["stack"]] == [
        "ladder_swap",
        "swap_points",
        "next_step",
        "x25519",
    ]
    text = cw(*arguments).out
    assert all(
        part in text for part in (peaks[0]["instruction"], f"{peaks[0]['address']:#x}", peaks[0]["term"])
    )


@pytest.mark.parametrize("core", ["m4", "m0", "xmega"])
@SLOW
def test_another_toolchains_image_has_its_registers_named(tmp_path, core):
    firmware = ladderlab.build(elf=gcc_image(core))
    setup = Setup.choose(
        key_test(
            firmware,
            inputs="fixed-vs-random-point",
            steps=None,
            cycles="0:3000",
            model=model_with(tmp_path, "register_flips = 1"),
        )
    )
    causes = explain(setup, *setup.plan.inputs(0, 64), range(0, 3000, 11))
    assert {cause.stack[-1].function for cause in causes} == {"x25519"}
    overwrites = [cause for cause in causes if cause.term == "register_flips"]
    assert overwrites
    assert not any(cause.explanation.startswith("a register") for cause in overwrites)


@SLOW
def test_a_whole_run_has_causes_for_all_peaks_and_terms_for_the_strongest():
    peaks = ladderlab.tvla(cycles="all", traces=200, seed=1).peaks
    assert len(peaks) > 400
    assert all(peak.instruction and peak.stack for peak in peaks)
    assert all(peak.term for peak in peaks[:24])
