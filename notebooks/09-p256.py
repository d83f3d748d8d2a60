# %% [markdown]
# # Lab 9. The same countermeasures on P-256
#
# **Aims.** After this lab you can
# - validate a point of a Weierstrass curve, and say what that stops,
# - read a key through randomization and validation, with points that are all valid,
# - stop that attack by blinding the scalar.

# %%
SOURCE = "simulator"  # or "board", or a folder of stored captures

import secrets

import numpy as np

import ladderlab
from ladderlab.labs import P256, Lab, as_bits

lab = Lab(9, SOURCE, curve="p256")
p, b, n = P256.p, P256.b, P256.order
lab

# %% [markdown]
# ## Another curve, the same ladder
#
# P-256 is the curve y² = x³ − 3x + b modulo the prime p. Its points form a group of prime order n, so none
# has a low order, and the attack of lab 7 has nothing to send. Wenger, Unterluggauer and Werner (2013)
# protect it with what you know from labs 5 and 7: a ladder, random coordinates and validation.
#
# For the key k, the firmware runs the scalar 3n + min(k, n − k). That gives the same point up to its sign,
# and always has 258 bits. The top bit is 1, and each of the 257 steps handles one more.
#
# Random coordinates do here what they did in lab 5. `template` predicts the values of each step, which it
# can do for `base` and cannot for `rand`. The attacks by `ladderlab.attack` are simulated in this lab.

# %%
SIMULATED = {"curve": "p256", "scope": "sim", "seed": 9}

# %%
for variant in ("base", "rand"):
    result = ladderlab.attack("template", variant=variant, steps="0:40", traces=1, **SIMULATED)
    print(f"{variant}: {result.verdict}. {result.reason}\n")

# %% [markdown]
# ## Validation
#
# The ladder never looks at y. For half of all x there is no y, and the ladder then computes on another curve,
# the *twist*. The order of P-256's twist has the factors 3, 5, 13 and 179. In so small a group one can try
# every multiple, so a single output gives the key modulo their product.
#
# ### Exercise 1
# Return whether (x, y) is a point of P-256, with both coordinates from 0 to p − 1.


# %%
def is_valid(x, y):
    # BEGIN SOLUTION
    return 0 <= x < p and 0 <= y < p and (y * y - (x**3 - 3 * x + b)) % p == 0
    # END SOLUTION


# %%
lab.check(1, is_valid)

# %% [markdown]
# The firmware makes this check when it is built with `validate=True`.

# %%
for validate in (False, True):
    result = ladderlab.attack("twist", variant="rand", validate=validate, **SIMULATED)
    print(f"validate={validate}: {result.verdict}. {result.reason}\n")

# %% [markdown]
# ## A valid point with a zero in it
#
# Goubin (2003) saw that a valid point can hold a zero too. P-256 has one with x = 0, and λ·0 is still 0:

# %%
ZERO = P256.lift(0)
print(f"x = {ZERO[0]}, y = {ZERO[1]:#x}, valid: {is_valid(*ZERO)}")

# %% [markdown]
# Let m be the number that the scalar's bits so far spell, with the top 1. Before step 0, m is 1. The ladder
# holds mP and (m + 1)P. If the next bit is 0, the step doubles mP, and if it is 1, the step doubles (m + 1)P.
# Then m becomes 2m + bit. You choose P, so you can make the doubled point be `ZERO`, if you guess the bit.
#
# ### Exercise 2
# Return the point P for which the step after m doubles `ZERO` if its bit is `bit`. `P256.multiply(k, point)`
# gives a multiple, and `pow(c, -1, modulus)` an inverse.


# %%
def chosen_point(m, bit):
    # BEGIN SOLUTION
    return P256.multiply(pow(m + bit, -1, n), ZERO)
    # END SOLUTION


# %%
lab.check(2, chosen_point)

# %% [markdown]
# Nearly every key's scalar starts with 110. So in step 1 we know that m is 3 and the bit is 0, and can see
# what a right and a wrong guess look like. `lab.query` sends a point to the victim, which validates it, and
# gives one step of each run.


# %%
def average_steps(variant):
    return [lab.query(variant, chosen_point(3, bit), 1, traces=8).mean(axis=0) for bit in (0, 1)]


right, wrong = average_steps("rand")
width = len(right) // 100

