import shutil

import pytest

from release.files import STORED


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stored(tmp_path):
    """Unpacks a folder that the release wrote, and gives the path of the copy."""

    def unpack(name):
        shutil.unpack_archive(STORED / f"{name}.zip", tmp_path / name)
        return tmp_path / name

    return unpack
