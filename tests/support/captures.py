"""Captures made from arrays, and their bytes."""

import numpy as np

from ladderlab.operations import x25519 as curve
from ladderlab.store import open_capture
from ladderlab.store.manifest import Manifest, shard_traces_for
from ladderlab.store.secrets import Secrets
from ladderlab.store.shards import RUN
from ladderlab.store.writer import Writer


def write_capture(path, traces, *, points=None, groups=None, key=None, origin="imported", **manifest):
    """Store int16 `traces` and open them. `key` gives the public key and secret/."""
    count, samples = traces.shape
    runs = np.zeros(count, RUN)
    runs["point"] = 0 if points is None else points
    runs["group"] = 0 if groups is None else groups
    fields = {
        "shard_traces": shard_traces_for(samples),
        "has_points": points is not None,
        "has_groups": groups is not None,
        "public_key": key and curve.x25519(key, curve.BASE_POINT),
    }
    described = Manifest(origin=origin, traces=count, samples=samples, **fields | manifest)
    with Writer.create(path, described, secrets=key and Secrets(key=key)) as writer:
        writer.write(0, traces, runs)
    return open_capture(path)


def folder_bytes(path):
    """Every file under `path`, by relative name."""
    return {
        file.relative_to(path).as_posix(): file.read_bytes() for file in path.rglob("*") if file.is_file()
    }
