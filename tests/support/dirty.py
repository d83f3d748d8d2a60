"""Made-up traces with a known leak, and ways to spoil them."""

import numpy as np

from support.captures import write_capture

LEAKS_AT = 7


def noisy(seed, *, count=1000, samples=50, leak=0, level=500, sigma=3, fixed=0.5):
    """Noise about `level`, with the fixed group raised by `leak` at one sample; and the groups."""
    random = np.random.default_rng(seed)
    groups = (random.random(count) >= fixed).astype(np.uint8)
    traces = random.normal(level, sigma, (count, samples))
    traces[groups == 0, LEAKS_AT] += leak
    return traces, groups


def stored(path, traces, groups):
    return write_capture(path, np.rint(traces).astype(np.int16), groups=groups)


def program(seed, *, count=400, samples=1500, leak=0, at=1000, shift=0, pauses=0, swing=30, smooth=1):
    """Runs of one pattern with a leak at sample `at`, late or early by up to `shift`, with three pauses."""
    random = np.random.default_rng(seed)
    pattern = np.random.default_rng(0).normal(0, swing / smooth**0.5, samples + 2 * shift + smooth - 1)
    pattern = np.convolve(pattern, np.ones(smooth), "valid")
    groups = random.integers(0, 2, count).astype(np.uint8)
    traces = np.empty((count, samples))
    for trace, group in zip(traces, groups, strict=True):
        run = pattern.copy()
        run[shift + at] += leak * (group == 0)
        places = shift + samples * np.array([1, 2, 3]) // 5
        run = np.insert(run, np.repeat(places, random.integers(0, pauses + 1, 3)), 0)
        trace[:] = run[random.integers(0, 2 * shift + 1) :][:samples]
    return traces + random.normal(0, 3, traces.shape), groups
