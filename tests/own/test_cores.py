"""`--elf` on the cores that none of our boards has, and the M0+."""

import shutil
import subprocess

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.control import twin_of
from ladderlab.campaign.plan import Plan
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import InputError, SimulationError
from ladderlab.firmware import toolchain
from ladderlab.operations.generator import stream
from support.cli import cw
from support.own import KEY, LADDER, OUTPUT, output_of, written
from support.runs import open_rig

TARGETS = {
    "cortex-m3": "cortex-m3",
    "cortex-m23": "cortex-m23",
    "cortex-m33": "cortex-m33",
    "cortex-m33+nodsp": "cortex-m33-nodsp",
    "atmega88": "atmega-avr4",
    "atmega328p": "atmega-avr5",
    "atmega128": "atmega-avr51",
    "atmega2560": "atmega-avr6",
}
ARGS = "out:8,secret:8,public:8"
SMALL = """
#include <stdint.h>
volatile char port = 3;
__attribute__((noinline)) void draw(char *out, unsigned size) { while (size--) *out++ = port; }
void x25519(char *out) { draw(out, 31); out[31] = port; }
void product(uint64_t *out, uint32_t *key, uint32_t *in) {
    *out = (uint64_t)key[0] * in[0];
}
void quotient(uint32_t *out, uint32_t *key, uint32_t *in) {
    *out = key[0] / (in[0] >> 20 | 1);
}
void public_product(uint64_t *out, uint32_t *key, uint32_t *in) { *out = (uint64_t)in[1] * in[0] ^ key[0]; }
int main(void) { return 0; }
"""
PRODUCT_LINE, QUOTIENT_LINE = 7, 10


@pytest.fixture
def gcc(tmp_path, missing):
    """Gives a function that builds an image for a CPU."""

    def build(cpu, *options, source=None):
        if cpu.startswith("atmega"):
            command = ["avr-gcc", f"-mmcu={cpu}", "-Os"]
        else:
            command = ["arm-none-eabi-gcc", f"-mcpu={cpu}", "-mthumb", "-O2", "-nostartfiles", "-Wl,-e,main"]
        if not shutil.which(command[0]):
            missing(command[0])
        image, source = tmp_path / f"{cpu}.elf", source or written(tmp_path, SMALL)
        subprocess.run([*command, "-std=gnu99", *options, source, "-o", image], check=True)
        return image

    return build


@pytest.mark.slow
@pytest.mark.parametrize("cpu", list(TARGETS)[:4] + list(TARGETS)[5:])
def test_x25519_from_gcc(gcc, cpu):
    firmware = ladderlab.build(elf=gcc(cpu, source=LADDER))
    assert (firmware.target.name, output_of(firmware)) == (TARGETS[cpu], OUTPUT)


@pytest.mark.slow
@pytest.mark.parametrize("cpu", TARGETS)
def test_our_generator_runs_on_each(gcc, cpu):
    firmware = ladderlab.build(elf=gcc(cpu), rng_function="draw")
    inputs, _ = Plan("fixed", seed=2).inputs(0, 5)
    with open_rig(firmware) as rig:
        outputs = rig.run(inputs).outputs
    assert [row.tobytes() for row in outputs] == [stream(it.tobytes(), 31) + b"\x03" for it in inputs.seeds]


@pytest.mark.parametrize(
    ("cpu", "function", "line"),
    [
        ("cortex-m3", "product", PRODUCT_LINE),
        ("cortex-m3", "public_product", None),
        ("cortex-m33", "product", None),
        *(
            pytest.param(cpu, "quotient", QUOTIENT_LINE, marks=pytest.mark.slow)
            for cpu in ("cortex-m3", "cortex-m23", "cortex-m33")
        ),
    ],
)
def test_timing_finds_an_instruction_whose_time_a_secret_sets(gcc, cpu, function, line):
    firmware = ladderlab.build(elf=gcc(cpu, "-g"), function=function, args=ARGS)
    result = ladderlab.timing(firmware=firmware, runs=16, seed=1)
    assert [(it.kind, it.line) for it in result.findings] == ([("variable-time", line)] if line else [])
    assert result.constant_time == (line is None)


