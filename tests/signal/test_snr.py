"""The signal-to-noise ratio, against its definition and against scared."""

import tracemalloc

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError, LadderlabWarning
from ladderlab.core.libraries import import_library
from ladderlab.signal import snr


def leaky(count, length, classes=9):
    """Traces whose sample 1 shows their label, and the labels. The classes differ in size."""
    random = np.random.default_rng(0)
    labels = random.binomial(classes - 1, 0.5, count)
    traces = random.normal(100, 8, (count, length))
    traces[:, 1] += 5 * labels
    return traces.astype(np.int16), labels


def by_definition(traces, labels):
    classes = [np.asarray(traces, float)[labels == each] for each in set(labels)]
    return np.var([each.mean(axis=0) for each in classes], axis=0) / np.mean(
        [each.var(axis=0) for each in classes], axis=0
    )


@pytest.mark.parametrize(
    "order", [np.arange, lambda count: np.argsort(leaky(count, 2)[1])], ids=["mixed", "sorted"]
)
def test_several_batches_give_the_definition(order):
    traces, labels = (each[order(3000)] for each in leaky(3000, 1000))
    np.testing.assert_allclose(snr(traces, labels), by_definition(traces, labels), rtol=1e-10)


@pytest.mark.slow
def test_scared_agrees_on_classes_of_one_size(missing):
    try:
        scared = import_library("scared")
    except InputError:
        missing("scared")
    labels = np.arange(900, dtype=np.uint8) % 4
    traces = leaky(900, 6)[0] + labels[:, None]
    theirs = scared.SNRDistinguisher(partitions=range(4), precision="float64")
    theirs.update(traces, labels[:, None])
    np.testing.assert_allclose(snr(traces, labels), theirs.compute()[0], rtol=1e-8)


def test_lists_and_any_labels_give_a_ratio_worked_out_on_paper():
    # The class means are 1 and 7, with a variance of 9. The class variances are 1 and 4.
    assert snr([[0], [5], [2], [9]], [-0.5, 1e9, -0.5, 1e9]).tolist() == [9 / 2.5]


def test_a_large_offset_costs_no_precision():
    traces, labels = leaky(3000, 4)
    np.testing.assert_allclose(snr(traces + 1e12, labels), by_definition(traces, labels), rtol=1e-9)


def test_no_variance_gives_zero_and_no_noise_gives_infinity():
    labels = np.arange(30) % 3
    assert snr(np.stack([np.full(30, 0.1), labels / 10], axis=1), labels).tolist() == [0, np.inf]


def test_a_memory_map_is_not_read_whole(tmp_path):
    traces, labels = leaky(8000, 2000)
    np.save(tmp_path / "traces.npy", traces)
    tracemalloc.start()
    found = snr(np.load(tmp_path / "traces.npy", mmap_mode="r"), labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.argmax(), peak < traces.nbytes / 2) == (1, True)


def test_the_traces_of_a_capture_serve(tmp_path):
    capture = ladderlab.capture(
        out=tmp_path / "c", inputs="fixed-vs-random-point", traces=40, steps="0:1", seed=1
    )
    np.testing.assert_allclose(
        snr(capture.traces, capture.groups), by_definition(capture.traces, capture.groups)
    )


def test_a_class_of_one_trace_draws_a_warning():
    with pytest.warns(LadderlabWarning, match="1 of the 2 classes"):
        assert snr([[0], [2], [5]], [0, 0, 1]).tolist() == [8]


def test_nan_in_a_later_batch_is_placed():
    traces = np.zeros((3000, 1000), np.float32)
    traces[2500, 7] = np.nan
    with pytest.raises(InputError, match=r"`traces` holds NaN or infinity, first at \[2500, 7\]"):
        snr(traces, np.arange(3000) % 2)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, 0], "3 labels for 4 traces"),
        ([1, 1, 1, 1], "all the same"),
        ([0, 1, 2, 3], "all different"),
        ([0, 1, 0, np.nan], "`labels` holds NaN"),
        ([[0], [1], [0], [1]], "`labels` must be a 1-D array"),
    ],
)
def test_labels_that_give_no_ratio_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        snr(np.eye(4), labels)


@pytest.mark.parametrize(("classes", "jobs"), [(2, 3), (256, 1), (300, 3)])
def test_the_engine_sums_the_whole_range_of_int16_exactly(classes, jobs):
    random = np.random.default_rng(1)
    labels = random.permutation(1500) % classes
    traces = random.integers(-32768, 32768, (1500, 2201), np.int16)
    traces[:, 0], traces[:, 1], traces[:, 2] = -32768, labels, 32767 - random.integers(0, 2, 1500)
    found = snr(traces, labels, jobs=jobs)
    assert found[:2].tolist() == [0, np.inf]
    some = np.r_[2:2201:40, 2200]
    np.testing.assert_allclose(found[some], by_definition(traces[:, some], labels), rtol=1e-7)
    # Rows that are not contiguous take another way.
    np.testing.assert_allclose(snr(traces[:, ::50], labels), found[::50], rtol=1e-9)


def test_scalib_agrees_on_classes_of_one_size():
    pytest.importorskip("scalib", reason="SCALib is AGPL, so only the `bench` extra installs it")
    from scalib.metrics import SNR

    labels = np.arange(1024, dtype=np.uint16) % 256
    traces = leaky(1024, 6)[0] + labels[:, None].astype(np.int16)
    theirs = SNR(256)
    theirs.fit_u(traces, labels[:, None])
    np.testing.assert_allclose(snr(traces, labels), theirs.get_snr()[0], rtol=1e-8)
