"""Makes the folders of stored/. Each function writes one into the current folder."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np

import ladderlab
from release.files import CHECKPOINT_RUN, LOW_ORDER_POINT, REPORT_RUN, TARGETS


def write_captures():
    for target in TARGETS:
        ladderlab.capture(target=target, variant="rand", traces=3, steps="1:2", seed=1, out=target)
    # This one has validation, the last step, and rig settings that are not the defaults.
    rig = {"noise": 0.5, "jitter": 0.5, "samples_per_cycle": 2}
    ladderlab.capture(
        target="msp430",
        validate=True,
        traces=2,
        inputs="fixed-vs-random-key",
        steps="254:",
        seed=2,
        out="rig",
        **rig,
    )
    blinded = {"variant": "hardened", "traces": 1, "steps": "0:40", "noise": 0, "seed": 1}
    ladderlab.capture(**blinded, inputs="random-point", frozen_rng=True, out="hardened-frozen")
    ladderlab.capture(**blinded, inputs="fixed", point=LOW_ORDER_POINT, out="hardened-low-order")


def write_checkpoint():
    options = {"firmware": ladderlab.open_capture("stm32f4").firmware, "seed": 5, **CHECKPOINT_RUN}
    ladderlab.tvla(**options, traces=200, checkpoint="checkpoint/half.checkpoint")
    np.save("checkpoint/t.npy", ladderlab.tvla(**options, traces=400).t)


def _stop_before_the_last_cell(label, done, total):
    if label == "base on stm32f4" and done == total - 1:
        raise KeyboardInterrupt


def write_reports():
    with suppress(KeyboardInterrupt):
        ladderlab.evaluate(**REPORT_RUN, out="report", progress=_stop_before_the_last_cell)
    for path in Path("report/unfinished").glob("1-*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"plots": []}))
    shutil.copytree("report/unfinished", "unfinished-report/unfinished")
    page = ladderlab.evaluate(**REPORT_RUN, out="report").report
    page.write_text(re.sub(r"base64,[^\"]+", "base64,", page.read_text()))

    # The traces that a report keeps are too many to commit, so shorter ones take their place.
    (kept,) = Path("report/kept").iterdir()
    for folder in kept.iterdir():
        if folder.name != "tvla-point":
            shutil.rmtree(folder)
    description, sums = kept / "tvla-point/sums.json", kept / "tvla-point/sums.checkpoint"
    fields = json.loads(description.read_text())
    fields["options"]["steps"] = "1:2"
    description.write_text(json.dumps(fields))
    sums.unlink()
    ladderlab.tvla(variant="base", order=2, checkpoint=sums, **fields["options"])
    ladderlab.capture(inputs="random-point", traces=1, steps="0:40", seed=1, out=kept / "trace-0-40")
