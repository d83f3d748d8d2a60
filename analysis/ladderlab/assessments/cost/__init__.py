"""What each countermeasure costs: cycles, flash and stack, beside the published figures.

Cycles and stack come from one simulated run, and sizes from the linker. The published figures were measured
on silicon, with other compilers. The Cortex-M4's cycle rules are good to about 2%, so a smaller difference
from a paper means nothing there. A difference between two of our own rows is exact under the same rules.
"""
