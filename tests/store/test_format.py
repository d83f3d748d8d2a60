import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError
from ladderlab.campaign.plan import KINDS, Plan, plan_of
from ladderlab.core.files import json_bytes
from ladderlab.operations import x25519 as curve
from ladderlab.store.manifest import read_manifest
from ladderlab.store.retries import add_retries, read_retries
from ladderlab.store.secrets import load_secrets, write_secrets
from support.captures import write_capture
from support.cli import cw

# Written by version 0.1.0. Never regenerate it: it stands for the captures that users have kept.
FORMAT_1 = Path(__file__).with_name("format-1")

TRACES = np.random.default_rng(0).integers(-32768, 32768, (23, 11), np.int16)


def digest(array):
    return hashlib.sha256(np.asarray(array).tobytes()).hexdigest()[:16]


def test_a_format_1_capture_always_opens():
    capture = ladderlab.open_capture(FORMAT_1)
    capture.verify()
    assert (capture.traces.shape, digest(capture.traces)) == ((6, 2496), "92d789cffd2e8547")
    assert capture.groups.tolist() == [1, 0, 1, 0, 0, 0]
    assert (capture.origin, capture.window, capture.firmware.variant.name) == (
        "simulated",
        (0, 1, "steps"),
        "rand",
    )
    plan = plan_of(capture)
    assert np.array_equal(plan.inputs(0, 6)[0].points, capture.points)
    assert capture.outputs[0].tobytes() == curve.x25519(plan.key, capture.points[0].tobytes())


def test_the_plans_of_format_1_never_change():
    found = []
    for kind in KINDS[:4]:
        inputs, groups = Plan(kind, 1).inputs(250, 260)
        found.append(
            digest(np.column_stack([inputs.keys, inputs.points, inputs.seeds, inputs.noise_seeds, groups]))
        )
    assert found == ["74781e0ac2f2d41c", "3edcbf7f29110992", "677f5504a2fe7ada", "b931e797c7b26866"]


@pytest.fixture
def stored(tmp_path):
    return write_capture(tmp_path / "c", TRACES, groups=np.arange(23) % 2, shard_traces=4)


def test_numpy_alone_reads_the_shards(stored):
    shards = sorted((stored.path / "shards").iterdir())
    assert np.array_equal(np.concatenate([np.load(shard / "traces.npy") for shard in shards]), TRACES)
    assert np.load(shards[1] / "runs.npy")["group"].tolist() == [0, 1, 0, 1]


def test_indexing_is_numpy_s(stored):
    rng = np.random.default_rng(1)

    def index(length):
        ends = [None, *range(-length - 2, length + 2)]
        return [
            int(rng.integers(-length, length)),
            slice(rng.choice(ends), rng.choice(ends), rng.choice([None, 1, 2, -1, -3])),
            slice(None),
            rng.integers(-length, length, 3),
            rng.integers(0, length, (2, 1)).tolist(),
            rng.random(length) < 0.5,
            [],
            ...,
        ][rng.integers(8)]

    compared = 0
    for _ in range(1500):
        key = index(23) if rng.random() < 0.3 else (index(23), index(11))
        try:
            expected = TRACES[key]
        except IndexError:
            with pytest.raises(IndexError):
                stored.traces[key]
        else:
            found = stored.traces[key]
            assert (found.shape, found.dtype) == (expected.shape, np.int16), key
            assert np.array_equal(found, expected), key
            compared += 1
    assert compared > 1200
    assert np.array_equal(list(stored.traces), TRACES)


@pytest.mark.parametrize("key", [23, -24, (0, 11), 1.5, (0, 0, 0), [True, False], "a"])
def test_bad_indices(stored, key):
    with pytest.raises(IndexError):
        stored.traces[key]


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("key", [slice(None), 5, (slice(None), slice(0, 1)), [6, 4]])
@pytest.mark.parametrize("offset", [30, -1])
def test_an_altered_shard_is_refused_however_it_is_read(stored, key, offset):
    flip(stored.path / "shards/000001/traces.npy", offset)
    with pytest.raises(InputError, match=r"000001 was altered: traces\.npy"):
        ladderlab.open_capture(stored.path).traces[key]


