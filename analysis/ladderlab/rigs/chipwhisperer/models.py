"""What each scope can do. The figures are from NewAE's documentation and the `chipwhisperer` package."""

from dataclasses import dataclass

USB_VENDOR = 0x2B3E


@dataclass(frozen=True)
class Model:
    name: str
    """As `chipwhisperer.scope(name=...)` takes it."""
    usb_product: int
    bits: int
    buffer: int
    """The most samples that every unit is known to hold."""
    multiples: tuple[int, ...]
    """The samples in each clock cycle that it can take."""
    gains: tuple[float, float] | None
    """The lowest and highest in dB, or None for a fixed gain."""
    stream_rate: float = 0
    """The most samples a second that it streams safely."""

    @property
    def is_nano(self) -> bool:
        """The Nano has no FPGA, so no offset, trigger count or PDI programmer."""
        return self.name == "Nano"

    @property
    def is_husky(self) -> bool:
        return self.name.startswith("Husky")


_ANY = tuple(range(1, 17))

MODELS = {
    model.name: model
    for model in (
        Model("Nano", 0xACE0, 8, 50_000, (1, 2), None),
        Model("Lite", 0xACE2, 10, 24_400, (1, 4), (-6.5, 56)),
        Model("Pro", 0xACE3, 10, 96_000, (1, 4), (-6.5, 56), 10e6),
        Model("Husky", 0xACE5, 12, 131_070, _ANY, (-15, 65), 20e6),
        Model("HuskyPlus", 0xACE6, 12, 327_828, _ANY, (-15, 65), 20e6),
    )
}
