"""The SAM4S: a HAL that would leave the board dead must fail on the simulator too."""

import pytest

import ladderlab
from ladderlab.campaign.plan import Plan
from ladderlab.core.errors import SimulationError
from ladderlab.firmware.catalog import load_target, variant_names
from ladderlab.firmware.folders import TARGETS
from ladderlab.operations.catalog import OPERATIONS
from support.cli import cw
from support.own import KEY, LADDER, OUTPUT, output_of, written

HAL = (TARGETS / "sam4s" / "hal.c").read_text(encoding="utf-8")
slow = pytest.mark.slow


def board_with(folder, old, new):
    assert HAL.count(old) == 1
    written(folder, HAL.replace(old, new), "hal.c")
    written(folder, 'name = "edited"\nextends = "sam4s"\n', "target.toml")
    return folder


@pytest.mark.parametrize("name", ["sam4s", "CWHUSKY", "cw308_sam4s", "CW312T-SAM4S"])
def test_its_names(name):
    assert load_target(name).name == "sam4s"


def test_it_runs_the_m4s_arithmetic_from_its_own_flash():
    board, lender = load_target("sam4s"), load_target("stm32f4")
    assert {board.find(name).parent for name in board.fields["fast"][:4]} == {lender.folder}
    firmware = ladderlab.build(target="sam4s", variant="base")
    assert firmware.program.segments[0][0] == 0x0040_0000
    assert output_of(firmware) == OUTPUT


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("WDT_MR = WATCHDOG_OFF;", "", "watchdog is running"),
        *(
            pytest.param(*row, marks=slow)
            for row in [
                ("WDT_MR = WATCHDOG_OFF;", "WDT_MR = 1; WDT_MR = WATCHDOG_OFF;", "only once"),
                ("= KEY | RC_ON", "= RC_ON", "lacks the key"),
                ("RC_ON | BYPASS |", "RC_ON |", "without the bypass"),
                ("RC_ON | BYPASS |", "BYPASS |", "oscillator that is in use"),
                ("RC_ON | BYPASS |", "RC_ON | 1 |", "crystal"),
                ("BYPASS | SELECT_EXTERNAL;", "BYPASS;", "its own oscillator"),
                ("PMC_MCKR = MAIN_CLOCK_UNDIVIDED", "PMC_MCKR = 0x11", "undivided"),
                ("PMC_MCKR = MAIN_CLOCK_UNDIVIDED", "PMC_MCKR = 2", "PLL"),
                ("EEFC_FMR = 0;", "", "loop optimization"),
                ("EEFC_FMR = 0;", "EEFC_FMR = 1 << 8;", "wait states"),
                ("UART0_CLOCK | PIOA_CLOCK", "PIOA_CLOCK", "UART0 is used before its clock"),
                ("UART0_CLOCK | PIOA_CLOCK", "UART0_CLOCK", "PIOA is used before its clock"),
                ("PIOA_PDR = RX | TX", "PIOA_PDR = TX", "PA9 is not given to peripheral A"),
                ("PIOA_PDR = RX | TX", "PIOA_PDR = RX", "PA10 is not given to peripheral A"),
                ("PIOA_ABCDSR1 &= ~(uint32_t)(RX | TX)", "PIOA_ABCDSR1 = TX", "PA10 is not given"),
                ("UART0_MR = NO_PARITY;", "", "parity"),
                ("UART0_BRGR = BAUD_DIVISOR;", "UART0_BRGR = 4;", "230400"),
                ("= RECEIVER_ON | TRANSMITTER_ON", "= RECEIVER_ON", "transmitter is off"),
                ("= RECEIVER_ON | TRANSMITTER_ON", "= TRANSMITTER_ON", "receiver is off"),
                ("PIOA_PER = TRIGGER;", "REGISTER(0xE000ED88) = 0xF << 20;", "no FPU"),
            ]
        ),
    ],
)
def test_each_step_of_the_set_up_is_needed(old, new, reason, tmp_path):
    with pytest.raises(SimulationError, match=reason):
        ladderlab.run(target=board_with(tmp_path, old, new), variant="base", key=KEY)


@slow
def test_a_trigger_pin_that_is_no_output_never_rises(tmp_path):
    done = cw("capture", "--target", board_with(tmp_path, "PIOA_OER = TRIGGER;", ""), "--out", tmp_path / "c")
    assert (done.status, "trigger" in done.err) == (3, True), done.err


@slow
def test_outside_code_runs_unless_it_uses_the_fpu(tmp_path):
    assert output_of(ladderlab.build(source=LADDER, target="sam4s")) == OUTPUT
    code = written(
        tmp_path, 'void x25519(void) { __asm__ volatile(".inst.w 0xEE000A10"); } /* vmov s0, r0 */'
    )
    with pytest.raises(SimulationError, match="the SAM4S has none"):
        output_of(ladderlab.build(source=code, target="sam4s"))


@slow
@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.name)
def test_every_variant_is_right_on_every_curve(operation):
    inputs, _ = Plan("random-point", seed=1, operation=operation).inputs(0, 1)
    key, point = inputs.keys[0].tobytes(), inputs.points[0].tobytes()
    for variant in variant_names(operation):
        result = ladderlab.run(target="sam4s", curve=operation.name, variant=variant, key=key, point=point)
        assert result.has_reference
        assert result.output
