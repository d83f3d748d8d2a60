"""`--elf` with the memories of real chips: several RAMs and flashes, code in RAM, and peripherals."""

import shutil
import subprocess
import warnings

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.masks.bench import Bench, Calls
from ladderlab.campaign.plan import Plan
from ladderlab.core.errors import LadderlabWarning, SimulationError
from ladderlab.firmware import toolchain
from ladderlab.operations.generator import stream
from ladderlab.rigs.sim.kept import KeptRamRig
from ladderlab.rigs.sim.records import Fault
from ladderlab.rigs.sim.simulator import Simulator
from support.cli import cw
from support.own import KEY, LADDER, OUTPUT, output_of, written

M4 = ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4")
PRELUDE = """typedef unsigned char u8; typedef unsigned u32;
#define IN(name) __attribute__((section(name), noinline))
#define AT(address) (*(volatile u32 *)(address))
#define ENTRY void x25519(u8 *out, const u8 *key, const u8 *point)
#line 1
"""
SCRIPT = """
MEMORY {{
    flash : ORIGIN = {flash}, LENGTH = 1M
    external : ORIGIN = 0x90000000, LENGTH = 16M
    ccm : ORIGIN = {ccm}, LENGTH = 64K
    ram : ORIGIN = 0x20000000, LENGTH = 512K
    sdram : ORIGIN = 0xC0000000, LENGTH = 32M
}}
SECTIONS {{
    .text : {{ *(.text* .rodata*) }} > flash
    /DISCARD/ : {{ *(.ARM.exidx*) }}
    .far : {{ *(.far) }} > external
    .table : {{ *(.table) }} > external
    .data : {{ *(.data .data.* .ramfunc) }} > ram AT > flash
    .fast : {{ *(.fast) }} > ccm AT > flash
    .ccm : {{ *(.ccm) }} > ccm AT > flash
    .bss (NOLOAD) : {{ *(.bss* COMMON) }} > ram
    .noinit (NOLOAD) : {{ *(.noinit) }} > ram
    .frames (NOLOAD) : {{ *(.frames) }} > sdram
    {more}
}}
"""
INPUTS = Plan("fixed-vs-random-key", seed=2).inputs(0, 8)[0]
slow = pytest.mark.slow


def image(folder, text, flash=0x0800_0000, ccm=0x1000_0000, more=""):
    code = toolchain.compile_source(written(folder, PRELUDE + text), [*M4, "-O1"], [])
    script = written(folder, SCRIPT.format(flash=flash, ccm=ccm, more=more), "link.ld")
    options = ["--nmagic", "--entry=x25519", "-T", str(script)]
    toolchain.run_tool("ld.lld", [*options, str(code), "-o", str(folder / "image.elf")], "linking")
    return folder / "image.elf"


def simulated(elf, **options):
    return Simulator(ladderlab.build(elf=elf, **options), jobs=1)


def replies(simulator, inputs=INPUTS):
    return simulator.replies(simulator.run(simulator.job(inputs)))


def dependences(simulator):
    (audit,) = simulator.trace_secrets(INPUTS[:1])
    assert audit.error is None
    locate = simulator.firmware.program.locate
    return {
        (each.kind, locate(each.address).function, locate(each.address).line) for each in audit.dependences
    }


SPREAD = """IN(".ccm") u8 near[32] = {1, 2, 3}; IN(".noinit") u8 loose[32]; IN(".frames") u8 frames[8 << 20];
IN(".table") const u8 table[256] = {[0 ... 255] = 4}; volatile u8 plain = 8;
IN(".far") u8 far(u8 x) { return table[x] + plain; }
ENTRY {
    for (int i = 0; i < 32; i++) near[i] += key[i], ((volatile u8 *)loose)[i] = near[i];
    for (int i = 0; i < 32; i++) ((volatile u8 *)frames)[i << 18] = loose[i];
    for (int i = 0; i < 32; i++) out[i] = frames[i << 18] + far(point[i]);
}
"""


@pytest.mark.parametrize(
    ("flash", "ccm"),
    [
        (0x0800_0000, 0x1000_0000),
        pytest.param(0, 0x1FFF_0000, marks=slow),
        pytest.param(0x0040_0000, 0x3000_0000, marks=slow),
        pytest.param(0x1000_0000, 0x2008_0000, marks=slow),
    ],
)
def test_data_and_code_spread_over_many_memories(flash, ccm, tmp_path):
    simulator = simulated(image(tmp_path, SPREAD, flash, ccm))
    added = np.array([1, 2, 3, *[0] * 29], np.uint8) + 12
    assert np.array_equal(replies(simulator).outputs, INPUTS.keys + added)
    (audit,) = simulator.trace_secrets(INPUTS[:1])
    assert audit.secret_output
    assert {ccm, 0xC000_0000 + (31 << 18)} <= set(audit.ram)


