"""The options of a build in a TOML file."""

import shutil
from pathlib import Path

import pytest

import ladderlab
from support.cli import cw
from support.own import KEY, OUTPUT, POINT, gcc_image

OPTIONS = 'elf = "build/app.elf"\nfunction = "reordered"\nargs = ["scalar", 32, "point", "out"]\n'


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder with an image, seen from elsewhere."""
    monkeypatch.chdir(tmp_path)
    Path("my project/build").mkdir(parents=True)
    shutil.copy(gcc_image("m4"), "my project/build/app.elf")
    return Path("my project/ladderlab.toml")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (OPTIONS, "utf-8"),
        (OPTIONS.replace("\n", "\r\n").replace('"build/app.elf"', "'build\\app.elf'"), "utf-16"),
        ('ELF = "./build/app.elf"\n--function = "reordered"\nargs = "key, 32, point, out"', "utf-8-sig"),
    ],
)
def test_paths_count_from_the_file_however_it_was_saved(project, text, encoding):
    project.write_bytes(text.encode(encoding))
    assert cw("run", "--config", project, "--key", KEY, "--point", POINT, "--json").json["output"] == OUTPUT


def test_options_that_are_given_go_before_the_file(project):
    project.write_text(OPTIONS)
    firmware = ladderlab.build(
        config=project, elf=gcc_image("m0"), function="x25519", args="out,scalar,point"
    )
    assert (firmware.target.name, firmware.function) == ("stm32f0", "x25519")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OPTIONS + 'retruns = "zero-ok"', "unknown key 'retruns'. Did you mean returns?"),
        (OPTIONS + "secret = 5", "secret must be text in quotes"),
        (OPTIONS + 'rng-function = "a"\nrng_function = "b"', "set twice"),
        (OPTIONS + 'config = "other.toml"', "unknown key 'config'"),
        (OPTIONS.replace("app.elf", "gone.elf"), "gone.elf"),
        ("elf = build/app.elf", "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(project, text, message):
    project.write_text(text)
    done = cw("build", "--config", project)
    assert (done.status, message in " ".join(done.err.split())) == (2, True), done.err
