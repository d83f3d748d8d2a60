"""The numbers and strings of DWARF debug information.

pyelftools reads DWARF too, but not with the 16-bit addresses of AVR and MSP430 images.
"""

_MAX_TEXT = 4096


class Reader:
    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data, self.position = data, position

    def __bool__(self) -> bool:
        return self.position < len(self.data)

    def take(self, size: int) -> bytes:
        self.position += size
        if self.position > len(self.data):
            raise ValueError("the debug information is cut short")
        return self.data[self.position - size : self.position]

    def fixed(self, size: int, signed: bool = False) -> int:
        return int.from_bytes(self.take(size), "little", signed=signed)

    def leb128(self, signed: bool = False) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.fixed(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value - (0x80 << shift) if signed and byte & 0x40 else value
        raise ValueError("a number in the debug information has no end")

    def text(self) -> str:
        size = self.data.index(0, self.position, self.position + _MAX_TEXT) - self.position
        return self.take(size + 1)[:-1].decode("utf-8", "replace").replace("\\", "/")