def test_lanes_go_to_addresses_of_their_own_in_another_ram(tmp_path):
    text = 'IN(".ccm") volatile u8 t[256]; ENTRY { t[key[0]] = key[1]; out[0] = t[key[0]] + t[key[0] ^ 1]; }'
    simulator = simulated(image(tmp_path, text))
    assert np.array_equal(replies(simulator).outputs[:, 0], INPUTS.keys[:, 1])
    assert dependences(simulator) == {("address", "x25519", 1)}


def test_a_device_that_keeps_its_ram_keeps_every_one(tmp_path):
    text = 'IN(".ccm") u8 a = 5; IN(".frames") u8 b[1 << 20]; u8 c; ENTRY { out[0] = a++ + b[9]++ + c++; }'
    with KeptRamRig(ladderlab.build(elf=image(tmp_path, text)), jobs=1) as rig:
        assert rig.run(INPUTS[:3]).outputs[:, 0].tolist() == [5, 8, 11]


@slow
def test_the_search_for_reused_masks_carries_every_ram_from_call_to_call(tmp_path):
    text = 'IN(".ccm") u8 calls = 5; ENTRY { calls++; *out = *key; }'
    simulator = simulated(image(tmp_path, text), args="out:1,secret:1")
    run = Plan("fixed", seed=1, operation=simulator.firmware.operation).inputs(0, 1)[0]
    bench = Bench(simulator, run, lambda: None)
    ram, _ = bench.finish(Calls(run, bench.finish(Calls(run))[0]))
    assert ram[0, bench.addresses.index(np.array([0x1000_0000]))].tolist() == [7]


@slow
def test_what_a_set_up_leaves_in_another_ram_is_secret(tmp_path):
    text = """u8 stored[4]; IN(".ccm") u8 schedule[4]; void prepare(void) { schedule[2] = ~stored[1]; }
    ENTRY { for (int i = 0; i < schedule[2]; i++) ++*(volatile u8 *)out; }"""
    options = ["--args", "out:1", "--secret", "stored", "--setup", "prepare", "--json"]
    findings = cw("timing", "--elf", image(tmp_path, text), *options).json["findings"]
    assert ("branch", 2) in {(each["kind"], each["line"]) for each in findings}


@pytest.mark.parametrize(
    ("address", "symbols"),
    [
        (0x2007_0000, "_estack = ORIGIN(ram) + LENGTH(ram);"),
        pytest.param(0x1000_F000, "_sccmram = ORIGIN(ccm); _estack = 0x10010000;", marks=slow),
        pytest.param(0x3800_0010, "__ram2_start = 0x38000000; __ram2_end = 0x38010000;", marks=slow),
    ],
)
def test_symbols_give_a_ram_its_size(address, symbols, tmp_path):
    text = f'IN(".ccm") u8 a = 1; u8 b = 1; ENTRY {{ AT({address}) = key[0]; *out = AT({address}); }}'
    with pytest.raises(SimulationError, match=r"no section there.*__ram2_start"):
        replies(simulated(image(tmp_path, text)))
    named = simulated(image(tmp_path, text, more=symbols))
    assert np.array_equal(replies(named).outputs[:, 0], INPUTS.keys[:, 0])


WORKS = """volatile u32 counter = 1;
{place} void work(u8 *out, const u8 *key) {{
    for (int i = 0; i < 32; i++) out[i] = key[i] ^ 0x5A;
    if (key[3] & 1) counter = 0x12345678, counter++, counter++, counter++;
}}
void (*volatile pointer)(u8 *, const u8 *) = work;
ENTRY {{ pointer(out, key); }}
"""


@pytest.mark.parametrize("section", [".ramfunc", pytest.param(".fast", marks=slow)])
def test_code_in_ram_has_the_cycles_lines_and_findings_of_code_in_flash(section, tmp_path):
    usual = simulated(image(tmp_path, WORKS.format(place="__attribute__((aligned(4)))")))
    moved = simulated(image(tmp_path, WORKS.format(place=f'__attribute__((aligned(4))) IN("{section}")')))
    firmware = moved.firmware
    assert firmware.program.symbol("work") >= 0x1000_0000
    assert np.array_equal(replies(moved).outputs, INPUTS.keys ^ 0x5A)
    assert np.array_equal(replies(moved).cycles, replies(usual).cycles)
    assert dependences(moved) == dependences(usual) != set()
    assert {line for *_, line in dependences(moved)} == {4}
    texts = set()
    for program in (firmware.program, usual.firmware.program):
        start = program.symbol("work")
        texts.add(firmware.target.core.disassemble(program.code_around(start), start))
    assert len(texts) == 1


