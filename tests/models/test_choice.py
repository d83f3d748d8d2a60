"""Choosing a power model by its name or its file."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError
from ladderlab.core.errors import LadderlabWarning
from ladderlab.firmware.catalog import SOURCE_ROOT, load_target, target_names
from ladderlab.firmware.leakage import Leakage, Weights
from ladderlab.rigs.sim.models import load_model
from support.cli import cw
from support.models import CLASSIC_M4, model_file, with_gain

M4 = load_target("stm32f4")
SHORT = {"traces": 4, "steps": "4:5", "seed": 1}
CARRIED_OVER = "fitted (carried over from another chip)"


def loaded(text):
    Path("edited.toml").write_text(text, encoding="utf-8")
    return load_model("edited.toml", M4)


@pytest.mark.parametrize("name", target_names())
def test_fitted_is_the_default_on_the_m4_and_carried_over_elsewhere(name):
    target = load_target(name)
    labels = load_model(None, target).label, load_model("fitted", target).label
    is_m4, default = name in ("stm32f4", "cwlitearm"), CARRIED_OVER if name == "sam4s" else "classic"
    assert labels == (("fitted", "fitted") if is_m4 else (default, CARRIED_OVER))
    assert load_model(" Classic", target).leakage == target.leakage


def test_the_model_decides_the_samples_and_its_name_does_not():
    choices = (None, "fitted", "classic", model_file("same.toml", 8), str(model_file()))
    default, fitted, classic, same, louder = (
        ladderlab.capture(model=model, noise=0, **SHORT).traces[:] for model in choices
    )
    assert np.array_equal(default, fitted)
    assert np.array_equal(classic, same)
    assert not np.array_equal(classic, fitted)
    assert louder.mean() == pytest.approx(classic.mean() * 19 / 11, rel=0.01)


def test_the_hash_is_of_the_numbers_alone():
    """Stored captures name their models by this hash, so its value never changes."""
    respelt = (
        CLASSIC_M4.replace("assumed", "my guess")
        .replace(
            "operand_ones = { value = 1,",
            "operand_b_ones = 1.0\ncell_flips = -0.0\noperand_a_ones = { value = 1,",
        )
        .replace("tail_1 = { value = 2,", "response = { value = [1, 0.25, 0.125, 0],")
        .replace("tail_2", "# tail_2")
    )
    assert loaded(respelt).hash == load_model("classic", M4).hash == "33d35064b1b8c2f0"


def test_every_number_counts_in_the_hash():
    texts = [CLASSIC_M4, CLASSIC_M4 + "noise_correlation = 0.5\n"]
    texts.append(CLASSIC_M4.replace("address_flips = {", "address_flips = { offset = -1,"))
    for number in re.finditer(r"value = ([\d.]+)", CLASSIC_M4):
        texts.append(f"{CLASSIC_M4[: number.start(1)]}{float(number[1]) + 0.01}{CLASSIC_M4[number.end(1) :]}")
    assert len({loaded(text).hash for text in texts}) == len(texts) == 22


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_reads_like_a_clean_one(encoding):
    text = with_gain(16).replace("assumed", "geschätzt").replace("\n", "\r\n")
    Path("Messung 1.TOML").write_bytes(text.encode(encoding))
    capture = ladderlab.capture(model="Messung 1.TOML", **SHORT)
    assert capture.model.hash == load_model(model_file(), M4).hash
    assert capture.model.leakage.analogue.gain.source == "geschätzt"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gain = { value = 8", "gain = { value = 80", "could reach .*lower the gain"),
        ("gain = { value = 8", "gain = { value = inf", r"analogue\.gain\.value must be"),
        ("memory_ones =", "memory_one =", "'memory_one' in weights. Did you mean memory_ones"),
        ("address_flips = {", "address_flips = { offset = 9,", r"weights\.address_flips.*offset must be"),
        ("value = 29.0", "value = -1", r"analogue\.noise\.value must be"),
        ("value = 1.6", "value = 1,6", "not valid TOML.*pulse_decay"),
        ("stall =", "# stall =", r"levels\.stall is missing"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_key_before_anything_is_written(old, new, message):
    Path("mine.toml").write_text(CLASSIC_M4.replace(old, new), encoding="utf-8")
    done = cw("capture", "--model", "mine.toml", "--json")
    assert done.status == 2
    assert re.match(rf"mine\.toml.*{message}", done.json["error"])
    assert not Path("captures").exists()


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("fited", "unknown power model 'fited'. Did you mean fitted"),
        ("", "unknown power model ''"),
        ("gone.toml", "no power model's file at gone.toml$"),
        ("models/gone", "no power model's file at models.gone$"),
        ("fitted.toml", "The built-in model is `model='fitted'`"),
        (Path("classic"), "The built-in model is `model='classic'`"),
        ("folder", "folder is a folder.*Did you mean folder.model.toml"),
        ("fitted@0123456789abcdef", "not 0123456789abcdef"),
        (3, "must be a model's name or a file's path"),
    ],
)
def test_a_choice_that_is_no_model_gets_its_cause(choice, message):
    Path("folder").mkdir()
    model_file("folder/model.toml")
    with pytest.raises(InputError, match=message):
        load_model(choice, M4)


def test_a_file_never_passes_for_the_built_in_model_of_its_name():
    model_file("classic")
    with pytest.warns(LadderlabWarning, match="is the built-in model. For the file of that name"):
        assert load_model("classic", M4).leakage == M4.leakage
    capture = ladderlab.capture(model="./classic", **SHORT)
    assert capture.model.label == f"./classic ({load_model(model_file(), M4).hash[:8]})"


@pytest.mark.parametrize("job", [ladderlab.capture, ladderlab.tvla, ladderlab.evaluate])
def test_a_board_refuses_a_model(job):
    with pytest.raises(InputError, match="`model` is for the simulator"):
        job(target="stm32f4", variant="base", scope="hardware", model="classic")


def test_results_name_the_model():
    options = ("--target", "stm32f0", "--model", "fitted", "--steps", "4:5", "--traces", 40, "--seed", 1)
    assert CARRIED_OVER in cw("capture", *options, "--out", "made").out
    assert CARRIED_OVER in cw("info", "made").out
    assert CARRIED_OVER in cw("tvla", *options).out
    result = ladderlab.tvla("made")
    assert result.to_json()["covered"]["models"] == [CARRIED_OVER]
    for drawn in (result, ladderlab.open_capture("made")):
        assert drawn.figure().get_supxlabel() == f"Power model: {CARRIED_OVER}"


def test_the_manual_has_every_term_and_an_example_that_loads():
    page = (SOURCE_ROOT / "docs" / "power-models.md").read_text(encoding="utf-8")
    assert [name for name in Weights.model_fields if f"`{name}`" not in page] == []
    example = Leakage.parse(tomllib.loads(re.search("```toml\n(.*?)```", page, re.DOTALL)[1]), "the example")
    assert ("store_ones", -1, 3.5) in example.terms