with lab.plot("Step 1 of rand with validation", "sample within the step", "power, smoothed") as axes:
    for step, label in ((wrong, "wrong guess"), (right, "right guess")):
        axes.plot(np.convolve(step, np.ones(width) / width, "valid"), linewidth=1, label=label)

# %% [markdown]
# Three multiplications run on zero, and draw less power. We score a new step by how far it lies along the
# line from `wrong` to `right`: about 0 for an ordinary step, and about 1 for one that doubles `ZERO`.


# %%
def scorer(variant):
    right, wrong = average_steps(variant)
    gap = right - wrong - (right - wrong).mean()

    def score(point, step, traces=1):
        """The mean score of so many runs."""
        rows = lab.query(variant, point, step, traces=traces)
        length = min(rows.shape[1], len(gap))  # a scope's count may be a sample off
        return float((rows.mean(axis=0)[:length] - wrong[:length]) @ gap[:length] / (gap @ gap))

    return score


score = scorer("rand")

# %% [markdown]
# ### Exercise 3
# Write the attack. `score(point, step)` makes one query. Return m as it is after `steps` steps.


# %%
def recover(score, steps):
    m = 1
    # BEGIN SOLUTION
    for step in range(steps):
        scores = [score(chosen_point(m, bit), step) for bit in (0, 1)]
        m = 2 * m + int(scores[1] > scores[0])
    return m
    # END SOLUTION


STEPS = 12 if lab.short else 24

# %%
lab.check(3, recover, score, STEPS)

# %%
bits = as_bits(recover(score, STEPS))
guesses = [(int(bits[: step + 1], 2), int(bits[step + 1])) for step in range(STEPS)]

with lab.plot(f"The scalar starts with {bits}", "step", "score") as axes:
    for bit in (0, 1):
        scores = [score(chosen_point(m, bit), step) for step, (m, _) in enumerate(guesses)]
        axes.plot(scores, "o", label=f"point for the bit {bit}")
    axes.set_xticks(range(0, STEPS, 2))

# %% [markdown]
# Every point was valid, and every run had new random coordinates. The same loop goes on to the last bit:

# %%
result = lab.attack("zero-value", variant="rand", validate=True)
print(f"{result.verdict} in {result.queries} queries: {result.key.hex()}")
print("It gives the public key:", ladderlab.run(key=result.key, **SIMULATED).output == lab.public_key)

# %% [markdown]
# ## Blinding the scalar
#
# The attack carries m from one run to the next. So give each run a scalar of its own: since nP is the point
# at infinity, k + rn does the same as k, for any r. The upper half of n is nearly all ones and zeros, and a
# short r would leave the key's bits bare there. The firmware's r has 136 bits.
#
# ### Exercise 4
# Return a newly blinded scalar for the key. `secrets.randbits(count)` draws random bits.


# %%
def blind(key):
    # BEGIN SOLUTION
    return key + secrets.randbits(136) * n
    # END SOLUTION


# %%
lab.check(4, blind)

# %% [markdown]
# `hardened` blinds its scalar. We send it and `rand` the points that you found, 16 times each. The mean score
# is then the share of runs that double `ZERO`.

# %%
with lab.plot("How often a guess gives its zero", "step", "share of 16 runs") as axes:
    for variant in ("rand", "hardened"):
        mean_score = scorer(variant)
        shares = [mean_score(chosen_point(*guess), step, 16) for step, guess in enumerate(guesses[:10])]
        axes.plot(shares, "o-", label=variant)
    axes.set_ylim(-0.1, 1.1)

# %% [markdown]
# A blinded scalar starts with 110 too. After that a guess fits half as many runs with each step, and what it
# tells is of a scalar that is never used again. The whole attack agrees. Its control is the same firmware
# with the random generator frozen, so that every run has the same r.

# %%
result = ladderlab.attack("zero-value", variant="hardened", validate=True, **SIMULATED)
print(f"{result.verdict}. {result.reason}")

# %% [markdown]
# **Discuss.** Would it be enough to refuse every input with x = 0? And what if each key is used only once?
#
# BEGIN SOLUTION
# No. Only the very first guess sends `ZERO` itself. Every other point looks like any point of the curve, and
# the zero appears inside the ladder. To stop the run when it appears would be worse, since the refusal would
# tell the bit without any trace. A key that is used once is safe from this attack, which needs a run for each
# bit. It still needs the defences of labs 6 and 8, against attacks on one trace.
# END SOLUTION
