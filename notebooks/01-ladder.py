# %% [markdown]
# # Lab 1. X25519 on a board
#
# **Aims.** After this lab you can
# - say how the key steers the Montgomery ladder,
# - find the ladder's steps in a power trace,
# - recover a key from firmware that branches on it, by its timing and by eye.
#
# Run the cells in order. Each exercise has a gap, marked `...`, and a cell after it that checks your answer.
# A check also tries your function on other victims. Bits may be a string or a list: `as_bits` reads either.

# %%
SOURCE = "simulator"  # or "board", or a folder of stored captures

import numpy as np
from scipy import ndimage, signal

import ladderlab
from ladderlab.labs import Lab, as_bits, cut_steps, key_from_swap_bits, plot_trace, split_steps

lab = Lab(1, SOURCE)
lab

# %% [markdown]
# ## The key exchange
#
# X25519 multiplies a point of an elliptic curve by a secret key. Alice and Bob each publish their key times
# the base point. Each then multiplies the other's point by their own key, and both get the same secret. Here
# the microcontroller does all four multiplications.


# %%
def x25519(key, point=bytes([9] + [0] * 31)):
    return ladderlab.run(key=key, point=point, target=lab.target, scope=lab.scope).output


rng = np.random.default_rng(1)
alice, bob = rng.bytes(32), rng.bytes(32)
print("Alice gets", x25519(alice, x25519(bob)).hex())
print("Bob gets  ", x25519(bob, x25519(alice)).hex())

# %% [markdown]
# ## The ladder
#
# The firmware holds two points, and takes one step for each key bit, from bit 254 down to bit 0:
#
# ```text
# for i in 0 .. 254:
#     if bit (254 - i) of the key differs from bit (255 - i): swap the two points
#     second = first + second
#     first  = 2 * first
# ```
#
# The arithmetic is the same in every step. The key decides only the 255 **swap bits**, and whoever learns
# them has the key. A key is *clamped* before use: bit 255 is 0, bit 254 is 1, and the lowest three are 0. So
# **step 0 always swaps**.
#
# ### Exercise 1
# Return the swap bits of a clamped key as a string of 255 characters `0` and `1`, step 0 first.


# %%
def swap_bits(key):
    k = int.from_bytes(key, "little")
    # BEGIN SOLUTION
    return f"{k ^ (k >> 1):0255b}"
    # END SOLUTION


# %%
lab.check(1, swap_bits)

# %% [markdown]
# ## The ladder in a trace
#
# A chip's power depends on the instruction that it runs and on the data that it moves. This trace has one
# sample for each clock cycle, over the first steps of `base`, a constant-time ladder. A moving average shows
# the rhythm. On a real board, more power reads lower.

# %%
base = lab.capture("base", inputs="fixed", traces=1, steps=(0, 6))
trace = base.traces[0].astype(float)