@pytest.mark.slow
@pytest.mark.parametrize("cpu", ["cortex-m3", "cortex-m23", "cortex-m33", "atmega328p"])
def test_every_result_says_what_is_borrowed(gcc, cpu, tmp_path):
    image = gcc(cpu)
    borrowed = ladderlab.build(elf=image).borrowed
    assert "borrowed from the" in borrowed
    chosen = ["--elf", image, "--function", "product", "--args", ARGS]
    few = ["--traces", 100, "--cycles", "all"]
    assert cw("capture", *chosen, *few, "--out", tmp_path / "kept").status == 0
    for command in (
        ["run", "--key", "a5" * 8, *chosen],
        ["bench", *chosen],
        ["timing", "--runs", 16, *chosen],
        ["tvla", *few, *chosen],
        ["check", "--quick", "--only", "timing", *chosen],
        ["info", tmp_path / "kept"],
    ):
        for form in ([], ["--json"]):
            done = cw(*command, *form)
            assert (done.status in (0, 1), borrowed in done.out) == (True, True), (command, done.err)


# Each multiplication ends early in one run of 128. So few probe runs show it, but nearly every run has one.
RARELY_SHORT = r"""
#include <stdint.h>
volatile char port;
volatile uint32_t bus;
__attribute__((noinline)) void draw(void *out, unsigned size) { for (char *p = out; size--;) *p++ = port; }
void uneven(uint32_t *out, uint8_t *key) {
    uint32_t state;
    draw(&state, sizeof state);
    __asm__ volatile(".rept 400; eor %0, %0, %0, lsl #13; eor %0, %0, %0, lsr #17; eor %0, %0, %0, lsl #5;"
                     "lsr r2, %0, #9; umull r2, r3, r2, %0; .endr" : "+r"(state) : : "r2", "r3", "memory");
    bus = LEAK;
    __asm__ volatile(".rept 20; eor %0, %0, %0, lsl #13; .endr; .rept 300; nop; .endr"
                     : "+r"(state) : : "memory");
    *out = key[0];
}
int main(void) { return 0; }
"""


@pytest.mark.slow
@pytest.mark.parametrize(("leak", "outcome"), [("key[0] & 1", "leaks"), ("1", "inconclusive")])
def test_a_t_test_sees_past_multiplications_that_rarely_end_early(gcc, tmp_path, leak, outcome):
    """Without the leak, nothing in the window depends on the key."""
    image = gcc("cortex-m3", f"-DLEAK={leak}", source=written(tmp_path, RARELY_SHORT))
    chosen = ["--elf", image, "--function", "uneven", "--args", "out:4,secret:4", "--rng-function", "draw"]
    test = ["--inputs", "fixed-vs-random-key", "--traces", 600, "--cycles", "3600:3900", "--seed", 1]
    assert cw("tvla", *chosen, *test, "--json").json["outcome"] == outcome


def test_the_unprotected_control_runs_on_a_board(gcc):
    setup = Setup.choose({"firmware": ladderlab.build(elf=gcc("cortex-m3")), "timing": "m3"})
    twin = twin_of(setup, "unprotected")
    assert (twin.image.target.name, twin.timing, twin.run_cycles > 0) == ("stm32f0", "m0", True)


ATMEGA_IO = """
#include <avr/io.h>
#include <avr/pgmspace.h>
const char table[] PROGMEM = "flash";
void x25519(char *out) {
    PORTB |= 1;
    UDR0 = 5;
#ifdef RAMPZ
    out[0] = pgm_read_byte_far(pgm_get_far_address(table) + 1);
#else
    out[0] = pgm_read_byte(table + 1);
#endif
}
void reads(char *out) { *out = PINB; }
int main(void) { return 0; }
"""


@pytest.mark.parametrize("cpu", ["atmega328p", "atmega2560"])
def test_an_atmega_reads_its_flash_and_has_no_peripherals(gcc, cpu, tmp_path, recwarn):
    image, (inputs, _) = gcc(cpu, source=written(tmp_path, ATMEGA_IO)), Plan("fixed", seed=2).inputs(0, 1)
    assert open_rig(ladderlab.build(elf=image)).run(inputs).outputs[0, 0] == ord("l")
    with pytest.raises(SimulationError, match="a read of 0x23"):
        open_rig(ladderlab.build(elf=image, function="reads")).run(inputs)


