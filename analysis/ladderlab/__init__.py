"""A side-channel testbed for ECDH on microcontrollers.

The names in `__all__`, and those of `ladderlab.labs` and `ladderlab.signal`, are the public interface. Every
other submodule is internal.
"""

import lazy_loader

__version__ = "0.1.0"

# __init__.pyi lists the names. Each is imported on first use, so that `cw --help` does not wait for NumPy.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# `from ladderlab import *` must not hide Python's own signal module.
__all__ = [name for name in _names if name != "signal"]
