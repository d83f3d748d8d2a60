# %% [markdown]
# # Lab 10. Profiled attacks and calibration
#
# **Aims.** After this lab you can
# - learn on a clone how the swap shows, and read another key through noise with that profile,
# - measure in bits what a profile knows, on runs that it has not seen,
# - fit a simulator to a board, and say how far to trust it.

# %%
SOURCE = "simulator"  # or "board", or a folder of stored captures

import numpy as np

import ladderlab
from ladderlab.labs import Lab, State, as_bits, key_from_swap_bits, ladder_step, plot_trace, split_steps

lab = Lab(10, SOURCE)
lab

# %% [markdown]
# ## Learning on a clone
#
# Lab 6 found the swaps of `rand` with no knowledge, because they stood far above the noise. An attacker with
# a clone can do with much less. They run keys of their own, and learn what a step looks like with and without
# a swap. That is a *profile*, or a *template* in the sense of Chari, Rao and Rohatgi (2002). Unlike the
# online templates of lab 4, it is made once, before the attack, and needs no point. So λ does not hinder it.
#
# We take two runs of the clone, one to learn from and one to test on, and one run of the victim.

# %%
STEPS = 48 if lab.short else 255
rng = np.random.default_rng(10)


def swap_samples(**key):
    """The start of each step of one run, where the swap lies."""
    steps = split_steps(lab.capture("rand", inputs="fixed", traces=1, steps=(0, STEPS), **key))[0]
    return steps[:, : 1200 if lab.word_bytes == 1 else 300]


def clone_run():
    key = key_from_swap_bits([1, *rng.integers(2, size=254)])
    k = int.from_bytes(key, "little")
    return swap_samples(key=key), np.array([int(bit) for bit in f"{k ^ (k >> 1):b}"[:STEPS]])


(known, known_swaps), (unseen, unseen_swaps), victim = clone_run(), clone_run(), swap_samples()

# %% [markdown]
# ### Exercise 1
# `rows` has a step in each row, and `swaps` its bit, 0 or 1. Return the `means`, as 2 × samples, and for each
# sample the `variance` of all rows around the mean of their own group.


# %%
def learn(rows, swaps):
    # BEGIN SOLUTION
    means = np.array([rows[swaps == bit].mean(axis=0) for bit in (0, 1)])
    return means, (rows - means[swaps]).var(axis=0)
    # END SOLUTION


# %%
lab.check(1, learn)


# %%
def profile(rows, swaps):
    """An 8-bit scope may give a sample that never changes, so each gets the variance of rounding too."""
    means, variance = learn(rows, swaps)
    return np.asarray(means), np.asarray(variance) + 1 / 12


means, variance = profile(known, known_swaps)
with lab.plot("Where the clone's swap shows", "sample within the step", "gap in standard deviations") as axes:
    plot_trace(axes, (means[1] - means[0]) / np.sqrt(variance))

# %% [markdown]
# Take each sample as normal, and as independent of the others. The natural logarithm of the odds that a step
# x swaps is then
#
# $$L = \sum_j \frac{(x_j - m_{0,j})^2 - (x_j - m_{1,j})^2}{2\,v_j}$$
#
# ### Exercise 2
# Return L for each row.


# %%
def log_odds(rows, means, variance):
    # BEGIN SOLUTION
    return (((rows - means[0]) ** 2 - (rows - means[1]) ** 2) / (2 * variance)).sum(axis=1)
    # END SOLUTION


# %%
lab.check(2, log_odds)

# %%
bits = "1" + as_bits(np.asarray(log_odds(victim, means, variance))[1:] > 0)
if len(bits) == 255:
    key = key_from_swap_bits(bits)
    public_key = ladderlab.run(key=key, scope="sim").output
    print("Key:", key.hex(), "\nIt gives the public key:", public_key == lab.public_key)
else:
    print(f"A short window gave the top {len(bits)} bits: {bits}")

# %% [markdown]
# ## How much does a profile know?
#
# The profile gives a swap the probability 1 / (1 + e^(−L)). Its *perceived information* is 1 plus the mean
# of log₂ of the probability that it gives to the **true** bit. That is 1 bit if it is sure and right, and 0
# if it knows nothing. It is negative if it is sure of what is wrong.
#
# ### Exercise 3
# Return the perceived information of these `odds`, each of which is an L, about these `swaps`.


# %%
def information(odds, swaps):
    # BEGIN SOLUTION
    for_the_truth = np.where(swaps == 1, odds, -odds)
    return 1 - np.logaddexp(0, -for_the_truth).mean() / np.log(2)
    # END SOLUTION


# %%
lab.check(3, information)

