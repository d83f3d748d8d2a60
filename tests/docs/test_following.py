"""The commands and Python examples of each page run. tests/hardware/test_manual.py has those for a board."""

import re

import pytest

from support.manual import PAGES, blocks
from support.readers import CHANGES, CLAIMS, NOT_RUN, Example, examples, follow, runs

EXAMPLES = [example for page in PAGES for example in examples(page)]
SIMULATED = {page: [it for it in examples(page) if runs(it) and not it.needs_a_board] for page in PAGES}


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if SIMULATED[page]], ids=lambda page: page.name)
def test_a_reader_can_follow_the_page(page, tmp_path, outside_data):
    text = page.read_text(encoding="utf-8")
    for name in re.findall(r'np\.load\("(f3_\w+\.npz)"', text):
        (tmp_path / name).symlink_to(outside_data(f"measured/{name}"))
    printed = follow(SIMULATED[page])
    if page.name == "labs.md":
        assert blocks(text, "text")[0] in printed


def test_every_line_is_run_or_has_a_reason_and_no_exception_is_stale():
    lines = [code for language, code in EXAMPLES if language == "sh"]
    assert {line.split()[0] for line in lines if runs(Example("sh", line))} == {"cw", "python"}
    starts = [*NOT_RUN, *(f".* # {start}" for start in CLAIMS)]
    assert [start for start in starts if not any(re.match(start, line) for line in lines)] == []
    assert [part for part in CHANGES if not any(re.search(part, line) for line in lines)] == []


@pytest.mark.parametrize(
    ("example", "message"),
    [
        (Example("sh", "cw info captures/absent"), "captures/absent"),
        (Example("sh", "cw tvla --variant base --traces 100 --steps 4:5  # none found"), "none found"),
        (Example("sh", "ls"), "nothing runs"),
        (Example("python", "ladderlab.build(variant='absent')"), "absent"),
    ],
)
def test_a_wrong_example_fails(example, message):
    with pytest.raises(Exception, match=message):
        follow([example])
