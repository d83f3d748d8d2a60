"""Prints the ChaCha20 block function."""

from chacha_block import block
from cpux import CPUX

print(block([CPUX]))
