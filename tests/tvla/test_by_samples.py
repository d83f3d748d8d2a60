"""Traces that are out of step are aligned by their samples, or the test is inconclusive."""

import shutil

import numpy as np
import pytest
from scipy import ndimage, signal

import ladderlab
from ladderlab.signal.out_of_step import are_out_of_step
from support.dirty import program, stored
from support.zoo import flawed

STRAYING = {
    "trigger": {"shift": 40},
    "pauses": {"pauses": 60},
    "both, smooth": {"shift": 100, "pauses": 30, "smooth": 4},
    "by one sample": {"shift": 1},
    "short": {"shift": 8, "samples": 100, "at": 50},
    "faint": {"shift": 40, "swing": 4},
}


def run_test(folder, name, control=None, **options):
    return ladderlab.tvla(stored(folder / name, *program(list(name.encode()), **options)), control=control)


@pytest.mark.parametrize(
    "name", ["short", *(pytest.param(name, marks=pytest.mark.slow) for name in STRAYING if name != "short")]
)
def test_a_leak_that_stray_timing_hides_is_found_and_none_is_made_up(name, tmp_path):
    options = STRAYING[name]
    # The control strays too, and its leak shows only once it is aligned.
    control = stored(tmp_path / "control", *program(1, leak=5, **options))
    leaky = ladderlab.tvla(control)
    assert abs(ladderlab.ttest(control.traces, control.groups)).max() < leaky.threshold
    assert (leaky.leaks, leaky.aligned, len(leaky.peaks)) == (True, "samples", 1)
    # In step, t would be 5 / (3 * sqrt(4 / 400)).
    assert leaky.max_t == pytest.approx(16.7, rel=0.25)
    quiet = run_test(tmp_path, "quiet", control, **options)
    assert (quiet.outcome, quiet.aligned) == ("nothing found", "samples")
    assert "aligned by samples" in quiet.verdict


def test_a_leak_that_shows_without_aligning_is_reported_as_it_is(tmp_path):
    capture = stored(tmp_path / "strong", *program(1, leak=300, shift=2))
    result = ladderlab.tvla(capture)
    assert (result.leaks, result.aligned) == (True, None)
    assert np.array_equal(result.t, ladderlab.ttest(capture.traces, capture.groups))


@pytest.mark.parametrize("seeds", [1, pytest.param(8, marks=pytest.mark.slow)])
def test_traces_in_step_and_mere_noise_are_not_taken_to_stray(seeds):
    for seed in range(seeds):
        random, samples = np.random.default_rng(seed), [600, 64, 200, 3000][seed % 4]
        white = random.normal(0, 30, (64, samples))
        pattern = random.normal(0, 100, samples)
        kinds = [
            white,
            white / 100,
            white.cumsum(axis=1) / 3,
            white + pattern,
            white + np.sin(np.arange(samples)) * 200,
        ]
        kinds += [signal.lfilter([1], [1, -0.95], white), 10 * ndimage.gaussian_filter1d(white, 8)]
        kinds += [white / 10 + 300 * (random.random(white.shape) < 0.02)]
        kinds += [white + pattern * (np.arange(samples) < samples // 2)]
        for number, rows in enumerate(kinds):
            assert not are_out_of_step(np.rint(rows).astype(np.int16)), (seed, number)


def shuffled(random):
    parts = random.normal(0, 30, (8, 100))
    return [parts[random.permutation(8)].ravel() for _ in range(200)]


def optional_work(random):
    pattern, work = random.normal(0, 30, 800), random.normal(0, 30, 100)
    return [np.insert(pattern, 300, work[: 100 * random.integers(2)])[:800] for _ in range(200)]


def wave(random):
    return [200 * np.sin((np.arange(800) + random.integers(30)) * np.pi / 4) for _ in range(200)]


def often_paused(random):
    pattern = random.normal(0, 30, 800)
    return [np.insert(pattern, random.integers(0, 800, 100), 0)[:800] for _ in range(200)]


@pytest.mark.parametrize(
    "make",
    [shuffled, *(pytest.param(each, marks=pytest.mark.slow) for each in (optional_work, wave, often_paused))],
)
def test_what_cannot_be_aligned_is_inconclusive(make, tmp_path):
    random = np.random.default_rng(0)
    traces = np.array(make(random)) + random.normal(0, 3, (200, 800))
    control = stored(tmp_path / "control", *program(1, leak=30, samples=800, at=50))
    result = ladderlab.tvla(stored(tmp_path / "astray", traces, random.integers(0, 2, 200)), control=control)
    assert result.outcome == "inconclusive"
    assert "cannot be aligned" in result.verdict


@pytest.mark.slow
def test_aligning_does_not_hide_a_pause_that_the_group_decides(tmp_path):
    traces, groups = program(1, shift=200)
    late = np.array([np.insert(trace, 1000, trace[999])[:-1] for trace in traces])
    control = stored(tmp_path / "control", *program(2, leak=30))
    result = ladderlab.tvla(
        stored(tmp_path / "timed", np.where(groups[:, None], late, traces), groups), control=control
    )
    assert result.outcome != "nothing found"


@pytest.mark.slow
def test_jitter_on_the_simulator_hides_no_leak():
    options = {"variant": "rand", "steps": "1:3", "traces": 400, "seed": 1, "jitter": 20}
    by_key, by_point = ladderlab.tvla(inputs="fixed-vs-random-key", **options), ladderlab.tvla(**options)
    assert (by_key.outcome, by_key.aligned) == ("leaks", "samples")
    assert (by_point.outcome, by_point.aligned) == ("nothing found", "samples")


@pytest.mark.slow
def test_random_pauses_hide_no_leak_in_a_capture_without_secrets(tmp_path):
    options = {"variant": flawed("delay"), "steps": "4:6", "traces": 100, "seed": 1}
    capture = ladderlab.capture(out=tmp_path / "capture", **options)
    shutil.rmtree(capture.path / "secret")
    result = ladderlab.tvla(capture.path)
    assert (result.leaks, result.aligned) == (True, "samples")
