"""The t-test by the executed swap and by a key byte."""

import shutil

import numpy as np
import pytest
from scipy import stats

import ladderlab
from ladderlab import InputError
from ladderlab.assessments.named.labels import Draw, Labels, RandomKeys
from ladderlab.assessments.named.values import KeyByte, Swap
from ladderlab.campaign.plan import Plan
from ladderlab.core.window import Window
from support.cli import cw
from support.named import hardened_with, steps_and_swaps
from support.runs import built
from support.zoo import flawed

QUICK = {"seed": 1, "jobs": 1, "model": "classic"}
slow = pytest.mark.slow


def files_of(result):
    return {frame.file.rpartition("/")[2] for frame in result.peaks[0].stack if frame.file}


def test_a_capture_gives_scipys_t_of_its_random_keys(random_keys):
    rows, swaps = steps_and_swaps(random_keys)
    result = ladderlab.tvla(random_keys, partition="swap", jobs=1)
    expected = stats.ttest_ind(rows[swaps == 0], rows[swaps == 1], equal_var=False).statistic
    np.testing.assert_allclose(result.t, expected, rtol=1e-8)
    assert (result.leaks, result.steps, result.peaks[0].function) == (True, len(rows), "point_cswap")


@pytest.mark.parametrize(
    "target", ["stm32f4", *(pytest.param(it, marks=slow) for it in ("stm32f0", "xmega", "msp430"))]
)
def test_a_blinded_ladder_with_the_plain_swap_leaks_there(target):
    result = ladderlab.tvla(
        target=target, variant=flawed("blinded"), partition="swap", steps="4:8", traces=32, **QUICK
    )
    assert (result.outcome, "swap_mask.c" in files_of(result)) == ("leaks", True)
    assert result.covered.varied == ("key", "seed")


def test_hardened_gives_nothing_beside_the_plain_swap(tmp_path):
    plot = tmp_path / "t.png"
    done = cw(
        *("tvla", "--variant=hardened", "--partition=swap", "--order=2", "--traces=256", "--seed=1"),
        *("--json", "--fail-on-leak", "--plot", plot),
    )
    found = done.json
    assert (done.status, found["outcome"], found["partition"]) == (0, "nothing found", "swap")
    assert found["control"]["leaks"]
    assert found["order_1"]["control"]["leaks"]
    # The first two steps have the same swap in every run, and count for nothing.
    assert found["steps"] <= 6 * 256
    assert plot.stat().st_size > 10_000


@slow
def test_a_leak_that_is_planted_in_hardened_is_found(tmp_path):
    variant = hardened_with(tmp_path, "spy = SWAP_BIT;")
    result = ladderlab.tvla(variant=variant, partition="swap", order=2, traces=256, **QUICK)
    assert (result.outcome, result.at_order(1).peaks[0].file.endswith("planted.c")) == ("leaks", True)


@slow
@pytest.mark.parametrize("inputs", [None, "fixed"])
def test_the_number_of_a_step_is_no_leak(inputs, tmp_path):
    """The first steps of a blinded ladder have fixed swaps, and this firmware shows which steps those are."""
    variant = hardened_with(tmp_path, "spy = (uint8_t)((l->step - 1) >> 8);")
    result = ladderlab.tvla(
        variant=variant, partition="swap", order=2, inputs=inputs, steps="0:4", traces=3000, **QUICK
    )
    assert result.outcome == "nothing found"


def test_each_step_gives_both_groups_as_many_rows_whatever_the_batches():
    labels = Labels(Draw(Swap(), RandomKeys(Plan(seed=1)), Window(0, 255), 1500), built("stm32f4", "base"))
    _, swaps, counted = labels.of(0, 1500)
    sizes = [(counted & (swaps == bit)).sum(axis=0) for bit in (0, 1)]
    assert np.array_equal(*sizes)
    assert np.flatnonzero(sizes[0] == 0).tolist() == [0, 253, 254]
    assert np.array_equal(labels.of(1000, 1100).counted, counted[1000:1100])


def test_a_window_whose_swaps_never_vary_is_inconclusive():
    done = cw("tvla", "--variant=rand", "--partition=swap", "--steps=0:1", "--traces=64", "--fail-on-leak")
    assert (done.status, "the swap is the same in every run in steps 0:1" in done.out) == (4, True)


def test_one_key_without_blinding_counts_one_run_and_never_passes():
    options = {"partition": "swap", "inputs": "random-point", "traces": 50, **QUICK}
    leaking = ladderlab.tvla(variant="rand", steps="0:80", **options)
    assert (leaking.leaks, leaking.traces, leaking.steps) == (True, 1, 80)
    quiet = ladderlab.tvla(variant=flawed("split"), steps="0:80", **options)
    assert (quiet.outcome, "every run has the same swaps" in quiet.verdict) == ("inconclusive", True)


