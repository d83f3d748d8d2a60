"""The attacks on a known point, on traces and clones that are not clean."""

from dataclasses import replace

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.key_recovery.make_view import blind_view, clone_on
from ladderlab.attacks import load_attack
from ladderlab.core.progress import no_progress
from ladderlab.operations import x25519 as curve
from ladderlab.rigs.base import BOARD, Rig
from support.known_point import NAMES, as_import, key_of, record, spoiled
from support.runs import rig


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("gain", [0.37, pytest.param(-0.37, marks=pytest.mark.slow)])
def test_offset_gain_drift_and_jitter(name, gain, tmp_path):
    capture = record(name, tmp_path / "c", steps="0:32", jitter=5)
    dirty = as_import(capture, spoiled(capture.traces[:], gain=gain), tmp_path / "dirty")
    result = ladderlab.attack(name, dirty, variant="base")
    assert result.swap_bits == curve.swap_bits(key_of(capture))[:32]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_all_of_it_at_four_samples_a_cycle(name, tmp_path):
    capture = record(name, tmp_path / "c", jitter=6, samples_per_cycle=4, traces=32 if name == "cpa" else 1)
    settings = {"samples_per_cycle": 4}
    dirty = as_import(capture, spoiled(capture.traces[:]), tmp_path / "dirty", settings=settings)
    result = ladderlab.attack(name, dirty, variant="base")
    assert (result.key, result.wrong_steps) == (key_of(capture), ())


class OtherBoard(Rig):
    """A second device, known through the rig's interface alone: its own gain, offset and trigger delay."""

    abilities = BOARD

    def __init__(self):
        self._chip = rig("stm32f4", "base", noise=2)
        self.firmware, self.points = self._chip.firmware, []

    def settings(self):
        return {"samples_per_cycle": 1}

    def samples(self, window):
        return self._chip.samples(window)

    def run(self, inputs):
        return self._chip.run(inputs)

    def record(self, inputs, window, *, finish=False):
        traces, replies = self._chip.record(inputs, window, finish=finish)
        self.points += map(bytes, inputs.points)
        drift = np.linspace(0, 300, traces.shape[1])
        return (0.6 * np.roll(traces, 3, axis=1) + drift - 900).astype(np.int16), replies


@pytest.mark.parametrize("name", ["template", "correlation"])
@pytest.mark.slow
def test_a_clone_on_another_board(name, tmp_path):
    capture, attack, board = record(name, tmp_path / "c", steps="0:16"), load_attack(name), OtherBoard()
    view = blind_view(capture, attack, np.arange(1), capture.firmware, None, no_progress)
    guess = attack.run(replace(view, clone=clone_on(board)))
    assert "".join("01"[int(odds > 0)] for odds in guess.log_odds) == curve.swap_bits(key_of(capture))[:16]
    assert (bytes(capture.points[0]) in board.points) == (name == "template")


def test_the_clone_has_noise_of_its_own(tmp_path):
    capture = record("template", tmp_path / "c", steps="0:8")
    key, clone = np.frombuffer(key_of(capture), np.uint8), clone_on(rig("stm32f4", "base"))
    clean = clone_on(rig("stm32f4", "base", noise=0)).record(key, capture.points, 0, 8, None)[0].astype(float)
    traces = [capture.traces[0], *(clone.record(key, capture.points, 0, 8, None)[0] for _ in range(2))]
    noise = np.array(traces) - clean
    assert np.allclose(noise.std(axis=1), noise[0].std(), rtol=0.05)
    assert np.allclose(np.corrcoef(noise), np.eye(3), atol=0.04)


@pytest.mark.slow
def test_a_clone_of_the_wrong_kind_draws_a_warning(tmp_path):
    capture = record("correlation", tmp_path / "c", steps="0:8")
    imported = as_import(capture, capture.traces[:], tmp_path / "imported")
    assert not ladderlab.attack("correlation", imported, variant="base").warnings
    result = ladderlab.attack("correlation", imported, target="stm32f0", variant="base")
    assert result.verdict == "inconclusive"
    assert "do not look like the capture's" in result.warnings[0]
