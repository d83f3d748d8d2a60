# %% [markdown]
# # Lab 7. Low-order points, faults and validation
#
# **Aims.** After this lab you can
# - defeat randomized coordinates with a chosen point,
# - write the checks that refuse such a point and that detect a faulty ladder,
# - recover a key from faulty outputs,
# - measure what validation catches, and what it does not.

# %%
SOURCE = "simulator"  # or "board", or a folder of stored captures

import numpy as np

import ladderlab
from ladderlab.labs import Lab, P, State, as_bits, key_from_swap_bits, ladder_step, split_steps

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
# Turn an array of `scores` into a string of swap bits.


# %%
def read_scores(scores):
    # BEGIN SOLUTION
    return "".join("1" if score > 0 else "0" for score in scores)
    # END SOLUTION


# %%
lab.check(2, read_scores, scores)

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
# ## From wrong outputs to the key
#
# What is a wrong output worth? Suppose that a glitch ends the ladder's loop early. The firmware then divides
# and returns x2 / z2 as it was after that step. The attacker does so after step 0, then after step 1, and so
# on. Each output depends on just one more swap bit than the one before.
#
# ### Exercise 5
# `outputs[i]` is x2 / z2 modulo p after step i, on the point `u`. Return one swap bit for each output.


# %%
def read_faults(outputs, u):
    # BEGIN SOLUTION
    bits, state = "", State(1, 0, u, 1)
    for output in outputs:
        stayed = ladder_step(state, u, 0)
        swap = (stayed.x2 - output * stayed.z2) % P != 0
        bits, state = bits + str(int(swap)), ladder_step(state, u, swap).state
    return bits
    # END SOLUTION


# %%
lab.check(5, read_faults)

# %% [markdown]
# Here is a victim on integers. It randomizes its coordinates anew in each run, and the division undoes that.

# %%
secret = key_from_swap_bits([1, *rng.integers(2, size=254)])


def stopped_after(last):
    k = int.from_bytes(secret, "little")
    lam, mu = (int.from_bytes(rng.bytes(31), "little") for _ in range(2))
    state = State(mu, 0, 9 * lam, lam)
    for bit in f"{k ^ (k >> 1):b}"[: last + 1]:
        state = ladder_step(state, 9, int(bit)).state
    return state.x2 * pow(state.z2, -1, P) % P


found = key_from_swap_bits(as_bits(read_faults([stopped_after(last) for last in range(255)], 9)))
print("255 faults give the key:", found == secret)

# %% [markdown]
# `dfa`, for *differential fault analysis*, does the like to the real firmware. It skips one instruction in
# each run, and works back from the last step. It needs the wrong outputs, and validation holds them back.

# %%
for validate in (False, True):
    result = lab.attack("dfa", variant="rand", validate=validate, quick=validate)
    print(f"validate={validate}: {result.verdict}. {result.reason}\n")

# %% [markdown]
# A refusal is still an answer. If a skip is harmless only when a step does not swap, then whether the device
# refuses tells the bit. That is a *safe-error* attack, which `lean` and `hardened` stop by guarding
# both shares of a split swap.

# %%
result = lab.attack("safe-error", variant="rand", validate=True, quick=True)
print(f"{result.verdict}. {result.reason}")

# %% [markdown]
# **Discuss.** Name a fault that your `is_consistent` cannot see. What would catch it?
#
# BEGIN SOLUTION
# Any fault that leaves a correct ladder on another scalar: a flipped swap bit, a skipped step, or the early
# stop of exercise 5. The points still differ by u. The firmware adds a checksum of the swap bits and a second
# step counter for these. A fault in the final division comes after the ladder, so the result is multiplied
# back. And the branch on the verdict can itself be skipped.
# END SOLUTION
