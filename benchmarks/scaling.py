"""How `cw tvla` grows with the traces and shrinks with the cores. Each run is a process, on Linux."""

import json
import subprocess
import sys
from dataclasses import dataclass

CASES = ((100_000, 1), (1_000_000, 1), (1_000_000, 2))

_RUN = """
import json, re, sys, time, ladderlab
def test(traces):
    ladderlab.tvla(variant="rand", traces=traces, jobs=int(sys.argv[2]), seed=1, scope="sim", model="classic")
test(500)
began = time.perf_counter()
test(int(sys.argv[1]))
# Unlike getrusage's figure, this does not include the parent's peak.
peak = 1024 * int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
print(json.dumps([time.perf_counter() - began, peak / 1e6]))
"""


@dataclass(frozen=True)
class Row:
    traces: int
    jobs: int
    seconds: float
    megabytes: float


def rows() -> list[Row]:
    def measure(*case: int) -> list[float]:
        return json.loads(subprocess.check_output([sys.executable, "-c", _RUN, *map(str, case)]))

    return [Row(*case, *measure(*case)) for case in CASES]


if __name__ == "__main__":
    print(*rows(), sep="\n")
