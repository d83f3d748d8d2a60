"""Prints the ChaCha20 block function without MSP430X instructions, so that it suits every field."""

from chacha_block import block
from cpux import CPUX, SERIES_1, SERIES_1_MAC

print(block([CPUX, SERIES_1, SERIES_1_MAC]))
