"""Long runs that stop and go on."""

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError
from ladderlab.assessments.tvla import checkpoint

OPTIONS = {"variant": "rand", "steps": "0:1", "order": 2}


def test_a_stopped_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", checkpoint.Checkpoint.save)
    path, seen = tmp_path / "run.sums", []

    def interrupt(_label, done, _total):
        if done >= 512:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stop:
        ladderlab.tvla(traces=1500, checkpoint=path, progress=interrupt, **OPTIONS)
    assert stop.value.__notes__[0].startswith("512 traces are in")
    (tmp_path / "run.sums.k1ll3d_9.partial").write_bytes(b"half")
    resumed = ladderlab.tvla(traces=1500, checkpoint=path, progress=lambda *now: seen.append(now), **OPTIONS)
    assert seen[0] == ("Simulating", 512, 1500)
    unbroken = ladderlab.tvla(traces=1500, seed=checkpoint.Checkpoint(path).seed, **OPTIONS)
    assert np.array_equal(resumed.t, unbroken.t)
    assert resumed.to_json() == unbroken.to_json()
    assert list(tmp_path.iterdir()) == [path]


def test_a_finished_run_can_be_read_again_or_extended(tmp_path):
    options = {**OPTIONS, "seed": 1, "checkpoint": tmp_path / "run.sums"}
    first = ladderlab.tvla(traces=300, **options)
    assert ladderlab.tvla(traces=300, **options).to_json() == first.to_json()
    assert (
        ladderlab.tvla(traces=700, **options).to_json()
        == ladderlab.tvla(traces=700, seed=1, **OPTIONS).to_json()
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"variant": "base"}, "another firmware"),
        ({"steps": "1:2"}, "another `steps`"),
        ({"seed": 2}, "another `seed`"),
        ({"order": 1}, "another `order`"),
        ({"noise": 2}, "another rig settings"),
        ({"key": "11" * 32}, "another `key`"),
        ({"point": "11" * 32}, "another `point`"),
        ({"frozen_rng": True}, "another `frozen_rng`"),
        ({"inputs": "fixed-vs-random-key"}, "another `inputs`"),
        ({"traces": 50}, "already holds 64"),
    ],
)
def test_another_run_is_refused_and_loses_nothing(tmp_path, change, message):
    options = {**OPTIONS, "seed": 1, "traces": 64, "checkpoint": tmp_path / "run.sums"}
    ladderlab.tvla(**options)
    saved = options["checkpoint"].read_bytes()
    with pytest.raises(InputError, match=message):
        ladderlab.tvla(**options | change)
    assert options["checkpoint"].read_bytes() == saved


def test_a_damaged_or_foreign_file_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "run.sums"
    ladderlab.tvla(traces=64, checkpoint=path, **OPTIONS)
    good = path.read_bytes()
    flipped = good[:5000] + bytes([good[5000] ^ 1]) + good[5001:]
    for content, message in [
        (good[:-9], "damaged"),
        (good[:28], "damaged"),
        (flipped, "damaged"),
        (b"notes", "left alone"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            ladderlab.tvla(traces=64, checkpoint=path, **OPTIONS)
        assert path.read_bytes() == content
    with pytest.raises(InputError, match="left alone"):
        ladderlab.tvla(traces=64, checkpoint=tmp_path, **OPTIONS)
