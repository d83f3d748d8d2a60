"""The AVR of an XMEGA."""

from ladderlab.firmware.cores._avr import DATA_SPACE, Avr, family_of
from ladderlab.firmware.cores._base import DataLayout, Image, Section, data_within

# These are the XMEGAs whose return addresses take three bytes, as e_flags numbers them.
_FAMILIES = (106, 107)


class Xmega(Avr):
    name = "avr"
    title = "AVR XMEGA"
    modelled = "the XMEGA with 128 KB or more"
    default_target = "xmega"
    position = 3
    mac_timing = "atmega-mac"
    timings = ("xmega", "atmega", mac_timing)
    foreign_timings = (mac_timing,)
    peripherals = ("xmega",)

    def claims(self, image: Image) -> bool:
        return family_of(image) in _FAMILIES

    def place_data(self, sections: list[Section], ram_start: int, entry: int) -> DataLayout:
        return data_within(range(ram_start, DATA_SPACE), sections)


CORE = Xmega()