def foreign(shard):
    other = write_capture(shard.parents[2] / "other", TRACES, shard_traces=4)
    shutil.copytree(other.path / "shards" / shard.name, shard, dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda shard: flip(shard / "runs.npy", -1), "was altered: runs.npy"),
        (lambda shard: flip(shard / "traces.npy", -1), "was altered: traces.npy"),
        (lambda shard: (shard / "traces.npy").write_bytes(b"\x93NUMPY"), "is truncated"),
        (lambda shard: (shard / "runs.npy").unlink(), "is damaged: runs.npy is missing"),
        (lambda shard: (shard / "shard.json").write_text("{"), "is damaged"),
        (
            lambda shard: shutil.copytree(shard.with_name("000000"), shard, dirs_exist_ok=True),
            "is out of place",
        ),
        (foreign, "belongs to another capture"),
        (shutil.rmtree, "is missing"),
    ],
)
def test_info_names_a_damaged_shard(stored, damage, cause):
    damage(stored.path / "shards" / "000002")
    finished = cw("info", stored.path)
    assert finished.status == 2
    assert f"000002 {cause}" in finished.err


def test_altered_firmware_is_refused(tmp_path):
    copy = shutil.copytree(FORMAT_1, tmp_path / "c")
    flip(copy / "firmware.elf", 100)
    assert "firmware.elf was altered" in cw("info", copy).err


def test_a_newer_format_is_refused_before_anything_else(stored):
    (stored.path / "capture.json").write_text('{"format": 3}')
    with pytest.raises(InputError, match=r"format version 3, newer.*upgrade"):
        ladderlab.open_capture(stored.path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_that_an_editor_saved_with_an_added_field_opens(stored, encoding):
    file = stored.path / "capture.json"
    text = json.dumps(json.loads(file.read_text()) | {"comment": "é"}, indent="\t", ensure_ascii=False)
    file.write_text(text, encoding, newline="\r\n")
    assert ladderlab.open_capture(file).to_json() == stored.to_json()


def test_format_1_is_written_again_byte_for_byte(tmp_path):
    manifest = read_manifest(FORMAT_1)
    sealed = manifest.model_copy(update={"id": ""}).sealed(manifest.elf_checksum)
    assert json_bytes(sealed.to_json()) == (FORMAT_1 / "capture.json").read_bytes()
    write_secrets(tmp_path, load_secrets(FORMAT_1))
    assert (tmp_path / "secret/secrets.json").read_bytes() == (FORMAT_1 / "secret/secrets.json").read_bytes()


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("format", "1", "format must be a whole number, not '1'"),
        ("traces", True, "traces must be a whole number, not True"),
        ("shard_traces", 5000, "shard_traces must be less than or equal to 4096, not 5000"),
        ("origin", "dreamt", "origin must be 'simulated', 'measured' or 'imported', not 'dreamt'"),
        ("window", {"start": 2, "stop": 2, "unit": "steps"}, "window must stop after it starts"),
        ("window", {"start": 2, "stop": 3}, "window.unit is missing"),
        ("public_key", "09", "public_key must be 64 hex digits, not 2"),
        ("settings", {"noise": "low"}, "settings must have a number below 1e300 for noise"),
        ("has_groups", ..., "has_groups is missing"),
    ],
)
def test_a_bad_field_of_the_manifest_is_named(stored, name, value, cause):
    file = stored.path / "capture.json"
    fields = json.loads(file.read_text()) | {name: value}
    file.write_text(json.dumps({key: each for key, each in fields.items() if each is not ...}))
    with pytest.raises(InputError, match=f"capture.json: {cause}"):
        ladderlab.open_capture(stored.path)


def test_secrets_are_never_shown(tmp_path):
    secrets = load_secrets(FORMAT_1)
    assert repr(secrets) == f"Secrets(point={secrets.point!r})"
    (tmp_path / "secret").mkdir()
    for fields, cause in (({"key": "c0ffee"}, "key must be 64 hex"), ({"seed": "ab" * 32}, "key is missing")):
        (tmp_path / "secret/secrets.json").write_text(json.dumps(fields))
        with pytest.raises(InputError, match=cause) as caught:
            load_secrets(tmp_path)
        assert not any(value in str(caught.value) for value in fields.values())


def test_retries_add_up_and_a_damaged_file_counts_as_none(tmp_path):
    add_retries(tmp_path, {"no trigger": 2})
    add_retries(tmp_path, {"no trigger": 1, "clipped": 4})
    assert read_retries(tmp_path) == {"no trigger": 3, "clipped": 4}
    (tmp_path / "retries.json").write_text('{"clipped": "4"}')
    assert read_retries(tmp_path) == {}


def test_a_plot_s_title_names_the_firmware_or_else_the_folder(tmp_path):
    copy = shutil.copytree(FORMAT_1, tmp_path / "mine")
    file = copy / "capture.json"
    file.write_text(file.read_text().replace('"validate": false', '"validate": true'))
    assert "rand with validation on stm32f4, steps 0:1" in ladderlab.plot(copy).figure().get_suptitle()
    (copy / "firmware.elf").unlink()
    assert "mine, steps 0:1" in ladderlab.plot(copy).figure().get_suptitle()
