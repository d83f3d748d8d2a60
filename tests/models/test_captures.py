"""A capture keeps its power model, and all that follows from the capture uses that one."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError
from ladderlab.campaign.setup import Setup
from ladderlab.rigs.sim.rig import SimulatedRig
from release.files import unpack
from support.captures import folder_bytes, write_capture
from support.cli import cw
from support.models import model_file, refit

SHORT = {"traces": 4, "steps": "4:5", "seed": 1}
TESTED = {"variant": "rand", "traces": 400, "steps": "4:5", "seed": 1}
ATTACKED = {"inputs": "random-point", "traces": 1, "steps": "0:12", "seed": 1}


def without_its_file(**options):
    """A capture under a user's model, whose file is gone."""
    capture = ladderlab.capture(model=model_file(), **options)
    Path("mine.toml").unlink()
    return capture


def unfinish(capture):
    whole = folder_bytes(capture.path)
    shutil.rmtree(capture.path / "shards" / "000000")
    return whole


@pytest.fixture
def recorded_under(monkeypatch):
    """The hashes of the models under which the simulator has recorded or summed traces."""
    hashes, record = set(), SimulatedRig._record

    def spy(rig, *arguments):
        hashes.add(rig.model.hash)
        return record(rig, *arguments)

    monkeypatch.setattr(SimulatedRig, "_record", spy)
    return hashes


@pytest.mark.parametrize(("model", "version"), [("classic", 1), ("fitted", 2), ("mine.toml", 2)])
def test_a_capture_names_its_model_and_shuts_out_a_reader_that_would_assume_classic(model, version):
    model_file()
    capture = ladderlab.capture(model=model, **SHORT)
    stored = json.loads((capture.path / "capture.json").read_bytes())
    assert (stored["format"], stored["settings"]["model"]) == (version, f"{model}@{capture.model.hash}")
    for options in ({"model": capture.path / "model.toml"}, stored["settings"]):
        assert np.array_equal(ladderlab.capture(**SHORT, **options).traces[:], capture.traces[:])


def test_the_settings_of_a_capture_repeat_it_without_the_users_file():
    capture = without_its_file(**SHORT)
    again = ladderlab.capture(**SHORT, **capture.settings)
    assert folder_bytes(again.path) == folder_bytes(capture.path)


def test_a_capture_that_names_no_model_is_classic():
    capture = ladderlab.open_capture(unpack("stm32f4"))
    assert capture.model.label == capture.to_json()["settings"]["model"] == "classic"
    assert "--model classic" in Setup.of(capture).command("capture")
    assert cw("capture", "--resume", "--out", capture.path, "--model", "classic").status == 0
    assert cw("capture", "--resume", "--out", capture.path, "--model", "fitted").status == 2


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.toml", Path.unlink, "model.toml is missing"),
        ("model.toml", model_file, "model.toml was altered"),
        ("capture.json", lambda fields: fields["settings"].pop("model"), "does not say which power model"),
        ("capture.json", lambda fields: fields.pop("model_file"), "does not say which power model"),
        (
            "capture.json",
            lambda it: it["settings"].update(model="fitted@" + 16 * "0"),
            "is not the power model",
        ),
    ],
)
def test_damage_to_the_model_is_found_and_spares_the_traces(name, damage, message):
    made = ladderlab.capture(**SHORT)
    path = made.path / name
    if name == "capture.json":
        damage(fields := json.loads(path.read_bytes()))
        path.write_text(json.dumps(fields))
    else:
        damage(path)
    capture = ladderlab.open_capture(made.path)
    assert capture.traces[:].any()
    for use in (
        capture.verify,
        lambda: ladderlab.tvla(capture),
        lambda: ladderlab.capture(**capture.settings),
    ):
        with pytest.raises(InputError, match=message):
            use()


def test_resuming_takes_the_kept_numbers_under_any_name_and_no_others():
    capture = without_its_file(**SHORT)
    resume = ("capture", "--resume", "--out", capture.path)
    for options in ((), ("--model", model_file("renamed.toml"))):
        whole = unfinish(capture)
        assert cw(*resume, *options).status == 0
        assert folder_bytes(capture.path) == whole
    unfinish(capture)
    assert "leave --model out to resume" in cw(*resume, "--model", "mine.toml", "--json").json["error"]
    for other in (model_file(gain=17), "fitted"):
        assert "--model differs" in cw(*resume, "--model", other, "--json").json["error"]
    assert not ladderlab.open_capture(capture.path).complete


