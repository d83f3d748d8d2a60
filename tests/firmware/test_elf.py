import io
from itertools import pairwise
from random import Random

import pytest
from elftools.elf.elffile import ELFFile

from ladderlab.core.errors import InputError
from ladderlab.firmware import toolchain
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import SOURCE_ROOT
from ladderlab.firmware.elf import Program

TARGETS = ["stm32f4", "stm32f0", "xmega", "msp430"]


@pytest.fixture(scope="module")
def small_elf(tmp_path_factory):
    """Links two functions, with the debug information that the flags ask for."""
    folder = tmp_path_factory.mktemp("elf")
    (folder / "small.c").write_text(
        "int n = 5;\nint twice(void)\n{ return 2 * n; }\nvoid start(void)\n{ n++; }"
    )

    def link(*flags):
        code = toolchain.compile_source(folder / "small.c", ["--target=thumbv7em-none-eabi", *flags], [])
        options = ["-e", "start", "-N", "-Ttext=0x8000000", "-o", str(folder / "small.elf")]
        toolchain.run_tool("ld.lld", [*options, str(code)], "link")
        return folder / "small.elf"

    return link


@pytest.mark.parametrize("target", TARGETS)
def test_symbols_are_where_the_cpu_sees_them(target):
    firmware = build_firmware(target, "rand")
    program, (ram, size) = firmware.program, firmware.target.chip["ram"]
    assert ram <= program.symbol("harness_key") < program.symbol("__stack_limit") < ram + size
    assert program.symbol("__stack_top") == ram + size
    assert program.size("random_seed") == 32
    assert program.symbol("x25519") % 2 == 0
    assert not program.has("absent")
    with pytest.raises(InputError, match="has no symbol 'absent'"):
        program.symbol("absent")


@pytest.mark.parametrize("target", TARGETS)
def test_c_and_assembly_have_source_lines(target):
    firmware = build_firmware(target, "rand")
    program = firmware.program
    function, file, line = program.locate(program.symbol("next_step"))
    assert (function, file) == ("next_step", "variants/ladder.c")
    assert "next_step(" in (SOURCE_ROOT / file).read_text(encoding="utf-8").splitlines()[line - 2]
    assert program.locate(program.symbol("fault_span_end") + 2).function == "x25519"

    function, file, line = program.locate(program.symbol("fe_add") + 4)
    source = (firmware.elf.parent if file.startswith("generated/") else SOURCE_ROOT) / file
    assert function == "fe_add"
    assert source.read_text(encoding="utf-8").splitlines()[line - 1].strip()
    assert program.locate(0x7000_0000) == ("?", "?", 0)


def test_lines_of_dropped_functions_do_not_cover_the_code_at_zero():
    program = build_firmware("xmega", "base").program
    assert {program.locate(address).file for address in range(0, 24, 2)} == {
        "targets/cw308_xmega_avr/startup.S"
    }


def test_lines_agree_with_pyelftools():
    program, compared = build_firmware("stm32f4", "hardened").program, 0
    dwarf = program.open().get_dwarf_info()
    for unit in dwarf.iter_CUs():
        table = dwarf.line_program_for_CU(unit)
        states = [entry.state for entry in table.get_entries() if entry.state]
        for state, following in pairwise(states):
            if state.line and not state.end_sequence and 0x8000000 <= state.address < following.address:
                place = program.locate(state.address)
                assert place.line == state.line
                assert place.file.endswith(table["file_entry"][state.file - 1].name.decode().split("/")[-1])
                compared += 1
    assert compared > 500


@pytest.mark.parametrize("flag", ["-gdwarf-2", "-gdwarf-3", "-gdwarf-5"])
def test_other_dwarf_versions(small_elf, flag):
    program = Program(small_elf(flag))
    function, file, line = program.locate(program.symbol("start"))
    assert (function, file.rpartition("/")[2], line) == ("start", "small.c", 5)


def test_without_debug_information_functions_are_still_known(small_elf):
    program = Program(small_elf("-g0"))
    assert program.locate(program.symbol("twice") + 2) == ("twice", "?", 0)


def test_other_files_are_refused_by_name(tmp_path):
    firmware = build_firmware("stm32f4", "base")
    image = firmware.elf.read_bytes()
    cases = {
        "is not an ELF file": firmware.hex.read_bytes(),
        "truncated or damaged": image[: len(image) // 2],
        "link it first": firmware.objects[0].read_bytes(),
        "is for RISC-V": image[:18] + b"\xf3\0" + image[20:],
    }
    for message, content in cases.items():
        (tmp_path / "bad.elf").write_bytes(content)
        with pytest.raises(InputError, match=message):
            Program(tmp_path / "bad.elf")
    with (tmp_path / "huge.elf").open("wb") as file:
        file.truncate(65 << 20)
    for name, message in {
        "huge.elf": "limit of 64 MB",
        "absent.elf": "does not exist",
        "": "not a file",
    }.items():
        with pytest.raises(InputError, match=message):
            Program(tmp_path / name)


@pytest.mark.parametrize("rounds", [300, pytest.param(3000, marks=pytest.mark.slow)])
def test_a_damaged_file_loads_or_is_refused(small_elf, tmp_path, rounds):
    random, image, refused = Random(rounds), small_elf("-gdwarf-5").read_bytes(), 0
    elf = ELFFile(io.BytesIO(image))
    tables = [elf.get_section_by_name(name) for name in (".symtab", ".debug_line")]
    regions = [(4, 120), (elf["e_shoff"], len(image))]
    regions += [(table["sh_offset"], table["sh_offset"] + table["sh_size"]) for table in tables]
    for _ in range(rounds):
        damaged = bytearray(image)
        for _ in range(random.randint(1, 6)):
            damaged[random.randrange(*random.choice(regions))] = random.choice(
                [0, 1, 0x7F, 0xFF, random.randrange(256)]
            )
        (tmp_path / "damaged.elf").write_bytes(damaged)
        try:
            program = Program(tmp_path / "damaged.elf")
        except InputError:
            refused += 1
        else:
            assert sum(len(data) for _, data in program.segments) <= 16 << 20
            assert isinstance(program.locate(0x8000002).line, int)
    assert rounds // 20 < refused < rounds
