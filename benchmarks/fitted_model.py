"""Makes targets/common/fitted.toml from three sets of measured traces, and prints how well it explains them.

python benchmarks/fitted_model.py FOLDER [--out FILE]
"""

import argparse
import tomllib
from pathlib import Path

import numpy as np
from measured_sets import FILES, data_folder, find_file, fit_set
from pages import ROOT, table

import ladderlab
from ladderlab.core.arrays import Doubles
from ladderlab.core.errors import InputError
from ladderlab.core.files import write_whole
from ladderlab.firmware.leakage import Leakage, Term
from ladderlab.firmware.leakage_text import leakage_toml
from ladderlab.rigs.sim.fitting import LeakageFit
from ladderlab.rigs.sim.fitting.regression import OFFSETS, Covariances, refined, terms_of
from ladderlab.rigs.sim.fitting.scaling import Measured, scaled_leakage

TARGETS = ROOT / "targets"
SHIPPED = TARGETS / "common" / "fitted.toml"
LITE = ("AES 2020", "AES 2019")
"""The sets that a ChipWhisperer-Lite recorded. The model's analogue part is their mean."""

PLACES = [
    ("store_ones", -1),
    ("store_ones", 0),
    ("store_flips", 0),
    ("load_ones", 0),
    ("load_ones", 1),
    ("load_flips", 0),
    ("ram_word_flips", -1),
    ("port_a_flips", -1),
    ("port_b_flips", -1),
    ("operand_a_ones", 0),
    ("operand_b_ones", 0),
    ("result_low_ones", 0),
    ("result_high_ones", 0),
    ("register_flips", 0),
    ("multiplier_a_flips", 0),
    ("multiplier_b_flips", 0),
]
"""The terms and offsets that get a weight. Each one slows the simulator."""
ROUNDS = 200
"""Weights and responses are fitted in turn this often, which settles the digits that are written."""

HEADER = """\
The power model `fitted`. docs/fitted-model.md explains it, and benchmarks/fitted_model.py writes this file.
It is fitted to traces of an STM32F3 (Cortex-M4) that NewAE Technology recorded and published in
chipwhisperer-jupyter: two sets of AES on a ChipWhisperer-Lite, and a P-256 multiplication on a Husky.
For any other chip it is carried over, not measured. It is never tuned for an attack or a countermeasure."""
FROM_ALL = "fitted to NewAE's STM32F3 traces: AES 2020, AES 2019 and P-256"
FROM_LITE = "measured in NewAE's ChipWhisperer-Lite traces: mean of AES 2020 and AES 2019"
FROM_CLASSIC = "assumed: the Cortex-M4's classic level, in proportion to the signal that depends on the data"


def shared_model(fits: dict[str, LeakageFit], quarters: dict[str, LeakageFit], classic: Leakage) -> Leakage:
    """One table of weights for all sets, each of which has a response and a gain of its own.

    A fit measures the noise and the pulse on the runs that it holds out. So that nothing comes from a set's
    second half, those are taken from `quarters`, the fits that were given its first half alone.
    """
    names = fits[LITE[0]].first_half.names
    chosen = [(offset - OFFSETS[0]) * len(names) + names.index(name) for name, offset in PLACES]
    # A set counts by the variance above its noise, so that the noisy P-256 set has an equal say.
    recordings = [
        Covariances(fit.first_half.counts, fit.first_half.samples, noise=quarters[name].noise)
        for name, fit in fits.items()
    ]
    # More current gives a lower sample in every set, so this start makes a bit's weight positive.
    starts = [-np.array(fit.response) * fit.first_half.samples.std() for fit in fits.values()]
    solution = refined(recordings, chosen, starts, ROUNDS)
    terms, responses = terms_of(solution.weights, names), dict(zip(fits, solution.responses, strict=True))
    measured = Measured(
        terms=terms,
        response=np.mean([responses[name] / responses[name][0] for name in LITE], axis=0).tolist(),
        pulse_decay=float(np.mean(np.array([quarters[name].pulse_decay for name in LITE]))),
        noise=float(np.mean([quarters[name].noise / abs(responses[name][0]) for name in LITE])),
        noise_correlation=float(np.mean([quarters[name].noise_correlation for name in LITE])),
    )
    ratio = float(np.mean([fit.signal_of(terms) / fit.signal_of(classic.terms) for fit in fits.values()]))
    return scaled_leakage(measured, classic, ratio, FROM_ALL, FROM_LITE, FROM_CLASSIC)


