"""A small call for each kind of result, and a small command for each kind of JSON.

Each runs in an empty folder. They are chosen so that lists have entries and optional fields have values.
"""

import numpy as np

import ladderlab
from ladderlab import labs
from release.files import KEY, LOW_ORDER_POINT, POINT, WRITTEN, unpack
from support.cli import cw

OWN = WRITTEN / "own.c"
STEP = {"steps": "1:2", "seed": 1}


def _imported():
    traces = np.arange(80, dtype=np.int16).reshape(8, 10)
    return ladderlab.import_traces(traces, out="imported", groups=np.arange(8) % 2)


RESULTS = {
    "firmware": lambda: ladderlab.build(variant="rand"),
    "own firmware": lambda: ladderlab.build(source=OWN),
    "run": lambda: ladderlab.run(key=KEY, point=POINT, seed=1),
    "refused run": lambda: ladderlab.run(key=KEY, point=LOW_ORDER_POINT, validate=True),
    "capture": lambda: ladderlab.capture(traces=4, **STEP),
    "imported capture": _imported,
    "challenge": lambda: ladderlab.challenge(2, steps="0:1", out="class"),
    "plot": lambda: ladderlab.plot(unpack("stm32f4")),
    "tvla with a leak": lambda: ladderlab.tvla(variant="base", traces=400, order=2, **STEP).at_order(1),
    "tvla with a control": lambda: ladderlab.tvla(variant="rand", traces=400, **STEP),
    "attack": lambda: ladderlab.attack("low-order", variant="base", seed=1),
    "sweep": lambda: ladderlab.attack_sweep("low-order", levels=[1], seeds=2, steps="0:40"),
    "timing with findings": lambda: ladderlab.timing(variant="naive", validate=True, runs=8, seed=1),
    "fault": lambda: ladderlab.fault(faults=60, seed=1),
    "bench": lambda: ladderlab.bench(target="stm32f4", variant="rand", ops=True),
    "evaluation": lambda: ladderlab.evaluate(from_folder=unpack("stm32f4"), quick=True, seed=1),
    "doctor": lambda: ladderlab.doctor(scope="sim"),
    "virtual scope": lambda: ladderlab.virtual_scope("stm32f4", "rand"),
    "lab": lambda: labs.Lab(1),
    "handout": lambda: labs.write_notebooks("course"),
    "step": lambda: labs.ladder_step(labs.State(1, 0, 9, 1), 9, 1),
    "state": lambda: labs.State(1, 0, 9, 1),
}

# A word that starts with @ stands for a copy of that stored folder, and OWN for the path of own.c.
COMMANDS = {
    "build": "build",
    "build of own code": "build --source OWN",
    "run": f"run --key {KEY}",
    "refused run": f"run --key {KEY} --point {LOW_ORDER_POINT} --validate",
    "capture": "capture --traces 4 --steps 0:1 --seed 1",
    "challenge": "capture --challenge 2 --steps 0:1 --out class",
    "info": "info @stm32f4",
    "plot": "plot @stm32f4",
    "export": "export @stm32f4 --out traces.npz",
    "import": "import traces.npy --out imported",
    "tvla with a leak": "tvla --variant base --traces 400 --steps 1:2 --seed 1 --save t.npy --plot t.svg",
    "tvla with a control": "tvla --variant rand --traces 400 --steps 1:2 --seed 1",
    "tvla of order 2": "tvla --variant base --traces 400 --steps 1:2 --seed 1 --order 2",
    "attack": "attack low-order --seed 1",
    "refused attack": "attack low-order --validate --seed 1",
    "sweep": "attack low-order --sweep --levels 1 --seeds 2 --steps 0:40",
    "timing with findings": "timing --variant naive --validate --runs 8 --seed 1",
    "timing without findings": "timing --runs 8 --seed 1",
    "fault": "fault --faults 60 --seed 1",
    "bench": "bench --target stm32f4 --variant rand --ops",
    "evaluate": "evaluate --from @report --quick --seed 1",
    "doctor": "doctor --scope sim",
    "labs": "labs course",
}


def printed(name):
    """The JSON of one of `COMMANDS`."""
    np.save("traces.npy", np.arange(80, dtype=np.int16).reshape(8, 10))
    words = [unpack(word[1:]) if word[0] == "@" else word for word in COMMANDS[name].split()]
    finished = cw(*(OWN if word == "OWN" else word for word in words), "--json")
    assert finished.status == 0, finished.err
    return finished.json
