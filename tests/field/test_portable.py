"""What is special to the portable field. test_routines.py and test_vectors.py check its arithmetic."""

import pytest

import ladderlab
from ladderlab.assessments.cost.selection import select
from ladderlab.firmware.catalog import load_target, target_names
from ladderlab.firmware.cores import main_targets


@pytest.mark.parametrize("target", target_names())
def test_every_target_has_it_after_its_own(target):
    first, *_, last = load_target(target).fields
    assert first != last == "portable"


@pytest.mark.parametrize(
    "target",
    [name if name == "stm32f4" else pytest.param(name, marks=pytest.mark.slow) for name in main_targets()],
)
@pytest.mark.parametrize(("variant", "validate"), [("base", False), ("hardened", True)])
def test_no_branch_or_address_depends_on_a_secret(target, variant, validate):
    firmware = ladderlab.build(target=target, variant=variant, validate=validate, field="portable")
    assert ladderlab.timing(firmware=firmware, runs=16).constant_time is True


def test_the_table_of_costs_lists_it_only_on_request():
    assert "portable" not in {choice.setting.field for choice in select(None, None, None, None, None)}
    asked = select(None, "base", False, "portable", None)
    assert {(it.setting.target.name, it.setting.field) for it in asked} == {
        (name, "portable") for name in main_targets()
    }
