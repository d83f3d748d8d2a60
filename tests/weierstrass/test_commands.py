"""`--curve` in the commands that run, store and exchange, and in the tests of time and power."""

import json
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab.operations.catalog import load_operation
from ladderlab.store.secrets import load_secrets
from support import sec
from support.captures import folder_bytes
from support.cli import cw
from support.runs import BOARDS

P160, P256 = load_operation("secp160r1"), load_operation("secp256r1")
SMALL = ("--curve", "p160", "--steps", "4:5", "--seed", 1, "--jobs", 1)
TWIST = P160.edge_cases("public")["on the twist"].hex()


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "capture"
    return ladderlab.capture(curve="p160", traces=64, steps="4:5", seed=1, jobs=1, out=path)


def test_run_gives_the_public_key_and_takes_a_compressed_point():
    options = ("run", "--curve", "P-256", "--variant", "rand", "--validate", "--json", "--key")
    first = cw(*options, "c0ffee").json
    public = sec.public_key(P256.curve, bytes.fromhex("c0ffee"))
    assert (first["curve"], first["output"], first["has_reference"]) == ("secp256r1", public.hex(), True)
    compressed = bytes([2 + public[-1] % 2]) + public[1:33]
    assert (
        cw(*options, "7", "--point", compressed.hex()).json["output"]
        == sec.product(P256.curve, b"\7", public).hex()
    )


def test_a_point_off_the_curve_is_refused_or_said_to_have_no_right_output():
    options = ("run", "--curve", "p160", "--key", "5", "--point", TWIST)
    assert "does not lie on the curve" in cw(*options, "--validate", "--json").json["refused"]
    done = cw(*options)
    assert done.status == 0
    assert "the point is off the curve" in done.out
    assert "equal to the reference" not in done.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "--curve", "p160", "--key", "0"), "from 1 to n - 1"),
        (("run", "--curve", "p384", "--key", "1"), "unknown curve 'p384'"),
        (("build", "--variant", "indexed"), "X25519 has no variant 'indexed': choose a --curve"),
        (("build", "--curve", "p256", "--field", "fused"), "only with a --curve of x25519"),
        (("capture", "--curve", "p160", "--steps", "0:162"), "the most is 0:161"),
        (
            ("capture", *SMALL, "--validate", "--inputs", "fixed", "--point", TWIST),
            "does not lie on the curve",
        ),
    ],
)
def test_bad_options_are_refused_with_the_reason(arguments, message):
    done = cw(*arguments)
    assert (done.status, message in " ".join(done.err.split())) == (2, True), done.err


def test_a_capture_is_of_format_2_and_names_its_curve(stored):
    manifest = json.loads((stored.path / "capture.json").read_text(encoding="utf-8"))
    assert (manifest["format"], manifest["curve"]) == (2, "secp160r1")
    opened, key = ladderlab.open_capture(stored.path), load_secrets(stored.path, P160).key
    assert (opened.firmware.curve, opened.public_key) == (
        "secp160r1",
        sec.product(P160.curve, key, P160.base_point),
    )
    for row in np.flatnonzero(opened.has_output)[-3:]:
        assert bytes(opened.outputs[row]) == sec.product(P160.curve, key, bytes(opened.points[row]))
    assert cw("tvla", stored.path, "--json").json["outcome"] == "leaks"


def test_format_2_does_not_depend_on_the_power_model():
    assert cw("capture", *SMALL, "--model", "classic", "--traces", 1, "--json").json["format"] == 2


def test_a_capture_resumes_to_the_same_bytes_and_only_on_its_curve():
    assert cw("capture", *SMALL, "--traces", 8, "--out", "whole").status == 0
    before = folder_bytes(Path("whole"))
    for path in Path("whole/shards/000000").iterdir():
        path.unlink()
    Path("whole/shards/000000").rmdir()
    assert cw("capture", "--resume", "--out", "whole", "--curve", "p192").status == 2
    assert cw("capture", "--resume", "--out", "whole").status == 0
    assert folder_bytes(Path("whole")) == before


@pytest.mark.parametrize(("curve", "message"), [("secp384r1", "does not know"), ("secp192r1", "public_key")])
def test_a_capture_with_another_curve_in_its_manifest_is_refused(stored, curve, message):
    Path("capture.json").write_text((stored.path / "capture.json").read_text().replace("secp160r1", curve, 1))
    with pytest.raises(ladderlab.InputError, match=message):
        ladderlab.open_capture(".")


