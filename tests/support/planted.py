"""Variants with a flaw put in on purpose, built the way a user's own variant is."""

_SOURCE = """#include "ladder.h"
#include "random.h"

static volatile uint8_t sink;

void ladder_swap(ladder *l, uint8_t bits)
{{
    (void)sink;
    {line}
    {swap}
}}
"""
PLANTED_LINE = 9


def plant(folder, line, *, extends="base", swap="point_cswap(&l->doubled, &l->added, bits);"):
    """The TOML of a variant that runs one more `line` of C in each step. Bit 0 of `bits` is the swap bit."""
    (folder / "planted.c").write_text(_SOURCE.format(line=line, swap=swap), encoding="utf-8")
    toml = folder / "planted.toml"
    toml.write_text(f'extends = "{extends}"\n[parts]\nswap = "planted.c"\n', encoding="utf-8")
    return toml
