"""`cw calibrate` through the hardware path, on virtual boards that differ from the simulator."""

import json
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError, LadderlabWarning
from support.boards import FaultyScope
from support.cli import cw
from support.hidden import random_model
from support.planted import PLANTED_LINE, plant
from support.runs import built

slow = pytest.mark.slow
WAITS = {"load": 1, "branch": 2}


@pytest.mark.parametrize(
    ("target", "scope", "per_cycle", "waits", "delay", "seed", "traces"),
    [
        ("stm32f4", "Lite", 1, WAITS, 17, 1, 160),
        pytest.param("stm32f4", "Husky", 4, {"store": 1, "multiply": 1}, -9, 2, 500, marks=slow),
        pytest.param("stm32f0", "Lite", 4, {"branch": 1, "store": 1}, 40, 3, 500, marks=slow),
        pytest.param("cwnano", "Nano", 1, {"branch": 1}, 5, 4, 500, marks=slow),
        pytest.param("xmega", "Lite", 1, {"load": 1, "multiply": 2}, 23, 5, 500, marks=slow),
        pytest.param("msp430", "Husky", 1, WAITS, 3, 6, 500, marks=slow),
    ],
)
def test_a_hidden_model_is_found_behind_waits_and_a_delay(
    scopes, tmp_path, target, scope, per_cycle, waits, delay, seed, traces
):
    hidden, out = random_model(tmp_path / "hidden.toml", seed), tmp_path / "board.toml"
    firmware = built(target, "base")
    scopes.append(FaultyScope(firmware, scope, power_model=hidden, waits=waits, delay=delay))
    result = ladderlab.calibrate(out=out, target=target, traces=traces, samples_per_cycle=per_cycle, seed=1)
    assert (result.origin, result.delay) == ("measured", delay)
    assert result.explained > max(0.85, result.explained_by_default)
    assert result.waits == pytest.approx(dict.fromkeys(result.waits, 0) | waits, abs=0.05)
    assert result.cycles_measured > 1.01 * result.cycles_predicted

    fitted_t, hidden_t = (
        ladderlab.tvla(target=target, scope="sim", model=model, traces=1000, steps="4:5", seed=7).t
        for model in (out, hidden)
    )
    assert np.corrcoef(fitted_t, hidden_t)[0, 1] > 0.9


def test_a_probe_that_sees_only_noise_is_an_error_that_keeps_the_old_model(attach, tmp_path):
    adc = attach().device.adc
    digitize, random = adc.digitize, np.random.default_rng(1)
    adc.digitize = lambda power, *rest: digitize(random.permutation(power), *rest)
    out = tmp_path / "board.toml"
    out.write_text("# last week's\n")
    done = cw("calibrate", "--out", out, "--traces", 60, "--json")
    assert (done.status, "next to nothing" in done.json["error"], "shunt" in done.err) == (3, True, True)
    assert out.read_text() == "# last week's\n"
    assert sorted(path.name for path in tmp_path.glob("board*")) == ["board.toml"]


class TestSourceLines:
    """Under `rand`, only the planted line depends on the point. It comes before a step's products."""

    LINE = ("planted.c", PLANTED_LINE + 1)

    @pytest.fixture
    def recording(self, attach, tmp_path):
        attach("Husky", power_model="classic", waits={"load": 1, "multiply": 2}, delay=6)
        leak = "sink = (uint8_t)*(volatile uint32_t *)&l->u;"
        variant = plant(tmp_path, "point_cswap(&l->doubled, &l->added, bits);", extends="rand", swap=leak)
        return {"variant": variant, "point": "ff" * 4 + "00" * 28, "traces": 200, "seed": 1, "gain": 25}

    def line(self, result):
        return Path(result.peaks[0].file).name, result.peaks[0].line

    @slow
    def test_the_calibration_of_other_firmware_names_the_right_line(self, recording, tmp_path):
        out = tmp_path / "board.toml"
        ladderlab.calibrate(out=out, traces=300, seed=1)
        plain, placed = (ladderlab.tvla(**recording, steps="4:7", calibration=it) for it in (None, out))
        assert self.line(plain) != self.line(placed) == self.LINE
        assert (plain.calibrated_lines, placed.calibrated_lines, placed.exact_lines) == (False, True, False)
        leaking = [peak for peak in placed.peaks if peak.line == self.LINE[1]]
        assert sum(peak.samples for peak in leaking) >= 2 * 3, "a load and a store in each of three steps"

    def test_a_written_rule_places_a_window_of_cycles(self, recording, tmp_path):
        file = random_model(tmp_path / "board.toml", 1)
        rule = '[cycles]\ncore = "armv7em"\ntiming = "m4"\ndelay = 6\nwaits = { load = 1, multiply = 2 }\n'
        file.write_text(file.read_text() + rule)
        made = ladderlab.capture(**recording | {"traces": 40}, cycles="20000:24000", out=tmp_path / "late")
        assert (
            self.line(ladderlab.tvla(made)) != self.line(ladderlab.tvla(made, calibration=file)) == self.LINE
        )
        assert "board's calibration" in cw("tvla", made.path, "--calibration", file).out

        file.write_text(file.read_text().replace("armv7em", "avr"))
        with pytest.raises(InputError, match="is for the core avr"):
            ladderlab.tvla(made, calibration=file)

    @slow
    def test_a_capture_keeps_its_own_alignment(self, recording, tmp_path):
        made = ladderlab.capture(**recording, steps="4:7", out=tmp_path / "steps")
        assert self.line(ladderlab.tvla(made)) != self.LINE
        done = cw("calibrate", made.path, "--json")
        assert (done.status, done.json["delay"]) == (0, 6)
        placed = ladderlab.tvla(made.path)
        assert self.line(placed) == self.LINE
        assert placed.peaks[0].samples >= 2 * 3, "the last step lies beyond the stretch that was fitted"
        assert cw("info", made.path).status == 0

        kept = Path(done.json["alignment"])
        for content in (json.dumps(json.loads(kept.read_text()) | {"capture": "another"}), "{"):
            kept.write_text(content)
            with pytest.warns(LadderlabWarning, match="alignment.json"):
                assert not ladderlab.tvla(made).calibrated_lines