@pytest.mark.parametrize("suffix", ["npz", "ets", "trs", "cwp"])
def test_an_export_comes_back_on_its_curve(stored, suffix):
    ladderlab.export_traces(stored, out=f"out.{suffix}")
    back = ladderlab.import_traces(f"out.{suffix}", out="back")
    assert (back.operation, back.public_key, back.to_json()["format"]) == (P160, stored.public_key, 2)
    for column in ("points", "outputs", "groups"):
        assert np.array_equal(getattr(back, column), getattr(stored, column))
    with pytest.raises(ladderlab.InputError, match="is of secp160r1"):
        ladderlab.import_traces(f"out.{suffix}", out="other", curve="p256")


def test_an_import_of_plain_arrays_takes_the_curve_as_an_option(stored):
    np.savez("plain.npz", traces=stored.traces[:], points=stored.points)
    assert "That would suit --curve secp160r1" in " ".join(
        cw("import", "plain.npz", "--out", "a").err.split()
    )
    key = load_secrets(stored.path, P160).key.hex()
    done = cw(
        "import", "plain.npz", "--out", "b", "--curve", "p160", "--key", key, "--steps", "all", "--json"
    )
    assert (done.json["public_key"], done.json["window"]["stop"]) == (stored.public_key.hex(), 161)
    assert (
        "does not lie on"
        in cw("import", "plain.npz", "--out", "c", "--curve", "p160", "--public-key", TWIST).err
    )


@pytest.mark.parametrize(
    "target", [BOARDS[0], *(pytest.param(it, marks=pytest.mark.slow) for it in BOARDS[1:])]
)
def test_timing_finds_the_addresses_of_indexed_and_the_branch_of_naive(target):
    found = {
        name: ladderlab.timing(target=target, curve="p160", variant=name, validate=True, runs=16, jobs=1)
        for name in ("indexed", "naive", "rand")
    }
    kinds = {name: {each["kind"] for each in result.to_json()["findings"]} for name, result in found.items()}
    assert (kinds["indexed"], kinds["rand"]) == ({"address"}, set())
    assert kinds["naive"] & {"branch", "skip"}
    assert [result.outcome for result in found.values()] == ["leaks", "leaks", "nothing found"]
    cycles = found["indexed"].to_json()["measured"]
    assert cycles["min_cycles"] == cycles["max_cycles"]


@pytest.mark.slow
@pytest.mark.parametrize("curve", ["secp192r1", "secp224r1", "secp256r1"])
@pytest.mark.parametrize("target", BOARDS)
def test_every_field_arithmetic_takes_constant_time(target, curve):
    operation = load_operation(curve)
    for field in ladderlab.build(target=target).target.fields_of(operation):
        if field != "portable" or curve == "secp192r1":
            firmware = ladderlab.build(target=target, curve=curve, variant="rand", validate=True, field=field)
            assert ladderlab.timing(firmware=firmware, runs=16, jobs=1).outcome == "nothing found", field


def test_the_public_x_shows_in_each_step_of_rand_lite_and_in_none_of_rand():
    lite, rand = (
        ladderlab.tvla(curve="p160", variant=name, traces=1000, steps="4:6", seed=1, jobs=1)
        for name in ("rand-lite", "rand")
    )
    assert (lite.outcome, rand.outcome, rand.control.leaks) == ("leaks", "nothing found", True)
    assert rand.to_json()["curve"] == "secp160r1"


def test_a_variant_of_the_users_own_takes_the_curves_parts_and_steps():
    Path("mine.toml").write_text('extends = "rand"\n[parts]\nswap = "swap_branch.c"\n')
    for curve, steps in (("p160", 161), ("x25519", 255)):
        firmware = ladderlab.build(curve=curve, variant="mine.toml")
        assert firmware.variant.steps == steps
        assert ladderlab.run(firmware=firmware, key="11" * 32 if steps == 255 else "11").output


def test_outside_code_is_called_with_the_curves_buffers_and_checked():
    Path("copy.c").write_text(
        "void ecdh(char *out, const char *key, const char *point)"
        "{ for (int i = 0; i < 41; i++) out[i] = point[i]; }"
    )
    options = ("run", "--source", "copy.c", "--curve", "p160", "--key")
    assert cw(*options, "1", "--json").json["output"] == P160.base_point.hex()
    assert "wrong secp160r1 result" in cw(*options, "2").err
    image = ladderlab.build(elf=ladderlab.build(source="copy.c", curve="p160").elf, curve="p160")
    assert ladderlab.run(firmware=image, key="1").output == P160.base_point