@pytest.mark.slow
def test_a_capture_of_uneven_runs_reopens_and_resumes(gcc, tmp_path):
    firmware = ladderlab.build(elf=gcc("cortex-m3"), function="quotient", args=ARGS)
    options = {"firmware": firmware, "cycles": "all", "inputs": "random-point", "seed": 4}
    whole = ladderlab.capture(out=tmp_path / "whole", traces=40, **options)
    shutil.copytree(whole.path, tmp_path / "cut")
    shutil.rmtree(max((tmp_path / "cut" / "shards").iterdir()))
    assert cw("capture", "--resume", "--out", tmp_path / "cut").status == 0
    resumed = ladderlab.open_capture(tmp_path / "cut")
    assert np.array_equal(resumed.traces[:], whole.traces[:])
    assert (resumed.firmware.target, resumed.settings["timing"]) == (firmware.target, "m3")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cpu", "options", "timing", "says_how"),
    [
        ("cortex-m0plus", ["-g"], "m0+", False),
        ("cortex-m0plus", ["-frecord-gcc-switches"], "m0+", False),
        ("cortex-m0", ["-g"], "m0", False),
        ("cortex-m0plus", [], "m0", True),
    ],
)
def test_an_m0_plus_image_gets_its_timing(gcc, cpu, options, timing, says_how):
    command = ["run", "--elf", gcc(cpu, *options), "--function", "product", "--args", ARGS, "--key", "a5" * 8]
    alone, *named = (cw(*command, "--json", *it) for it in ([], ["--timing", "m0"], ["--timing", "m0+"]))
    cycles = dict(zip(("m0", "m0+"), (it.json["cycles"] for it in named), strict=True))
    assert cycles["m0"] > cycles["m0+"]
    assert (alone.json["cycles"], "give --timing m0+" in alone.err) == (cycles[timing], says_how)
    assert not any("--timing" in it.err for it in named)


def test_clang_names_the_m0_plus_without_debug_information(tmp_path):
    flags = ["--target=thumbv6m-none-eabi", "-mcpu=cortex-m0plus", "-g0"]
    code = toolchain.compile_source(written(tmp_path, "void x25519(void) {}"), flags, [])
    toolchain.run_tool("ld.lld", ["-e", "x25519", str(code), "-o", str(tmp_path / "image.elf")], "linking")
    assert ladderlab.build(elf=tmp_path / "image.elf").timing_name(None) == "m0+"


def test_a_dsp_instruction_in_an_image_without_the_extension_names_the_target_that_has_it(gcc, tmp_path):
    umaal = 'void x25519(void) { __asm__(".inst.w 0xfbe20163"); } int main(void) { return 0; }'
    image = gcc("cortex-m33+nodsp", source=written(tmp_path, umaal))
    with pytest.raises(SimulationError, match=r"DSP extension.*cortex-m33"):
        open_rig(ladderlab.build(elf=image)).run(Plan("fixed", seed=2).inputs(0, 1)[0])
    rig = open_rig(ladderlab.build(elf=image, target="cortex-m33"))
    assert rig.run(Plan("fixed", seed=2).inputs(0, 1)[0]).has_output.all()


def test_no_board_takes_these_cores(gcc):
    image = gcc("cortex-m3")
    for command in (
        ["flash", "--elf", image],
        ["run", "--key", KEY, "--elf", image, "--scope", "hardware"],
        ["run", "--key", KEY, "--target", "cortex-m3"],
        ["run", "--key", KEY, "--target", "cortex-m3", "--source", LADDER],
    ):
        done = cw(*command)
        assert (done.status, "none of our boards has the Cortex-M3" in done.err) == (2, True), done.err
    # An M4 would run it, and hide what its multiplier gives away.
    with pytest.raises(InputError, match="it has Cortex-M3 code"):
        ladderlab.build(elf=image, target="stm32f4")
