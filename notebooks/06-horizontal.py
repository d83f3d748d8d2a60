# %% [markdown]
# # Lab 6. Horizontal attacks
#
# **Aims.** After this lab you can
# - explain why randomized coordinates do not protect the swap,
# - recover a key from one trace by clustering, without the point, a clone or a leakage model,
# - choose a leakage test that would have warned you.

# %%
SOURCE = "simulator"  # or "board", or a folder of stored captures

import numpy as np

import ladderlab
from ladderlab.labs import Lab, as_bits, key_from_swap_bits, plot_trace, split_steps

lab = Lab(6, SOURCE)
lab

# %% [markdown]
# ## The steps are the traces
#
# CPA is *vertical*: it compares one moment across many runs. A *horizontal* attack compares the steps of one
# run, so new randomness in each run is no obstacle. This is the constant-time swap, for each word of the two
# points:
#
# ```c
# mask = -bit;                       // all zeros or all ones
# difference = (p[i] ^ q[i]) & mask; // zero, or a random word
# p[i] ^= difference;
# q[i] ^= difference;
# ```
#
# Its time does not depend on the bit, but its data do, whatever λ is. We take **one** trace of `rand`, which
# passed every test of lab 5, and follow the idea of Nascimento and Chmielewski (2017).

# %%
STEPS = 48 if lab.short else 255
# A Husky records only the swap of each step, and so has room for all 255 of one run.
steps = split_steps(lab.swaps("rand", STEPS))[0]
# The swap opens the step. It takes about 200 cycles on Arm and 1,000 on an AVR.
start = steps[:, : 1200 if lab.word_bytes == 1 else 300]

with lab.plot("The start of every step, laid over each other", "sample within the step", "power") as axes:
    axes.plot(start.T, color="#0072B2", linewidth=0.3, alpha=0.25)
    axes.margins(x=0)

# %% [markdown]
# The instructions dominate, as in lab 4. Where the line is thick, the steps differ: those are the *points of
# interest*.
#
# ### Exercise 1
# `rows` has one step in each row. Return the numbers of the `count` columns with the largest variance, in
# rising order.


# %%
def most_varying(rows, count):
    # BEGIN SOLUTION
    return np.sort(np.argsort(rows.var(axis=0))[-count:])
    # END SOLUTION


# %%
lab.check(1, most_varying)

# %%
rows = (start - start.mean(axis=0))[:, most_varying(start, 50)]

with lab.plot("The first 48 steps at 50 points of interest", "point of interest", "step", height=4.5) as axes:
    image = axes.imshow(rows[:48], aspect="auto", cmap="RdBu_r", clim=np.array([-2, 2]) * rows.std())
    axes.figure.colorbar(image, label="power, less the average step")
    axes.grid(False)

# %% [markdown]
# There are two kinds of row. Many samples rise and fall together with the swap bit, so that pattern is the
# direction in which the rows vary most: their first *principal component*. Projecting on it gives one number
# for each step.

# %%
direction = np.linalg.svd(rows, full_matrices=False)[2][0]
projection = rows @ direction

with lab.plot("The steps along the first principal component", "projection", "steps") as axes:
    axes.hist(projection, bins=60)

# %% [markdown]
# ### Exercise 2
# Write *2-means* clustering. Start with one centre at the lowest value and one at the highest. Give each
# value to the nearer centre, move each centre to the mean of its values, and repeat ten times. Return an
# array that is `True` for the upper group.


# %%
def two_means(values):
    # BEGIN SOLUTION
    low, high = values.min(), values.max()
    for _ in range(10):
        upper = values > (low + high) / 2
        low, high = values[~upper].mean(), values[upper].mean()
    return upper
    # END SOLUTION


# %%
lab.check(2, two_means)
upper = two_means(projection)

# %% [markdown]
# ### Exercise 3
# Clustering does not say which group swaps, and the sign of a principal component is arbitrary. Use what you
# know of every X25519 key, and return the swap bits as a string. Its first step always swaps, and its last
# step, number 254, never does.
#
# If you have all 255 steps, go by the last, and set the first bit yourself. Without randomization, step 0
# swaps little more than zeros and ones, and so lands in the group that does not swap.


# %%
def read_swaps(upper):
    # BEGIN SOLUTION
    swapping = not upper[-1] if len(upper) == 255 else upper[0]
    return "1" + "".join("1" if group == swapping else "0" for group in upper[1:])
    # END SOLUTION


# %%
lab.check(3, read_swaps, upper)

# %%
bits = as_bits(read_swaps(upper))
if len(bits) == 255:
    key = key_from_swap_bits(bits)
    public_key = ladderlab.run(key=key, scope="sim").output
    print("Key:", key.hex(), "\nIt gives the public key:", public_key == lab.public_key)
else:
    print(f"A short window gave the top {len(bits)} bits: {bits}")

swapped = np.array([bit == "1" for bit in bits])
with lab.plot(
    "Steps that swap, less steps that do not", "sample within the step", "difference of means"
) as axes:
    plot_trace(axes, steps[swapped].mean(axis=0) - steps[~swapped].mean(axis=0))

# %% [markdown]
# ## The test that would have warned us
#
# Lab 5 varied the *point*, and both groups had the same swap bits. Vary the *key*, and `rand` fails at once.

# %%
result = ladderlab.tvla(lab.capture("rand", inputs="fixed-vs-random-key", traces=200, steps=(4, 5)))
print(result.verdict)
result

# %% [markdown]
# ## Hiding the swap is not enough
#
# A step loads the numbers that the step before it stored, and the swap bit decides which goes where. The
# `collision` attack matches those stores with those loads, and never looks at the swap. So `hardened` splits
# the swap bit in two random shares, *and* scales the points anew in each step. These run on the simulated
# Cortex-M4, whatever `SOURCE` is.

# %%
for name, variant, window in (("collision", "rand", "all"), ("horizontal", "hardened", "136:200")):
    found = ladderlab.attack(name, variant=variant, traces=1, steps=window, scope="sim", seed=6)
    print(f"{name} on {variant}: {found.verdict} ({found.bits_right:.0%} of {found.bits_scored} bits right)")

cycles = {
    variant: ladderlab.run(key=bytes(32), variant=variant, scope="sim").cycles
    for variant in ("rand", "hardened")
}
print(f"hardened takes {cycles['hardened'] / cycles['rand']:.1f} times as long as rand.")

# %% [markdown]
# **Discuss.** *Scalar blinding* adds a new random multiple of the group's order to the key in each run, so
# the swap bits differ every time. Would that alone stop your attack? And why is "nothing found" not
# "secure"?
#
# BEGIN SOLUTION
# No. One trace gives all the bits of the blinded scalar, which works as well as the key. Blinding only stops
# the attacker from averaging several traces. "Nothing found" says that this attack fails here, and succeeds
# on the same firmware with the plain swap. Its shares are too faint to cluster, but an attack that learns
# them on a clone may still combine them.
# END SOLUTION
