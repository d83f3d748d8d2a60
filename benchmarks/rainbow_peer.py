"""Prints the millions of instructions per CPU-second that rainbow traces, with register leakage.

    python benchmarks/rainbow_peer.py FIRMWARE.elf

rainbow needs an environment of its own, so this imports nothing of ours. It runs the start of X25519.
"""

import sys
import time

from rainbow import TraceConfig
from rainbow.generics import rainbow_cortexm
from rainbow.leakage_models import HammingDistance

INSTRUCTIONS = 60_000
RAM = 0x20000000

if __name__ == "__main__":
    emulator = rainbow_cortexm(trace_config=TraceConfig(register=HammingDistance()))
    emulator.load(sys.argv[1], typ=".elf")
    emulator.setup()
    for start, size in ((RAM, 0x4000), (0x40020000, 0x1000), (0x48000000, 0x1000)):
        emulator.map_space(start, start + size - 1)
    emulator[RAM + 0x1000] = bytes(range(96))
    for index in range(3):
        emulator[f"r{index}"] = RAM + 0x1000 + 32 * index
    began = time.process_time()
    emulator.start(emulator.functions["x25519"], 0, count=INSTRUCTIONS)
    if len(emulator.trace) < INSTRUCTIONS // 4:
        sys.exit("rainbow stopped early")
    print(INSTRUCTIONS / (time.process_time() - began) / 1e6)
