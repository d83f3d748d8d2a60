"""The engine's sums against Python's integers."""

import hashlib
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from ladderlab._engine import Moments

STRETCH = 2048


def state(moments):
    pieces = []
    moments.write(pieces.append)
    return b"".join(pieces)


def as_array(data):
    return np.frombuffer(data, np.uint8)


def summed(traces, sets, order=2, jobs=1):
    moments = Moments(traces.shape[1], 2, order)
    moments.update(traces, sets, jobs)
    return moments


def full_range(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return rng.integers(-32768, 32768, (rows, columns), np.int16), rng.integers(0, 2, rows, np.uint8)


@pytest.mark.parametrize("values", [(-32768,), (32767,), (-32768, 32767), (-3, 0, 5), range(-32768, 32768)])
def test_the_sums_are_exact(values):
    # Enough traces for the sum of cubes to pass 64 bits, and columns for both whole blocks and a rest.
    traces = np.random.default_rng(1).choice(np.array(values, np.int16), (1000, 35))
    moments = Moments(35, 1, 2)
    for _ in range(300):
        moments.update(traces, np.zeros(1000, np.uint8))
    data = state(moments)[33:]
    sums = np.frombuffer(data[: 4 * 35 * 8], "<i8").reshape(4, 35).astype(object)
    if carries := data[4 * 35 * 8 :]:
        sums[2:] += np.frombuffer(carries, "<i4").reshape(35, 2).T.astype(object) << 64
    assert bool(carries) == (values != (-3, 0, 5))
    for power in range(4):
        assert list(sums[power]) == list(300 * (traces.astype(object) ** (power + 1)).sum(axis=0))


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_any_batches_merged_in_any_order_give_the_same_bytes(order, seed):
    rng = np.random.default_rng(seed)
    traces, sets = full_range(150, int(rng.integers(1, 3 * STRETCH)), seed)
    traces >>= seed
    merged = Moments(traces.shape[1], 2, order)
    for index, rows in enumerate(np.split(rng.permutation(150), np.sort(rng.integers(0, 150, 6)))):
        part = summed(traces[rows], sets[rows], order)
        if index % 2:
            merged.merge(part)
        else:
            merged.merge_bytes(as_array(state(part)))
    assert state(merged) == state(summed(traces, sets, order))


@pytest.mark.parametrize("shape", [(20, 300_001), (50_000, 70)])
def test_threads_change_nothing(shape):
    traces, sets = full_range(*shape)
    alone, shared = summed(traces, sets), summed(traces, sets, jobs=3)
    assert state(alone) == state(shared)
    assert np.array_equal(alone.t(2), shared.t(2, jobs=3))


def test_several_threads_may_add_at_once():
    traces, sets = full_range(400, 5000)
    moments = Moments(5000, 2, 2)
    threads = [threading.Thread(target=moments.update, args=(traces[i::4], sets[i::4])) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert state(moments) == state(summed(traces, sets))


def test_t_of_some_samples_and_of_pooled_sets():
    traces, groups = full_range(80, 3 * STRETCH)
    moments = Moments(3 * STRETCH, 4, 2)
    moments.update(traces, groups + 2 * (np.arange(80, dtype=np.uint8) % 2))
    for order in (1, 2):
        whole = summed(traces, groups).t(order)
        for start, stop in [(0, 3 * STRETCH), (5, 6), (STRETCH - 1, 2 * STRETCH + 1), (3 * STRETCH,) * 2]:
            assert np.array_equal(moments.t(order, [[0, 2], [1, 3]], start, stop), whole[start:stop])


@pytest.mark.parametrize("level", ["avx512", "avx2", "baseline"])
def test_every_instruction_set_gives_the_same_bytes(level, tmp_path):
    traces, sets = full_range(300, 2500)
    traces[:, :STRETCH] >>= 4
    np.savez(tmp_path / "in.npz", traces=traces, sets=sets)
    script = (
        "import hashlib, sys, numpy as np; from ladderlab._engine import Moments\n"
        "data, m, digest = np.load(sys.argv[1]), Moments(2500, 2, 2), hashlib.sha256()\n"
        "m.update(data['traces'], data['sets']); m.write(digest.update)\n"
        "digest.update(m.t(1)); digest.update(m.t(2)); print(digest.hexdigest())"
    )
    command = [sys.executable, "-c", script, tmp_path / "in.npz"]
    printed = subprocess.check_output(command, env={**os.environ, "LADDERLAB_SIMD": level}, text=True)
    ours = summed(traces, sets)
    assert (
        printed.strip() == hashlib.sha256(state(ours) + ours.t(1).tobytes() + ours.t(2).tobytes()).hexdigest()
    )


def test_damaged_bytes_are_refused_and_change_nothing():
    traces, sets = full_range(20, STRETCH + 9)
    moments = summed(traces, sets)
    good = state(moments)
    other_shape = state(summed(traces, sets, order=1))
    too_many = good[:24] + b"\xff" * 8 + good[32:]
    for bad in (
        b"",
        good[:30],
        good[:-1],
        good + b"\0",
        good[:40] + b"\7" + good[41:],
        other_shape,
        too_many,
    ):
        with pytest.raises(ValueError, match="sums"):
            moments.merge_bytes(as_array(bad))
    assert state(moments) == good


def test_misuse_is_an_error_and_not_a_panic():
    traces, sets = full_range(10, 8)
    moments = Moments(8, 2, 1)
    for misuse in (
        lambda: moments.t(1),
        lambda: moments.update(traces[:, :7], sets),
        lambda: moments.update(traces, sets[:9]),
        lambda: moments.update(traces, sets + 2),
        lambda: moments.update(np.asfortranarray(traces), sets),
        lambda: moments.merge(moments),
        lambda: moments.merge(Moments(9, 2, 1)),
        lambda: summed(traces, sets, 1).t(2),
        lambda: summed(traces, sets).t(1, [[0], [2]]),
        lambda: summed(traces, sets).t(1, [[0], []]),
        lambda: summed(traces, sets).t(1, start=3, stop=9),
        lambda: Moments(8, 2, 3),
    ):
        with pytest.raises(ValueError, match=r"\w"):
            misuse()
