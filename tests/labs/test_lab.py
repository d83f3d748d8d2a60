"""The one setting of a lab, and its helpers."""

import shutil

import numpy as np
import pytest

from ladderlab import InputError
from ladderlab.labs import CheckFailed, Lab, cut_steps, split_steps, write_variant
from ladderlab.operations import x25519 as curve
from ladderlab.store.secrets import load_secrets

ONE_TRACE = {"inputs": "fixed", "traces": 1, "steps": (0, 8)}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_run_leaves_captures_that_another_machine_replays():
    recorded = Lab(3, target="cwnano").capture("base", **ONE_TRACE)
    traces = recorded.traces[:]
    shutil.copytree("captures/simulator-cwnano", "handed out", ignore=shutil.ignore_patterns("secret"))
    stored = Lab(3, "handed out")
    assert (stored.target, stored.origin, stored.scope, stored.short) == ("cwnano", "simulated", "sim", True)
    assert stored.public_key == recorded.public_key
    assert np.array_equal(stored.capture("base", **ONE_TRACE).traces[:], traces)
    with pytest.raises(InputError, match="does not hold this capture"):
        stored.capture("rand", **ONE_TRACE)
    with pytest.raises(InputError, match="this lab was not run"):
        Lab(4, "handed out").capture("base", **ONE_TRACE)
    with pytest.raises(InputError, match="holds no lab's captures"):
        Lab(3, recorded.path)
    with pytest.raises(InputError, match="are of cwnano"):
        Lab(3, "handed out", target="xmega")


def test_a_misspelt_source_names_the_choices():
    with pytest.raises(InputError, match='"simulator", "board" or a folder'):
        Lab(1, "simulater")


def test_an_interrupted_capture_is_finished():
    lab = Lab(1)
    first = lab.capture("base", **ONE_TRACE)
    traces = np.array(first.traces[:])
    shutil.rmtree(first.path / "shards" / "000000")
    assert np.array_equal(lab.capture("base", **ONE_TRACE).traces[:], traces)


def test_another_seed_is_another_victim():
    keys = [Lab(1, seed=seed).capture("base", **ONE_TRACE).public_key for seed in (0, 1)]
    assert keys[0] != keys[1] == Lab(1, seed=1).public_key


def test_the_clone_has_noise_of_its_own():
    lab = Lab(4)
    capture = lab.capture("base", **ONE_TRACE)
    swaps = curve.swap_bits(load_secrets(capture.path).key)[:5]
    victim, clone = split_steps(capture)[0, 4], lab.clone(swaps, capture.points[0].tobytes())
    assert 0.99 < np.corrcoef(victim, clone)[0, 1] < 0.9999
    for wrong in ("", "01", "12", "1" * 253, [1, 0]):
        with pytest.raises(InputError, match="swap bits"):
            lab.clone(wrong, curve.BASE_POINT)


@pytest.mark.parametrize("target", ["stm32f4", "stm32f0", "xmega", "msp430"])
def test_cut_steps_finds_each_step_of_naive_to_the_cycle(target):
    lab = Lab(1, target=target)
    model = split_steps(lab.capture("base", **ONE_TRACE))[0, 2:].mean(axis=0)
    capture = lab.capture("naive", **ONE_TRACE)
    swaps = curve.swap_bits(load_secrets(capture.path).key)[:8]
    durations = [len(step) for step in cut_steps(capture, model)]
    longest = capture.traces.shape[1] // 8
    assert "".join(str(int(duration == longest)) for duration in durations) == swaps
    assert len(set(durations)) == 2


@pytest.mark.parametrize("answer", [..., None, 101, "10", "1" * 12, "1000010000x1", {0, 1}, np.ones(12)])
def test_an_odd_answer_gets_a_hint(answer):
    with pytest.raises(CheckFailed, match=r"Exercise 1\.4 is not solved"):
        Lab(1).check(4, answer)


def test_a_variant_cannot_be_written_outside_its_folder():
    with pytest.raises(InputError, match="cannot name a variant"):
        write_variant("../mine", extends="rand")