@slow
@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(("variant", "file"), [(flawed("delay"), "swap_delay.c"), ("naive", "swap_branch.c")])
def test_steps_that_are_out_of_step_are_cut_by_program_counter(variant, file, stored, tmp_path):
    options = {"variant": variant, "steps": "8:12", "traces": 100, **QUICK}
    if stored:
        options = {"capture": ladderlab.capture(out=tmp_path / "c", inputs="fixed-vs-random-key", **options)}
    result = ladderlab.tvla(partition="swap", **options)
    assert (result.leaks, result.aligned, file in files_of(result)) == (True, "program counter", True)
    assert result.max_t > 30


@slow
def test_jitter_never_passes():
    options = {"partition": "swap", "jitter": 6, "traces": 64, **QUICK}
    assert ladderlab.tvla(variant="rand", **options).leaks
    quiet = ladderlab.tvla(variant="hardened", **options)
    assert (quiet.outcome, "--jitter" in quiet.verdict) == ("inconclusive", True)


@slow
def test_clipped_traces_never_pass():
    result = ladderlab.tvla(variant="hardened", partition="swap", steps="4:6", traces=64, noise=1000, **QUICK)
    assert (result.outcome, "clipped" in result.verdict) == ("inconclusive", True)


@slow
def test_waivers_decide_the_exit_status(random_keys, tmp_path):
    files = {peak.file for peak in ladderlab.tvla(random_keys, partition="swap").peaks}
    waivers = tmp_path / "waivers.toml"
    arguments = ("tvla", random_keys.path, "--partition=swap", "--fail-on-leak", "--waivers", waivers)
    for waived, status in ((files, 0), (sorted(files)[:1], 1)):
        waivers.write_text(
            "".join(f'[[waiver]]\ncheck="swap"\nfile="{it}"\nreason="Known."\n' for it in waived)
        )
        assert cw(*arguments).status == status


@pytest.mark.parametrize("index", [0, 7, 31])
def test_a_bytes_groups_are_about_equal_and_differ_in_bits_and_in_swaps(index):
    value = KeyByte(index)
    values = value.of(None, RandomKeys(Plan(seed=1)).inputs(0, 2000)[0], None)[:, 0]
    groups = value.groups(values) == 1
    assert 0.4 < groups.mean() < 0.6
    for counted in (values, (values ^ values >> 1) & 0x7F):
        bits = np.array([int(each).bit_count() for each in counted])
        assert bits[groups].mean() > bits[~groups].mean() + 0.8


def test_a_key_byte_leaks_in_the_steps_that_handle_it_and_has_no_effect_before():
    options = {"variant": "rand", "steps": "8:14", "traces": 1000, **QUICK}
    assert ladderlab.tvla(partition="key-byte:30", **options).leaks
    blind = ladderlab.tvla(partition="key-byte:3", **options)
    assert (blind.outcome, blind.covered.smallest_effect) == ("inconclusive", None)
    assert "key byte 3 has no effect in steps 8:14" in blind.verdict


@slow
def test_a_key_byte_leaks_where_it_is_blinded_by_bytes_and_in_a_capture(tmp_path):
    options = {
        "variant": flawed("bytewise"),
        "inputs": "fixed-vs-random-key",
        "cycles": "42000:50000",
        "traces": 1000,
    }
    capture = ladderlab.capture(out=tmp_path / "c", **options, **QUICK)
    for result in (
        ladderlab.tvla(partition="key-byte:5", **options, **QUICK),
        ladderlab.tvla(capture, partition="key-byte:5"),
    ):
        assert (result.leaks, "scalar_blinded.c" in files_of(result)) == (True, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"partition": "key-byte:32"}, "N from 0 to 31"),
        ({"partition": 3}, "must be swap"),
        ({"partition": "swap", "cycles": "0:100"}, "must be one of `steps`"),
        ({"partition": "swap", "key": "11" * 32}, "each run gets a random key"),
        ({"partition": "swap", "checkpoint": "sums"}, "`checkpoint` is for the fixed-against-random test"),
        ({"partition": "key-byte:1", "inputs": "fixed"}, "has one key"),
        ({"partition": "key-byte:1", "bivariate": True}, "at most 5,632 samples"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        ladderlab.tvla(**options)


def test_a_capture_needs_its_secret_and_a_control_of_the_right_twin(random_keys, tmp_path):
    public = shutil.copytree(random_keys.path, tmp_path / "c", ignore=shutil.ignore_patterns("secret"))
    with pytest.raises(InputError, match="no secret/ folder"):
        ladderlab.tvla(public, partition="swap")
    with pytest.raises(InputError, match="cannot be the control"):
        ladderlab.tvla(random_keys, partition="key-byte:31", control=random_keys)
