# %% [markdown]
# # Lab 5. Randomized coordinates
#
# **Aims.** After this lab you can
# - explain why a random factor λ changes every intermediate value but not the result,
# - show what it stops, with lascar's t-test and with the attacks of labs 3 and 4,
# - state its cost, and compare that with a published result.

# %%
SOURCE = "simulator"  # or "board", or a folder of stored captures

import warnings

import numpy as np

import ladderlab
from ladderlab.labs import Lab, P, State, ladder_step, plot_trace

lab = Lab(5, SOURCE)
lab

# %% [markdown]
# ## Many names for one point
#
# To avoid divisions, the ladder holds a coordinate u as a fraction (X : Z), with u = X / Z modulo p. So
# (λX : λZ) is the same point for any λ but 0. The plain ladder starts from the point at infinity (1 : 0) and
# from (u : 1). Coron's countermeasure scales them by new random numbers in each run.
#
# ### Exercise 1
# Return the starting `State(x2, z2, x3, z3)`, with the point at infinity scaled by `mu`, and the point u by
# `lam`.


# %%
def random_start(u, lam, mu):
    # BEGIN SOLUTION
    return State(mu, 0, lam * u % P, lam)
    # END SOLUTION


# %%
lab.check(1, random_start)

# %%
rng = np.random.default_rng(5)
for run in range(3):
    lam, mu = (int.from_bytes(rng.bytes(31), "little") for _ in range(2))
    state = random_start(9, lam, mu)
    for swap in (1, 0, 1, 1):
        step = ladder_step(state, 9, swap)
        state = step.state
    print(f"run {run}: aa = {step.aa:064x}, x2 / z2 = ...{state.x2 * pow(state.z2, -1, P) % P % 2**48:012x}")

# %% [markdown]
# The value that lab 3 predicted is new in each run, and the point is the same.
#
# ## Testing it with lascar
#
# The variant `rand-lite` does just this. `rand` is the algorithm of De Santis and Sigl (2016), which goes a
# little further. As in lab 2, a quiet test needs a control: `rand` with its random generator frozen.

# %%
options = {"inputs": "fixed-vs-random-point", "traces": 300 if lab.short else 2000, "steps": (4, 5)}
captures = {
    "base": lab.capture("base", **options),
    "rand-lite": lab.capture("rand-lite", **options),
    "rand": lab.capture("rand", **options),
    "rand, frozen": lab.capture("rand", frozen_rng=True, **options),
}

# Importing lascar makes NumPy wait for input at every division by zero. The `with` undoes that.
with np.errstate(), warnings.catch_warnings(action="ignore"):
    import lascar
lascar.logger.setLevel("WARNING")

# %% [markdown]
# In [lascar](https://github.com/Ledger-Donjon/lascar), a *session* feeds a *container* of traces to
# *engines*.
#
# ### Exercise 2
# Return the engine, `lascar.TTestEngine("t", partition)`. `partition` is a function that gets one trace's
# values and returns 0 or 1. Here the values have the fields `["point"]`, `["output"]` and `["group"]`.


# %%
def make_engine():
    # BEGIN SOLUTION
    return lascar.TTestEngine("t", lambda values: values["group"])
    # END SOLUTION


def lascar_t(capture):
    engine = make_engine()
    session = lascar.Session(
        capture.to_lascar(), engine=engine, output_method=lascar.NullOutputMethod(), progressbar=False
    )
    session.run(batch_size=500, thread_on_update=False)
    return engine.finalize()


# %%
lab.check(2, make_engine, lascar_t, captures["base"])

# %%
result = ladderlab.tvla(captures["rand"], control=captures["rand, frozen"])

for name, capture in captures.items():
    t = np.abs(lascar_t(capture))
    with lab.plot(f"{name}: largest |t| = {t.max():.1f}", "sample within step 4", "|t|", height=2.1) as axes:
        plot_trace(axes, t)
        axes.axhline(result.threshold, color="#D55E00", linestyle="--", label="threshold")
        axes.set_ylim(0, max(1.05 * t.max(), 3 * result.threshold))
print("rand:", result.verdict)

# %% [markdown]
# `rand-lite` is quiet but for one stretch. These are the products of a step, in the order that they are
# computed:
#
# `da = d·a`, `cb = c·b`, `aa = a²`, `bb = b²`, `plus2 = plus²`, `minus2 = minus²`, `z3 = minus2·u`,
# `x2 = aa·bb`, `z2 = e·f`
#
# ### Exercise 3
# Which of them leaks in `rand-lite`? Give its name as a string.

# %%
leaking_product = "z3"  # SOLUTION

# %%
lab.check(3, leaking_product)

# %% [markdown]
# That leak is of public data, but an evaluator could not tell it from a dangerous one. `rand` multiplies by
# (λu : λ) in place of u, at the price of one more multiplication in each step.
#
# ## The attacks again
#
# These run on the simulated Cortex-M4, whatever `SOURCE` is. When an attack fails, `ladderlab.attack` repeats
# it with the generator frozen, to show that the randomness is what stopped it.

# %%
for name, traces in (("cpa", 24), ("template", 1)):
    for variant in ("base", "rand"):
        found = ladderlab.attack(name, variant=variant, traces=traces, steps="0:40", scope="sim", seed=5)
        print(f"{name} on {variant}: {found.verdict} ({found.bits_right:.0%} of {found.bits_scored} bits)")

# %% [markdown]
# ## The cost
#
# On a Cortex-M4, De Santis and Sigl measured 1,423,667 cycles without randomization and 1,563,582 with it.
# Their field multiplication takes 546 cycles.
#
# ### Exercise 4
# Return the overhead twice: in per cent of `base`, and as field multiplications for each of the 255 steps.


# %%
def cost(base, protected, multiplication):
    # BEGIN SOLUTION
    extra = protected - base
    return 100 * extra / base, extra / multiplication / 255
    # END SOLUTION


# %%
lab.check(4, cost)

# %%
bench = ladderlab.bench(target="stm32f4", field="fast", validate=False, ops=True)
multiplication = next(row.cycles for row in bench.operations if row.operation == "fe_mul")
# The paper counts no random generator, so ours is left out too.
ours = {row.variant: row.cycles - row.generator_cycles for row in bench.rows}
costs = {
    "rand": cost(ours["base"], ours["rand"], multiplication),
    "De Santis and Sigl\n(published, measured)": cost(1_423_667, 1_563_582, 546),
}

with lab.plot(
    "The cost on a Cortex-M4", "more cycles than without (%)", "", height=2.2, origin="simulated"
) as axes:
    bars = axes.barh(list(costs), [each[0] for each in costs.values()], color=["#0072B2", "grey"])
    axes.bar_label(bars, [f" {a:.1f}%, or {b:.2f} multiplications a step" for a, b in costs.values()])
    axes.margins(x=0.6)
    axes.invert_yaxis()
print(f"Our base takes {ours['base']:,} cycles, and our multiplication {multiplication}.")

# %% [markdown]
# **Discuss.** The percentages of `rand` and of the paper differ. Do the results disagree? And what in a step
# has λ left untouched?
#
# BEGIN SOLUTION
# They agree: both pay one multiplication a step. The percentage depends on the share that a multiplication
# has in a step, which differs between implementations. λ changes the numbers, but not the decision whether to
# swap them. The swap bit is still handled in the clear, and lab 6 attacks it.
# END SOLUTION