@slow
def test_a_generator_in_ram_is_replaced(tmp_path):
    text = """volatile u8 port = 3; IN(".ramfunc") void draw(u8 *out, u32 n) { while (n--) *out++ = port; }
    ENTRY { draw(out, 32); }"""
    outputs = replies(simulated(image(tmp_path, text), rng_function="draw")).outputs
    assert [row.tobytes() for row in outputs] == [stream(seed.tobytes(), 32) for seed in INPUTS.seeds]


@slow
def test_code_in_ram_that_changes_is_an_error(tmp_path):
    text = """IN(".ramfunc") u8 one(void) { return 1; } u8 (*volatile call)(void) = one;
    ENTRY { *(volatile u8 *)((u32)call - 1) = 2; *out = call(); }"""
    with pytest.raises(SimulationError, match=r"code in RAM at 0x2000.... was overwritten"):
        replies(simulated(image(tmp_path, text)))


def test_writes_to_peripherals_are_ignored_with_one_warning(tmp_path):
    """The second and third are ours on an STM32F4, where they would have ended the window."""
    text = """ENTRY { AT(0x40003000) = 0xAAAA; AT(0x40023830) = 1; AT(0x40020018) = 1 << 28;
    AT(0xE000E010) = 0; for (int i = 0; i < 32; i++) ((volatile u8 *)out)[i] = key[i]; }"""
    simulator = simulated(image(tmp_path, text))
    with pytest.warns(LadderlabWarning, match=r"0x40003000 in x25519 \(.*code\.c:1\) and 0xe000e010") as said:
        first, _ = replies(simulator), replies(Simulator(simulator.firmware))
    assert len(said) == 1
    assert np.array_equal(first.outputs, INPUTS.keys)
    assert first.cycles.min() > 64
    assert dependences(simulator) == set()


@pytest.mark.filterwarnings("ignore:writes to peripherals")
def test_a_secret_that_reaches_a_peripheral_is_a_finding(tmp_path):
    text = "ENTRY { AT(0x40003000) = key[0];\nAT(0x50001000 + 4 * key[1]) = 1;\nAT(0x40020014) = key[2]; }"
    simulator = simulated(image(tmp_path, text))
    assert replies(simulator).has_output.all()
    assert {(kind, line) for kind, _, line in dependences(simulator)} == {
        ("peripheral", 1),
        ("address", 2),
        ("peripheral", 3),
    }


@pytest.mark.filterwarnings("ignore:writes to peripherals")
def test_a_fault_that_strays_among_the_peripherals_is_a_crash(tmp_path):
    text = """ENTRY { __asm__ volatile("mov r3, #0x40000000\\n nop\\n nop\\n str r3, [r3]" ::: "r3"); }"""
    simulator = simulated(image(tmp_path, text))
    faults = [Fault(2, "register", 3, 8), Fault(2, "register", 5, 8)]
    assert simulator.inject(INPUTS, faults).crashes == {0: "unmapped"}


@pytest.mark.parametrize(
    ("body", "words", "advises_generator"),
    [
        ("ENTRY { AT(0x40003000) |= 1; }", r"x25519.*a read of 0x40003000, a peripheral.*\|=", False),
        ("ENTRY { *out = AT(0x50060808); }", "0x50060808.*not inlined", True),
        *(
            pytest.param(*row, marks=slow)
            for row in [
                (
                    'IN(".text") u8 ticks(void) { return AT(0xE0001004); } ENTRY { *out = ticks(); }',
                    "ticks",
                    False,
                ),
                (
                    'IN(".text") u8 trng(void) { return AT(0x40070050); } ENTRY { *out = trng(); }',
                    "name trng",
                    True,
                ),
                ("ENTRY { *out = AT(0x40020010); }", "0x40020010, a peripheral", False),
                ("u32 *volatile p; ENTRY { p[2] = 1; }", "unmapped address 0x8.*null pointer", False),
                ("ENTRY { AT(0xDEADBEEC) = 1; }", "unmapped address 0xdeadbeec", False),
                ("ENTRY { AT(0x70000000) = 1; }", "unmapped address 0x70000000", False),
                ("ENTRY { AT(0x08000000) = 1; }", "a write to program memory", False),
                ("ENTRY { ((void (*)(void))0x1FFF0001)(); }", "no ROM", False),
            ]
        ),
    ],
)
def test_other_accesses_are_errors_with_a_remedy_that_can_help(body, words, advises_generator, tmp_path):
    with pytest.raises(SimulationError, match=words) as caught:
        replies(simulated(image(tmp_path, body)))
    assert ("rng_function" in str(caught.value)) == advises_generator


