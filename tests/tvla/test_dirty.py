"""Flat, clipped, repeated and outlying traces are named, and never end in "nothing found"."""

import numpy as np
import pytest
from scipy import stats

import ladderlab
from ladderlab.core.errors import LadderlabWarning
from ladderlab.store.secrets import load_secrets
from ladderlab.store.writer import Writer
from support.cli import cw
from support.dirty import LEAKS_AT, noisy, stored

ROWS = [3, 400, 401, 999]


def setting(columns, value):
    def spoil(traces):
        traces[ROWS, columns] = value

    return spoil


def repeating(traces):
    traces[ROWS] = traces[[0, 17, 1, 17]]


def louder(traces):
    traces[ROWS] += np.random.default_rng(0).normal(0, 200, (len(ROWS), traces.shape[1]))


SPOILERS = {
    "zeros": ("flat", setting(slice(None), 0)),
    "constant at the mean": ("flat", setting(slice(None), 500)),
    "half filled": ("flat", setting(slice(25, None), 0)),
    "stuck at first": ("flat", setting(slice(0, 25), 501)),
    "one spike": ("outlying", setting(LEAKS_AT, 5000)),
    "loud rows": ("outlying", louder),
    "saturated": ("clipped", setting(slice(0, 30), 1023)),
    "repeats": ("repeated", repeating),
}


@pytest.fixture
def control(tmp_path):
    return stored(tmp_path / "control", *noisy(9, leak=30))


def named(flaws):
    return {flaw.kind: list(flaw.rows) for flaw in flaws}


@pytest.mark.parametrize("name", SPOILERS)
def test_spoilt_rows_are_named_and_hide_no_leak(name, tmp_path, control):
    kind, spoil = SPOILERS[name]
    traces, groups = noisy(1, leak=3)
    spoil(traces)
    found = ladderlab.tvla(stored(tmp_path / "leaky", traces, groups), control=control)
    assert (found.leaks, named(found.flaws)) == (True, {kind: ROWS})
    rest, labels = np.delete(np.rint(traces), ROWS, axis=0), np.delete(groups, ROWS)
    assert found.t == pytest.approx(stats.ttest_ind(rest[labels == 0], rest[labels == 1], equal_var=False)[0])

    traces, groups = noisy(2)
    assert ladderlab.tvla(stored(tmp_path / "clean", traces, groups), control=control).leaks is False
    spoil(traces)
    quiet = ladderlab.tvla(stored(tmp_path / "quiet", traces, groups), control=control)
    assert quiet.outcome == "inconclusive"
    assert f"4 traces are {kind} (rows 3, 400-401 and 999)" in quiet.verdict


@pytest.mark.parametrize(
    ("top", "unit"), [(255, 1), (1023, 1), (4095, 1), (127, 1), (1023, 1 / 1024), (700, 0.0137), (700, None)]
)
@pytest.mark.parametrize("above", [0, 20])
def test_clipping_at_the_leaking_sample_alone_is_named(top, unit, above, tmp_path):
    traces, groups = noisy(3, level=top - 60)
    traces[:, LEAKS_AT] += 60 + above
    clipped = traces.clip(None, top) / 7 if unit is None else np.rint(traces).clip(None, top) * unit
    with pytest.warns(LadderlabWarning, match="clipped"):
        capture = ladderlab.import_traces(clipped, groups=groups, out=tmp_path / "clipped")
    assert named(capture.flaws()) == {
        "clipped": np.flatnonzero(clipped[:, LEAKS_AT] == clipped.max()).tolist()
    }


def test_clipping_at_the_bottom_and_at_a_limit_of_one_sample_is_named(tmp_path):
    traces, groups = noisy(4, level=40)
    traces[:, LEAKS_AT] -= 41
    assert list(named(stored(tmp_path / "bottom", traces.clip(0), groups).flaws())) == ["clipped"]
    traces, groups = noisy(4, level=0, sigma=30)
    assert list(named(stored(tmp_path / "everywhere", traces.clip(-40, 40), groups).flaws())) == ["clipped"]
    traces, groups = noisy(4, level=100 * np.sin(np.arange(50)))
    traces[:, 3] = traces[:, 3].clip(None, 12)
    assert list(named(stored(tmp_path / "one", traces, groups).flaws())) == ["clipped"]


def test_repeated_noise_does_not_leak(tmp_path, control):
    traces, groups = noisy(5, count=100)
    order = np.random.default_rng(0).permutation(1000) % 100
    capture = stored(tmp_path / "tenfold", traces[order], groups[order])
    result = ladderlab.tvla(capture, control=control)
    assert abs(ladderlab.ttest(capture.traces, capture.groups)).max() > result.threshold
    assert (result.outcome, result.traces, result.flaws[0].count) == ("inconclusive", 100, 900)


def test_flaws_of_most_traces_are_named_and_a_leak_beside_them_is_found(tmp_path):
    traces, groups = noisy(6, leak=3)
    unfilled, spiky, dead = traces.copy(), traces.copy(), traces.copy()
    unfilled[:, 25:] = 0
    spiky[:, 20:] += 300 * (np.random.default_rng(0).random((1000, 30)) < 0.02)
    dead[300:] = 0
    for name, spoilt in {"flat": unfilled, "outlying": spiky, "flat too": dead}.items():
        result = ladderlab.tvla(stored(tmp_path / name, spoilt, groups))
        assert (result.leaks, list(named(result.flaws))) == (True, name.split()[:1])


