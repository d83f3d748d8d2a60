# %% [markdown]
# # Lab 8. Your own countermeasure
#
# **Aims.** After this lab you can
# - write a countermeasure in C and build it into the ladder,
# - test it for correctness, timing and leakage, and attack it,
# - state what it costs and what it stops, and claim no more than you measured.

# %%
SOURCE = "simulator"  # or "board", or a folder of stored captures

import ladderlab
from ladderlab.labs import Lab, write_variant

lab = Lab(8, SOURCE)
lab

# %% [markdown]
# ## The parts of a ladder
#
# A *variant* is the ladder with one C file for each of its parts. You will replace `swap` and `start`.
# `write_variant` saves your code in `countermeasures/`. Each check builds it, compares its output with a
# reference, and runs parts of `cw check` on it, over the whole run of the simulated Cortex-M4. `ladder.h`
# gives you:
#
# | Name | Is |
# |---|---|
# | `fe` | A number modulo p: `.words[8]` of `uint32_t`, or `.bytes[32]` |
# | `l->doubled`, `l->added` | The two points, each with `fe x, z` |
# | `l->u`, `l->step` | The input point, and the number of this step |
# | `l->swaps[SCALAR_BYTES]` | The swap bits, eight in a byte |
# | `fe_mul(&r, &a, &b)`, `fe_set(&r, small)` | r = a·b, and r = small |
# | `fe_reduce(&r)` | Brings r below p. Other results may be larger by p or 2p |
# | `fe_make_nonzero(&r)` | Changes two bits so that r is not 0 modulo p |
# | `point_cswap(&p, &q, bits)` | Swaps two points by a mask, if bit 0 of `bits` is set |
# | `random_bytes(buffer, size)` | From `random.h`. Its time varies, so call it before the ladder |
#
# ### Exercise 1
# Repair `naive`. Write `swap_if` with no branch, and without `point_cswap`. Only bit 0 of `bits` is this
# step's.

# %%
SWAP = """
#include "ladder.h"

static void swap_if(fe *a, fe *b, uint8_t bits)
{
    // BEGIN SOLUTION
    uint32_t mask = -(uint32_t)(bits & 1);
    __asm__("" : "+r"(mask)); /* or the compiler may see the two cases, and branch */
    for (unsigned i = 0; i < 8; i++) {
        uint32_t difference = (a->words[i] ^ b->words[i]) & mask;
        a->words[i] ^= difference;
        b->words[i] ^= difference;
    }
    // END SOLUTION
}

void ladder_swap(ladder *l, uint8_t bits)
{
    swap_if(&l->doubled.x, &l->added.x, bits);
    swap_if(&l->doubled.z, &l->added.z, bits);
}
"""
steady = write_variant("steady", extends="naive", swap=SWAP)

# %%
lab.check(1, steady)

# %% [markdown]
# ### Exercise 2
# Write lab 5's randomization in C: start from (μ : 0) and (λu : λ). Reduce λu, or its lowest bit gives away
# that of u. The rest comes from `rand`. The check looks at both factors in many runs, and then
# runs a t-test of fixed against random points.

# %%
START = """
#include "ladder.h"
#include "random.h"

void ladder_start(ladder *l)
{
    fe_set(&l->doubled.x, 1);
    fe_set(&l->doubled.z, 0);
    l->added.x = l->u;
    fe_set(&l->added.z, 1);
    // BEGIN SOLUTION
    random_bytes(l->added.z.bytes, 32);
    fe_make_nonzero(&l->added.z);
    fe_mul(&l->added.x, &l->added.z, &l->u);
    fe_reduce(&l->added.x);
    random_bytes(l->doubled.x.bytes, 32);
    fe_make_nonzero(&l->doubled.x);
    // END SOLUTION
}
"""
scaled = write_variant("scaled", extends="rand", start=START)

# %%
lab.check(2, scaled)

# %% [markdown]
# ### Exercise 3
# In lab 6 the swap failed a t-test of fixed against random *keys*. Hide it in all 255 steps. Split each swap
# in two, after Itoh and others: one by a random bit r, and one by r xor the swap bit. Each alone is random.
#
# The ladder rotates `l->swaps[l->step / 8]` left by one bit before each step, and passes it as `bits`. Do the
# same to your masks with `rotate_left(byte)`, which returns the rotated byte.

