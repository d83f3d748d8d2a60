"""Checkpoints, reports and labs go on under the power model that they began with."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab import InputError
from ladderlab.labs import Lab
from ladderlab.report.folder import Folder
from release.files import CHECKPOINT_RUN, unpack
from support.cli import cw
from support.models import model_file, refit

RUN = {"steps": "4:5", "seed": 1}
REPORT = {"variant": "base", "quick": True, "traces": 8, "seed": 1, "only": "tvla"}
REQUEST = {"traces": 2, "steps": (4, 5)}


@pytest.mark.parametrize("model", ["mine.toml", "fitted"])
def test_a_checkpoint_goes_on_under_its_own_numbers(model, monkeypatch):
    model_file()
    unbroken = ladderlab.tvla(model=model, traces=128, **RUN)
    ladderlab.tvla(model=model, traces=64, checkpoint="sums", **RUN)
    model_file(gain=17)
    refit(monkeypatch)
    before = Path("sums").read_bytes()
    with pytest.raises(InputError, match="checkpoint of a run with another `model`"):
        ladderlab.tvla(model=model, traces=128, checkpoint="sums", **RUN)
    assert Path("sums").read_bytes() == before
    resumed = ladderlab.tvla(traces=128, checkpoint="sums", **RUN)
    assert np.array_equal(resumed.t, unbroken.t)
    assert resumed.covered.models == unbroken.covered.models


def test_a_checkpoint_that_names_no_model_is_classic():
    firmware = ladderlab.open_capture(unpack("stm32f4")).firmware
    options = {"firmware": firmware, "traces": 400, "checkpoint": unpack("checkpoint") / "half.checkpoint"}
    with pytest.raises(InputError, match="another `model`"):
        ladderlab.tvla(model="fitted", **options, **CHECKPOINT_RUN)
    same = ladderlab.tvla(model=model_file(gain=8), **options, **CHECKPOINT_RUN)
    np.testing.assert_allclose(same.t, np.load("checkpoint/t.npy"), rtol=1e-9, atol=1e-9)


@pytest.fixture
def _only_t_tests(monkeypatch):
    monkeypatch.setattr("ladderlab.assessments.cost.assessment.ASSESSMENTS", ())
    monkeypatch.setattr("ladderlab.report.run.render", lambda *_: "")


def stop_after_one_cell(monkeypatch, **options):
    keep = Folder.keep

    def keep_and_stop(*arguments):
        keep(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "keep", keep_and_stop)
        with pytest.raises(KeyboardInterrupt):
            ladderlab.evaluate(**REPORT, **options)


@pytest.mark.usefixtures("_only_t_tests")
@pytest.mark.slow
def test_a_report_goes_on_and_is_reused_without_the_users_file(monkeypatch):
    stop_after_one_cell(monkeypatch, model=model_file(), out="first")
    with pytest.raises(InputError, match="unfinished evaluation with other numbers in `model`"):
        ladderlab.evaluate(**REPORT, model=model_file(gain=17), out="first")
    Path("mine.toml").unlink()
    resumed = ladderlab.evaluate(**REPORT, out="first")
    (label,) = resumed.models
    assert (resumed.resumed_cells, label[:11]) == (1, "mine.toml (")
    reused = ladderlab.evaluate(from_folder="first", only="tvla", out="second")
    assert reused.models == [label]
    for cell in (resumed.cells[0], reused.cells[0]):
        repeated = cw(*shlex.split(cell.command)[1:], "--json").json
        assert repeated["covered"]["models"][0][-10:] == label[-10:]


@pytest.mark.usefixtures("_only_t_tests")
@pytest.mark.slow
def test_a_report_without_a_folder_does_not_take_up_one_under_a_named_model(monkeypatch):
    stop_after_one_cell(monkeypatch, model="classic")
    default = ladderlab.evaluate(**REPORT)
    assert (default.resumed_cells, default.models) == (0, ["fitted", "classic"])
    named = ladderlab.evaluate(**REPORT, model="classic")
    assert (named.resumed_cells, named.models) == (1, ["classic"])


@pytest.mark.usefixtures("_only_t_tests")
@pytest.mark.slow
def test_an_unfinished_report_that_keeps_no_model_goes_on_with_classic_first(monkeypatch):
    stop_after_one_cell(monkeypatch, model="classic", out="report")
    path = Path("report/unfinished/plan.json")
    plan = json.loads(path.read_bytes())
    plan["drawn"] = {name: plan["drawn"][name] for name in ("seed", "rig")}
    path.write_text(json.dumps(plan))
    assert ladderlab.evaluate(**REPORT, out="report").models == ["classic", "fitted"]


@pytest.mark.usefixtures("_only_t_tests")
@pytest.mark.slow
def test_each_target_of_a_report_has_its_own_models():
    result = ladderlab.evaluate(**REPORT | {"only": "correlation"}, target=["stm32f4", "stm32f0"])
    models = {(cell.target, *cell.covered.models) for cell in result.cells}
    assert models == {("stm32f4", "fitted", "classic"), ("stm32f0", "classic")}


def test_a_lab_keeps_to_the_model_of_its_captures(monkeypatch):
    victim = Lab(4).capture("base", **REQUEST)
    refit(monkeypatch)
    assert Lab(4).capture("base", traces=1, steps=(4, 5)).model.hash == victim.model.hash
    assert Lab(5).capture("base", **REQUEST).model.hash != victim.model.hash


def test_a_lab_never_serves_the_captures_of_another_model():
    default = Lab(4).capture("base", **REQUEST)
    lab = Lab(4, model=model_file())
    mine = lab.capture("base", **REQUEST)
    edited = Lab(4, model=model_file(gain=17)).capture("base", **REQUEST)
    once = Lab(4).capture("base", model="classic", **REQUEST)
    assert len({capture.model.hash for capture in (default, mine, edited, once)}) == 4
    assert Lab(4).model.name == "fitted"
    assert "mine.toml" in repr(lab)

    shutil.move(lab.folder.parent, "handout")
    assert Lab(4, "handout").capture("base", **REQUEST).model.hash == lab.model.hash
    with pytest.raises(InputError, match=r"are of mine\.toml@.*not of classic@"):
        Lab(4, "handout", model="classic")
    with pytest.raises(InputError, match="`model` is for the simulator"):
        Lab(4, "board", target="stm32f4", model="classic")
