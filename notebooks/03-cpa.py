# %% [markdown]
# # Lab 3. Correlation power analysis
#
# **Aims.** After this lab you can
# - predict a ladder's intermediate values from a guess at the key,
# - recover the key of the constant-time ladder bit by bit, by correlation,
# - run the same attack with the library scared.

# %%
SOURCE = "simulator"  # or "board", or a folder of stored captures

import numpy as np

import ladderlab
from ladderlab.labs import Lab, State, as_bits, ladder_step, plot_trace, split_steps

lab = Lab(3, SOURCE)
lab

# %% [markdown]
# ## The idea
#
# The victim uses one key on many points, which the attacker sees or sends. Whoever knows the point and the
# swap bits so far can compute the next step under both guesses of the next bit. The device computed only one
# of the two, so only one guess explains its power. Coron described this attack on elliptic curves in 1999.

# %%
STEPS = 6 if lab.short else 24
capture = lab.capture("base", inputs="random-point", traces=100, steps=(0, STEPS))
steps = split_steps(capture)
points = [int.from_bytes(point.tobytes(), "little") for point in capture.points]
print("traces, steps, samples:", steps.shape)

# %% [markdown]
# `ladder_step(state, u, swap)` is one step on integers modulo p = 2²⁵⁵ − 19. It swaps (x2 : z2) with
# (x3 : z3) if told to, and returns every value that the firmware computes, and the next `.state`:
#
# | Sums | Doubling | Addition |
# |---|---|---|
# | `a = x2 + z2` | `aa = a²`, `bb = b²` | `da = d·a`, `cb = c·b` |
# | `b = x2 − z2` | `e = aa − bb` | `plus = da + cb`, `minus = da − cb` |
# | `c = x3 + z3` | `f = 121666·e + bb` | `plus2 = plus²`, `minus2 = minus²` |
# | `d = x3 − z3` | `x2 = aa·bb`, `z2 = e·f` | `x3 = plus2`, `z3 = minus2·u` |
#
# Step 0 always swaps, so we know the state of every trace before step 1. Which values tell the guesses apart
# there?


# %%
def after_step_0(points):
    return [ladder_step(State(1, 0, u, 1), u, 1).state for u in points]


zero, one = (ladder_step(after_step_0(points)[0], points[0], guess) for guess in (0, 1))
print("Only under guess 0:", [name for name, value in zero._asdict().items() if value not in one])
print("Under both guesses:", [name for name, value in zero._asdict().items() if value in one])

# %% [markdown]
# A value that both guesses compute, if only in another place, correlates under both. We attack `aa`.
#
# ## A model of the power
#
# The processor handles a number one word at a time: 4 bytes on Arm, 1 on an AVR. Its power rises with the
# word's *Hamming weight*, the number of bits that are 1.
#
# ### Exercise 1
# Cut a 32-byte number into words of `size` bytes, lowest first, and return the list of their weights.
# `int.bit_count()` helps.


# %%
def word_weights(value, size):
    # BEGIN SOLUTION
    bits = 8 * size
    return [((value >> at) % 2**bits).bit_count() for at in range(0, 256, bits)]
    # END SOLUTION


# %%
lab.check(1, word_weights)

# %% [markdown]
# ### Exercise 2
# `predictions` is traces × words, and `samples` is traces × samples. Return Pearson's correlation of every
# word with every sample, as words × samples. Centre each column and scale it to length 1; one matrix product
# then does it all.


# %%
def correlate(predictions, samples):
    # BEGIN SOLUTION
    def unit(columns):
        centred = columns - columns.mean(axis=0)
        return centred / np.linalg.norm(centred, axis=0)

    return unit(predictions).T @ unit(samples)
    # END SOLUTION


# %%
lab.check(2, correlate)


# %%
def try_guess(states, points, samples, guess):
    """The correlations of `aa` with the samples of one step, and the states after the step."""
    values = [ladder_step(state, u, guess) for state, u in zip(states, points, strict=True)]
    predictions = np.array([list(word_weights(each.aa, lab.word_bytes)) for each in values], float)
    return correlate(predictions, samples.copy()), [each.state for each in values]


def score(correlations):
    """Each word's highest peak, averaged over the words."""
    return np.abs(correlations).max(axis=1).mean()


step_1 = np.array([try_guess(after_step_0(points), points, steps[:, 1], guess)[0] for guess in (0, 1)])
with lab.plot(
    "Step 1 under both guesses", "sample within the step", "highest |correlation| of a word"
) as axes:
    for guess, found in enumerate(step_1):
        plot_trace(axes, np.abs(found).max(axis=0), label=f"guess {guess}: score {score(found):.2f}")

