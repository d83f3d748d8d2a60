"""The labs' short windows on the kits' virtual scopes, and the captures that they leave for a class."""

import numpy as np
import pytest

from support.labs import NUMBERS, run_here

KITS = [("Nano", "cwnano"), ("Lite", "cwlitearm"), ("Lite", "xmega")]
CASES = [(*kit, number) for kit in KITS for number in NUMBERS]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "target", "number"), CASES)
def test_a_lab_passes_its_checks_on_a_kit(attach, model, target, number, record_property):
    scope = attach(model, target)
    lab = run_here(number, "board")["lab"]
    assert (lab.origin, lab.target, lab.short) == ("measured", target, True)
    assert "capture" in scope.log
    record_property("recordings", scope.log.count("capture"))


@pytest.mark.slow
def test_a_measured_lab_replays_without_the_board(attach):
    scope = attach("Nano", "cwnano")
    measured = run_here(4, "board")
    scope.device.unplug()
    stored = run_here(4, "captures/board-cwnano")
    assert (stored["lab"].origin, stored["bits"]) == ("measured", measured["bits"])
    assert np.array_equal(stored["fits"], measured["fits"])
