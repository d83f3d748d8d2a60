"""What each scope can do. The figures are from NewAE's documentation and the `chipwhisperer` package."""

from dataclasses import dataclass

USB_VENDOR = 0x2B3E
# A Pro streams in blocks of this many bytes, each of which starts with the sync byte.
STREAM_BLOCK, SYNC_BYTE = 4096, 0xAC


@dataclass(frozen=True)
class ScopeModel:
    """One kind of ChipWhisperer scope, and its limits."""

    name: str
    """The model's name, as `chipwhisperer.scope(name=...)` takes it."""
    usb_product: int
    bits: int
    buffer: int
    """The most samples that every unit is known to hold."""
    multiples: tuple[int, ...]
    """The numbers of samples that the scope can take in each clock cycle."""
    gains: tuple[float, float] | None
    """The lowest and the highest gain in dB. It is None for a fixed gain."""
    stream_rate: float = 0
    """The most samples a second that the scope streams safely."""

    def rails(self, bits: int) -> tuple[int, int]:
        """The lowest and the highest sample, when the ADC gives `bits` bits."""
        half = 1 << self.bits - 1
        return -half, half - (1 << self.bits - bits)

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
        ScopeModel("Nano", 0xACE0, 8, 50_000, (1, 2), None),
        ScopeModel("Lite", 0xACE2, 10, 24_400, (1, 4), (-6.5, 56)),
        ScopeModel("Pro", 0xACE3, 10, 96_000, (1, 4), (-6.5, 56), 10e6),
        ScopeModel("Husky", 0xACE5, 12, 131_070, _ANY, (-15, 65), 20e6),
        ScopeModel("HuskyPlus", 0xACE6, 12, 327_828, _ANY, (-15, 65), 20e6),
    )
}
