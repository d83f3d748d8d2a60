import shlex
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from support.captures import write_capture
from support.cli import cw

# RFC 7748, section 6.1
ALICE = "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"
ALICE_PUBLIC = "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"
BOB_PUBLIC = "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f"
SHARED = "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742"


def test_build_names_its_files():
    built = cw("build", "--target", "CW308_STM32F4", "--variant", "rand", "--validate", "--json").json
    assert (built["target"], built["variant"], built["validate"]) == ("stm32f4", "rand", True)
    assert Path(built["elf"]).read_bytes()[:4] == b"\x7fELF"
    assert Path(built["hex"]).read_text().startswith(":")


def test_run_gives_the_rfc_s_results():
    ran = cw("run", "--variant", "rand", "--key", ALICE, "--point", "0x" + BOB_PUBLIC.upper(), "--json").json
    assert (ran["output"], ran["origin"]) == (SHARED, "simulated")
    assert ran["cycles"] > ladderlab.run(key=ALICE).cycles > 100_000
    assert ALICE_PUBLIC in cw("run", "--key", ALICE).out


def test_run_reports_a_refusal():
    low = ["--key", ALICE, "--point", "01" + "00" * 31, "--json"]
    assert cw("run", *low).json["output"] == "00" * 32
    refused = cw("run", "--validate", *low)
    assert (refused.status, refused.json["output"], refused.json["refused"]) == (
        0,
        None,
        "the point has low order",
    )


def test_capture_picks_a_new_folder_and_a_next_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small = ["capture", "--variant", "rand", "--traces", 40, "--steps", "0:1"]
    first, second = cw(*small), cw(*small, "--key", ALICE, "--json").json
    assert "40 simulated traces" in first.out
    assert first.out.splitlines()[-1] == f"Next: cw tvla {Path('captures/rand-stm32f4-1')}"
    assert (Path(second["path"]).name, second["public_key"]) == ("rand-stm32f4-2", ALICE_PUBLIC)
    assert cw("info", second["path"], "--json").json == second | {"verified": True, "has_secrets": True}


def test_the_next_command_runs_as_printed(tmp_path):
    made = cw("capture", "--inputs", "fixed", "--traces", 2, "--out", tmp_path / "my $1 [b] capture é")
    plotted = cw(*shlex.split(made.out.splitlines()[-1])[2:], "--json").json
    assert Path(plotted["path"]).read_bytes().startswith(b"\x89PNG")


def test_a_plot_keeps_a_peak_and_its_position(tmp_path):
    traces = np.zeros((4, 300_000), np.int16)
    traces[2, 123_457] = 999
    capture = write_capture(tmp_path / "$a$", traces)
    figure = ladderlab.plot(capture, traces="2:3", samples="100000:").figure()
    line = figure.axes[0].get_lines()[0]
    assert line.get_xdata()[line.get_ydata().argmax()] == 123_457
    assert "imported" in [text.get_text() for text in figure.texts]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--traces", "0"], "at least 1"),
        (["--traces", "all"], "at most 64"),
        (["--samples", "0:11"], "past the end"),
        (["--out", "x.bmp"], ".png"),
    ],
)
def test_bad_plots(tmp_path, options, cause):
    write_capture(tmp_path, np.zeros((70, 10), np.int16))
    finished = cw("plot", tmp_path, *options)
    assert (finished.status, cause in finished.err) == (2, True)
