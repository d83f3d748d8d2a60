"""`--elf`: images from GCC, and from clang without our harness."""

import random
import shutil

import numpy as np
import pytest

import ladderlab
from ladderlab.campaign.plan import Plan
from ladderlab.core.errors import InputError, LadderlabError, SimulationError
from ladderlab.firmware import toolchain
from ladderlab.operations.generator import stream
from support.cli import cw
from support.own import KEY, LADDER, OUTPUT, gcc_image, output_of, written
from support.runs import open_rig

M4 = ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4")
CORES = {
    "stm32f4": (M4, 0x08000000, 0x20000000),
    "stm32f0": (("--target=thumbv6m-none-eabi", "-mcpu=cortex-m0"), 0x10000000, 0x20000000),
    "xmega": (("--target=avr", "-mmcu=atxmega128d4"), 0x200, 0x802000),
    "msp430": (("--target=msp430", "-mmcu=msp430fr5969"), 0x4400, 0x1C00),
}
DRAWS = """
#include <stddef.h>
volatile char port = 3;
__attribute__((noinline)) void draw(char *out, size_t size) { while (size--) *out++ = port; }
void x25519(char *out) { draw(out, 31); out[31] = port; }
"""


def linked(folder, text, flags=M4, flash=0x08000000, ram=0x20000000):
    code = toolchain.compile_source(written(folder, text), [*flags, "-O1"], [])
    layout = f"SECTIONS {{ .text {flash} : {{ *(.text*) }} .data {ram} : {{ *(.data* .ram) }} }}"
    script, image = written(folder, layout, "link.ld"), folder / "image.elf"
    options = ["--nmagic", "--unresolved-symbols=ignore-all", "-T", str(script)]
    toolchain.run_tool("ld.lld", [*options, str(code), "-o", str(image)], "linking")
    return image


