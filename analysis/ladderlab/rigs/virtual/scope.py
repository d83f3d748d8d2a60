"""The virtual scope: a UART, pins and an ADC in front of a simulated board."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ladderlab.core.arguments import number, one_of, whole_number
from ladderlab.core.operation import SEED_BYTES
from ladderlab.firmware.image import Firmware
from ladderlab.rigs.chipwhisperer.models import MODELS
from ladderlab.rigs.sim.models import ModelChoice, load_model
from ladderlab.rigs.virtual import settings
from ladderlab.rigs.virtual.board import Board
from ladderlab.rigs.virtual.flashing import Bootloader, Pdi
from ladderlab.rigs.virtual.supply import Supply

_UART_BUFFER = 200
_CYCLES_FOR_EACH_BIT = 32
_MAX_SAMPLES = 1 << 28
_LOW, _HIGH = ("low", "gpio_low", False), ("high", "gpio_high", True)


class Uart:
    """The scope's serial port. A read never waits: the board's whole answer is there once `write` returns."""

    def __init__(self, deliver: Callable[[bytes], bytes]) -> None:
        self._deliver = deliver
        self._usb = SimpleNamespace(check_feature=lambda name: name == "SERIAL_200_BUFFER")
        self._received = bytearray()
        self.timeout, self.xonxoff, self.currently_xoff = 200, False, False
        self.init()

    def init(self, baud: int = 115_200, stopbits: float = 1, parity: str = "none") -> None:
        self._baud, self._stopbits, self._parity = baud, stopbits, parity

    def write(self, data: str | bytes | Iterable[int], slow: bool = False) -> None:
        self._received += self._deliver(data.encode("latin-1") if isinstance(data, str) else bytes(data))
        del self._received[_UART_BUFFER:]

    def read(self, dlen: int = 0, timeout: int = 0) -> bytearray:
        taken = self._received[: dlen or None]
        del self._received[: len(taken)]
        return taken

    def inWaiting(self) -> int:
        return len(self._received)

    def in_waiting_tx(self) -> int:
        return 0

    def flush(self) -> None:
        self._received.clear()


class VirtualScope:
    """The scope that `ladderlab.virtual_scope` makes. Its traces are simulated."""

    origin = "simulated"
    sn = "virtual"

    def __init__(
        self,
        firmware: Firmware,
        model: str,
        noise: float = 1.0,
        seed: int | None = None,
        *,
        power_model: ModelChoice | None = None,
        waits: Mapping[str, int] | None = None,
        delay: int = 0,
    ) -> None:
        name = {each.lower(): each for each in MODELS}.get(str(model).strip().lower(), model)
        self._model = MODELS[one_of("model", name, MODELS)]
        leakage = load_model(power_model, firmware.target).leakage
        self._supply = Supply(leakage, firmware.target.core, number("noise", noise, 0, 1000), waits, delay)
        self._random = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
        self.firmware = firmware
        self._board = Board(firmware.target, firmware.program.segments)
        self._bootloader: Bootloader | None = None
        self._uart = Uart(self._deliver)
        self._is_held = self._is_armed = False
        self._taken: NDArray[np.uint16] | None = None
        self._codes, self._bits = np.zeros(0, np.uint16), self._model.bits
        self.io = settings.io_of(self._model, self._pin_changed)
        self.adc = settings.adc_of(self._model)
        if not self._model.is_nano:
            self.gain, self.clock = settings.gain_of(self._model), settings.clock_of(self._model)
            self.trigger = settings.trigger_of()

    def default_setup(self, verbose: bool = True) -> None:
        """As on a real scope, decimation, streaming and the time-out stay as they are."""
        self.adc.samples = 5000
        if self._model.is_nano:
            self.adc.clk_freq = 7.5e6
        else:
            self.adc.offset, self.gain.db = 0, 25
            self.clock.clkgen_freq, self.clock.adc_src = 7.37e6, "clkgen_x4"

    def arm(self) -> None:
        self._is_armed, self._taken = True, None
        if not self._model.is_nano:
            vars(self.adc)["trig_count"] = 0

    def capture(self, poll_done: bool = False) -> bool:
        """Give True on failure: no trigger came, or the samples fit neither the buffer nor the stream."""
        self._is_armed, taken, self._taken = False, self._taken, None
        if taken is not None:
            self._codes = taken
        return taken is None

    def get_last_trace(self, as_int: bool = False) -> NDArray[Any]:
        if not as_int:
            return self._codes / (1 << self._bits) - 0.5
        return self._codes.astype(
            np.uint8 if self._bits == 8 else np.uint16 if self._bits == 12 else np.int16
        )

    def reset_clock_phase(self) -> None:
        """The virtual ADC is always in phase."""

    def get_name(self) -> str:
        return f"Virtual ChipWhisperer {self._model.name}"

    def dis(self) -> bool:
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dis()

    def __repr__(self) -> str:
        return f"<{self.get_name()} on a simulated {self._board.target.title}>"

    @cached_property
    def scopetype(self) -> SimpleNamespace:
        """The package's programmers look for their ports here."""
        from chipwhisperer.hardware.naeusb.programmer_stm32fserial import STM32FSerial

        port = STM32FSerial(cwserial=self._uart)
        port.scope = self
        return SimpleNamespace(serialstm32f=port, xmega=Pdi(self._board))

    def _get_usart(self) -> Uart:
        return self._uart

    def _getNAEUSB(self) -> SimpleNamespace:
        return self._uart._usb

    def _pin_changed(self, _: str) -> None:
        programmer = self._board.target.chipwhisperer.get("programmer")
        reset = self.io.pdic if programmer == "xmega" else self.io.nrst
        was_held, self._is_held = self._is_held, reset in _LOW
        if self._is_held:
            self._board.stop()
            self._bootloader = None
        elif was_held and programmer == "stm32" and self.io.pdic in _HIGH:
            self._bootloader = Bootloader(self._board)
        elif was_held:
            self._board.start()

    def _rates(self) -> tuple[float, int]:
        """The target's clock, and the ADC's as a multiple of it."""
        if self._model.is_nano:
            return self.io.clkout, round(self.adc.clk_freq / self.io.clkout)
        return self.clock.clkgen_freq, self.clock._multiple

    def _deliver(self, data: bytes) -> bytes:
        if self._bootloader is not None:
            return self._bootloader.exchange(data) if self._uart._parity == "even" else b""
        hertz, multiple = self._rates()
        if self._uart._parity != "none" or abs(self._uart._baud * _CYCLES_FOR_EACH_BIT / hertz - 1) > 0.03:
            return b""
        if not self._is_armed:
            return self._board.exchange(data, None)[0]

        offset, step = (0, 1) if self._model.is_nano else (self.adc.offset, self.adc.decimate)
        skip, phase = divmod(offset, multiple)
        cycles = -(-(phase + self.adc.samples * step) // multiple)
        if cycles * multiple > _MAX_SAMPLES:
            raise ValueError(f"the virtual scope takes at most {_MAX_SAMPLES:,} ADC clocks at once")
        seed = self._random.integers(0, 256, (1, SEED_BYTES), np.uint8)
        reply, high, power = self._supply.watch(self._board, data, range(skip, skip + cycles), multiple, seed)
        if high:
            self._is_armed = False
            if not self._model.is_nano:
                vars(self.adc)["trig_count"] = high * multiple
            if self._holds(hertz * multiple / step):
                self._taken = self._digitize(power[phase::step][: self.adc.samples], multiple)
        return reply

    def _holds(self, rate: float) -> bool:
        if not (self._model.stream_rate and self.adc.stream_mode):
            return self.adc.samples <= self._model.buffer
        is_wide = self._model.is_husky and self.adc.bits_per_sample == 12
        keeps_up = rate <= self._model.stream_rate * (8 / 12 if is_wide else 1)
        if self._model.is_husky and not keeps_up:
            vars(self.adc)["errors"] = "slow FIFO overflow, "
        return keeps_up

    def _digitize(self, power: NDArray[np.int16], multiple: int) -> NDArray[np.uint16]:
        """The ADC's codes are AC-coupled and inverted, as behind a shunt. At 25 dB they span the swing."""
        mean = self._supply.mean(multiple)
        gain = 1 if self._model.is_nano else 10 ** ((self.gain.db - 25) / 20)
        self._bits = self.adc.bits_per_sample if self._model.is_husky else self._model.bits
        half = 1 << self._bits - 1
        codes = half + (mean - power.astype(np.float32)) * (gain * half / self._supply.swing)
        return np.rint(codes).clip(0, 2 * half - 1).astype(np.uint16)
