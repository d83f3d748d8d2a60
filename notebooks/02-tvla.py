# %% [markdown]
# # Lab 2. TVLA, and how it misleads
#
# **Aims.** After this lab you can
# - test for leakage with Welch's t,
# - explain why the usual threshold of 4.5 raises false alarms on long traces, and correct it,
# - say when "no leak found" means anything, and what it covers.

# %%
SOURCE = "simulator"  # or "board", or a folder of stored captures

import numpy as np
from scipy import stats

import ladderlab
from ladderlab.labs import Lab, plot_trace

lab = Lab(2, SOURCE)
lab

# %% [markdown]
# ## Fixed against random
#
# `base` takes constant time, but its power still depends on its data. *Test vector leakage assessment* (TVLA)
# shows that without an attack. A coin decides for each run whether it gets one **fixed** point or a
# **random** one. If power does not depend on data, the two groups have the same mean at every sample.

# %%
capture = lab.capture("base", inputs="fixed-vs-random-point", traces=200, steps=(4, 5))
traces = capture.traces[:].astype(float)
fixed, random = traces[capture.groups == 0], traces[capture.groups == 1]

middle = np.arange(80) + traces.shape[1] // 2
with lab.plot("80 cycles of step 4: 15 traces of each group", "sample", "power") as axes:
    axes.plot(middle, random[:15, middle].T, color="#E69F00", linewidth=0.6)[0].set_label("random points")
    axes.plot(middle, fixed[:15, middle].T, color="#0072B2", linewidth=0.6)[0].set_label("fixed point")

# %% [markdown]
# Welch's t measures the gap between the means in units of its own uncertainty:
#
# $$t = \frac{\bar{x}_0 - \bar{x}_1}{\sqrt{s_0^2 / n_0 + s_1^2 / n_1}}$$
#
# where $s^2$ is a group's sample variance (`ddof=1`) and $n$ its number of traces.
#
# ### Exercise 1
# Both arguments have one trace in each row. Return t for every sample. (On an 8-bit scope a sample may
# never change. NumPy then warns, and its t is NaN, which passes no threshold.)


# %%
def welch_t(first, second):
    # BEGIN SOLUTION
    variance = first.var(axis=0, ddof=1) / len(first) + second.var(axis=0, ddof=1) / len(second)
    return (first.mean(axis=0) - second.mean(axis=0)) / np.sqrt(variance)
    # END SOLUTION


# %%
lab.check(1, welch_t)


# %%
def plot_t(title, t, thresholds):
    with lab.plot(title, "sample", "t") as axes:
        plot_trace(axes, t)
        for level, colour in zip(thresholds, ("#D55E00", "#009E73"), strict=False):
            axes.axhline(level, color=colour, linestyle="--", label=f"±{level:.1f}")
            axes.axhline(-level, color=colour, linestyle="--")
    for level in thresholds:
        print(f"{np.sum(np.abs(t) > level):,} of {len(t):,} samples pass {level:.1f}")


plot_t("base: fixed against random points", welch_t(fixed, random), [4.5])

# %% [markdown]
# By custom, |t| > 4.5 anywhere is a leak, and `base` leaks all over.
#
# ## A leak that is not there
#
# Now take long traces that all have the **same key and the same point**, and compare the even ones with the
# odd ones. Only noise tells these groups apart.

# %%
count = lab.steps_within(120_000 if lab.short else 600_000)
same = lab.capture("base", inputs="fixed", traces=30, steps=(0, count)).traces[:].astype(float)
null_t = welch_t(same[0::2], same[1::2])

plot_t(f"The same input in both groups, {count} steps", null_t, [4.5])

# %% [markdown]
# The threshold was chosen for *one* test on many traces, where chance passes it once in 150,000 times. But
# each sample is a test of its own. And with few traces, t follows Student's distribution, whose tails are
# heavier.
#
# ### Exercise 2
# Return the probability that a device with no leak passes the threshold at one sample or more. Take the
# samples as independent. `stats.t.sf(x, traces - 2)` is the probability that one t is above x.


# %%
def false_alarm(threshold, samples, traces):
    # BEGIN SOLUTION
    each = 2 * stats.t.sf(threshold, traces - 2)
    return 1 - (1 - each) ** samples
    # END SOLUTION


# %%
lab.check(2, false_alarm)

