"""Captures for the attacks on a known point, clean or spoiled."""

import numpy as np

import ladderlab
from ladderlab.assessments.key_recovery.make_view import wanted_options
from ladderlab.attacks import load_attack
from ladderlab.operations import x25519 as curve
from ladderlab.operations.x25519 import X25519
from ladderlab.store.secrets import load_secrets
from support.captures import write_capture
from support.runs import built

NAMES = ["cpa", "template", "correlation"]


def record(name, out, target="stm32f4", variant="base", **options):
    """What suits the attack, but with no more than the 50 traces that CPA tries first."""
    suited = wanted_options(load_attack(name), X25519.ladder) | {"seed": 1, "jobs": 1}
    suited["traces"] = min(suited["traces"], 50)
    return ladderlab.capture(out=out, firmware=built(target, variant), **suited | options)


def key_of(capture):
    return curve.clamp(load_secrets(capture.path).key)


def as_import(capture, traces, out, **manifest):
    """Other samples for the same runs. It knows no firmware, window or rig settings."""
    samples = np.rint(traces).clip(-32768, 32767).astype(np.int16)
    return write_capture(out, samples, points=capture.points, key=key_of(capture), **manifest)


def spoiled(traces, seed=0, gain=0.37):
    """As from a poor bench: each trace has an offset and a gain of its own, and both drift along it."""
    random = np.random.default_rng(seed)
    time, spread = np.linspace(0, 1, traces.shape[1], dtype=np.float32), traces[0].std()
    result = np.empty(traces.shape, np.float32)
    for row, trace in zip(result, traces, strict=True):
        offset, gain_error, *phases = random.uniform(-1, 1, 4).astype(np.float32)
        slow, slower = np.sin(40 * time + 3 * phases[0]), np.sin(9 * time + 3 * phases[1])
        row[:] = gain * (trace * (1 + 0.2 * gain_error + 0.1 * slower) + spread * (offset + slow)) - 1500
    return result
