# %% [markdown]
# # Lab 4. Online templates
#
# **Aims.** After this lab you can
# - recover key bits from a single trace, with the help of a second device,
# - explain why the average step must be removed before traces are compared,
# - say what this attack needs, and so what would stop it.

# %%
SOURCE = "simulator"  # or "board", or a folder of stored captures

import numpy as np

import ladderlab
from ladderlab.labs import Lab, as_bits, plot_trace, split_steps

lab = Lab(4, SOURCE)
lab

# %% [markdown]
# ## One trace and a clone
#
# An ephemeral key leaves the attacker one trace. But they can buy the same device, a *clone*, and run it on
# the victim's point with keys of their own. If a key starts with the victim's swap bits, the clone computes
# the same numbers and draws the same power. Batina and others (2014) call such a trace an *online template*,
# because it is made after the victim's, when the point is known. No model of the leakage is needed.

# %%
STEPS = 12 if lab.short else 24
capture = lab.capture("base", inputs="fixed", traces=1, steps=(0, 32))
victim, point = split_steps(capture)[0], capture.points[0].tobytes()


def clone(swaps):
    """The clone's power in the last of these steps. For "101", that is step 2."""
    return lab.clone(as_bits(swaps), point)


templates = [clone("10"), clone("11")]
part = np.arange(120) + victim.shape[1] * 9 // 20


def compare(title, less):
    with lab.plot(title, "sample within the step", "power") as axes:
        axes.plot(part, (victim[1] - less)[part], color="black", linewidth=2.5, alpha=0.35, label="victim")
        for guess, template in enumerate(templates):
            plot_trace(
                axes, (template - less)[part], start=part[0], linewidth=1, label=f"clone, guess {guess}"
            )


compare("Part of step 1", less=0)
print("Correlation with the victim:", [f"{np.corrcoef(victim[1], each)[0, 1]:.3f}" for each in templates])

# %% [markdown]
# Both templates match well, because the instructions shape the trace, and they are the same under any key.
# The average of the victim's steps is that shape. Subtract it, and what is left comes from the data and from
# noise.

# %%
mean = victim[2:].mean(axis=0)
compare("The same, less the average step", less=mean)

# %% [markdown]
# ### Exercise 1
# Subtract `mean` from the step and from the template, and return their correlation. Leave out the first
# `len(step) // 8` samples: the swap lies there, and attacking the swap is the subject of lab 6.


# %%
def similarity(step, template, mean):
    # BEGIN SOLUTION
    start = len(step) // 8
    return np.corrcoef((step - mean)[start:], (template - mean)[start:])[0, 1]
    # END SOLUTION


# %%
lab.check(1, similarity)
print("Similarity in step 1:", [f"{similarity(victim[1], each, mean):.3f}" for each in templates])

# %% [markdown]
# ### Exercise 2
# Return the first `STEPS` swap bits. For each step, run the `clone` that you are given on the bits so far
# followed by `"0"`, and followed by `"1"`. Keep the guess that is more similar to the victim's step.


# %%
def attack_with_two_templates(clone):
    # BEGIN SOLUTION
    bits = "1"
    for step in range(1, STEPS):
        fits = [similarity(victim[step], clone(bits + guess), mean) for guess in "01"]
        bits += str(np.argmax(fits))
    return bits
    # END SOLUTION


# %%
lab.check(2, attack_with_two_templates, clone, STEPS)
bits = as_bits(attack_with_two_templates(clone))
print(bits)

# %%
fits = np.array([[similarity(victim[i], clone(bits[:i] + g), mean) for g in "01"] for i in range(1, STEPS)])

with lab.plot("Each template against the victim's step", "step", "similarity") as axes:
    axes.plot(range(1, STEPS), fits, "o", label=["guess 0", "guess 1"])
    axes.set_ylim(min(fits.min(), 0), 1)
    axes.locator_params(axis="x", integer=True)

# %% [markdown]
# The wrong guess does not fall to zero: both guesses do the same addition of points, and differ in the
# doubling. Still, right and wrong form two bands, so one template is enough to tell which it is.
#
# ### Exercise 3
# Halve the work. Return the same bits, but call `clone` only once for each unknown bit. Take a threshold from
# the plot.


# %%
def attack_with_one_template(clone):
    # BEGIN SOLUTION
    threshold = (fits.max(axis=1).min() + fits.min(axis=1).max()) / 2
    bits = "1"
    for step in range(1, STEPS):
        bits += "0" if similarity(victim[step], clone(bits + "0"), mean) > threshold else "1"
    return bits
    # END SOLUTION


# %%
lab.check(3, attack_with_one_template, clone, STEPS)

# %% [markdown]
# ## The whole key
#
# `ladderlab.attack` weighs each sample by how much it tells, and keeps several candidates. `lab.attack` runs
# it against your victim's key, on the simulated Cortex-M4, whatever `SOURCE` is.

# %%
result = lab.attack("template", variant="base")
print(f"{result.verdict}: {result.key.hex()}")
print("It gives the public key:", ladderlab.run(key=result.key, scope="sim").output == lab.public_key)
k = int.from_bytes(result.key, "little")
print("It starts with your swap bits:", f"{k ^ (k >> 1):b}".startswith(bits))
result

# %% [markdown]
# **Discuss.** CPA and online templates rest on one assumption. What is it, and how could firmware break it?
#
# BEGIN SOLUTION
# Both assume that the point and the key's first bits decide the numbers in the next step, so that the
# attacker can compute or replay them. Firmware breaks that by mixing a secret random value into those numbers
# in every run, in a way that leaves the result unchanged. That is lab 5.
# END SOLUTION