def test_a_rare_large_leak_is_not_thrown_away_as_outlying(tmp_path):
    traces, groups = noisy(7, count=2000)
    traces[np.flatnonzero(groups == 0)[::10], LEAKS_AT] += 300
    assert ladderlab.tvla(stored(tmp_path / "rare", traces, groups)).leaks


def test_a_dirty_control_vouches_for_nothing(tmp_path):
    traces, groups = noisy(8, leak=30)
    traces[ROWS] = 0
    control = stored(tmp_path / "control", traces, groups)
    result = ladderlab.tvla(stored(tmp_path / "quiet", *noisy(2)), control=control)
    assert (result.outcome, named(result.control.flaws)) == ("inconclusive", {"flat": ROWS})
    assert "in its control 4 traces are flat" in result.verdict


def test_the_commands_name_the_rows_in_words_and_in_json(tmp_path, control, monkeypatch):
    monkeypatch.chdir(tmp_path)
    traces, groups = noisy(2)
    traces[-5:] = 0
    np.savez(tmp_path / "zeros.npz", traces=np.rint(traces), groups=groups)
    assert "5 traces are flat (rows 995-999)" in cw("import", tmp_path / "zeros.npz", "--out", "words").out
    imported = cw("import", tmp_path / "zeros.npz", "--out", "zeros", "--json").json
    tested = cw("tvla", "zeros", "--control", control.path, "--fail-on-leak", "--json")
    assert tested.status == 4
    for printed in (imported, tested.json):
        assert [(it["kind"], it["rows"]) for it in printed["flaws"]] == [("flat", [995, 996, 997, 998, 999])]


@pytest.mark.parametrize("samples", [1, 4, 20, 300])
def test_coarse_and_skewed_noise_is_not_named(samples, tmp_path):
    random = np.random.default_rng(samples)
    shape, pattern = (2000, samples), random.random(samples)
    clean = [random.normal(swing * pattern, sigma, shape) for sigma in (0.2, 0.5, 1, 30) for swing in (1, 50)]
    clean += [random.poisson(0.5, shape), random.integers(0, 2, shape), random.integers(0, 256, shape)]
    clean += [random.gamma(4, 3, shape), 16 * np.rint(random.normal(0, 0.6, shape))]
    for number, traces in enumerate(clean):
        assert not stored(tmp_path / str(number), traces, random.integers(0, 2, 2000)).flaws(), number


@pytest.mark.parametrize("noise", [1, 0.01, 0])
def test_simulated_traces_are_not_named_with_their_settings_or_without(noise, tmp_path):
    options = {"variant": "base", "inputs": "fixed-vs-random-key", "steps": "0:2", "traces": 100, "seed": 1}
    capture = ladderlab.capture(out=tmp_path / "simulated", noise=noise, **options)
    assert not capture.flaws()
    assert not stored(tmp_path / "bare", capture.traces[:], capture.groups).flaws()


@pytest.mark.slow
def test_measured_traces_are_not_named(tmp_path, outside_data):
    files = list(outside_data("measured").glob("*.npz"))
    assert files
    for file in files:
        arrays = np.load(file)
        for traces in (arrays[name] for name in ("traces", "samples") if name in arrays):
            rows = traces.reshape(len(traces), -1) if traces.ndim > 1 else traces
            assert not ladderlab.import_traces(rows, out=tmp_path / file.stem).flaws()


def test_a_simulation_that_clips_is_inconclusive_stored_or_not(tmp_path):
    options = {"variant": "rand", "steps": "0:1", "traces": 100, "seed": 1, "noise": 400}
    for result in ladderlab.tvla(**options), ladderlab.tvla(ladderlab.capture(out=tmp_path / "c", **options)):
        assert (result.outcome, list(named(result.flaws))) == ("inconclusive", ["clipped"])


@pytest.mark.slow
def test_an_attack_on_dirty_traces_is_never_nothing_found(tmp_path):
    options = {"variant": "rand", "inputs": "random-point", "steps": "0:24", "traces": 60, "seed": 1}
    clean = ladderlab.capture(out=tmp_path / "clean", model="classic", **options)
    frozen = ladderlab.capture(out=tmp_path / "frozen", model="classic", frozen_rng=True, **options)
    assert ladderlab.attack("cpa", clean, control=frozen).outcome == "nothing found"
    traces, runs = clean.traces[:], np.concatenate([shard.read_runs() for shard in clean._shards])
    traces[50] = traces[40]
    secrets = load_secrets(clean.path, clean.operation)
    with Writer.create(
        tmp_path / "dirty", clean._manifest, elf=clean.path / "firmware.elf", secrets=secrets
    ) as writer:
        writer.write(0, traces, runs)
    result = ladderlab.attack("cpa", tmp_path / "dirty", control=frozen)
    assert result.outcome == "inconclusive"
    assert "1 trace is repeated (row 50)" in result.reason
