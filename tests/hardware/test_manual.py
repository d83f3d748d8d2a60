"""The manual's commands for a board, on a virtual scope."""

import pytest

from support.manual import PAGES, ROOT
from support.readers import examples, follow

GLITCHING = [example for page in PAGES for example in examples(page) if "--scope hardware" in example.code]


@pytest.mark.slow
@pytest.mark.parametrize("example", GLITCHING, ids=lambda example: example.code)
def test_a_command_that_glitches(attach, example):
    scope = attach()
    assert "measured" in follow([example])
    assert "capture" in scope.log


@pytest.mark.slow
def test_the_calibration_of_a_board(attach):
    attach()
    assert "measured" in follow(examples(ROOT / "docs" / "calibrate.md"))
