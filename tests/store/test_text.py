import codecs
import errno
import random
from pathlib import Path

import pytest

from ladderlab import InputError
from ladderlab.core.text import open_text, read_small_text

SAVED = [
    ("utf-8", b""),
    ("utf-8", codecs.BOM_UTF8),
    ("utf-16-le", b""),
    ("utf-16-le", codecs.BOM_UTF16_LE),
    ("utf-16-be", b""),
    ("utf-16-be", codecs.BOM_UTF16_BE),
    ("utf-32-le", codecs.BOM_UTF32_LE),
    ("utf-32-be", codecs.BOM_UTF32_BE),
    ("cp1252", b""),
]
WORDS = ["µ", "°", "é", "€", "\u201cx\u201d", "it\u2019s", "(µs)", "25 °C", "café", "±", "Time", "CH1"]


@pytest.fixture
def read(tmp_path):
    def text_of(raw, **options):
        (tmp_path / "file").write_bytes(raw)
        return read_small_text(tmp_path / "file", **options)

    return text_of


def some_text(draw):
    """A file such as users have: a few characters, digits, keys in hex, a table or TOML."""
    words = " ".join(draw.choices(WORDS, k=draw.randint(1, 3)))
    rows = range(draw.choice([1, 2, 5, 300]))
    separator = draw.choice(",;\t| ")
    table = [separator.join(f"{draw.gauss(0, 1):+.3E}" for _ in range(3)) for _ in rows]
    lines = draw.choice(
        [
            [str(draw.randrange(10))],
            [f"# {words}"],
            [str(draw.randrange(10 ** draw.randint(1, 6))) for _ in rows],
            [draw.randbytes(32).hex() for _ in rows],
            table,
            [f"Time{separator}{words}", *table],
            [f"# {words}", 'name = "mine"', f'description = "{draw.choice(WORDS)}"'],
        ]
    )
    return "\n".join(lines) + draw.choice(["", "\n"])


@pytest.mark.parametrize(("encoding", "mark"), SAVED)
def test_the_text_that_was_saved_is_read(read, encoding, mark):
    draw = random.Random(1)
    for _ in range(300):
        text = some_text(draw)
        saved = text.replace("\n", draw.choice(["\n", "\r\n", "\r"]))
        assert read(mark + saved.encode(encoding)) == text
    assert read(mark) == ""


@pytest.mark.parametrize(("encoding", "mark"), SAVED)
def test_a_large_file_with_a_character_across_the_end_of_its_head(tmp_path, encoding, mark):
    letters = "µ€é" if encoding == "cp1252" else "µ€\U0001f600"
    before = ((1 << 16) - len(mark)) // len("1".encode(encoding))
    # With a shift of 1 the head is ASCII and one more byte, which is as good in Windows-1252 as in UTF-8.
    for shift in range(2, 10):
        text = "1" * (before - shift) + letters * 5 + "\n0.25" * 40_000
        (tmp_path / "file").write_bytes(mark + text.encode(encoding))
        with open_text(tmp_path / "file") as file:
            assert file.read() == text


@pytest.mark.parametrize("encoding", ["shift_jis", "gbk", "cp1250", "cp1251"])
def test_a_title_in_another_code_page_leaves_the_numbers_readable(read, encoding):
    title = "時間、電圧\u3000Ť Ѓ".encode(encoding, "ignore")
    assert read(title + b"\n1,2\n3,4\n").endswith("\n1,2\n3,4\n")


def test_windows_text_that_is_also_valid_utf_16(read):
    assert read("# 25 °C Time µ".encode("cp1252")) == "# 25 °C Time µ"


def test_a_declared_encoding_is_only_text(read):
    assert read("# coding: cp1252, café\n".encode()) == "# coding: cp1252, café\n"


def test_a_file_past_the_limit(read):
    assert read(b"1" * 2000, limit=2000) == "1" * 2000
    with pytest.raises(InputError, match="file is larger than the limit of 2,000 bytes"):
        read(b"1" * 2001, limit=2000)


def test_a_file_that_cannot_be_read(tmp_path, read, monkeypatch):
    with pytest.raises(InputError, match="absent does not exist"):
        read_small_text(tmp_path / "absent")
    with pytest.raises(InputError, match="is not a file"):
        read_small_text(tmp_path)

    def refuse(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    read(b"1")
    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(InputError, match=r"cannot read .*file: Permission denied"):
        read_small_text(tmp_path / "file")