# %%
SPLIT = """
#include "ladder.h"
#include "random.h"

static uint8_t masks[SCALAR_BYTES];

/* Runs once, before step 0. Draw the masks, and xor them into l->swaps. */
void ladder_swap_prepare(ladder *l)
{
    // BEGIN SOLUTION
    random_bytes(masks, sizeof masks);
    for (unsigned i = 0; i < SCALAR_BYTES; i++)
        l->swaps[i] ^= masks[i];
    // END SOLUTION
}

void ladder_swap(ladder *l, uint8_t bits)
{
    point_cswap(&l->doubled, &l->added, bits);
    // BEGIN SOLUTION
    uint8_t *mask = &masks[l->step / 8];
    *mask = rotate_left(*mask);
    point_cswap(&l->doubled, &l->added, *mask);
    // END SOLUTION
}
"""
mine = write_variant("mine", extends=scaled, swap=SPLIT)

# %%
lab.check(3, mine)

# %% [markdown]
# ## Evaluate it
#
# Here is lab 6's test with its control. With `SOURCE = "board"` it runs on your board, whose leaks may differ
# from the simulator's. No stored capture can be of your code, so any other `SOURCE` simulates it.

# %%
rig = {"target": lab.target, "scope": lab.scope, "traces": 300 if lab.short else 2000}
result = ladderlab.tvla(variant=mine, inputs="fixed-vs-random-key", steps=(4, 5), seed=8, **rig)
print(result.verdict)
result

# %% [markdown]
# Now the attacks of the course, on parts of the ladder of the simulated Cortex-M4. Predict each verdict
# before you run it.

# %%
results = {}
for name, traces, steps in (
    ("cpa", 24, 40),
    ("template", 1, 40),
    ("horizontal", 1, 64),
    ("collision", 1, 200),
    ("low-order", 1, 64),
):
    found = ladderlab.attack(name, variant=mine, traces=traces, steps=(0, steps), scope="sim", seed=8)
    results[name] = found
    print(f"{name}: {found.verdict.upper()}\n    {found.reason}")

# %%
variants = {"base": "base", "steady": steady, "rand": "rand", "mine": mine, "hardened": "hardened"}
cycles = [ladderlab.run(key=bytes(32), variant=each, scope="sim").cycles for each in variants.values()]

with lab.plot("The cost on a Cortex-M4", "thousands of cycles", "", origin="simulated") as axes:
    colours = ["grey", "#0072B2", "grey", "#0072B2", "grey"]
    bars = axes.barh(list(variants), [each / 1000 for each in cycles], color=colours)
    axes.bar_label(bars, [f" {each / cycles[0]:.2f} × base" for each in cycles])
    axes.margins(x=0.15)
    axes.invert_yaxis()

# %% [markdown]
# ### Exercise 4
# You are writing the data sheet. Give the set of the names of the attacks that you have *evidence* of
# stopping.

# %%
stopped = {name for name, found in results.items() if found.verdict == "nothing found"}  # SOLUTION

# %%
lab.check(4, stopped, results)

# %% [markdown]
# **Discuss.** Your swap passed the t-test. Why does one trace still give its bits away, even to
# `horizontal`, when each of your two swaps is by a random bit?
#
# BEGIN SOLUTION
# The points come out of the two swaps with the values that went in, so a collision shows where they went.
# Zero is still zero on a point of low order, until the point is validated. The t-test sees neither: it looks
# at one sample at a time, on ordinary points. And one trace shows each share as plainly as it showed the
# bit in lab 6, so `horizontal` clusters both and xors them.
# END SOLUTION
#
# ## Project
#
# Stop one more attack, for as few cycles as you can. You might validate the point, or scale both points by a
# new factor in each step. Then run every assessment, in a terminal in this folder, and hand in the report
# with a paragraph on what it does not show:
#
# ```sh
# cw evaluate --variant base --variant countermeasures/mine.toml --out report
# ```
