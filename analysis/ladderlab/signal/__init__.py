"""Small tools for power traces. Each works alone, on plain arrays from any source.

    find_period     how many samples one pass of a loop takes
    find_steps      the passes of a loop in one trace, as rows that line up
    align           several traces, shifted so that they line up
    find_clusters   the ways in which rows fall into two groups, with no labels
    snr             the signal-to-noise ratio of each sample, given labels

They take lists, and arrays of any real type and in any unit. They never change their arguments, and they
raise `ladderlab.InputError` for a wrong shape, a value that is not finite, or too little data.

The names in `__all__` are public. Every submodule is internal, and may change in any release.
"""

import lazy_loader

# __init__.pyi lists the names. They need most of SciPy, which a capture or a t-test should not wait for.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
