"""An assessment that is added as one module appears in `cw check` and `cw evaluate`, with no other edit."""

import json
import sys

from ladderlab import assessments
from support.cli import cw

MODULE = '''
from dataclasses import replace

from ladderlab.assessments.assessment import Excuse, TraceAssessment
from ladderlab.assessments.result import Coverage, Result
from ladderlab.campaign.setup import Setup


class Repeats(TraceAssessment):
    """Without noise, two runs on the same inputs draw the same power unless something is masked."""

    name, title = "repeats", "Repeats"

    def why_not(self, base):
        return Excuse("validates", "it is for firmware without checks") if base.image.validate else None

    def setup_at(self, base, effort):
        return base.changed(inputs="fixed", traces=2, steps="8:9", noise=0)

    def merit(self, capture):
        return (1,) if capture.inputs_kind == "fixed" and len(capture) == 2 else None

    def command(self, setup):
        return setup.command("capture")

    def look(self, capture):
        setup, same = Setup.of(capture), (capture.traces[0] == capture.traces[1]).all()
        covered = Coverage.of_traces(setup, 1, "ADC codes")
        return Result(setup, "leaks" if same else None, "Two traces were compared.", covered, "2 traces")

    def run_on(self, capture, control, workers):
        result = self.look(capture)
        frozen = None if result.leaks else control()
        return replace(result, control=self.look(frozen)) if frozen else result


ASSESSMENTS = [Repeats()]
'''


def test_one_module_makes_a_column(tmp_path, monkeypatch, request):
    (tmp_path / "repeats.py").write_text(MODULE)
    monkeypatch.setattr(assessments, "__path__", [*assessments.__path__, str(tmp_path)])
    request.addfinalizer(lambda: sys.modules.pop("ladderlab.assessments.repeats", None))

    def column(folder, *options):
        done = cw("evaluate", *options, "--only", "repeats", "--out", tmp_path / folder)
        assert (done.status, "Repeats" in done.out) == (0, True), done.err
        assert "Two traces were compared." in (tmp_path / folder / "report.html").read_text(encoding="utf-8")
        cells = json.loads((tmp_path / folder / "report.json").read_text())["cells"]
        return [cell["text"] for cell in cells if cell["assessment"] == "repeats"]

    assert column("first", "--quick") == ["leaks", "nothing found in 2 traces", "not run"]
    assert column("again", "--from", tmp_path / "first") == ["leaks", "nothing found in 2 traces"]
    assert [cw("check", "--variant", name, "--only", "repeats").status for name in ("base", "rand")] == [1, 0]
