"""`cw doctor --report` passes sound virtual kits, reports planted failures, and tells nothing private."""

import getpass
import io
import json
import platform
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import ladderlab
from ladderlab.checkup import acceptance
from ladderlab.checkup.privacy import anonymizer
from support.boards import SERIAL
from support.cli import cw

slow = pytest.mark.slow
STEPS = ("flash", "known answers", "cycles", "noise", "t-test")


def written():
    text = Path("kit.json").read_text()
    assert not re.search("[0-9a-f]{20}", text, re.IGNORECASE)
    for private in (SERIAL[-8:], f"{Path.home()}/", str(Path.cwd()), sys.prefix):
        assert private not in text
    report = json.loads(text)
    return report | {"checks": {check["name"]: check for check in report["checks"]}}


def reported(*flags, failed=()):
    done = cw("doctor", "--report", "kit.json", "--yes", *flags)
    report = written()
    assert tuple(name for name, it in report["checks"].items() if it["status"] == "failed") == failed, (
        done.out
    )
    assert (done.status, report["ok"]) == ((3, False) if failed else (0, True))
    assert ("The kit passed" in done.out) == (not failed)
    return report


@pytest.fixture
def few_traces(monkeypatch):
    monkeypatch.setattr(acceptance, "_TRACES", 64)


@slow
@pytest.mark.parametrize(
    ("model", "target"),
    [("Husky", "sam4s"), ("Lite", "cwlitearm"), ("Nano", "cwnano"), ("Pro", "xmega"), ("Lite", "msp430")],
)
def test_a_sound_kit_passes(attach, request, model, target):
    if model != "Husky":
        request.getfixturevalue("few_traces")
    scope = attach(model, target).blank()
    report = reported("--target", target)
    figures, statuses = report["figures"], [report["checks"][name]["status"] for name in STEPS]
    assert statuses == ["ok", "ok", "skipped" if model == "Nano" else "ok", "ok", "ok"]
    assert (scope.erasures > 0, figures["scope"]) == (True, model)
    assert figures["cycles_measured"] == (None if model == "Nano" else figures["cycles_simulated"])
    assert figures["max_t"] > figures["threshold"]
    assert figures["signal"] > figures["noise"] > 0


def show(scope, codes):
    """The scope's input shows `codes(shape)` in place of the board's power."""
    digitize = scope.device.adc.digitize
    scope.device.adc.digitize = lambda *it: codes(digitize(*it).shape).astype(np.uint16)


@slow
@pytest.mark.parametrize("noise", [0, 20])
def test_no_signal(attach, few_traces, noise):
    random = np.random.default_rng(1)
    show(attach(), lambda shape: np.rint(random.normal(512, noise, shape)))
    report = reported(failed=("noise", "t-test"))
    assert "Measure input" in json.dumps(report["checks"]["noise"])
    assert report["figures"]["noise"] == (pytest.approx(noise, rel=0.02) if noise else None)


@slow
def test_a_signal_that_holds_no_data(attach, few_traces):
    random = np.random.default_rng(1)
    show(attach(), lambda shape: 512 + 200 * np.sin(np.arange(*shape)) + random.normal(0, 9, shape))
    figures = reported(failed=("t-test",))["figures"]
    assert (figures["signal"], figures["noise"]) == pytest.approx((200 / 2**0.5, 9), rel=0.02)


@slow
def test_wrong_cycles(attach, few_traces):
    attach(waits={"load": 1})
    report = reported(failed=("cycles",))
    assert report["figures"]["cycles_simulated"][0] == 626_164 < report["figures"]["cycles_measured"][0]
    assert "626,164 simulated (+" in report["checks"]["cycles"]["found"]


@slow
def test_cycles_that_vary(attach, few_traces):
    attach().faults += [None, None, "long trigger"]
    assert "the runs differ" in reported(failed=("cycles",))["checks"]["cycles"]["found"]


@slow
def test_wrong_answers_are_reported_without_their_bytes(attach, few_traces):
    attach().faults += [None, "bad CRC", *["wrong output"] * 3]
    checks = reported(failed=("known answers",))["checks"]
    assert "wrong X25519 result for the point <bytes>" in checks["known answers"]["found"]
    assert (checks["cycles"]["status"], "bad CRC: 1" in checks["rig"]["found"]) == ("skipped", True)


