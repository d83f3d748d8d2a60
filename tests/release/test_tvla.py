"""The release's checkpoints and waivers, and its way of making a control."""

import numpy as np
import pytest

import ladderlab
from release.files import CHECKPOINT_RUN, WRITTEN, unpack
from support.cli import cw


def test_a_stored_checkpoint_resumes_to_the_t_of_an_uninterrupted_run():
    folder, stored = unpack("checkpoint"), ladderlab.open_capture(unpack("stm32f4"))
    options = {"firmware": stored.firmware, "traces": 400, **CHECKPOINT_RUN}
    # Only the checkpoint knows the seed, so a run that ignored the file would give another t.
    resumed = ladderlab.tvla(**options, checkpoint=folder / "half.checkpoint")
    uninterrupted = ladderlab.tvla(**options, seed=5, **stored.settings)
    assert resumed.traces == 400
    np.testing.assert_array_equal(resumed.t, uninterrupted.t)
    np.testing.assert_allclose(resumed.t, np.load(folder / "t.npy"), rtol=1e-9, atol=1e-9)


def test_a_stored_checkpoint_of_other_firmware_is_refused_and_left_alone():
    path = unpack("checkpoint") / "half.checkpoint"
    before = path.read_bytes()
    options = ("--steps", CHECKPOINT_RUN["steps"], "--traces", 400, "--checkpoint", path)
    assert cw("tvla", "--variant", "rand", "--validate", *options).status == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "command",
    ["tvla --variant rand-lite --steps 4:5 --traces 400", "timing --variant naive --runs 8"],
)
def test_a_waivers_file_still_waives(command):
    arguments = (*command.split(), "--seed", 1, "--fail-on-leak")
    assert cw(*arguments).status == 1
    assert cw(*arguments, "--waivers", WRITTEN / "waivers.toml").status == 0


def test_a_frozen_capture_with_another_seed_is_a_control():
    capture = ("capture", "--variant", "rand", "--steps", "1:2", "--traces", 400)
    assert cw(*capture, "--seed", 1, "--out", "test").status == 0
    assert cw(*capture, "--seed", 2, "--out", "control", "--frozen-rng").status == 0
    finished = cw("tvla", "test", "--control", "control", "--fail-on-leak", "--json")
    assert finished.status == 0
    assert finished.json["leaks"] is False
