"""What the release's functions return and its commands print."""

import pytest

from release.files import expected
from release.members import broken_members
from release.shapes import broken_fields
from release.specimens import COMMANDS, RESULTS, printed

MEMBERS, TO_JSON, PRINTED = expected("members"), expected("to_json"), expected("printed")

# A program compares these verdicts, so they are pinned to the letter.
WORDS = {"attack": "key recovered", "refused attack": "refused"}
CELL_WORDS = {"key recovered", "leaks", "nothing found", "inconclusive", "refused", "not run", "counted"}
# These verdicts are sentences for people. A program reads the field that is named here.
ANSWERS = {
    "tvla with a leak": ("leaks", True),
    "tvla with a control": ("leaks", False),
    "timing with findings": ("constant_time", False),
    "timing without findings": ("constant_time", True),
    "fault": ("faults", 60),
}


def check_verdict(name, facts):
    if name in WORDS:
        assert facts["verdict"] == WORDS[name]
    if name in ANSWERS:
        field, answer = ANSWERS[name]
        assert facts[field] == answer
        assert facts["verdict"][0] == facts["verdict"][0].upper()
        assert facts["verdict"].endswith(".")
        assert len(facts["verdict"].split()) > 3
    if "cells" in facts:
        assert {"counted", "not run"} <= {cell["verdict"] for cell in facts["cells"]} <= CELL_WORDS


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_keeps_its_members_and_its_json(name):
    result = RESULTS[name]()
    assert broken_members(result, MEMBERS[name]) == []
    if name in TO_JSON:
        facts = result.to_json()
        assert broken_fields(facts, TO_JSON[name]) == []
        check_verdict(name, facts)
        if ".verdict" in MEMBERS[name]:
            assert result.verdict == facts["verdict"]


# test_reports.py checks the JSON of `cw evaluate`, so that the command runs only once.
@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "evaluate"])
def test_a_command_keeps_its_json(name):
    facts = printed(name)
    assert broken_fields(facts, PRINTED[name]) == []
    check_verdict(name, facts)