@slow
def test_a_scope_that_is_unplugged(attach):
    attach(serial=SERIAL.upper()).faults += ["unplug"]
    report = reported("--serial", SERIAL[-4:], failed=("known answers", "noise", "t-test"))
    assert "lost ChipWhisperer Lite <serial>" in report["checks"]["known answers"]["found"]


def test_without_a_scope():
    assert reported(failed=("scope",))["checks"]["kit"]["status"] == "skipped"


def test_an_unknown_board_is_not_probed_even_with_consent(attach):
    scope = attach("Husky", "sam4s")
    scope.board.exchange = lambda *_: (b"", 0)
    assert "--target" in reported(failed=("flash",))["checks"]["flash"]["found"]
    assert (scope.erasures, True in scope.pdic_levels) == (0, False)


def test_a_bug_and_ctrl_c_leave_a_report(attach, monkeypatch):
    def fail(*_, **__):
        raise error

    attach()
    monkeypatch.setattr(getpass, "getuser", lambda: "jdoe")
    monkeypatch.setattr(acceptance, "build_firmware", fail)
    error = KeyError(f"jdoe has no {Path.home() / 'thesis' / 'x.c'} for {SERIAL}")
    found = reported(failed=("kit",))["checks"]["kit"]["found"]
    assert found.startswith("internal error (KeyError: '<name> has no <path> for <serial>') at ")
    assert "acceptance.py:" in found
    error = KeyboardInterrupt()
    assert cw("doctor", "--report", "kit.json", "--yes").status == 130
    report = written()
    assert (report["ok"], report["checks"]["kit"]["found"]) == (False, "interrupted")
    assert report["figures"]["scope"] == "Lite"


def typing(monkeypatch, text, *, is_terminal=True):
    keyboard = io.StringIO(text)
    keyboard.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stdin", keyboard)


@pytest.mark.parametrize(("typed", "is_terminal"), [("y\n", False), ("n\n", True), ("\n", True), ("", True)])
def test_nothing_happens_without_consent(attach, monkeypatch, typed, is_terminal):
    scope = attach()
    typing(monkeypatch, typed, is_terminal=is_terminal)
    done = cw("doctor", "--report", "kit.json")
    assert (done.status, "erases" in done.err, "add --yes" in done.err) == (2, True, not is_terminal)
    assert (scope.log, Path("kit.json").exists()) == ([], False)


def test_consent_on_a_terminal(monkeypatch):
    typing(monkeypatch, "Yes\n")
    assert cw("doctor", "--report", "kit.json", "--json").json["ok"] is written()["ok"] is False


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"yes": False}, "add `yes=True`"),
        ({"yes": "no"}, "add `yes=True`"),
        ({"report": None}, "no use without"),
        ({"report": "."}, "it is a folder"),
        ({"scope": "sim"}, "not the simulator"),
        ({"target": "z80"}, "z80"),
    ],
)
def test_bad_options_flash_nothing(attach, options, message):
    scope = attach()
    with pytest.raises(ladderlab.InputError, match=message):
        ladderlab.doctor(**{"report": "kit.json", "yes": True} | options)
    assert (scope.log, Path("kit.json").exists()) == ([], False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cannot build in /home/Jane Doe/.cache/x: full", "cannot build in <path>: full"),
        ("into /home/Jane Doe.", "into <path>."),
        (r"denied: 'C:\\Users\\Ann Other\\a.elf'", "denied: '<path>'"),
        (r"see \\server\ann\a.c or ~/b.c or ../ann/c.c", "see <path> or <path> or <path>"),
        ("cw flash --target boards/mine", "cw flash --target <path>"),
        ("JDoe on lab-7, in jdoe_board", "<name> on <name>, in <name>_board"),
        (f"scopes {SERIAL.upper()} and '24'", "scopes <bytes> and '<serial>'"),
        ("key " + bytes(range(20)).hex(" "), "key <bytes>"),
        ("24,400 samples, 1.24 and 131.5/12.4 in 0123456789abcdef", None),
        ("write to /dev/bus/usb/001/012. Put it into /etc/udev/rules.d/50-newae.rules", None),
    ],
)
def test_what_is_private_goes_and_the_rest_stays(monkeypatch, text, expected):
    monkeypatch.setattr(Path, "home", lambda: Path("/home/Jane Doe"))
    monkeypatch.setattr(getpass, "getuser", lambda: "jdoe")
    monkeypatch.setattr(platform, "node", lambda: "lab-7.example.org")
    assert anonymizer(["24", ""], ["boards/mine"])(text) == (expected or text)
