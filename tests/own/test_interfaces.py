"""The commands on code with a product's interface, and on a function that has no reference."""

import shutil

import numpy as np
import pytest

import ladderlab
from support.cli import cw
from support.own import FOLDER, written

pytestmark = pytest.mark.slow

ZOO = FOLDER.parent / "zoo" / "own"
GENERATOR = ("-DRNG", "--rng-function", "rng")
FOLD = ("--source", FOLDER / "calls.c", "--function", "fold", "--args", "secret:8,public:8", "--seed", 1)


def around_ladder(name):
    return ("--source", ZOO / "x.c", ZOO / name, "--seed", 1)


def test_the_branch_on_a_stored_key_is_found():
    options = (*around_ladder("stored.c"), *GENERATOR, "--secret", "stored", "--runs", 16)
    done = cw("timing", *options, "--fail-on-leak", "--json")
    assert done.status == 1
    assert [(it["function"], it["line"]) for it in done.json["findings"]] == [("x25519", 5)]


@pytest.mark.parametrize("kind", ["source", "elf"])
def test_faults_that_end_in_an_error_return_are_detected(kind):
    firmware = ladderlab.build(source=[ZOO / "x.c", ZOO / "refuse.c"], returns="zero-ok")
    if kind == "elf":
        firmware = ladderlab.build(elf=firmware.elf, returns="zero-ok")
    result = ladderlab.fault(firmware=firmware, faults=24, kind="memory", seed=1)
    outcomes = [trial.outcome for trial in result.trials]
    assert outcomes.count("detected") >= 4
    assert "wrong_output" not in outcomes


def test_a_point_that_gets_an_error_return_is_refused():
    done = cw("attack", "low-order", *around_ladder("zero.c"), "--returns", "zero-ok", "--json")
    assert (done.status, done.json["outcome"]) == (0, "refused")


def test_the_wrong_convention_is_named():
    done = cw("tvla", *around_ladder("zero.c"), "--returns", "nonzero-ok")
    assert done.status == 2
    assert "--returns is its convention" in " ".join(done.err.split())


@pytest.mark.parametrize("size", [32, 64])
def test_p256_with_a_raw_point_is_checked(tmp_path, size):
    """The key 1 gives the point itself, so a copy is right for that key alone."""
    text = "void ecdh(char *point, char *key, char *out, int n) { while (n--) out[n] = point[n]; }"
    args = f"public:64,secret:32,out:{size},{size}"
    firmware = ladderlab.build(source=written(tmp_path, text), curve="p256", args=args)
    base = firmware.operation.base_point
    assert ladderlab.run(firmware=firmware, key=(1).to_bytes(32, "big"), point=base).output == base[1:][:size]
    with pytest.raises(ladderlab.RigError, match="wrong"):
        ladderlab.run(firmware=firmware, key=(2).to_bytes(32, "big"), point=base)


@pytest.mark.parametrize("kind", ["source", "elf"])
def test_timing_tells_an_early_exit_from_a_fold_by_the_return_value_alone(kind):
    def timing(function):
        options = {"function": function, "args": "secret:8,public:8"}
        firmware = ladderlab.build(source=FOLDER / "calls.c", **options)
        if kind == "elf":
            firmware = ladderlab.build(elf=firmware.elf, **options)
        return ladderlab.timing(firmware=firmware, runs=16, seed=1)

    assert timing("fold").constant_time is True
    assert {it.function for it in timing("compare").findings} == {"compare"}


def test_a_capture_is_stored_resumed_tested_and_exported(tmp_path):
    whole, parts, keys = tmp_path / "whole", tmp_path / "parts", ("--inputs", "fixed-vs-random-key")
    assert cw("capture", *FOLD, *keys, "--out", whole, "--traces", 400).status == 0
    shutil.copytree(whole, parts)
    shutil.rmtree(min((parts / "shards").iterdir()))
    assert cw("capture", "--resume", "--out", parts).status == 0
    assert np.array_equal(*(ladderlab.open_capture(folder).traces[:] for folder in (whole, parts)))
    for command in ("info", "tvla", "snr"):
        done = cw(command, whole)
        assert done.status == 0, done.err
        assert "no reference" in " ".join(done.out.split())
    assert ladderlab.tvla(whole).leaks
    assert cw("export", whole, "--out", tmp_path / "out.npz").status == 0
    assert np.load(tmp_path / "out.npz")["traces"].shape[0] == 400


def test_snr_sorts_by_the_byte_that_the_code_uses(tmp_path):
    source = written(tmp_path, "void f(char *out, char *key) { *out = key[37]; }")
    firmware = ladderlab.build(source=source, function="f", args="out:1,secret:40")
    result = ladderlab.snr(firmware=firmware, traces=2000, seed=1)
    assert result.partition == "key-byte:37"
    assert {peak.function for peak in result.peaks} >= {"f"}


def test_faults_strike_only_the_function():
    firmware = ladderlab.build(source=FOLDER / "calls.c", function="fold", args="secret:8,public:8")
    trials = ladderlab.fault(firmware=firmware, faults=300, seed=1).trials
    assert {firmware.program.locate(trial.address).function for trial in trials} == {"fold"}


@pytest.mark.parametrize("attack", ["horizontal", "dfa", "twist", "zero-value"])
def test_attacks_do_not_apply(attack):
    done = cw("attack", attack, *FOLD)
    assert done.status == 2
    assert f"{attack} does not apply" in done.err


@pytest.mark.parametrize("kind", ["source", "elf"])
def test_a_check_of_masked_code_with_a_set_up_and_no_public_input(tmp_path, kind):
    text = """
        void rng(char *, unsigned); char key[4], shares[8];
        void split(void) { rng(shares, 4); for (int i = 0; i < 4; i++) shares[4 + i] = shares[i] ^ key[i]; }
        int join(char *out) { for (int i = 0; i < 4; i++) out[i] = shares[i] ^ shares[4 + i]; return 0; }
    """
    options = {"function": "join", "args": "out:4", "setup": "split", "secret": "key", "returns": "zero-ok"}
    firmware = ladderlab.build(source=written(tmp_path, text), rng_function="rng", **options)
    if kind == "elf":
        firmware = ladderlab.build(elf=firmware.elf, rng_function="rng", **options)
    report = ladderlab.check(firmware=firmware, quick=True, seed=1).to_json()
    assert report["outcome"] == "leaks"
    assert ("tvla-key", "join") in {(it["check"], it["function"]) for it in report["findings"]}
    assert "timing" not in {it["check"] for it in report["findings"]}
    assert "masks" in report["not_covered"]


def test_messages_about_any_function_claim_no_ladder_and_advise_no_board(tmp_path):
    code = written(tmp_path, "void twice(char *out, char *key) { *out = 2 * *key + (*key >> 7); }")
    options = {"function": "twice", "args": "out:1,secret:1"}
    firmware = ladderlab.build(source=code, **options)
    assert "steps" not in ladderlab.bench(firmware=firmware).to_markdown()
    with pytest.raises(ladderlab.InputError, match="simulator only"):
        ladderlab.flash(firmware=ladderlab.build(elf=firmware.elf, **options))