@pytest.mark.parametrize(
    ("core", "target", "compiler"),
    [
        ("m4", "stm32f4", "GCC 12.2.1 -O2"),
        ("m0", "stm32f0", "GCC 12.2.1"),
        pytest.param("xmega", "xmega", "GCC 5.4.0", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("rng_function", [None, "random_bytes"])
def test_gcc_images_with_their_initialised_data(core, target, compiler, rng_function):
    firmware = ladderlab.build(elf=gcc_image(core), rng_function=rng_function)
    assert (firmware.target.name, firmware.flashable) == (target, False)
    assert firmware.compiler.startswith(compiler)
    assert output_of(firmware) == OUTPUT


def test_arguments_in_another_order():
    firmware = ladderlab.build(elf=gcc_image("m4"), function="reordered", args=["scalar", 32, "point", "out"])
    assert output_of(firmware) == OUTPUT


def test_m0_code_runs_on_an_m4_if_asked():
    firmware = ladderlab.build(elf=gcc_image("m0"), target="stm32f4")
    assert output_of(firmware) == OUTPUT
    assert "Cortex-M4" in firmware.toolchain_note


@pytest.mark.parametrize("target", CORES)
def test_the_generator_is_replaced_on_each_core(target, tmp_path):
    firmware = ladderlab.build(elf=linked(tmp_path, DRAWS, *CORES[target]), rng_function="draw")
    assert firmware.target.name == target
    inputs, _ = Plan("fixed", seed=2).inputs(0, 3)
    with open_rig(firmware) as rig:
        outputs = rig.run(inputs).outputs
    assert [row.tobytes() for row in outputs] == [stream(it.tobytes(), 31) + b"\x03" for it in inputs.seeds]


@pytest.mark.parametrize(
    ("triple", "cpu", "message"),
    [
        ("thumbv7em", "cortex-m7", "Cortex-M7"),
        ("thumbv8.1m.main", "cortex-m55", "Cortex-M55"),
        ("armv7a", "cortex-a8", "not a Cortex-M"),
    ],
)
@pytest.mark.parametrize("target", [None, "stm32f4"])
def test_a_core_that_is_not_modelled_is_refused(triple, cpu, message, target, tmp_path):
    image = linked(tmp_path, DRAWS, [f"--target={triple}-none-eabi", f"-mcpu={cpu}"])
    with pytest.raises(InputError, match=message):
        ladderlab.build(elf=image, target=target)


def test_an_attiny_is_refused(tmp_path):
    with pytest.raises(InputError, match="family avr25"):
        ladderlab.build(elf=linked(tmp_path, DRAWS, ["--target=avr", "-mmcu=attiny85"], 0, 0x800100))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--elf", gcc_image("m4"), "--target", "stm32f0"], "wrong architecture"),
        (["--elf", gcc_image("m4"), "--target", "xmega"], "wrong architecture"),
        (["--elf", gcc_image("xmega"), "--target", "stm32f4"], "wrong architecture"),
        (["--elf", gcc_image("m4"), "--function", "x25591"], "perhaps: x25519"),
        (["--elf", gcc_image("m4"), "--function", "a24"], "no function 'a24'"),
        (["--elf", gcc_image("m4"), "--rng-function", "randombytes"], "perhaps: random_bytes"),
        (["--elf", gcc_image("m4"), "--rng-function", "reordered"], "takes no bytes from reordered"),
        (["--elf", LADDER], "not an ELF file"),
        (["--elf", gcc_image("m4"), "--scope", "hardware"], "--elf"),
    ],
)
def test_bad_input(options, words):
    done = cw("run", "--key", KEY, *options)
    assert (done.status, words in done.err) == (2, True), done.err


def test_a_generator_too_short_to_replace(tmp_path):
    image = linked(tmp_path, "void draw(void) {} void x25519(void) {} char data = 1;")
    with pytest.raises(InputError, match="too short"):
        ladderlab.build(elf=image, rng_function="draw")


def test_a_hardware_generator_is_an_error_with_its_remedy(tmp_path):
    image = linked(tmp_path, "void x25519(int *out) { *out = *(volatile int *)0x50060808; }")
    with pytest.raises(SimulationError, match=r"code\.c:1.*0x50060808.*`rng_function`"):
        ladderlab.run(firmware=ladderlab.build(elf=image), key=KEY)


@pytest.mark.slow
def test_a_truncated_or_damaged_image_is_never_an_internal_error(tmp_path):
    whole, path = linked(tmp_path, DRAWS).read_bytes(), tmp_path / "damaged.elf"
    for size in (10, 60, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="truncated"):
            ladderlab.build(elf=path)
    draw, refused = random.Random(3), 0
    inputs, _ = Plan("fixed", seed=2).inputs(0, 1)
    for _ in range(150):
        damaged = bytearray(whole)
        for _ in range(12):
            damaged[draw.randrange(len(whole))] = draw.choice([0, 255, draw.getrandbits(8)])
        path.write_bytes(damaged)
        try:
            open_rig(ladderlab.build(elf=path)).run(inputs)
        except LadderlabError:
            refused += 1
    assert 0 < refused < 150


def test_a_capture_resumes_after_its_image_is_gone(tmp_path):
    image = shutil.copy(gcc_image("m4"), tmp_path / "shipped.elf")
    firmware = ladderlab.build(elf=image, rng_function="random_bytes")
    options = {"firmware": firmware, "cycles": "20000:400000", "traces": 100, "seed": 4}
    whole = ladderlab.capture(out=tmp_path / "whole", **options)
    shutil.copytree(whole.path, tmp_path / "cut")
    shutil.rmtree(max((tmp_path / "cut" / "shards").iterdir()))
    image.unlink()

    changed = cw("capture", "--resume", "--out", tmp_path / "cut", "--cycles", "0:100")
    assert (changed.status, "--cycles differs" in changed.err) == (2, True)
    assert cw("capture", "--resume", "--out", tmp_path / "cut", "--cycles", "20000:400000").status == 0
    resumed = ladderlab.open_capture(tmp_path / "cut")
    assert np.array_equal(resumed.traces[:], whole.traces[:])
    assert resumed.firmware.describe() == firmware.describe()
