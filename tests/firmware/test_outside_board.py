"""A board whose folder lies outside the package."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.cost.selection import bases
from ladderlab.core.errors import InputError
from ladderlab.core.window import Window
from ladderlab.firmware.catalog import TARGETS, load_target
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.sim.rig import SimulatedRig
from support.cli import cw
from support.models import CLASSIC_M4, with_gain
from support.own import KEY, LADDER, OUTPUT, POINT, gcc_image, output_of
from support.runs import random_inputs

SCRATCH = Path(__file__).with_name("board")
KIT = 'name = "kit"\nextends = "stm32f4"\n'


def board(folder, toml=KIT, **files):
    """A folder with a target.toml, and `files` whose names have `__` for a dot."""
    folder.mkdir(exist_ok=True)
    for name, text in {"target__toml": toml, **files}.items():
        (folder / name.replace("__", ".")).write_text(text, encoding="utf-8")
    return folder


def trace(firmware, model=None):
    return (
        SimulatedRig(firmware, model=model, noise=0).record(random_inputs(1), Window(4, 5, "steps"))[0].copy()
    )


def test_a_board_from_scratch_runs_on_the_portable_field():
    done = cw("run", "--target", SCRATCH, "--variant", "rand", "--key", KEY, "--point", POINT, "--json")
    result = json.loads(done.out)
    assert (result["output"], result["target"], result["firmware"]["field"]) == (
        OUTPUT,
        "scratch",
        "portable",
    )
    assert [setting.field for setting in bases(SCRATCH, None, None)[0]] == ["portable"]
    assert load_target(SCRATCH).leakage == load_target("stm32f4").leakage


@pytest.mark.parametrize(
    "code", [{"source": LADDER}, {"elf": gcc_image("m4"), "rng_function": "random_bytes"}]
)
def test_outside_code_runs_on_an_outside_board(code):
    firmware = ladderlab.build(target=SCRATCH, **code)
    assert (output_of(firmware), firmware.flags[:2]) == (OUTPUT, ["--target", str(SCRATCH)])


def test_a_board_borrows_the_files_of_a_target_that_it_does_not_extend(tmp_path):
    toml = (TARGETS / "cw308_xmega_avr" / "target.toml").read_text(encoding="utf-8").partition("[fields]")[0]
    # A script imports from its own target, which this board does not extend.
    toml = re.sub(r', "\w+\.S\.py"', "", toml)
    toml = re.sub(r'"([\w/]+\.(S|c|ld))"', r'"../cw308_xmega_avr/\1"', toml).replace('"xmega"', '"mine"', 1)
    firmware = ladderlab.build(target=board(tmp_path, toml))
    assert (firmware.field, output_of(firmware)) == ("portable", OUTPUT)


def test_a_board_answers_to_every_spelling_of_its_path(tmp_path, monkeypatch):
    folder = board(tmp_path / "my board")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    target = load_target(folder)
    for spelling in ("my board", "./my board/", ".\\my board\\target.toml", "~/my board", target.reference):
        assert load_target(spelling) == target
    assert load_target(TARGETS / "cwnano").reference == "cwnano"
    with pytest.raises(InputError, match="no board's folder at"):
        load_target("./my borad")
    with pytest.raises(InputError, match=r"target\.toml does not exist"):
        load_target(tmp_path)


def test_a_board_extends_another_folder(tmp_path):
    shutil.copytree(SCRATCH, tmp_path / "first")
    header = (SCRATCH / "board.h").read_text(encoding="utf-8").replace("= 5", "= 6")
    toml = 'name = "second"\nextends = "../first"\nchip.trigger_pin = 6\n'
    firmware = ladderlab.build(target=board(tmp_path / "second", toml, board__h=header))
    assert ladderlab.run(firmware=firmware, key=KEY).cycles > 1_000_000
    assert str(tmp_path).encode() not in firmware.elf.read_bytes()


@pytest.mark.slow
def test_a_moved_board_gives_the_same_image(tmp_path):
    source = '#include "value.h"\n.section .text.extra,"ax"\nnop\n'
    toml = KIT + 'build.sources = ["cortex_m/startup.c", "hal.c", "extra.S"]'
    files = {"extra__S": source, "value__h": "", "hal__c": (SCRATCH / "hal.c").read_text(encoding="utf-8")}
    here, there = (
        ladderlab.build(target=board(tmp_path / name, toml, **files)) for name in ("here", "there")
    )
    assert here.build_hash == there.build_hash


def test_a_boards_script_imports_from_its_parent_and_is_never_stale(tmp_path):
    script = (
        "import pathlib\nfrom arithmetic import field_assembly\nprint(field_assembly(limb=1))\n"
        "print(pathlib.Path(__file__).with_name('tail.txt').read_text())\n"
    )
    toml = 'name = "kit"\nextends = "msp430"\nfields.mine = ["mine.S.py", "invert.c", "combine.S.py"]'
    for mark in ("first_mark", "second_mark"):
        folder = board(tmp_path, toml, mine__S__py=script, tail__txt=f".global {mark}\n.set {mark}, 1")
        firmware = ladderlab.build(target=folder)
        assert (firmware.field, firmware.program.has(mark)) == ("mine", True)
    assert output_of(firmware) == OUTPUT


def test_a_boards_model_shapes_its_samples_and_its_hash(tmp_path):
    plain = ladderlab.build(target=board(tmp_path))
    loud = ladderlab.build(target=board(tmp_path, leakage__toml=with_gain(16)))
    assert np.array_equal(trace(plain), trace(ladderlab.build()))
    assert trace(loud).mean() == pytest.approx(trace(plain, "classic").mean() * 19 / 11, rel=0.01)
    assert loud.build_hash != plain.build_hash


def test_a_boards_default_model_is_inherited_unless_it_has_one_of_its_own(tmp_path):
    def default(name, toml=KIT, **files):
        return load_target(board(tmp_path / name, toml, **files)).model

    assert default("plain") == load_target(SCRATCH).model == "fitted"
    assert default("m0", 'name = "kit"\nextends = "stm32f0"\n') == "classic"
    assert default("named", KIT + 'model = "classic"\n') == "classic"
    assert default("own", leakage__toml=with_gain(16)) == "classic"
    assert default("child", 'name = "child"\nextends = "../own"\n') == "classic"
    assert default("both", KIT + 'model = "fitted"\n', leakage__toml=with_gain(16)) == "fitted"
    with pytest.raises(InputError, match=r"target\.toml: model must be .*Did you mean fitted"):
        default("misspelt", KIT + 'model = "fited"\n')


@pytest.mark.slow
def test_a_capture_outlives_its_board(tmp_path):
    folder = board(tmp_path / "kit", leakage__toml=with_gain(16))
    firmware = ladderlab.build(target=folder)
    whole = ladderlab.capture(
        firmware=firmware, traces=4100, cycles="20000:20400", seed=1, out=tmp_path / "whole"
    )
    one = ladderlab.capture(firmware=firmware, traces=1, steps="all", key=KEY, out=tmp_path / "one")

    def stop(_stage, done, total):
        if total == 4100 and done >= 4096:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ladderlab.capture(
            firmware=firmware,
            traces=4100,
            cycles="20000:20400",
            seed=1,
            out=tmp_path / "cut",
            progress=stop,
            jobs=1,
        )
    shutil.rmtree(folder)

    restored = ladderlab.open_capture(whole.path).firmware
    assert restored.describe() == firmware.describe()
    assert np.array_equal(trace(restored), trace(firmware))
    assert ladderlab.tvla(whole.path).leaks
    assert ladderlab.attack("horizontal", one.path).verdict == "key recovered"
    assert np.array_equal(ladderlab.capture(out=tmp_path / "cut", resume=True).traces[:], whole.traces[:])
    with pytest.raises(InputError, match="does not keep a board's sources"):
        ladderlab.build(target=restored.target)


def test_only_an_outside_board_is_described_and_a_description_is_never_a_path(tmp_path, monkeypatch):
    assert "board" not in ladderlab.build().describe()
    firmware = ladderlab.build(target=board(tmp_path / "kit"))
    description = json.loads(json.dumps(firmware.describe()))
    assert str(tmp_path) not in str(description)
    description["board"]["chip"]["core"] = "z80"
    with pytest.raises(InputError, match=r"board\.chip\.core must be a core"):
        Firmware.restore(description, firmware.elf)
    del description["board"]
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="unknown target 'kit'"):
        Firmware.restore(description, firmware.elf)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('extends = "stm32f4"', "name is missing"),
        ('name = "kit"', r"chip\.core is missing"),
        (KIT + 'titel = "x"', "Did you mean title"),
        (KIT + "chip.triger_pin = 1", "'triger_pin' in chip. Did you mean trigger_pin"),
        (KIT + 'chip.core = "armv7m"', "Did you mean armv7em"),
        (KIT + 'chip.core = "armv6m"', r"chip\.timings must be among those of the Cortex-M0, not 'm4'"),
        (KIT + 'chip.peripherals = "xmega"', "The choices are: stm32f0, stm32f4"),
        (KIT + "chip.trigger_pin = 16", "from 0 to 15"),
        (KIT + 'chip.clock_hz = "8 MHz"', "clock_hz must be a whole number"),
        (KIT + "chip.flash = 65536", r"must be \[start, size\]"),
        (KIT + "chip.flash = [0, 0]", "size above 0"),
        (KIT + "chip.ram = [0x20000000, 1000]", "multiple of 256"),
        (KIT + 'chipwhisperer.programmer = "jtag"', "stm32"),
        (KIT + 'build.flags = "-O1"', "must be a list"),
        (KIT + 'build.sources = ["absent.c"]', "cannot find the file 'absent.c'"),
        (KIT + 'fields.mine = ["absent.S"]', "cannot find the file 'absent.S'"),
        (KIT + 'fields."my own" = ["add.S"]', "has a name that must be 1 to 32"),
        (KIT + 'fields.Mine = ["add.S"]', "lower case"),
        (KIT + 'fields.portable = ["add.S"]', "every target has already"),
        (KIT.replace("stm32f4", "."), "goes in a circle"),
        (KIT.replace("stm32f4", "stm32f5"), "in `extends`: unknown target 'stm32f5'"),
        (KIT.replace("kit", "CW303"), "name of a built-in target"),
        (KIT.replace("kit", 'a\\" b'), "name must be 1 to 32"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_target_file_is_refused_with_its_cause(tmp_path, toml, message):
    with pytest.raises(InputError, match=rf"target\.toml.*{message}"):
        load_target(board(tmp_path, toml))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("operand_flips = { value = 2", 'operand_flips = { value = "2"', "operand_flips.*must be a number"),
        ("operand_flips = { value = 2", "operand_flips = { value = 90", "a sample could reach"),
        ("gain = { value = 8", "gain = { value = 80", "lower the gain"),
        ("value = 29.0", "value = nan", r"noise\.value must be"),
        ('source = "assumed"', "source = 1", "source must be text in quotes"),
        ("stall =", "stal =", "Did you mean stall"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"leakage\.toml: .*{message}"):
        load_target(board(tmp_path, leakage__toml=CLASSIC_M4.replace(old, new)))
