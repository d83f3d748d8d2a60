"""The part of `usb1` that the `chipwhisperer` package calls, for virtual devices alone."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from unittest.mock import patch

import usb1

from ladderlab.rigs.chipwhisperer.models import USB_VENDOR
from ladderlab.rigs.virtual.stream import Transfer

if TYPE_CHECKING:
    from ladderlab.rigs.virtual.device import Device

_PRODUCT_NAMES = {"Pro": "CW1200", "HuskyPlus": "Husky Plus"}


@contextmanager
def only_on_the_bus(devices: Iterable[Device]) -> Iterator[None]:
    """Within this, the package finds these devices and no real one. What it opens stays virtual."""
    with patch.object(usb1, "USBContext", lambda: _Context(devices)):
        yield


def _product(device: Device) -> str:
    return f"ChipWhisperer {_PRODUCT_NAMES.get(device.model.name, device.model.name)}"


class _Context:
    def __init__(self, devices: Iterable[Device]) -> None:
        self._devices = devices
        self.opened: Device | None = None

    def open(self) -> None:
        """There is no library to load."""

    def close(self) -> None:
        """There is nothing to free."""

    def getDeviceIterator(self, skip_on_error: bool) -> list[_Listing]:
        return [_Listing(device, self) for device in self._devices if device.is_plugged_in]

    def handleEvents(self) -> None:
        assert self.opened is not None
        self.opened.stream.complete_transfers()


class _Listing:
    def __init__(self, device: Device, context: _Context) -> None:
        self._device, self._context = device, context

    def getVendorID(self) -> int:
        return USB_VENDOR

    def getProductID(self) -> int:
        return self._device.model.usb_product

    def getProduct(self) -> str:
        return _product(self._device)

    def getSerialNumber(self) -> str:
        return self._device.serial

    def open(self) -> Handle:
        if self._device.is_open:
            raise usb1.USBErrorAccess
        handle, self._context.opened = Handle(self._device), self._device
        self._device.holder = weakref.ref(handle)
        return handle


class Handle:
    """An open device. The package closes it by dropping it."""

    def __init__(self, device: Device) -> None:
        self._device = device

    @property
    def _reached(self) -> Device:
        if self._device.holder is None:
            raise usb1.USBErrorNoDevice
        return self._device

    def close(self) -> None:
        self._device.holder = None

    def claimInterface(self, number: int) -> None:
        """To open a virtual device is to claim it."""

    def getProduct(self) -> str:
        return _product(self._reached)

    def getSerialNumber(self) -> str:
        return self._reached.serial

    def controlWrite(
        self, kind: int, request: int, value: int, index: int, data: Iterable[int], timeout: float
    ) -> None:
        if (write := self._reached.writes.get(request)) is None:
            raise usb1.USBErrorPipe
        write(value, bytes(data))

    def controlRead(
        self, kind: int, request: int, value: int, index: int, size: int, timeout: float
    ) -> bytearray:
        if (read := self._reached.reads.get(request)) is None:
            raise usb1.USBErrorPipe
        return bytearray(read(value, size)[:size])

    def bulkWrite(self, endpoint: int, data: Iterable[int], timeout: float) -> None:
        self._reached.bulk_write(bytes(data))

    def bulkRead(self, endpoint: int, size: int, timeout: float) -> bytearray:
        if (data := self._reached.bulk_read(size)) is None:
            raise usb1.USBErrorTimeout
        return bytearray(data)

    def getTransfer(self) -> Transfer:
        return Transfer(self._reached.stream)
