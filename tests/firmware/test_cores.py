"""What Python says of each core agrees with the engine and the catalogue."""

import pytest

from ladderlab.core.errors import InputError
from ladderlab.firmware.catalog import built_in_target
from ladderlab.firmware.cores import all_cores, main_targets
from ladderlab.rigs.sim.engine import load_image


def test_the_main_targets_come_in_order():
    assert main_targets() == ("stm32f4", "stm32f0", "xmega", "msp430")


@pytest.mark.parametrize("core", all_cores().values(), ids=all_cores())
def test_the_engine_has_what_a_core_offers(core):
    target = built_in_target(core.default_target)
    assert (target.core, tuple(target.chip["timings"])) == (core, core.timings)
    for peripherals in core.peripherals:
        chip = {**target.chip, "peripherals": peripherals, "trigger_pin": core.trigger_pins - 1}
        assert all(load_image(chip, [], timing).registers for timing in core.timings)
        pins = 32 if peripherals == "sam4s" else core.trigger_pins
        with pytest.raises(InputError, match=f"pin {pins}"):
            load_image({**chip, "trigger_pin": pins}, [])
