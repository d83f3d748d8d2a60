"""Sums up everything that a capture holds, in a form that JSON can keep."""

import hashlib

import numpy as np


def digest(array):
    array = np.asarray(array)
    return f"{array.dtype} {array.shape} {hashlib.sha256(array.tobytes()).hexdigest()[:32]}"


def arrays(capture):
    names = ("traces", "points", "outputs", "has_output", "groups")
    return {name: digest(getattr(capture, name)[:]) for name in names}


def contents(capture):
    firmware = capture.firmware
    return {
        **arrays(capture),
        "origin": capture.origin,
        "complete": capture.complete,
        "public_key": capture.public_key.hex(),
        "window": list(capture.window),
        "inputs_kind": capture.inputs_kind,
        "frozen_rng": capture.frozen_rng,
        "settings": dict(capture.settings),
        "target": firmware.target.name,
        "variant": firmware.variant.name,
        "steps": firmware.variant.steps,
        "validate": firmware.validate,
        "build_hash": firmware.build_hash,
    }
