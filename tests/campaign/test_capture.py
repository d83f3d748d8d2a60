import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

import ladderlab
from ladderlab import InputError, RigError
from ladderlab.campaign import recording
from ladderlab.campaign.plan import Plan
from ladderlab.core.window import Window
from ladderlab.rigs.base import WholeRuns
from ladderlab.rigs.sim.rig import SimulatedRig
from ladderlab.store.secrets import load_secrets
from support.captures import folder_bytes
from support.runs import small_shards

SMALL = {"variant": "rand", "traces": 150, "steps": "1:2", "seed": 7}


@pytest.fixture(autouse=True)
def _small_shards(monkeypatch):
    monkeypatch.setattr(SimulatedRig, "abilities", small_shards(stored_whole_runs=WholeRuns(2, 64)))
    monkeypatch.setattr(recording, "_MAX_BATCH_TRACES", 64)


def test_a_capture_holds_what_the_rig_recorded(tmp_path):
    capture = ladderlab.capture(out=tmp_path, noise=0.5, jitter=2, samples_per_cycle=2, **SMALL)
    inputs, groups = Plan(seed=7).inputs(0, 150)
    rig = SimulatedRig(ladderlab.build(variant="rand"), noise=0.5, jitter=2, samples_per_cycle=2)
    assert np.array_equal(capture.traces, rig.record(inputs, Window(1, 2))[0])
    assert np.array_equal(capture.points, inputs.points)
    assert np.array_equal(capture.groups, groups)
    assert (capture.origin, capture.window, capture.complete) == ("simulated", (1, 2, "steps"), True)
    assert capture.firmware.elf.read_bytes() == rig.firmware.elf.read_bytes()


@pytest.mark.parametrize(("steps", "whole"), [("0:1", [0, 1, 64, 65, 69]), ("254:", list(range(70)))])
def test_whole_runs_have_openssl_s_outputs(tmp_path, steps, whole):
    capture = ladderlab.capture(out=tmp_path, traces=70, steps=steps)
    key = X25519PrivateKey.from_private_bytes(load_secrets(tmp_path).key)
    assert capture.public_key == key.public_key().public_bytes_raw()
    assert np.flatnonzero(capture.has_output).tolist() == whole
    assert not capture.outputs[~capture.has_output].any()
    for row in whole:
        point = X25519PublicKey.from_public_bytes(capture.points[row].tobytes())
        assert capture.outputs[row].tobytes() == key.exchange(point)


def test_the_same_seed_gives_the_same_bytes_for_any_jobs_and_batch(tmp_path, monkeypatch):
    ladderlab.capture(out=tmp_path / "a", jobs=1, **SMALL)
    monkeypatch.setattr(recording, "_MAX_BATCH_TRACES", 4096)
    ladderlab.capture(out=tmp_path / "b", jobs=3, **SMALL)
    assert folder_bytes(tmp_path / "a") == folder_bytes(tmp_path / "b")


def test_no_secret_is_outside_its_folder(tmp_path):
    ladderlab.capture(out=tmp_path, traces=4, steps="0:1", variant="rand")
    secrets = load_secrets(tmp_path)
    public = b"".join(
        content for name, content in folder_bytes(tmp_path).items() if not name.startswith("secret/")
    )
    for secret in (secrets.key, secrets.seed.to_bytes(32, "big"), secrets.seed.to_bytes(32, "little")):
        assert secret not in public
        assert secret.hex().encode() not in public
    assert str(secrets.seed).encode() not in public


def test_the_default_count_stays_under_200_mb():
    rig = SimulatedRig(ladderlab.build())
    short, long = (recording.Campaign(rig, Plan(), Window(0, stop)).manifest(None) for stop in (8, 255))
    assert short.traces == 2000
    assert 190e6 < long.traces * long.samples * 2 < 199e6


