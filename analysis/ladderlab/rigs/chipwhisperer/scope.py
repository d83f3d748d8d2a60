"""This module holds every use of a `chipwhisperer` scope object, but for flashing and glitching."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import InputError, LadderlabError, LadderlabWarning, RigError
from ladderlab.core.wording import option
from ladderlab.rigs.chipwhisperer import package
from ladderlab.rigs.chipwhisperer.models import STREAM_BLOCK, SYNC_BYTE
from ladderlab.rigs.chipwhisperer.usb import Device

UDEV_RULE = 'SUBSYSTEMS=="usb", ATTRS{idVendor}=="2b3e", TAG+="uaccess", GROUP="plugdev", MODE="0660"'

_DEFAULT_HZ = 7.37e6
_NANO_HZ = 7.5e6
_LOCK_SECONDS = 0.1
# NewAE's time for a SAM4S, which is the slowest to reset, and a time for the others.
_SLOW_RESET_SECONDS, _RESET_SECONDS = 0.25, 0.1
# A UART bears this much error in the target's clock.
_CLOCK_ERROR = 0.02
_PHASE_STEPS = 255
# The package sizes a Pro's stream by a rounding that can leave out the last few samples.
_STREAM_MARGIN = 48
_OF_THE_GAIN = ("ADC clipped", "gain too low error")


class Sampling(NamedTuple):
    """How the ADC runs."""

    multiple: int
    """How many ADC clocks there are in each clock cycle of the target."""
    bits: int
    streams: bool = False


class Segments(NamedTuple):
    """What a Husky takes after one trigger. `spacing` and `length` are in ADC clocks."""

    number: int
    spacing: int
    length: int


def lacks_permission(device: Device) -> str | None:
    """Give the remedy if this user may not open the device, and otherwise None."""
    if device.node is None or not device.node.exists() or os.access(device.node, os.R_OK | os.W_OK):
        return None
    return (
        f"you may not write to {device.node}. Put the line {UDEV_RULE} into "
        "/etc/udev/rules.d/50-newae.rules, join the group plugdev, and plug the scope in again"
    )


class Scope:
    """An open scope that clocks the target."""

    def __init__(self, device: Device) -> None:
        self.device, self.model = device, device.model
        self.clock_hz = _NANO_HZ if self.model.is_nano else _DEFAULT_HZ
        self.buffer = self.model.buffer
        self.segment_room = 0
        """How many samples it holds in segments. Only a Husky has any."""
        self._segments, self._segment_errors = 1, ""
        self.sampling: Sampling | None = None
        self._span: tuple[int, int] | None = None
        self._phase: float = 0
        self._per_cycle = 1
        try:
            chipwhisperer = package.import_package()
            if self.model.is_husky:
                package.require_husky_support()
        except RigError as error:
            advice = f"For the simulator, add {option('scope', 'sim')}"
            raise RigError(f"{device} is attached, but {error}. {advice}") from None
        with ExitStack() as stack:
            stack.enter_context(package.logging_as_ours())
            try:
                self.handle: Any = chipwhisperer.scope(name=self.model.name, sn=device.serial or None)
            except Exception as error:
                if not (package.usb_failure(error) or isinstance(error, package.device_errors())):
                    raise
                remedy = lacks_permission(device) or "close other programs and notebooks that hold it"
                raise RigError(f"cannot open {device} ({package.brief(error)}): {remedy}") from error
            self._logging = stack.pop_all()

    @contextmanager
    def talking(self) -> Iterator[None]:
        """Within this, a failure of USB or of the scope is a `RigError`. A bug stays what it is."""
        try:
            yield
        except LadderlabError:
            raise
        except Exception as error:
            if failure := package.usb_failure(error):
                raise RigError(f"lost {self.device} ({failure}): plug it in again") from error
            if isinstance(error, package.device_errors()) and not isinstance(error, LadderlabWarning):
                raise RigError(f"a job on {self.device} failed: {package.brief(error)}") from error
            raise

    @property
    def firmware_version(self) -> str:
        return str(self.handle.fw_version_str)

    def set_up(self) -> None:
        # A program that was killed may have left a glitch on, which each capture would then fire.
        self.handle.glitch_disable()
        if self.model.is_nano:
            self.handle.default_setup()
            return
        self.handle.default_setup(verbose=False)
        adc = self.handle.adc
        # default_setup() leaves these as the last program set them.
        adc.decimate = 1
        adc.presamples = 0
        self.buffer = min(self.model.buffer, int(adc.oa.hwMaxSamples))
        if self.model.is_husky:
            self.segment_room = min(self.buffer, int(adc.oa.hwMaxSegmentSamples))
            self._set_segments(1, 0)

    def set_clock(self, hertz: float) -> None:
        """Set the target's clock. The default stays if it is close enough for the UART."""
        if abs(hertz / self.clock_hz - 1) < _CLOCK_ERROR:
            return
        if self.model.is_nano:
            raise RigError(f"the Nano clocks its target at 7.5 MHz, and this one needs {hertz / 1e6:g} MHz")
        self.handle.clock.clkgen_freq = self.clock_hz = hertz
        self._check_clocks()

    def ask_for_phase(self, phase: float | str, per_cycle: int) -> None:
        """Give the ADC this phase from the next `set_sampling` on, in the unit of `clock.adc_phase`."""
        if isinstance(phase, str):
            raise InputError(f"the {self.model.name} takes a number as its {option('phase')}, not {phase!r}")
        if not self.model.is_husky and (phase % 1 or abs(phase) > _PHASE_STEPS):
            raise InputError(
                f"the {self.model.name} takes a whole {option('phase')} from -{_PHASE_STEPS} to "
                f"{_PHASE_STEPS}, not {phase:g}"
            )
        self._phase, self._per_cycle = phase, per_cycle

    def redraw_phase(self) -> None:
        """Give a Nano's ADC another phase. This interrupts the target's clock."""
        self.handle.reset_clock_phase()

    def set_sampling(self, sampling: Sampling) -> None:
        """Set how the ADC runs. The target's clock may glitch, so reset the target afterwards."""
        adc = self.handle.adc
        self.sampling, self._span = sampling, None
        if self.model.is_nano:
            adc.clk_freq = self.clock_hz * sampling.multiple
            return
        clock = self.handle.clock
        if self.model.is_husky:
            clock.adc_mul = sampling.multiple
            adc.bits_per_sample = sampling.bits
        else:
            clock.adc_src = f"clkgen_x{sampling.multiple}"
        if self.model.stream_rate:
            self._set_streaming(sampling)
        for _ in range(5):
            time.sleep(_LOCK_SECONDS)
            if clock.adc_locked:
                break
            clock.reset_adc()
        else:
            raise RigError(f"the ADC's clock of {self.device} does not lock: plug the scope in again")
        self._check_clocks(sampling.multiple)
        self._set_phase(sampling.multiple)

    def _check_clocks(self, multiple: int | None = None) -> None:
        """Read the clocks back, since a Husky only logs that it could not set one."""
        clock = self.handle.clock
        hertz = clock.clkgen_freq or 0
        if abs(hertz / self.clock_hz - 1) >= _CLOCK_ERROR:
            raise RigError(
                f"{self.device} clocks the target at {hertz / 1e6:.3g} MHz, where "
                f"{self.clock_hz / 1e6:.3g} MHz was asked for"
            )
        if (
            self.model.is_husky
            and multiple
            and abs((found := (clock.adc_freq or 0) / hertz) - multiple) > 1e-6
        ):
            raise RigError(
                f"{self.device} takes {found:.3g} samples in each clock cycle, where {multiple} were asked "
                f"for: try another {option('samples_per_cycle')}"
            )

    def _set_phase(self, multiple: int) -> None:
        clock = self.handle.clock
        if not self.model.is_husky:
            clock.adc_phase = int(self._phase)
        elif self._phase:
            # A Husky's phase is a share of its ADC's period, which is shorter when a stream is thinned.
            thinning = multiple / self._per_cycle
            if abs(self._phase) > (most := clock.pll.max_phase_percent / thinning):
                raise InputError(
                    f"at this sampling the {self.model.name} takes a {option('phase')} from "
                    f"-{int(most)} to {int(most)} percent, not {self._phase:g}"
                )
            clock.adc_phase = self._phase * thinning

    @contextmanager
    def not_streaming(self) -> Iterator[None]:
        """Stop streaming for runs that only count cycles, since a stream of a few samples may never end."""
        before = self.sampling
        if before is None or not before.streams:
            yield
            return
        self._set_streaming(before._replace(streams=False))
        yield
        self._set_streaming(before)

    def _set_streaming(self, sampling: Sampling) -> None:
        self.sampling, self._span = sampling, None
        self.handle.adc.stream_mode = sampling.streams

    @contextmanager
    def segmenting(self, segments: Segments | None) -> Iterator[None]:
        """Within this, each trigger starts these segments, and `collect` gives them one after another."""
        if segments is None or segments.number == 1:
            yield
            return
        try:
            with self.talking():
                self._set_segments(segments.number, segments.spacing)
            yield
        except RigError as error:
            if self._segment_errors:
                raise RigError(
                    f"{self.device} could not take its segments: {self._segment_errors}"
                ) from error
            raise
        finally:
            with suppress(RigError), self.talking():  # it may be gone
                self._set_segments(1, 0)

    def _set_segments(self, number: int, spacing: int) -> None:
        """The package times even a plain capture by the spacing, so that must then be 0."""
        adc = self.handle.adc
        adc.segments, adc.segment_cycles, adc.segment_cycle_counter_en = number, spacing, number > 1
        adc.errors = False
        self._segments, self._segment_errors = number, ""

    def _are_segments_damaged(self) -> bool:
        """The package reports success whatever the flags say. Clipping is judged from the samples."""
        adc = self.handle.adc
        flags = [flag.strip() for flag in (adc.errors or "").split(",")]
        self._segment_errors = ", ".join(flag for flag in flags if flag and flag not in _OF_THE_GAIN)
        adc.errors = False
        return bool(self._segment_errors)

    def set_gain(self, decibels: float) -> None:
        self.handle.gain.db = decibels

    @contextmanager
    def in_reset(self, programmer: str | None) -> Iterator[None]:
        """Hold the chip in reset: an XMEGA by PDIC, the others by nRST, and an unknown chip by both.

        PDIC is only ever pulled low here. To drive it high would erase a SAM4S.
        """
        seconds = _SLOW_RESET_SECONDS if programmer in (None, "sam4s") else _RESET_SECONDS
        pins = {None: ["nrst", "pdic"], "xmega": ["pdic"]}.get(programmer, ["nrst"])
        for pin in pins:
            setattr(self.handle.io, pin, "low")
        time.sleep(seconds)
        yield
        self.release_pins()
        time.sleep(seconds)

    def release_pins(self) -> None:
        """Let go of the pins. nRST comes last, since an STM32 reads BOOT0, on PDIC, as it leaves reset."""
        for pin in ("pdic", "pdid", "nrst"):
            setattr(self.handle.io, pin, "high_z")

    def arm(self, offset: int, samples: int, seconds: float) -> None:
        """Arm the scope. `offset` and `samples` are in ADC clocks. The trigger has `seconds` to come."""
        adc = self.handle.adc
        if self._span != (offset, samples):
            adc.samples = int(samples) + self._margin
            if not self.model.is_nano:
                adc.offset = int(offset)
            self._span = offset, samples
        if self.model.is_nano:
            # The package offers no other way to change its 2 seconds.
            self.handle._timeout = seconds
        else:
            # When streaming, the time-out covers the transfer too.
            adc.timeout = seconds + samples / 1e6
        self.handle.arm()

    def collect(self) -> NDArray[np.int16] | None:
        """Fetch the samples, as signed codes of the model's full width. A failed capture gives None."""
        assert self.sampling is not None
        assert self._span is not None
        # The package formats the samples for a debugging message, which takes longer than to unpack them.
        with np.printoptions(threshold=0, edgeitems=1):
            if self._segments > 1:
                failed = self.handle.capture(poll_done=True) or self._are_segments_damaged()
            else:
                failed = self.handle.capture()
        if self.sampling.streams:
            failed = self._is_stream_damaged() or failed
        codes = None if failed else self.handle.get_last_trace(as_int=True)
        count = self._span[1] * self._segments
        if codes is None or len(codes) != count + self._margin:
            return None
        centred = np.asarray(codes[:count]).astype(np.int16) - np.int16(1 << self.sampling.bits - 1)
        return centred << (self.model.bits - self.sampling.bits)

    @property
    def _margin(self) -> int:
        return _STREAM_MARGIN if self.sampling and self.sampling.streams and not self.model.is_husky else 0

    def _is_stream_damaged(self) -> bool:
        """The package reports success after an overflow, and fills a Pro's trace with zeros after a slip."""
        adc = self.handle.adc
        if not self.model.is_husky:
            return bool(adc.fifoOverflow()) or set(adc.oa._sbuf[::STREAM_BLOCK]) != {SYNC_BYTE}
        errors = adc.errors or ""
        adc.clear_clip_errors()
        return "overflow" in errors

    def trigger_cycles(self) -> int:
        """How long the trigger was high, once it has fallen. The Nano cannot tell, and gives 0."""
        if self.model.is_nano or self.sampling is None:
            return 0
        return round(self.handle.adc.trig_count / self.sampling.multiple)

    def close(self) -> None:
        with self._logging, suppress(Exception):  # it may be gone
            self.handle.dis()
