import numpy as np

from ladderlab.rigs.sim.recycle import Recycler


def test_memory_is_reused_only_once_its_last_view_is_gone():
    recycler = Recycler()
    first = recycler.empty(4, 1000)
    address, corner = first.ctypes.data, first[1:][::2, 5].T
    del first
    assert not np.shares_memory(recycler.empty(4, 1000), corner)
    del corner
    assert recycler.empty(3, 1000).ctypes.data == address
    assert recycler.empty(0, 5).shape == (0, 5)