@slow
@pytest.mark.parametrize(
    ("flags", "flash", "ram", "register"),
    [
        (("--target=avr", "-mmcu=atxmega128d4"), 0x200, 0x802000, 0x620),
        (("--target=avr", "-mmcu=atmega328p"), 0x200, 0x800100, 0x25),
        (("--target=msp430", "-mmcu=msp430fr5969"), 0x4400, 0x1C00, 0x340),
    ],
)
def test_the_small_cores_ignore_writes_too(flags, flash, ram, register, tmp_path):
    text = f"volatile u8 one = 1; ENTRY {{ *(volatile u8 *){register} = key[0]; *out = one; }}"
    code = toolchain.compile_source(written(tmp_path, PRELUDE + text), [*flags, "-O1"], [])
    script = written(
        tmp_path, f"SECTIONS {{ .text {flash} : {{ *(.text*) }} .data {ram} : {{ *(.data*) }} }}", "l.ld"
    )
    options = ["--nmagic", "--unresolved-symbols=ignore-all", "-T", str(script), str(code)]
    toolchain.run_tool("ld.lld", [*options, "-o", str(tmp_path / "image.elf")], "linking")
    simulator = simulated(tmp_path / "image.elf")
    with pytest.warns(LadderlabWarning, match=f"{register:#x} in x25519"):
        assert replies(simulator).outputs[:, 0].tolist() == [1] * 8
    assert dependences(simulator) == {("peripheral", "x25519", 1)}


PRODUCT = """#include <stdlib.h>
#include <string.h>
void ladder(u8 *, const u8 *, const u8 *);
__attribute__((section(".ccm"))) u8 copy[32];
IN(".data.ramfunc") __attribute__((long_call)) void keep(const u8 *key) {
    for (int i = 0; i < 32; i++) ((volatile u8 *)copy)[i] = key[i];
#ifdef LEAKS
    if (key[5] & 4) for (int i = 0; i < 9; i++) AT(0x40003000) = 0xAAAA;
#endif
}
ENTRY {
    u8 *volatile held = malloc(300000);
    keep(key);
    memcpy(held + 299000, point, 32);
    AT(0x40003000) = 0xAAAA;
    ladder(out, copy, held + 299000);
    free(held);
}
"""
HEAP = ".heap (NOLOAD) : { . = ALIGN(8); end = .; } > ram _estack = ORIGIN(ram) + LENGTH(ram);"


@pytest.fixture
def product(tmp_path, missing):
    """A whole X25519 as GCC links it with newlib, with a large heap, a second RAM and code in RAM."""
    if not shutil.which("arm-none-eabi-gcc"):
        missing("arm-none-eabi-gcc")

    def link(*flags):
        gcc = ["arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m4", "-O2", "-g", "-w"]
        script = written(tmp_path, SCRIPT.format(flash=0x0800_0000, ccm=0x1000_0000, more=HEAP), "link.ld")
        linking = [
            "-nostartfiles",
            "--specs=nano.specs",
            "--specs=nosys.specs",
            "-Wl,-e,x25519",
            "-T",
            script,
        ]
        for step in (
            ["-c", "-Dx25519=ladder", LADDER, "-o", "ladder.o"],
            [*flags, *linking, written(tmp_path, PRELUDE + PRODUCT), "ladder.o", "-o", "app.elf"],
        ):
            subprocess.run([*gcc, *step], cwd=tmp_path, check=True, capture_output=True)
        return tmp_path / "app.elf"

    return link


@slow
def test_a_product_from_gcc_runs_and_is_judged(product):
    with warnings.catch_warnings(action="ignore"):
        assert output_of(ladderlab.build(elf=product())) == OUTPUT
    for command in (["run", "--key", KEY], ["timing", "--runs", 4], ["fault", "--faults", 20]):
        done = cw(*command, "--elf", product())
        assert (done.status, done.err.count("writes to peripherals")) == (0, 1), done.err
    leaking = cw("timing", "--runs", 4, "--fail-on-leak", "--elf", product("-DLEAKS"))
    assert (leaking.status, "code.c:8" in leaking.out, "keep" in leaking.out) == (1, True, True), leaking.out
