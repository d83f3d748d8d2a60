"""simavr's ATmegas, as an oracle for state and cycles."""

import shutil
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

RAM_SIZE = 0x200
LAYOUT = struct.Struct(f"<5I32s{RAM_SIZE}s")


class State(NamedTuple):
    pc: int
    cycles: int
    sreg: int
    sp: int
    rampz: int
    registers: bytes
    ram: bytes


def build_simavr(folder, missing):
    """Gives a function that runs jobs on an image. A job is a number of steps and a state."""
    driver = folder / "driver"
    source = Path(__file__).resolve().parents[1] / "avr" / "simavr_driver.c"
    if not shutil.which("cc") or not Path("/usr/include/simavr").is_dir():
        missing("simavr (the packages libsimavr-dev, libelf-dev and gcc)")
    flags = ["-O1", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *flags, source, "-o", driver, "-lsimavr", "-lelf"], check=True)

    def run(image, jobs, chip="atmega2560", ram=0x2000):
        """The default RAM is that which an ATmega2560 and an ATxmega128D4 both have."""
        request = [struct.pack("<I", len(image)), image]
        request += [struct.pack("<I", steps) + LAYOUT.pack(*state) for steps, state in jobs]
        reply = subprocess.run(
            [driver, chip, str(ram)], input=b"".join(request), stdout=subprocess.PIPE, check=True
        ).stdout
        # For some chips simavr prints a line of its own first.
        return [State(*fields) for fields in LAYOUT.iter_unpack(reply[-len(jobs) * LAYOUT.size :])]

    return run
