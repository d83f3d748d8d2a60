"""Whatever ends a campaign, the scope's registers say afterwards that no glitch is on."""

import signal

import pytest
import usb1

import ladderlab
from ladderlab.cli import main
from ladderlab.rigs.chipwhisperer.glitch_output import GlitchOutput
from support.cli import cw
from support.glitches import EVERY_GLITCH, is_on, working


def glitch(model, kind, **more):
    return ladderlab.fault(
        scope="hardware", target="stm32f4", faults=2, seed=1, **working(model, kind), **more
    )


def watch_usb(monkeypatch, before):
    """Call `before` ahead of each write to the scope."""
    from ladderlab.rigs.virtual.libusb import Handle

    write = Handle.controlWrite

    def watched(handle, *arguments, **named):
        before()
        write(handle, *arguments, **named)

    monkeypatch.setattr(Handle, "controlWrite", watched)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        pytest.param(*each, marks=[] if each == ("Lite", "voltage") else pytest.mark.slow)
        for each in EVERY_GLITCH
    ],
)
def test_sigterm_switches_it_off(attach, model, kind):
    scope, seen = attach(model), []

    def progress(label, done, total):
        if label.startswith("Glitching"):
            seen.append(is_on(scope.device))
            signal.raise_signal(signal.SIGTERM)

    before = signal.signal(signal.SIGTERM, main._end_on)
    try:
        with pytest.raises(KeyboardInterrupt):
            glitch(model, kind, progress=progress)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert (seen, is_on(scope.device)) == ([True], False)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "kind"), [("Lite", "voltage"), ("Husky", "clock"), ("Nano", "voltage")])
def test_a_failure_at_any_request_switches_it_off(attach, monkeypatch, model, kind):
    """The requests run from the first of the set-up, through a glitched run, to the last that ends it."""
    from ladderlab.campaign.setup import Setup
    from ladderlab.rigs.glitch import GlitchRequest

    scope, left, was_on = attach(model), [None], set()
    options = {"scope": "hardware", "target": "stm32f4", "seed": 1, **working(model, kind)}
    setup, asked = Setup.choose(options), GlitchRequest.among(options)

    def before():
        if left[0] is not None:
            left[0] -= 1
            if left[0] < 0:
                left[0] = None
                was_on.add(is_on(scope.device))
                raise failure

    watch_usb(monkeypatch, before)
    failures, count = (KeyboardInterrupt, usb1.USBErrorPipe, usb1.USBErrorIO, ZeroDivisionError), 0
    while True:
        failure = failures[count % len(failures)]()
        with setup.open_rig() as rig:
            left[0] = count
            try:
                with rig.glitching(asked) as glitcher:
                    shape = glitcher.shaped(asked.width, asked.offset)
                    glitcher.strike(setup.plan.inputs(0, 1)[0], shape, 10**7)
            except (KeyboardInterrupt, ZeroDivisionError, ladderlab.RigError) as error:
                error.__traceback__ = failure.__traceback__ = None
            has_failed, left[0] = left[0] is None, None
        assert not is_on(scope.device), (count, failure)
        if not has_failed:
            break
        count += 1 if model == "Nano" else 3
    assert was_on == {False, True}


def test_it_is_switched_off_after_the_package_has_dropped_the_scope(attach, monkeypatch):
    """`arm` disconnects when it fails, and leaves the crowbar on."""
    scope = attach("Lite")
    arm = scope.device.arm

    def failing():
        if is_on(scope.device):
            raise usb1.USBErrorIO
        arm()

    scope.device.arm = failing
    with pytest.raises(ladderlab.RigError, match="lost"):
        glitch("Lite", "voltage")
    assert not is_on(scope.device)


@pytest.mark.slow
def test_a_second_ctrl_c_waits_for_it(attach, monkeypatch):
    scope, interrupts = attach("Lite"), [KeyboardInterrupt(), KeyboardInterrupt()]
    disable = GlitchOutput._disable

    def interrupted(output, handle):
        if interrupts:
            raise interrupts.pop()
        disable(output, handle)

    monkeypatch.setattr(GlitchOutput, "_disable", interrupted)
    with pytest.raises(KeyboardInterrupt):
        glitch("Lite", "voltage")
    assert not is_on(scope.device)


@pytest.mark.slow
def test_a_scope_that_is_lost_with_its_glitch_on_is_to_be_unplugged(attach):
    attach("Lite").faults.extend([None, None, "unplug"])
    with pytest.raises(ladderlab.RigError, match="unplug it to switch the glitch off"):
        glitch("Lite", "voltage")


@pytest.mark.slow
@pytest.mark.parametrize(("model", "kind"), [("Lite", "voltage"), ("Husky", "voltage"), ("Nano", "voltage")])
def test_a_glitch_that_a_killed_program_left_on_is_never_fired(attach, monkeypatch, model, kind):
    scope = attach(model)
    with monkeypatch.context() as killed:
        killed.setattr(GlitchOutput, "switch_off", lambda _: None)
        glitch(model, kind)
    assert is_on(scope.device)
    assert cw("run", "--key", "42" * 32, "--scope", "hardware", "--target", "stm32f4").status == 0
    assert not is_on(scope.device)
