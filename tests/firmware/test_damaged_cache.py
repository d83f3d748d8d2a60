"""Whatever is damaged in the build cache, the next build gives the same image."""

import shutil

import pytest

import ladderlab


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def altered(path):
    path.write_bytes(path.read_bytes().replace(b"add", b"sub").replace(b"\x01", b"\x02") + b" ")


def turned_into_a_folder(path):
    path.unlink()
    (path / "inside").mkdir(parents=True)


@pytest.mark.slow
def test_every_kind_of_entry_is_rebuilt(tmp_path, monkeypatch):
    """The MSP430's arithmetic is printed by generators, so its build has every kind of entry."""
    monkeypatch.setenv("LADDERLAB_CACHE", str(tmp_path))

    def image():
        firmware = ladderlab.build(target="msp430")
        return firmware.elf.read_bytes(), firmware.hex.read_bytes()

    first = image()
    for damage in (cut, altered, turned_into_a_folder):
        for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
            damage(path)
        assert image() == first, damage.__name__
    for folder in list(tmp_path.iterdir()):
        shutil.rmtree(folder)
        folder.write_text("no folder")
    assert image() == first
