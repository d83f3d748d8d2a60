import pytest

from ladderlab.assessments.waivers import Place, load_waivers, reasons
from ladderlab.core.errors import InputError, LadderlabWarning

PLACE = Place("fe_mul", "targets/m4/field.S", 12, "order-1", "variants/ladder.c:40")
HEAD = '[[waiver]]\ncheck = "tvla"\nreason = "café"\n'


def load(tmp_path, text, check="tvla", encoding="utf-8"):
    (tmp_path / "waivers.toml").write_bytes(text.encode(encoding))
    return load_waivers(tmp_path / "waivers.toml", check)


@pytest.mark.parametrize(
    "fields",
    [
        'function = "fe_mul"',
        'file = "field.S"\nline = 12',
        "file = '.\\m4\\field.S'",
        'caller = "ladder.c:40"',
        'function = " fe_mul "\nkind = "order-1"',
    ],
)
def test_a_waiver_covers_its_place(tmp_path, fields):
    elsewhere = Place("swap", "swap.c", 12, "order-1")
    unknown = Place(None, None, None, "order-1")
    assert reasons(load(tmp_path, HEAD + fields), [PLACE, elsewhere, unknown]) == ["café", None, None]


@pytest.mark.parametrize(
    "fields",
    [
        'function = "fe_mu"',
        'file = "ield.S"',
        'file = "field.S"\nline = 13',
        'caller = "ladder.c:4"',
        'function = "fe_mul"\nkind = "order-2"',
        'function = "fe_mul"\nfile = "other.S"',
    ],
)
def test_a_near_miss_covers_nothing_and_is_pointed_out(tmp_path, fields):
    with pytest.warns(LadderlabWarning, match="matches no finding"):
        assert reasons(load(tmp_path, HEAD + fields), [PLACE]) == [None]


def test_each_check_has_its_own_waivers(tmp_path):
    assert load(tmp_path, HEAD + 'function = "fe_mul"', "timing") == []
    assert load(tmp_path, "# none yet\n") == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_reads_the_same(tmp_path, encoding):
    text = HEAD + 'function = "fe_mul"\n'
    assert load(tmp_path, text.replace("\n", "\r\n").replace("tvla", "TVLA"), encoding=encoding) == load(
        tmp_path, text
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD, "a whole check cannot be waived"),
        (HEAD + 'kind = "branch"', "a whole check cannot be waived"),
        (HEAD + 'file = ""', "file says nothing"),
        (HEAD + 'function = "f"\nline = 3', "needs its file"),
        (HEAD + 'file = "f.c"\nline = "3"', "whole number"),
        (HEAD + 'functoin = "f"', "Did you mean function"),
        ('[[waiver]]\ncheck = "tvla"\nfunction = "f"', "needs a reason"),
        ('[[waiver]]\nreason = "r"\nfunction = "f"', "needs check"),
        ('[[waiver]]\ncheck = "tlva"', "Did you mean tvla"),
        ("[waiver]", "two pairs of brackets"),
        ("[[waivers]]", "Did you mean waiver"),
        ("waiver = [1]", "must be a"),
        ("fe_mul: public", "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)
