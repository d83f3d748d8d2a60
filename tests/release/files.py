"""Where the expected values and the release's own files are."""

import json
import shutil
from pathlib import Path

HERE = Path(__file__).parent
EXPECTED = HERE / "expected"
STORED = HERE / "stored"
WRITTEN = HERE / "written"

TARGETS = ("stm32f4", "stm32f0", "xmega", "msp430")

# The first test vector of RFC 7748, section 5.2.
KEY = "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4"
POINT = "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c"
OUTPUT = "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552"
LOW_ORDER_POINT = "01" + "00" * 31

CAPTURES = (*TARGETS, "rig", "hardened-frozen", "hardened-low-order")
CHECKPOINT_RUN = {"steps": "1:2"}
REPORT_RUN = {"target": "stm32f4", "variant": "base", "quick": True, "traces": 200, "seed": 1}


def expected(name):
    return json.loads((EXPECTED / f"{name}.json").read_bytes())


def unpack(name):
    """A new copy, in the current folder, of a folder that the release wrote."""
    shutil.unpack_archive(STORED / f"{name}.zip", name)
    return Path(name)