# %%
lengths = np.logspace(1, 7, 60)
with lab.plot(
    "How often 4.5 fails a perfect device", "samples in a trace", "probability", origin="theory"
) as axes:
    for number in (30, 100, 10_000):
        axes.semilogx(lengths, [false_alarm(4.5, n, number) for n in lengths], label=f"{number:,} traces")
    axes.axvline(255 * 2300, color="grey", linestyle=":", label="X25519 on a Cortex-M4")

# %% [markdown]
# ### Exercise 3
# Turn it round: return the threshold at which the *whole trace* raises a false alarm with probability
# `alpha`. `stats.t.isf` is the inverse of `stats.t.sf`.


# %%
def threshold(alpha, samples, traces):
    # BEGIN SOLUTION
    each = 1 - (1 - alpha) ** (1 / samples)
    return stats.t.isf(each / 2, traces - 2)
    # END SOLUTION


# %%
lab.check(3, threshold)

# %%
plot_t("The same input, with a corrected threshold", null_t, [4.5, threshold(1e-5, len(null_t), len(same))])

# %% [markdown]
# ## A silence that means nothing
#
# The opposite mistake is worse. t grows with the square root of the number of traces, so with few enough of
# them even `base` passes. So does any device when the probe has fallen off.

# %%
sizes = np.unique(np.geomspace(3, min(len(fixed), len(random)), 14).astype(int))
with np.errstate(divide="ignore", invalid="ignore"):  # a few coarse samples may all be equal
    peaks = [np.ma.masked_invalid(np.abs(welch_t(fixed[:n], random[:n]))).max() for n in sizes]

with lab.plot("base leaks, but few traces cannot show it", "traces", "largest |t|") as axes:
    axes.loglog(2 * sizes, peaks, "o-", label="base")
    axes.loglog(2 * sizes, [threshold(1e-5, traces.shape[1], 2 * n) for n in sizes], "--", label="threshold")
    axes.set_yticks([5, 10, 20, 50, 100], [5, 10, 20, 50, 100])
    axes.set_xticks([6, 10, 20, 50, 100, 200], [6, 10, 20, 50, 100, 200])

# %% [markdown]
# So a quiet test needs a **control**: the same test, on the same rig and with no more traces, of something
# that must leak. For a countermeasure that uses random numbers, that is the same firmware with its generator
# frozen.
#
# ### Exercise 4
# Each argument says whether a test passed its threshold. Return `"leaks"`, `"nothing found"` or
# `"inconclusive"`.


# %%
def verdict(test_fires, control_fires):
    # BEGIN SOLUTION
    if test_fires:
        return "leaks"
    return "nothing found" if control_fires else "inconclusive"
    # END SOLUTION


# %%
lab.check(4, verdict)

# %% [markdown]
# `ladderlab.tvla` does all of this. Here it tests `rand`, the randomized ladder of lab 5.

# %%
options = {"inputs": "fixed-vs-random-point", "traces": 200, "steps": (4, 5)}
result = ladderlab.tvla(
    lab.capture("rand", **options), control=lab.capture("rand", frozen_rng=True, **options)
)
print(result.verdict)
result

# %% [markdown]
# ## A window is not the run
#
# That verdict is of step 4, as its brackets say. The firmware also copies the point, draws its random
# numbers, and at the end divides to get the shared secret. So test the whole run, from the call to the
# return. `ladderlab.tvla` keeps only sums and no traces, so their length is no obstacle, and it raises the
# threshold as you did. This runs on the simulated Cortex-M4, whatever `SOURCE` is.

# %%
whole = ladderlab.tvla(
    variant="rand", inputs="fixed-vs-random-point", cycles="all", traces=200, scope="sim", seed=2
)
print(whole.verdict)
for peak in sorted(whole.peaks[:8], key=lambda peak: peak.sample):
    print(
        f"    sample {peak.sample:>7,}: |t| = {abs(peak.t):.0f} in {peak.function}, {peak.file}:{peak.line}"
    )
whole

# %% [markdown]
# The ladder is quiet, and both ends are not. Zoom in on them. The start shows the point before it is
# randomized, which the attacker knows anyway. The end shows the result once it is no longer randomized, and
# that is the shared secret. A test of any number of steps would have missed it.

# %% [markdown]
# **Discuss.** A vendor writes: "Our X25519 passed TVLA, so it is secure." What do you ask them?
#
# BEGIN SOLUTION
# How many traces, of which part of the computation, and at which threshold? Did a control fire on the same
# rig? What was fixed and what was random: a test of the point says nothing of the key, as lab 6 shows. And a
# test of means at single samples misses leaks in the variance, or in pairs of samples. No test shows that a
# device is secure.
# END SOLUTION
