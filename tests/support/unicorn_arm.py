"""Calls the routines of an Arm image on Unicorn, an emulator that shares nothing with ours."""

import random

REGISTERS = [*(f"r{number}" for number in range(13)), "lr"]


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
        self.engine.mem_write(self.ram, b"".join(element.to_bytes(32, "little") for element in elements))
        self.engine.emu_start(self.program.symbol(name) | 1, self.stop, count=100_000)
        after = {register: self.engine.reg_read(self.ids[register]) for register in before}
        places = range(self.ram, self.ram + 32 * len(elements), 32)
        return before, after, tuple(int.from_bytes(self.engine.mem_read(at, 32), "little") for at in places)
