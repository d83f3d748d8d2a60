"""The verdict on each variant that ships, on each core."""

import pytest

import ladderlab
from ladderlab.firmware.catalog import SOURCE_ROOT

TARGETS = ["stm32f4", "stm32f0", "xmega", "msp430"]
CONSTANT = ["base", "rand-lite", "rand", "lean", "hardened"]


def source_line(finding):
    return (SOURCE_ROOT / finding.file).read_text(encoding="utf-8").splitlines()[finding.line - 1].strip()


@pytest.mark.parametrize("target", TARGETS)
def test_naive_fails_at_its_if(target):
    result = ladderlab.timing(target=target, variant="naive", runs=16, seed=1)
    (finding,) = result.findings
    assert (result.constant_time, result.problem) == (False, None)
    assert (finding.function, source_line(finding)) == ("ladder_swap", "if (bits & 1)")
    assert finding.kind in ("branch", "skip")
    assert result.measured.spread > 10_000


def cases():
    for target in TARGETS:
        for variant in CONSTANT:
            for validate in (False, True):
                quick = target == "stm32f4" or (variant, validate) == ("rand", True)
                yield pytest.param(target, variant, validate, marks=[] if quick else pytest.mark.slow)
    yield pytest.param("cwlitearm", "rand", False, marks=pytest.mark.slow)
    yield pytest.param("cwnano", "rand", False, marks=pytest.mark.slow)


@pytest.mark.parametrize(("target", "variant", "validate"), list(cases()))
def test_the_others_pass(request, target, variant, validate):
    runs = 112 if request.config.getoption("--full") else 48
    result = ladderlab.timing(target=target, variant=variant, validate=validate, runs=runs, seed=2)
    assert (result.constant_time, result.findings, result.measured.wrong_result) == (True, (), None)
    assert (result.measured.runs, result.measured.spread) == (runs, 0)
    assert any(group.refused for group in result.measured.groups) == validate
    assert [mark.function for mark in result.declassified] == ["check_result"] * validate
    assert all("declassify(" in source_line(mark) for mark in result.declassified)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "field"), [("stm32f4", "mul-only"), ("xmega", "small"), ("msp430", "mpy16")]
)
def test_the_other_field_arithmetic_passes(target, field):
    firmware = ladderlab.build(target=target, variant="rand", validate=True, field=field)
    assert ladderlab.timing(firmware=firmware, runs=48, seed=3).constant_time is True
