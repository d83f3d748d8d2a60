"""The fit and the shipped model, on NewAE's STM32F3 traces."""

import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

import ladderlab
from ladderlab.firmware.leakage import Leakage

ROOT = Path(__file__).resolve().parents[2]
SHIPPED = ROOT / "targets" / "common" / "fitted.toml"
LEAST = {"f3_aes_2020": 0.6, "f3_aes_2019": 0.5, "f3_p256_modmul": 0.5}
BUSES = {
    "operand_a_ones": ["opA_ones"],
    "operand_b_ones": ["opB_ones"],
    "port_a_flips": ["portA_flips"],
    "port_b_flips": ["portB_flips"],
    "multiplier_a_flips": ["mulA_flips"],
    "multiplier_b_flips": ["mulB_flips"],
    "result_low_ones": ["result_ones"],
    "result_high_ones": ["high_ones"],
    "register_flips": ["reg_flips", "reg2_flips"],
    "ram_word_flips": ["ramword_flips"],
}
slow = pytest.mark.slow


def model_in(path):
    return Leakage.parse(tomllib.loads(path.read_text(encoding="utf-8")), path)


@pytest.fixture(scope="module", params=LEAST)
def measured(request, outside_data):
    with np.load(outside_data(f"measured/{request.param}.npz")) as arrays:
        return {**arrays, "least": LEAST[request.param]}


def buses_of(measured):
    return {name: words for name, words in measured.items() if name.startswith("bus_")}


@pytest.mark.parametrize("cut", [False, pytest.param(True, marks=slow)])
def test_the_fit_aligns_and_explains_each_set(measured, cut):
    start = int(measured["first_scored_cycle"]) if cut else 0
    fit = ladderlab.fit_leakage(
        measured["samples"][:, start:], buses_of(measured), measured["slot_cycle_product"]
    )
    assert measured["least"] <= fit.explained < 0.8
    assert np.diff(fit.cycles).min() >= 1
    errors = np.abs(fit.cycles + start - measured["slot_cycle"])
    assert (np.mean(errors <= 1) > 0.75, np.mean(errors <= 2) > 0.85) == (True, True)


@slow
def test_two_buses_are_enough_to_align(measured):
    buses = {"read": measured["bus_load_ones"], "written": measured["bus_store_ones"]}
    fit = ladderlab.fit_leakage(measured["samples"], buses, measured["slot_cycle_product"])
    assert fit.explained > 0.15
    assert np.median(np.abs(fit.cycles - measured["slot_cycle"])) <= 1


@slow
def test_shuffled_runs_explain_nothing(measured):
    samples = np.random.default_rng(1).permutation(measured["samples"])
    assert ladderlab.fit_leakage(samples, buses_of(measured), measured["slot_cycle_product"]).explained < 0.05


def test_the_shipped_weights_explain_half_of_each_set_by_plain_least_squares(measured):
    samples, start = measured["samples"][:, :, 0].astype(float), int(measured["first_scored_cycle"])
    level = np.zeros((len(samples), samples.shape[1] + 2))
    for name, offset, weight in model_in(SHIPPED).terms:
        for bus in BUSES.get(name, [name]):
            bits = np.unpackbits(measured[f"bus_{bus}"][..., None].view(np.uint8), axis=-1).sum(axis=-1)
            level[:, measured["slot_cycle"] + offset + 1] += weight * bits

    def halves(table):
        table = table[:, start:] - table[:, start:].mean(axis=0)
        return np.split(table - table.mean(axis=1, keepdims=True), 2)

    first, second = halves(samples)
    lagged = np.stack([halves(lfilter(delay, 1, level[:, 1:-1])) for delay in np.eye(24)], axis=-1)
    response = np.linalg.lstsq(lagged[0].reshape(-1, 24), first.ravel(), rcond=None)[0]
    total, residual = second.var(), (second - lagged[1] @ response).var()
    noise = second[:, np.argsort(first.var(axis=0))[: first.shape[1] // 10]].var()
    assert (total - residual) / (total - noise) >= 0.5


def test_the_shipped_model_credits_its_data_and_rounds_away_nothing():
    model, text = model_in(SHIPPED), SHIPPED.read_text(encoding="utf-8")
    assert "NewAE" in text.partition("[levels]")[0]
    assert text.count("value =") == text.count("source =")
    assert "not stated" not in text
    assert min(term.weight for term in model.terms) * model.analogue.gain.value > 1
    assert model.analogue.noise.value > 20
    assert sum(model.analogue.taps[8:]) < 0


@slow
def test_the_script_makes_the_shipped_file_and_the_table_in_the_docs(outside_data, tmp_path):
    folder, out = (
        [outside_data(f"measured/{name}.npz") for name in LEAST][-1].parent,
        tmp_path / "fitted.toml",
    )
    script = [sys.executable, ROOT / "benchmarks" / "fitted_model.py", folder, "--out", out]
    table = subprocess.run(script, check=True, capture_output=True, text=True).stdout
    assert table in (ROOT / "docs" / "fitted-model.md").read_text(encoding="utf-8")

    def numbers(model):
        analogue = model.analogue
        others = [
            analogue.pulse_decay,
            analogue.noise,
            analogue.noise_correlation,
            *dict(model.levels).values(),
        ]
        return [term.weight for term in model.terms] + analogue.taps + [each.value for each in others]

    # Another processor may round the last digit the other way.
    assert numbers(model_in(out)) == pytest.approx(numbers(model_in(SHIPPED)), rel=2e-3, abs=1e-3)
