"""Calls the routines of an Arm image on Unicorn, an emulator that shares nothing with ours."""

import random
import re

REGISTERS = [*(f"r{number}" for number in range(13)), "lr"]


def named_registers(text):
    """The set that "r1, r4-r6, lr" stands for."""
    ranges = re.findall(r"r(\d+)(?:-r(\d+))?", text)
    numbers = {number for first, last in ranges for number in range(int(first), int(last or first) + 1)}
    return {f"r{number}" for number in numbers} | set(re.findall("lr", text))


class Machine:
    def __init__(self, missing, firmware):
        try:
            import unicorn
        except ImportError:
            missing("unicorn")
        self.firmware, self.program = firmware, firmware.program
        self.engine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.ids = {
            name: getattr(unicorn.arm_const, f"UC_ARM_REG_{name.upper()}") for name in [*REGISTERS, "sp"]
        }
        chip = firmware.target.chip
        self.engine.mem_map(*chip["flash"])
        self.engine.mem_map(*chip["ram"])
        for address, data in self.program.segments:
            self.engine.mem_write(address, data)
        self.ram, self.stack, self.stop = chip["ram"][0], sum(chip["ram"]), sum(chip["flash"]) - 4

    def call(self, name, arguments, elements):
        """The registers before and after, and what has become of the elements, which start the RAM."""
        rng = random.Random(name)
        before = {register: rng.getrandbits(32) for register in REGISTERS}
        before |= dict(zip(REGISTERS, arguments, strict=False)) | {"sp": self.stack, "lr": self.stop | 1}
        for register, value in before.items():
            self.engine.reg_write(self.ids[register], value)
        size = self.firmware.operation.ladder.value_bytes
        self.engine.mem_write(self.ram, b"".join(element.to_bytes(size, "little") for element in elements))
        self.engine.emu_start(self.program.symbol(name) | 1, self.stop, count=100_000)
        after = {register: self.engine.reg_read(self.ids[register]) for register in before}
        places = range(self.ram, self.ram + size * len(elements), size)
        return before, after, tuple(int.from_bytes(self.engine.mem_read(at, size), "little") for at in places)