def leakiest(samples: Doubles) -> set[int]:
    """The tenth of the cycles that vary most."""
    return set(np.argsort(samples.var(axis=1))[-(len(samples) // 10) :].tolist())


def overlap(fit: LeakageFit, terms: list[Term], taps: list[float] | None) -> float:
    """The share of the chip's leakiest cycles that are among the model's too."""
    measured = leakiest(fit.second_half.samples)
    return len(measured & leakiest(fit.predict(terms, taps))) / len(measured)


def _errors(fits: dict[str, LeakageFit], fitted: Leakage) -> str:
    def row(label: str, models: list[tuple[list[Term], list[float] | None]]) -> list[str]:
        pairs = list(zip(fits.values(), models, strict=True))
        shares = [fit.share_of(*model) for fit, model in pairs] + [
            overlap(fit, *model) for fit, model in pairs
        ]
        return [label, *(f"{share:.0%}" for share in shares)]

    rows = []
    for name, model in (("classic", _classic()), ("fitted", fitted)):
        rows.append(row(f"`{name}`, gain refitted", [(model.terms, model.analogue.taps) for _ in fits]))
        rows.append(row(f"`{name}`, gain and response refitted", [(model.terms, None) for _ in fits]))
    rows.append(row("A model of that set alone", [(fit.terms, fit.response) for fit in fits.values()]))
    return table(["Model", *(f"{what}: {name}" for what in ("Explained", "Leakiest") for name in fits)], rows)


def _read(path: Path) -> Leakage:
    return Leakage.parse(tomllib.loads(path.read_text(encoding="utf-8")), path)


def _classic() -> Leakage:
    return _read(TARGETS / "cw308_stm32f4" / "leakage.toml")


def errors() -> str:
    """How well the shipped models explain each set."""
    return _errors({name: fit_set(data_folder(), name) for name in FILES}, _read(SHIPPED))


def from_arrays() -> str:
    """What `ladderlab.fit_leakage` makes of each set, from the predicted cycles."""

    def column(name: str) -> list[str]:
        data = dict(np.load(find_file(data_folder(), name)))
        buses = {key: words for key, words in data.items() if key.startswith("bus_")}
        fit, shuffled = (
            ladderlab.fit_leakage(samples, buses, data["slot_cycle_product"])
            for samples in (data["samples"], np.random.default_rng(1).permutation(data["samples"]))
        )
        off = np.abs(fit.cycles - data["slot_cycle"])
        return [
            f"{it:.0%}" for it in (fit.explained, shuffled.explained, np.mean(off <= 1), np.mean(off <= 2))
        ]

    titles = [
        "Explained",
        "Explained, with the runs shuffled",
        "Slots within one cycle of `slot_cycle`",
        "Slots within two cycles",
    ]
    return table(["", *FILES], zip(titles, *map(column, FILES.values()), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help=f"the folder that holds {', '.join(FILES.values())}")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    try:
        fits = {name: fit_set(arguments.folder, name) for name in FILES}
        quarters = {name: fit_set(arguments.folder, name, first_half=True) for name in FILES}
        fitted = shared_model(fits, quarters, _classic())
        write_whole(arguments.out, leakage_toml(fitted, HEADER).encode())
    except InputError as error:
        parser.error(str(error))
    print(_errors(fits, fitted))


if __name__ == "__main__":
    main()