def test_a_capture_outlives_a_refit(monkeypatch):
    capture = ladderlab.capture(**SHORT)
    assert "--model fitted" in Setup.of(capture).command("capture")
    whole = unfinish(capture)
    refit(monkeypatch)
    capture = ladderlab.capture(resume=True, out=capture.path)
    assert folder_bytes(capture.path) == whole
    repeated = cw(*shlex.split(Setup.of(capture).command("capture"))[1:], "--json")
    assert ladderlab.open_capture(repeated.json["path"]).model.hash == capture.model.hash
    assert ladderlab.capture(**SHORT).model.hash != capture.model.hash


def test_a_frozen_twin_is_recorded_under_the_captures_model(recorded_under):
    capture = without_its_file(**TESTED)
    result = ladderlab.tvla(capture)
    assert (result.outcome, result.covered.models) == ("nothing found", (capture.model.label,))
    assert recorded_under == {capture.model.hash}


def test_a_control_must_have_the_same_numbers():
    capture = without_its_file(**TESTED)
    same, other = (
        ladderlab.capture(model=model, frozen_rng=True, **TESTED)
        for model in (model_file("renamed.toml"), model_file(gain=17))
    )
    assert ladderlab.tvla(capture, control=same).outcome == "nothing found"
    with pytest.raises(InputError, match=f"its `model` is mine.toml@{other.model.hash}, not mine.toml@"):
        ladderlab.tvla(capture, control=other)
    with pytest.raises(InputError, match="its `model` is"):
        ladderlab.attack("template", capture, control=other)
    with pytest.raises(InputError, match=r"To test under its model, give .*model\.toml"):
        ladderlab.tvla(control=other, **TESTED)


def test_a_clone_and_a_sweep_have_the_captures_model(recorded_under):
    capture = without_its_file(**ATTACKED)
    assert ladderlab.attack("template", capture).covered.models == (capture.model.label,)
    swept = ladderlab.attack_sweep("template", capture, levels=[1], seeds=2)
    assert swept.models == (capture.model.label,)
    assert recorded_under == {capture.model.hash}
    with pytest.raises(InputError, match="`model` cannot change a capture"):
        ladderlab.attack("template", capture, model="classic")


def test_the_clone_of_traces_without_a_model_can_be_given_one(recorded_under):
    made = ladderlab.capture(model=model_file(), **ATTACKED)
    bare = write_capture(Path("bare"), made.traces[:], points=made.points, window=made.window)
    ladderlab.attack("template", bare, variant="base", model="mine.toml")
    assert recorded_under == {made.model.hash}


@pytest.mark.parametrize("suffix", ["npz", "ets", "trs", "cwp"])
def test_an_export_carries_the_model_to_its_import_and_on(suffix):
    capture = first = without_its_file(**SHORT)
    for name in ("once", "twice"):
        capture = ladderlab.import_traces(ladderlab.export_traces(capture, out=f"{name}.{suffix}"), out=name)
        capture.verify()
        assert capture.model.reference == capture.settings["source_model"] == first.settings["model"]


def test_the_clone_of_an_import_has_the_model_of_its_export(recorded_under):
    capture = without_its_file(**ATTACKED)
    imported = ladderlab.import_traces(ladderlab.export_traces(capture, out="one.npz"), out="imported")
    assert ladderlab.attack("template", imported, variant="base").covered.models == (capture.model.label,)
    assert recorded_under == {capture.model.hash}


def test_joined_exports_keep_a_model_only_if_they_share_it():
    files = [
        ladderlab.export_traces(ladderlab.capture(model=model, **SHORT), out=f"{number}.npz")
        for number, model in enumerate(("classic", "classic", "fitted"))
    ]
    assert ladderlab.import_traces(files[:2], out="alike").model.name == "classic"
    mixed = ladderlab.import_traces(files, out="mixed")
    assert mixed.model is None
    assert any("differ in source_model" in note for note in mixed.settings["notes"])


def test_the_later_students_of_a_challenge_get_the_model_of_the_first():
    options = {"out": "exam", "steps": "4:5", "traces": 1}
    first = ladderlab.challenge(2, model=model_file(), **options).captures[0]
    Path("mine.toml").unlink()
    shutil.rmtree("exam/student-002")
    captures = ladderlab.challenge(2, resume=True, **options).captures
    assert [capture.model.reference for capture in captures] == [first.model.reference] * 2
