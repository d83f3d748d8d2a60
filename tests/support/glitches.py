"""What the tests know of the virtual scopes' glitches."""

EVERY_GLITCH = [
    *((model, kind) for model in ("Lite", "Pro", "Husky", "HuskyPlus") for kind in ("clock", "voltage")),
    ("Nano", "voltage"),
]
HUSKY_STEPS = 4592


def working(model, kind="clock"):
    """The keywords of a glitch that skips instructions on a virtual board."""
    width, offset = 22, -25 if kind == "clock" else 25
    if model.startswith("Husky"):
        width, offset = (each * HUSKY_STEPS // 100 for each in (width, offset))
    if model == "Nano":
        kind, width, offset = "voltage", 4, 0
    return {"glitch": kind, "glitch_width": width, "glitch_offset": offset}


def is_on(device):
    """Whether a glitch could reach the board, by the bits that NewAE's package writes."""
    if device.model.is_nano:
        return any(device.stored[0x2C][4:])
    registers = device.registers
    return bool(registers.byte("CW_IOROUTE", 4) & 3) or registers["CW_EXTCLK"] >> 5 & 3 == 3