# %% [markdown]
# Now spoil the probe: add noise to both runs of the clone, in units of the largest gap between the means.

# %%
levels, gap = np.geomspace(0.3, 20, 12), np.abs(means[1] - means[0]).max()


def with_noise(level):
    """The information in the run that the profile was learnt from, and in the other."""
    first, second = (rows + rng.normal(0, level * gap, rows.shape) for rows in (known, unseen))
    learnt = profile(first, known_swaps)
    runs = ((first, known_swaps), (second, unseen_swaps))
    return [information(np.clip(log_odds(rows, *learnt), -30, 30), swaps) for rows, swaps in runs]


curves = [np.mean([with_noise(level) for _ in range(5)], axis=0) for level in levels]
with lab.plot("What the profile knows of a swap", "added noise, in gaps", "bits") as axes:
    axes.semilogx(levels, curves, "o-", label=["the run that it learnt from", "an unseen run"])
    axes.axhline(0, color="grey", linewidth=1)
    axes.set_xticks([0.3, 1, 3, 10, 20], [0.3, 1, 3, 10, 20])

# %% [markdown]
# On its own run the profile seems to know much even when only noise is left, because it has learnt that
# noise. Only the unseen run tells the truth.
#
# ## Calibration
#
# A simulator's power model is a profile too: it says how much power each bit costs. Lab 3 took that to be the
# Hamming weight. To see how true that is, run the clone on random points with a key whose first two steps
# swap, and take the sample that best follows the weight of the lowest word of `aa` in step 1.

# %%
own_key = key_from_swap_bits("11".ljust(255, "0"))
runs = lab.capture("base", key=own_key, inputs="random-point", traces=120, steps=(1, 2))
points = [int.from_bytes(point.tobytes(), "little") for point in runs.points]
values = [ladder_step(ladder_step(State(1, 0, u, 1), u, 1).state, u, 1).aa for u in points]
weights = np.array([(value % 256**lab.word_bytes).bit_count() for value in values], float)

samples = runs.traces[:].astype(float)
first = samples[:60] - samples[:60].mean(axis=0)
power = samples[:, np.argmax(np.abs(weights[:60] @ first) / (1 + np.linalg.norm(first, axis=0)))]

with lab.plot("One sample against one word", "Hamming weight", "power") as axes:
    axes.plot(weights[:60], power[:60], "o", label="first half")
    axes.plot(weights[60:], power[60:], "x", label="second half")
    axes.locator_params(axis="x", integer=True)

# %% [markdown]
# ### Exercise 4
# Fit a line to the first half of the runs. Return the share that it explains in the second half: 1 less the
# mean squared error there, divided by the variance of the power there (`ddof=0`).


# %%
def explained(weights, power):
    # BEGIN SOLUTION
    half = len(power) // 2
    line = np.polyfit(weights[:half], power[:half], 1)
    errors = power[half:] - np.polyval(line, weights[half:])
    return 1 - np.mean(errors**2) / power[half:].var()
    # END SOLUTION


# %%
lab.check(4, explained)
print(f"The weight of one word explains {explained(weights, power):.0%} of this sample.")

# %% [markdown]
# `ladderlab.calibrate` fits all the processor's buses at once, in every cycle, and also scores the fit on
# runs that it has not seen. Its share leaves the noise out. With `SOURCE = "board"` it measures your board.
# Otherwise it measures the simulator, and so must find the simulator's own model again.

# %%
fit = ladderlab.calibrate(target=lab.target, scope=lab.scope, traces=200, seed=10, out="my-board.toml")
print(f"The fitted model explains {fit.explained:.0%} of the variance above the noise.")
fit

# %% [markdown]
# The file is a power model. With it the simulator stands in for the board, and can give a clone thousands of
# runs. The attack `profiled` learns from the whole run, and reports the *rank* of the victim's key among all
# keys, from the likeliest down. A key within the first 2⁸⁰ counts as lost.

# %%
for noise in (1, 30):
    result = lab.attack(
        "profiled", variant="rand", target=lab.target, model="my-board.toml", noise=noise, quick=True
    )
    print(
        f"noise × {noise}: {result.verdict}. A step tells {result.perceived_information:.2f} bits, "
        f"and the key's rank is 2^{result.log2_rank:.0f}."
    )

# %% [markdown]
# **Discuss.** Your calibrated simulator explains 70% of a board's signal, and `profiled` finds nothing on it.
# What may you claim of the board?
#
# BEGIN SOLUTION
# Only that this attack finds nothing in the part of the leakage that the model has. The other 30% may hold
# the very effect that joins two shares, and another chip or probe has other weights. A leak on the simulator
# is a good reason to change the code. A silence there says where to start measuring, with a control.
# END SOLUTION
