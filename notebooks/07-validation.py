# %% [markdown]
# # Lab 7. Low-order points, faults and validation
#
# **Aims.** After this lab you can
# - defeat randomized coordinates with a chosen point,
# - write the checks that refuse such a point and that detect a faulty ladder,
# - measure what validation catches, and what it does not.

# %%
SOURCE = "simulator"  # or "board", or a folder of stored captures

import numpy as np

import ladderlab
from ladderlab.labs import Lab, P, State, ladder_step, split_steps

lab = Lab(7, SOURCE)
lab

# %% [markdown]
# ## Zero cannot be randomized
#
# In a key exchange the attacker chooses the point, and X25519 accepts any. The point u = 1 has order 4, so
# the ladder only ever holds its four multiples, and some of its values are zero. λ·0 is 0 for every λ.
# Genkin, Valenta and Yarom (2017) attacked a real library with such points. Here is a randomized ladder on u
# = 1:

# %%
rng = np.random.default_rng(7)
lam, mu = (int.from_bytes(rng.bytes(31), "little") for _ in range(2))
state = State(mu, 0, lam, lam)
for swap in (1, 0, 0, 1, 1, 0, 1, 0):
    step = ladder_step(state, 1, swap)
    state = step.state
    print(f"swap {swap}: zero are", ", ".join(name for name, value in step._asdict().items() if value == 0))

# %% [markdown]
# ### Exercise 1
# One *square* is zero exactly when the step swaps. Give its name as a string. Lab 3 has the formulas.

# %%
zero_square = "bb"  # SOLUTION

# %%
lab.check(1, zero_square)

# %% [markdown]
# Whole multiplications now run on zero, and which ones depends on the swap bit. We take one trace of `rand`
# on u = 1, and one on an ordinary point. We cut off the first eighth of each step, so that the swap itself
# plays no part, and subtract the average step.

# %%
STEPS = 48 if lab.short else 255
ONE = (1).to_bytes(32, "little")


def residuals(**point):
    steps = split_steps(lab.capture("rand", inputs="fixed", traces=1, steps=(0, STEPS), **point))[0]
    return (steps - steps.mean(axis=0))[:, steps.shape[1] // 8 :]


chosen, ordinary = residuals(point=ONE), residuals()
interesting = np.sort(np.argsort(chosen.var(axis=0))[-60:])
limit = 2 * chosen[:, interesting].std()
for title, rows in (("an ordinary point", ordinary), ("u = 1", chosen)):
    with lab.plot(f"32 steps of rand on {title}", "the 60 samples that vary most on u = 1", "step") as axes:
        image = axes.imshow(rows[:32, interesting], aspect="auto", cmap="RdBu_r", clim=(-limit, limit))
        axes.figure.colorbar(image, label="power, less the average step")
        axes.grid(False)

# %% [markdown]
# On u = 1 there are two kinds of step. Step 0 swaps, so score each step by its correlation with step 0.

# %%
scores = np.corrcoef(chosen)[0]

with lab.plot("How much each step resembles step 0", "step", "correlation") as axes:
    axes.plot(np.corrcoef(ordinary)[0], ".", color="lightgrey", label="ordinary point")
    axes.plot(scores, ".", label="u = 1")

# %% [markdown]
# ### Exercise 2
# Turn `scores` into a string of swap bits.

# %%
bits = "".join("1" if score > 0 else "0" for score in scores)  # SOLUTION

# %%
lab.check(2, bits, STEPS)

# %% [markdown]
# ## Validating the point
#
# Many protocols refuse an *output* of zero. That comes too late: the trace has been taken. The check must
# come before the key is used. Every point of low order has an order that divides 8, so three doublings take
# it to infinity, where Z = 0. With aa = (X + Z)², bb = (X − Z)² and e = aa − bb, the double of (X : Z) is
#
# $$(aa \cdot bb \;:\; e \cdot (121666\,e + bb)) \pmod p$$
#
# ### Exercise 3
# Return whether the point u has low order.


# %%
def has_low_order(u):
    # BEGIN SOLUTION
    x, z = u, 1
    for _ in range(3):
        aa, bb = (x + z) ** 2, (x - z) ** 2
        x, z = aa * bb % P, (aa - bb) * (121666 * (aa - bb) + bb) % P
    return z == 0
    # END SOLUTION


# %%
lab.check(3, has_low_order)

# %% [markdown]
# The firmware does this when it is built with `validate=True`.

# %%
for validate in (False, True):
    run = ladderlab.run(
        key=rng.bytes(32), point=ONE, variant="rand", validate=validate, target=lab.target, scope=lab.scope
    )
    print(f"validate={validate}:", f"refused: {run.refused}" if run.refused else f"output {run.output.hex()}")

# %% [markdown]
# ## Faults
#
# A glitch on the clock or the supply can skip an instruction or flip a bit. A wrong output is dangerous: an
# attacker who can guess what went wrong learns key bits from the difference. But the ladder carries its own
# check. Its two points always differ by the input point u, and then, with A = 486662:
#
# $$(x_2 z_3 - x_3 z_2)^2\,u^2 - 2u\,\big((x_2 z_3 + x_3 z_2)(x_2 x_3 + z_2 z_3) + 2A\,x_2 x_3 z_2 z_3\big)
# + (x_2 x_3 - z_2 z_3)^2 \equiv 0 \pmod p$$
#
# ### Exercise 4
# Return whether a state is consistent. Think also of a fault that wipes a point to (0 : 0).


# %%
def is_consistent(state, u):
    x2, z2, x3, z3 = state
    # BEGIN SOLUTION
    if (x2, z2) == (0, 0) or (x3, z3) == (0, 0):
        return False
    middle = (x2 * z3 + x3 * z2) * (x2 * x3 + z2 * z3) + 2 * 486662 * x2 * x3 * z2 * z3
    return ((x2 * z3 - x3 * z2) ** 2 * u**2 - 2 * u * middle + (x2 * x3 - z2 * z3) ** 2) % P == 0
    # END SOLUTION


# %%
lab.check(4, is_consistent)

# %% [markdown]
# `validate=True` makes this check after the ladder, with a few more. Now run X25519 many times, each time
# with one fault at a random moment. Faults are always simulated, here on the Cortex-M4.

# %%
unprotected = ladderlab.fault(variant="rand", faults=400, seed=7)
print(unprotected.verdict)
unprotected

# %%
validated = ladderlab.fault(variant="rand", validate=True, faults=400, seed=7)
print(validated.verdict)
validated

# %% [markdown]
# **Discuss.** Name a fault that your `is_consistent` cannot see. What would catch it?
#
# BEGIN SOLUTION
# Any fault that leaves a correct ladder on another scalar: a flipped swap bit, or a skipped step. The points
# still differ by u. The firmware adds a checksum of the swap bits and a second step counter for these. A
# fault in the final division comes after the ladder, so the result is multiplied back. And the branch on the
# verdict can itself be skipped.
# END SOLUTION
