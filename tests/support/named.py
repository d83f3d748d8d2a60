"""Firmware with a planted leak of the swap bit, and a test's runs as plain arrays."""

import numpy as np

from ladderlab.campaign.plan import plan_of
from ladderlab.firmware.catalog import VARIANTS
from ladderlab.operations.x25519.ladder import swap_bits


def hardened_with(folder, statement):
    """The TOML of `hardened` with one more statement in its swap, which may use `spy` and `SWAP_BIT`."""
    source, anchor = (VARIANTS / "swap_signed.c").read_text(encoding="utf-8"), "    (void)bits;\n"
    assert anchor in source
    head = (
        "volatile uint8_t spy;\n"
        "#define SHARE(row) ((share_word *)&ladder_shares[row])[word]\n"
        "#define SWAP_BIT ((SHARE(0) ^ SHARE(1)) >> (SHARE_BITS - 1))\n"
    )
    source = source.replace(anchor, f"{anchor}    {statement}\n")
    (folder / "planted.c").write_text(source.replace("void ladder_swap(", f"{head}void ladder_swap("))
    (folder / "planted.toml").write_text('extends = "hardened"\n[parts]\nswap = "planted.c"\n')
    return folder / "planted.toml"


def steps_and_swaps(capture):
    """The steps of a plain ladder's runs with random keys as rows, and each one's swap by the RFC."""
    inputs, groups = plan_of(capture).inputs(0, len(capture))
    start, stop, _ = capture.window
    swaps = [int(bit) for key in inputs.keys[groups == 1] for bit in swap_bits(bytes(key))[start:stop]]
    return capture.traces[groups == 1].reshape(len(swaps), -1), np.array(swaps)