with lab.plot("The first steps of base", "sample (clock cycle)", "power") as axes:
    plot_trace(axes, trace, color="lightgrey", label="trace")
    plot_trace(
        axes, ndimage.uniform_filter1d(trace, len(trace) // 200), linewidth=1.2, label="moving average"
    )

# %% [markdown]
# The humps are multiplications of 255-bit numbers. To measure the period, slide the trace along itself and
# see where it matches: that is its *autocorrelation*.

# %%
centred = trace - trace.mean()
match = signal.correlate(centred, centred)[len(trace) - 1 :] / (centred @ centred)

with lab.plot("The trace against itself", "shift (samples)", "autocorrelation") as axes:
    plot_trace(axes, match)

# %% [markdown]
# ### Exercise 2
# How many samples does one step take? Find it in `match`. Small shifts always match well, so skip the first
# 1,000.

# %%
step_length = 1000 + np.argmax(match[1000:])  # SOLUTION

# %%
lab.check(2, step_length, base)

# %% [markdown]
# ## Breaking `naive` by its timing
#
# The variant `naive` swaps as the pseudocode does, with an `if`. Time it and `base` on keys of your own.
# (A Nano cannot count cycles, and stored captures have no counts: these are then simulated.)

# %%
own_keys = [key_from_swap_bits("1" * count + "0" * (255 - count)) for count in (20, 80, 140, 200)]
own_swaps = [as_bits(swap_bits(key)).count("1") for key in own_keys]
own_cycles = [lab.timed("naive", key).cycles for key in own_keys]
victim = lab.timed("naive")
victim_cycles = victim.cycles

with lab.plot("The time of one X25519", "swaps in the key", "cycles", origin=victim.origin) as axes:
    axes.plot(own_swaps, own_cycles, "o-", label="naive")
    axes.plot(own_swaps, [lab.timed("base", key).cycles for key in own_keys], "s-", label="base")
    axes.axhline(victim_cycles, color="black", linestyle="--", label="naive, victim's key")

# %% [markdown]
# ### Exercise 3
# Return how many times a key swaps, from its `cycles` and from the swaps and cycles of your own keys.
# `np.polyfit(x, y, 1)` gives a line's slope and intercept.


# %%
def count_swaps(own_swaps, own_cycles, cycles):
    # BEGIN SOLUTION
    slope, intercept = np.polyfit(own_swaps, own_cycles, 1)
    return round((cycles - intercept) / slope)
    # END SOLUTION


# %%
lab.check(3, count_swaps, own_swaps, own_cycles, victim_cycles)
print("The victim swaps", count_swaps(own_swaps, own_cycles, victim_cycles), "times.")

# %% [markdown]
# ## Breaking `naive` by eye
#
# The total time says how often the key swaps, which is worth about 4 of its 251 secret bits. A trace says
# *when*. `cut_steps` cuts it wherever it looks like the end of a step of `base`. Each row below is the start
# of one step.

# %%
windows = [(first, first + 4) for first in range(0, 24, 4)] if lab.short else [(0, 255)]
model = split_steps(base)[0, 2:].mean(axis=0)
steps = []
for window in windows:
    steps += cut_steps(lab.capture("naive", inputs="fixed", traces=1, steps=window), model)

shown = min(len(model) // 3, 1500 if lab.word_bytes > 1 else 3000)
rows = ndimage.uniform_filter1d([step[:shown] for step in steps[:12]], shown // 40)
with lab.plot("The start of 12 steps of naive", "sample within the step", "step", height=6.5) as axes:
    for number, row in enumerate(rows):
        axes.plot(number - (row - rows.mean()) / np.ptp(rows), color="#0072B2", linewidth=1)
    axes.set(yticks=range(12), ylim=(11.8, -0.8), xlim=(0, shown))

# %% [markdown]
# ### Exercise 4
# Read the first 12 swap bits from the plot, and type them as a string. Step 0 swaps, and a swap delays all
# that follows it. (Step 0 also looks a little odd, because it computes on zeros and ones.)

# %%
by_eye = "100001000011"  # SOLUTION

# %%
lab.check(4, by_eye)

# %%
durations = np.array([len(step) for step in steps])

with lab.plot("How long each step of naive takes", "step", "samples") as axes:
    axes.plot(durations, ".")

# %% [markdown]
# ### Exercise 5
# Turn an array of `durations` into a string of swap bits.


# %%
def read_durations(durations):
    # BEGIN SOLUTION
    middle = (durations.min() + durations.max()) / 2
    return "".join("1" if duration > middle else "0" for duration in durations)
    # END SOLUTION


# %%
lab.check(5, read_durations, durations)
bits = as_bits(read_durations(durations))

# %% [markdown]
# An attacker needs nobody to check the answer: the right key gives the victim's public key.

# %%
if len(bits) == 255:
    key = key_from_swap_bits(bits)
    print("Key:", key.hex(), "\nIt gives the public key:", x25519(key) == lab.public_key)
else:
    print(f"A short window gave the top {len(bits)} bits. The other steps give the rest in the same way.")

# %% [markdown]
# ## Finding the fault in the source
#
# A developer need not attack. `ladderlab.timing` follows the key through the machine code on the simulator,
# and names each branch that depends on it.

# %%
for variant in ("naive", "base"):
    result = ladderlab.timing(target=lab.target, variant=variant, runs=16, scope="sim", seed=1)
    print(f"{variant}: {result.verdict}")
    for finding in result.findings:
        if finding.file:
            print(f"    {finding.kind} at {finding.file}:{finding.line}")

# %% [markdown]
# **Discuss.** Would a random delay after each X25519 protect `naive`?
#
# BEGIN SOLUTION
# No. It blurs the total time until the attacker averages a few runs, and it leaves each step's duration in
# the trace as it was. The cure is that of `base`: run the same instructions whatever the bit is.
# END SOLUTION
