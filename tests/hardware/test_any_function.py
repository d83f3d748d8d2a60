"""Outside code with long buffers and an error return, over a board's serial line."""

import numpy as np
import pytest

import ladderlab
from support.own import FOLDER

pytestmark = pytest.mark.slow


def build(function, args, **options):
    return ladderlab.build(source=FOLDER / "calls.c", function=function, args=args, **options)


def test_long_buffers_go_in_parts(attach, tmp_path):
    attach()
    key, text = (np.random.default_rng(size).bytes(size) for size in (256, 700))
    firmware = build("stream", "out:3,inout:700,700,secret:256,256,scratch:1")
    ladderlab.flash(firmware=firmware)
    result = ladderlab.run(firmware=firmware, key=key, point=text, scope="hardware")
    assert result.origin == "measured"
    assert result.output == bytes([key[-1], 0, 1, *(byte ^ key[at % 256] for at, byte in enumerate(text))])
    capture = ladderlab.capture(out=tmp_path / "long", firmware=firmware, traces=4, scope="hardware")
    assert (len(capture), capture.origin) == (4, "measured")


def test_an_error_return_is_a_refusal(attach):
    attach()
    firmware = build("wide_status", "out:1,secret:8,public:1", returns="zero-ok")
    ladderlab.flash(firmware=firmware)
    result = ladderlab.run(firmware=firmware, key=bytes(8), point=b"\0", scope="hardware")
    assert result.refused == "the function returned an error"
