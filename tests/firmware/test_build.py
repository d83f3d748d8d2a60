import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from intelhex import IntelHex

from ladderlab.core.errors import BuildError, InputError
from ladderlab.firmware import toolchain
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.image import Firmware


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LADDERLAB_CACHE", str(tmp_path / "cäche with spaces"))


def with_source(folder, text, target="stm32f4", keep=("extra",)):
    (folder / "extra.c").write_text(text, encoding="utf-8")
    return build_firmware(target, "base", extra_sources=[folder / "extra.c"], keep=keep)


@pytest.mark.parametrize("target", ["stm32f4", "stm32f0", "xmega", "msp430"])
def test_the_hex_is_the_elf_and_lies_in_flash(target):
    firmware = build_firmware(target, "rand")
    expected = {start + i: byte for start, data in firmware.program.segments for i, byte in enumerate(data)}
    assert IntelHex(str(firmware.hex)).todict() == expected
    start, size = firmware.target.chip["flash"]
    assert start <= min(expected) <= max(expected) < max(start + size, 0x10000)


def test_a_second_build_runs_no_tool(monkeypatch):
    first = build_firmware("xmega", "rand")
    monkeypatch.setattr(toolchain, "run_program", lambda *arguments, **_: pytest.fail(f"ran {arguments}"))
    assert build_firmware("xmega", "rand") == first


def test_builds_at_once_in_a_new_cache_give_the_same_bytes(request):
    expected = build_firmware("stm32f4", "base").elf.read_bytes()
    request.getfixturevalue("empty_cache")
    with ThreadPoolExecutor(3) as pool:
        images = list(pool.map(lambda _: build_firmware("stm32f4", "base").elf.read_bytes(), range(3)))
    assert images == [expected] * 3

    firmware = build_firmware("stm32f4", "base")
    for path in (firmware.elf, firmware.objects[0]):
        path.write_bytes(path.read_bytes()[:100])
    firmware.hex.unlink()
    assert build_firmware("stm32f4", "base").elf.read_bytes() == expected
    assert firmware.hex.exists()


def test_each_option_changes_the_hash():
    options = [{}, {"validate": True}, {"field": "mul-only"}, {"keep": ["fe_zero_mask"]}]
    assert len({build_firmware("stm32f4", "base", **each).build_hash for each in options}) == len(options)


def test_a_changed_header_is_seen_whatever_its_date(tmp_path):
    header = tmp_path / "far $away #1" / "size.h"
    header.parent.mkdir()
    sizes = []
    for size in (3, 5, 3):
        header.write_text(f"#define SIZE {size}")
        os.utime(header, (1e9, 1e9))
        firmware = with_source(tmp_path, '#include "far $away #1/size.h"\nconst char extra[SIZE] = {1};')
        sizes.append(firmware.program.size("extra"))
    assert sizes == [3, 5, 3]


@pytest.mark.parametrize(
    ("target", "text", "message"),
    [
        (
            "cwnano",
            "const char extra[20000] = {1};",
            r"needs 2\d,\d{3} bytes of flash, and the chip has 16,384",
        ),
        ("msp430", "char extra[3000];", r"does not fit msp430: it needs 3,\d{3} bytes of RAM.* 2,048"),
        ("stm32f4", "\nint extra(void) { return }", r"(?s)extra\.c did not compile.*extra\.c:2"),
        ("stm32f4", "int absent(void); int extra(void) { return absent(); }", "undefined symbol: absent"),
    ],
)
def test_a_failed_build_names_its_cause(tmp_path, target, text, message):
    with pytest.raises(BuildError, match=message):
        with_source(tmp_path, text, target)


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LADDERLAB_CACHE", str(tmp_path / "file"))
    with pytest.raises(BuildError, match="Set LADDERLAB_CACHE"):
        build_firmware("stm32f4", "base")


def test_a_variant_that_draws_without_saying_so_is_refused(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "base"\nparts.start = "start_random.c"')
    with pytest.raises(InputError, match="must say randomized = true"):
        build_firmware("stm32f4", tmp_path / "mine.toml")


def test_a_description_restores_the_firmware(tmp_path):
    firmware = build_firmware("stm32f4", "hardened", validate=True)
    description = json.loads(json.dumps(firmware.describe()))
    restored = Firmware.restore(description, shutil.copy(firmware.elf, tmp_path))
    assert (restored.target, restored.variant) == (firmware.target, firmware.variant)
    assert restored.identity == f"stm32f4 hardened+validate fast {firmware.build_hash}"
    assert restored.program.segments == firmware.program.segments
    for change in (
        {"steps": "391"},
        {"steps": -1},
        {"target": "z80"},
        {"variant": "<b>"},
        {"validate": None},
    ):
        with pytest.raises(InputError):
            Firmware.restore(description | change, firmware.elf)
    with pytest.raises(InputError, match="target is missing"):
        Firmware.restore({}, firmware.elf)
