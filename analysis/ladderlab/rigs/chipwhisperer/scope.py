"""This module holds every use of a `chipwhisperer` scope object, but for flashing."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.errors import LadderlabError, RigError
from ladderlab.core.wording import option
from ladderlab.rigs.chipwhisperer.usb import Device

INSTALL = "With Python 3.11 or 3.12: pip install chipwhisperer==6.0.0"
UDEV_RULE = 'SUBSYSTEMS=="usb", ATTRS{idVendor}=="2b3e", TAG+="uaccess", GROUP="plugdev", MODE="0660"'

_DEFAULT_HZ = 7.37e6
_NANO_HZ = 7.5e6
_RESET_SECONDS = 0.1


class Sampling(NamedTuple):
    """How the ADC runs."""

    multiple: int
    """How many ADC clocks there are in each clock cycle of the target."""
    bits: int
    streams: bool = False


def import_package() -> ModuleType:
    """Import `chipwhisperer`, which is slow to load and may be absent."""
    try:
        import chipwhisperer
    except (ImportError, OSError) as error:  # OSError: the system lacks libusb
        raise RigError(f"the package chipwhisperer does not load ({error}). {INSTALL}") from error
    return chipwhisperer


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
        self.sampling: Sampling | None = None
        self._span: tuple[int, int] | None = None
        try:
            package = import_package()
        except RigError as error:
            advice = f"For the simulator, add {option('scope', 'sim')}"
            raise RigError(f"{device} is attached, but {error}. {advice}") from None
        try:
            self.handle: Any = package.scope(name=self.model.name, sn=device.serial or None)
        except Exception as error:  # the package raises OSError, USBError and even Warning
            remedy = lacks_permission(device) or "close other programs and notebooks that hold it"
            reason = " ".join(str(error).split()).rstrip(".")
            raise RigError(f"cannot open {device} ({reason}): {remedy}") from error

    @contextmanager
    def talking(self) -> Iterator[None]:
        """Within this, any error of the package means a lost scope: its kind depends only on the moment."""
        try:
            yield
        except (LadderlabError, MemoryError):
            raise
        except Exception as error:
            raise RigError(
                f"lost {self.device} ({type(error).__name__}: {error}): plug it in again"
            ) from error

    def set_up(self) -> None:
        if self.model.is_nano:
            self.handle.default_setup()
            return
        self.handle.default_setup(verbose=False)
        adc = self.handle.adc
        # default_setup() leaves these as the last program set them.
        adc.decimate = 1
        adc.presamples = 0
        self.buffer = min(self.model.buffer, int(adc.oa.hwMaxSamples))

    def set_clock(self, hertz: float) -> None:
        """Set the target's clock. The default stays if it is within the 2 % of error that a UART bears."""
        if abs(hertz / self.clock_hz - 1) < 0.02:
            return
        if self.model.is_nano:
            raise RigError(f"the Nano clocks its target at 7.5 MHz, and this one needs {hertz / 1e6:g} MHz")
        self.handle.clock.clkgen_freq = self.clock_hz = hertz

    def set_sampling(self, sampling: Sampling) -> None:
        """Set how the ADC runs. The target's clock may glitch, so reset the target afterwards."""
        adc = self.handle.adc
        self.sampling, self._span = sampling, None
        if self.model.is_nano:
            adc.clk_freq = self.clock_hz * sampling.multiple
            self.handle.reset_clock_phase()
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
            time.sleep(_RESET_SECONDS)
            if clock.adc_locked:
                return
            clock.reset_adc()
        raise RigError(f"the ADC's clock of {self.device} does not lock: plug the scope in again")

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

    def set_gain(self, decibels: float) -> None:
        self.handle.gain.db = decibels

    @contextmanager
    def in_reset(self, programmer: str | None) -> Iterator[None]:
        """Hold the chip in reset: an XMEGA by PDIC, the others by nRST, and an unknown chip by both."""
        pins = {None: ["nrst", "pdic"], "xmega": ["pdic"]}.get(programmer, ["nrst"])
        for pin in pins:
            setattr(self.handle.io, pin, "low")
        time.sleep(_RESET_SECONDS)
        yield
        self.release_pins()
        time.sleep(_RESET_SECONDS)

    def release_pins(self) -> None:
        """Let go of the pins. nRST comes last, since an STM32 reads BOOT0, on PDIC, as it leaves reset."""
        for pin in ("pdic", "pdid", "nrst"):
            setattr(self.handle.io, pin, "high_z")

    def arm(self, offset: int, samples: int, seconds: float) -> None:
        """Arm the scope. `offset` and `samples` are in ADC clocks. The trigger has `seconds` to come."""
        adc = self.handle.adc
        if self._span != (offset, samples):
            adc.samples = int(samples)
            if not self.model.is_nano:
                adc.offset = int(offset)
            self._span = offset, samples
        if not self.model.is_nano:
            # When streaming, the time-out covers the transfer too.
            adc.timeout = seconds + samples / 1e6
        self.handle.arm()

    def collect(self) -> NDArray[np.int16] | None:
        """Fetch the samples, as signed codes of the model's full width. A failed capture gives None."""
        assert self.sampling is not None
        assert self._span is not None
        failed = self.handle.capture()
        if self.model.is_husky and self.sampling.streams:
            failed = failed or "overflow" in (self.handle.adc.errors or "")
            self.handle.adc.clear_clip_errors()
        codes = None if failed else self.handle.get_last_trace(as_int=True)
        if codes is None or len(codes) != self._span[1]:
            return None
        centred = np.asarray(codes).astype(np.int16) - np.int16(1 << self.sampling.bits - 1)
        return centred << (self.model.bits - self.sampling.bits)

    def trigger_cycles(self) -> int:
        """How long the trigger was high, once it has fallen. The Nano cannot tell, and gives 0."""
        if self.model.is_nano or self.sampling is None:
            return 0
        return round(self.handle.adc.trig_count / self.sampling.multiple)

    def close(self) -> None:
        with suppress(Exception):  # it may be gone
            self.handle.dis()