@pytest.mark.parametrize(("point", "reason"), [(1, "low order"), (2, "twist")])
def test_a_refusal_reaches_the_user_and_leaves_nothing(tmp_path, point, reason):
    with pytest.raises(InputError, match=f"refused the point 0{point}00.*{reason}"):
        ladderlab.capture(out=tmp_path / "c", validate=True, point=point.to_bytes(32, "little"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("good_calls", "saved"), [(0, None), (1, 0), (2, 64), (3, 128)])
def test_a_wrong_output_stops_the_capture_before_its_batch_is_stored(
    tmp_path, monkeypatch, good_calls, saved
):
    honest, calls = SimulatedRig.run, iter(range(100))

    def failing(rig, inputs):
        replies = honest(rig, inputs)
        return dataclasses.replace(replies, outputs=replies.outputs ^ (next(calls) >= good_calls))

    monkeypatch.setattr(SimulatedRig, "run", failing)
    with pytest.raises(RigError, match="wrong X25519 result"):
        ladderlab.capture(out=tmp_path / "c", **SMALL)
    assert (len(ladderlab.open_capture(tmp_path / "c")) if (tmp_path / "c").exists() else None) == saved


@pytest.fixture
def unfinished(tmp_path):
    """A capture that lacks two shards, and the bytes that it should have."""
    path = ladderlab.capture(out=tmp_path / "captures" / "c", **SMALL).path
    whole = folder_bytes(path)
    for name in ("000001", "000004"):
        shutil.rmtree(path / "shards" / name)
    return path, whole


@pytest.mark.parametrize("options", [{}, SMALL | {"noise": 1}])
def test_resume_fills_every_gap(unfinished, options):
    path, whole = unfinished
    assert ladderlab.capture(out=path, resume=True, **options).complete
    assert folder_bytes(path) == whole
    ladderlab.capture(out=path, resume=True)
    assert folder_bytes(path) == whole


def test_resume_finds_the_one_unfinished_capture(unfinished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ladderlab.capture(resume=True).path == Path("captures/c")
    with pytest.raises(InputError, match="nothing in captures/ is unfinished"):
        ladderlab.capture(resume=True)


def test_resume_refuses_changed_options(unfinished):
    changes = {"traces": 151, "seed": 0, "steps": "1:3", "inputs": "fixed", "noise": 0, "frozen_rng": True}
    changes |= {"key": bytes(32), "point": bytes(32), "samples_per_cycle": 2, "scope": "hardware"}
    for name, value in changes.items():
        with pytest.raises(InputError, match=f"`{name}` differs"):
            ladderlab.capture(out=unfinished[0], resume=True, **{name: value})
    with pytest.raises(InputError, match="variant rand, not base"):
        ladderlab.capture(out=unfinished[0], resume=True, variant="base")


def test_resume_refuses_a_rig_that_records_differently(unfinished):
    file = unfinished[0] / "capture.json"
    fields = json.loads(file.read_text())
    fields["settings"]["noise"] = 1.5
    file.write_text(json.dumps(fields))
    with pytest.raises(InputError, match="no longer records as"):
        ladderlab.capture(out=unfinished[0], resume=True)


def test_resume_needs_its_own_secrets(unfinished, tmp_path):
    path, _ = unfinished
    shutil.rmtree(path / "secret")
    with pytest.raises(InputError, match="key and seed are gone"):
        ladderlab.capture(out=path, resume=True)
    other = ladderlab.capture(out=tmp_path / "other", traces=1, steps="0:1")
    shutil.copytree(other.path / "secret", path / "secret")
    with pytest.raises(InputError, match="belongs to another capture"):
        ladderlab.capture(out=path, resume=True)


def test_random_points_resume_too(tmp_path):
    ladderlab.capture(out=tmp_path, inputs="random-point", **SMALL)
    whole = folder_bytes(tmp_path)
    shutil.rmtree(tmp_path / "shards")
    ladderlab.capture(out=tmp_path, resume=True)
    assert folder_bytes(tmp_path) == whole


def test_nothing_is_overwritten(unfinished, tmp_path):
    before = folder_bytes(tmp_path)
    for out, cause in [
        (unfinished[0], "never overwritten"),
        (tmp_path, "not empty"),
        (unfinished[0] / "capture.json", "is a file"),
    ]:
        with pytest.raises(InputError, match=cause):
            ladderlab.capture(out=out, **SMALL)
    with pytest.raises(InputError, match="not empty"):
        ladderlab.capture(out=tmp_path, resume=True, **SMALL)
    assert folder_bytes(tmp_path) == before


def test_a_capture_that_cannot_fit_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"needs [\d.]+ TB, but its disk has only"):
        ladderlab.capture(out=tmp_path / "c", traces=10**10)
    assert not list(tmp_path.iterdir())
