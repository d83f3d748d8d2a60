"""A scope with a board on it, before any firmware is chosen."""

from __future__ import annotations

from typing import Self

from ladderlab.core.errors import RigError
from ladderlab.core.wording import option
from ladderlab.firmware.catalog import Target, target_names
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.chipwhisperer import programmers, usb
from ladderlab.rigs.chipwhisperer.link import Link
from ladderlab.rigs.chipwhisperer.scope import Sampling, Scope


class Station:
    """An open scope and its serial line. Use it as a context manager: only one program can hold a scope."""

    def __init__(self, serial: str | None = None) -> None:
        self.scope = Scope(usb.choose(serial))
        try:
            with self.scope.talking():
                self.scope.set_up()
                self.link = Link(self.scope)
        except BaseException:
            self.close()
            raise

    def identity(self) -> str | None:
        with self.scope.talking():
            return self.link.identity()

    def target(self) -> Target:
        """The built-in target that the board's firmware names.

        No chip's ID is read: the programmers drive PDIC high, which erases a SAM4S.
        """
        if (target := programmers.target_named_in(self.identity())) is None:
            raise RigError(
                f"the board on {self.scope.device} runs no firmware for a built-in target, and to probe an "
                f"unknown chip could erase it. Name the board with {option('target')}: "
                f"{', '.join(target_names())}"
            )
        return target

    def install(self, firmware: Firmware, *, force: bool = False) -> bool:
        """Flash the board unless it already reports this build, and tell whether it was flashed."""
        firmware.require_flashable()
        self.link.programmer = programmers.programmer_of(firmware.target)
        with self.scope.talking():
            self.scope.set_clock(firmware.target.chip["clock_hz"])
            found = self.identity()
            if not force and found == firmware.identity:
                return False
            programmers.refuse_other_family(firmware.target, found)
            programmers.program(self.scope, firmware)
        if (found := self.identity()) != firmware.identity:
            raise RigError(
                f"the board was flashed, but {'stays silent' if found is None else f'reports {found!r}'}. "
                "Check that J3 routes HS2 to its clock, and that TIO1 and TIO2 reach its UART"
            )
        return True

    def set_sampling(self, sampling: Sampling) -> None:
        if sampling != self.scope.sampling:
            with self.scope.talking():
                self.scope.set_sampling(sampling)
                self.link.resync()

    def redraw_phase(self) -> None:
        with self.scope.talking():
            self.scope.redraw_phase()
            self.link.resync()

    def close(self) -> None:
        self.scope.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
