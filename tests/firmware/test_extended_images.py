"""An image that uses the multiply-accumulate extension runs on its own timing, and never on a board."""

import numpy as np
import pytest

import ladderlab
from ladderlab.assessments.cost.selection import bases
from ladderlab.campaign.setup import Setup
from ladderlab.core.errors import InputError
from ladderlab.firmware.catalog import load_target
from ladderlab.operations.catalog import load_operation
from ladderlab.rigs.chipwhisperer import usb
from ladderlab.rigs.settings import RigSettings

NO_CHIP = "no chip has the multiply-accumulate extension"


def built(target="msp430"):
    return ladderlab.build(target=target, curve="secp160r1", variant="base", field="mac")


@pytest.mark.parametrize(
    ("target", "extended"),
    [("stm32f0", "m0+mac"), ("cwnano", "m0+mac"), ("xmega", "atmega-mac"), ("msp430", "series-1-mac")],
)
def test_the_field_and_the_timing_go_together(target, extended):
    board = load_target(target)
    plain, default = board.field_name(None), board.chip["timings"][0]
    assert board.timing_name(None, "mac") == board.timing_name(extended.upper(), "mac") == extended
    with pytest.raises(InputError, match="uses the multiply-accumulate extension"):
        board.timing_name(default, "mac")
    with pytest.raises(InputError, match="is for an image that was built with"):
        board.timing_name(extended, plain)
    with pytest.raises(InputError, match="choose from") as refusal:
        board.timing_name("other", plain)
    assert extended not in str(refusal.value)


@pytest.mark.slow
def test_a_sweep_gives_the_extended_timings_to_the_extended_field_alone():
    swept = [basis for group in bases(None, None, None, load_operation("secp160r1")) for basis in group]
    kinds = {(basis.field == "mac", basis.timing == basis.target.core.mac_timing) for basis in swept}
    assert kinds == {(False, False), (True, True)}


@pytest.mark.slow
def test_it_takes_the_simulator_though_a_board_is_attached(monkeypatch):
    monkeypatch.delenv("LADDERLAB_SCOPE", raising=False)
    monkeypatch.setattr(usb, "attached", lambda: ["a scope"])
    firmware = built()
    assert not firmware.flashable
    assert RigSettings.choose({"scope": "auto"}, firmware).scope == "sim"
    with pytest.raises(InputError, match=NO_CHIP):
        ladderlab.flash(firmware=firmware)
    with pytest.raises(InputError, match=NO_CHIP):
        ladderlab.run(firmware=firmware, key="01", scope="hardware")
    with pytest.raises(InputError, match=NO_CHIP):
        ladderlab.bench(target="msp430", curve="secp160r1", field="mac", scope="hardware")


@pytest.mark.slow
@pytest.mark.parametrize("target", ["stm32f0", "xmega", "msp430"])
def test_a_capture_reopens_and_repeats_on_the_extended_timing(target, tmp_path):
    firmware = built(target)
    options = {"steps": "4:5", "seed": 1, "jobs": 1}
    whole = ladderlab.capture(firmware=firmware, traces=8, out=tmp_path / "whole", **options)
    reopened = ladderlab.open_capture(tmp_path / "whole")
    setup = Setup.of(reopened)
    assert (setup.image.field, setup.image.flashable) == ("mac", False)
    assert setup.timing == firmware.target.core.mac_timing
    again = ladderlab.capture(
        firmware=setup.image, timing=setup.timing, traces=8, out=tmp_path / "again", **options
    )
    np.testing.assert_array_equal(again.traces[:], whole.traces[:])