# %% [markdown]
# One guess has peaks, where `aa` is stored and where it is loaded again. The other shows what chance gives.
#
# ### Exercise 3
# Return the swap bits of all the steps in `steps`. In each, try both guesses, keep the one with the higher
# score, and go on from its states.


# %%
def recover(points, steps):
    bits, states = "1", after_step_0(points)
    for step in range(1, steps.shape[1]):
        tries = [try_guess(states, points, steps[:, step], guess) for guess in (0, 1)]
        # BEGIN SOLUTION
        best = int(score(tries[1][0]) > score(tries[0][0]))
        bits, states = bits + str(best), tries[best][1]
        # END SOLUTION
    return bits


# %%
lab.check(3, recover, points, steps)
bits = as_bits(recover(points, steps))
print(bits)

# %% [markdown]
# ## After a mistake
#
# Each bit rests on all the earlier ones. Here we force a wrong bit halfway, and carry on.

# %%
states, scores = after_step_0(points), []
for step in range(1, STEPS):
    tries = [try_guess(states, points, steps[:, step], guess) for guess in (0, 1)]
    scores.append([score(found) for found, _ in tries])
    states = tries[int(bits[step]) ^ (step == STEPS // 2)][1]

with lab.plot("Both guesses' scores, with one bit forced wrong", "step", "score") as axes:
    axes.plot(range(1, STEPS), scores, "o", label=["guess 0", "guess 1"])
    axes.axvline(STEPS // 2, color="grey", linestyle=":", label="the wrong bit")
    axes.locator_params(axis="x", integer=True)

# %% [markdown]
# When neither guess stands out, the attacker knows to go back.
#
# ## The same with scared
#
# [scared](https://gitlab.com/eshard/scared) splits an attack into a *selection function*, which gives the
# words for each trace and guess, a *model* of their leakage, and a *discriminant*, which makes a score of the
# correlations.

# %%
import scared

word = f"uint{8 * lab.word_bytes}"


@scared.attack_selection_function(guesses=range(2))
def aa_in_step_1(point, guesses):
    """Traces x guesses x words. scared fills in `point` from the traces' metadata."""
    words = []
    for row in point:
        u = int.from_bytes(row.tobytes(), "little")
        state = ladder_step(State(1, 0, u, 1), u, 1).state
        words.append(
            [np.frombuffer(ladder_step(state, u, g).aa.to_bytes(32, "little"), word) for g in guesses]
        )
    return np.array(words)


# %% [markdown]
# ### Exercise 4
# Make a `scared.CPAAttack` with the keywords `selection_function`,
# `model=scared.HammingWeight(expected_dtype=word)`, `discriminant=scared.maxabs` and `precision="float64"`.
# Then `run` it on a `scared.Container(header_set, frame=...)`, whose frame is the `slice` of the samples of
# step 1. A step has `length` samples. Return the attack, whose correlations must equal yours.


# %%
def scared_attack(header_set, length):
    # BEGIN SOLUTION
    attack = scared.CPAAttack(
        selection_function=aa_in_step_1,
        model=scared.HammingWeight(expected_dtype=word),
        discriminant=scared.maxabs,
        precision="float64",
    )
    attack.run(scared.Container(header_set, frame=slice(length, 2 * length)))
    return attack
    # END SOLUTION


# %%
lab.check(4, scared_attack)
attack = scared_attack(capture.to_scared(), steps.shape[2])
print("scared's scores of guess 0 and guess 1:", attack.scores.mean(axis=1).round(2))

# %% [markdown]
# ## The whole key
#
# `ladderlab.attack` uses more values than `aa`, learns where they leak, and goes back after a mistake.
# `lab.attack` runs it against your victim's key, on the simulated Cortex-M4, whatever `SOURCE` is.

# %%
result = lab.attack("cpa", variant="base", traces=32)
print(f"{result.verdict}: {result.key.hex()}")
print("It gives the public key:", ladderlab.run(key=result.key, scope="sim").output == lab.public_key)
k = int.from_bytes(result.key, "little")
print("It starts with your swap bits:", f"{k ^ (k >> 1):b}".startswith(bits))
result

# %% [markdown]
# **Discuss.** Which uses of X25519 are open to this attack, and which are not?
#
# BEGIN SOLUTION
# It needs many runs of one key on known, different points, so it threatens static keys, such as a device's
# identity. An ephemeral key is used twice: for its public key and for one exchange. That is too few for CPA,
# but not for lab 4.
# END SOLUTION
