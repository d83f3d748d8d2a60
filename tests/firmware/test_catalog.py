import pytest

from ladderlab.core.errors import InputError
from ladderlab.firmware.catalog import VARIANTS, load_target, load_variant, target_names, variant_names

TOML = 'name = "mine"\ntitle = "Café"\nextends = "rand"\n\n[parts]\nswap = "my swap.c"\n'


def write_variant(folder, content):
    (folder / "my swap.c").touch()
    path = folder / "mine.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_names_come_in_order():
    assert variant_names() == ["naive", "base", "rand-lite", "rand", "lean", "hardened"]
    assert target_names() == ["stm32f4", "stm32f0", "xmega", "msp430", "cwlitearm", "cwnano", "sam4s"]
    assert [load_variant(name).name for name in variant_names()] == variant_names()


@pytest.mark.parametrize("name", ["xmega", " XMEGA ", "cw308_xmega_avr", "CW303", "cw303"])
def test_a_target_answers_to_its_folder_and_platform(name):
    assert load_target(name).name == "xmega"


def test_a_kit_inherits_what_it_does_not_say():
    kit, board = load_target("cwnano"), load_target("stm32f0")
    assert kit.chip["core"] == board.chip["core"]
    assert kit.chip["flash"][1] == 16384 < board.chip["flash"][1]
    assert kit.find("target.toml").parent == kit.folder
    assert kit.fields == board.fields


def test_unknown_names_get_the_choices():
    with pytest.raises(InputError, match=r"Did you mean xmega\? The choices are: stm32f4, "):
        load_target("xmaga")
    with pytest.raises(InputError, match=r"Did you mean hardened\?.*\.toml file"):
        load_variant("hardend")
    with pytest.raises(InputError, match="The choices are: fast, mul-only"):
        load_target("stm32f4").field_name("small")
    with pytest.raises(InputError, match=r"absent\.toml does not exist"):
        load_variant("absent.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_variant_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    variant = load_variant(write_variant(tmp_path, TOML.replace("\n", line_end).encode(encoding)))
    assert (variant.name, variant.title, variant.steps, variant.randomized) == ("mine", "Café", 255, True)
    assert variant.parts["swap"] == (tmp_path / "my swap.c").resolve()
    assert variant.parts["start"] == VARIANTS / "start_random.c"


def test_a_variant_extends_a_neighbour_and_takes_its_files_name(tmp_path):
    write_variant(tmp_path, TOML)
    (tmp_path / "second try.toml").write_text('extends = "mine.toml"\nparts.start = "start_plain.c"')
    variant = load_variant(tmp_path / "second try.toml")
    assert variant.name == "second-try"
    assert [variant.parts[part].name for part in ("swap", "start")] == ["my swap.c", "start_plain.c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "lacks scalar, start, swap, difference"),
        ("name = mine", "not valid TOML.*line 1"),
        ('name =\xa0"mine"', r"not valid TOML.*That line is 'name =\\xa0"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 70000, "limit of 65,536 bytes"),
        ("randomised = true\n" + TOML, "unknown key 'randomised'. Did you mean randomized"),
        ('steps = "255"\n' + TOML, "steps must be a whole number"),
        ("steps = true\n" + TOML, "steps must be a whole number"),
        ("steps = 100\n" + TOML, "steps must be from 255 to 1023"),
        ('scalar = "split"\n' + TOML, 'scalar must be "key" or "blinded"'),
        ('scalar = "blinded"\n' + TOML, "at least 263 steps"),
        ("sources = [3]\n" + TOML, "sources 1 must be text in quotes"),
        (TOML + 'scalar = "my swap.c"', "it must say scalar ="),
        (TOML + "steps = 255", "unknown key 'steps' in parts"),
        (TOML.replace("my swap", "absent"), "cannot find the file 'absent.c'"),
        (TOML.replace('"rand"', '"mine.toml"'), "goes in a circle"),
        (TOML.replace('"mine"', '"hardened"'), "name of a built-in variant"),
        (TOML.replace('"mine"', '"../a\\" b"'), "the name must be"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_variant_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load_variant(write_variant(tmp_path, content))
