"""What ladderlab finds in published libraries.

It needs arm-none-eabi-gcc, avr-gcc, cargo and pip, which fetch and build the products in libraries/.
"""

import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pages import table

import ladderlab
from ladderlab.firmware.image import Firmware

FOLDER = Path(__file__).resolve().with_suffix("")
KEY, MESSAGE = b"\xa5" * 32, bytes(range(48))
RUNS, FAULTS, TRACES = 16, 200, 500

MONOCYPHER = {"function": "crypto_x25519"}
FROM_SOURCE = MONOCYPHER | {
    "source": "build/monocypher-sys-4.0.2/Monocypher/src/monocypher.c",
    "define": "BLAKE2_NO_UNROLLING",
}
SODIUM = {"function": "crypto_scalarmult_curve25519", "returns": "zero-ok"}
BUILDS: dict[str, list[dict[str, Any]]] = {
    "Monocypher 4.0.2, X25519": [
        *(MONOCYPHER | {"elf": f"build/agree-{core}.elf"} for core in ("m4", "m33", "m3", "m0plus")),
        FROM_SOURCE | {"target": "stm32f0"},
        FROM_SOURCE | {"compiler": "avr-gcc"},
        FROM_SOURCE | {"target": "msp430", "opt": "s"},
    ],
    "Monocypher 4.0.2, Ed25519 signing": [
        {"config": "sign.toml", "elf": f"build/sign-{core}.elf"} for core in ("m4", "m33")
    ],
    "libsodium 1.0.20, X25519": [SODIUM | {"elf": "build/sodium-m4.elf"}],
    "Mbed TLS 2.28.10, ECDH on P-256": [{"config": "p256.toml", "elf": "build/p256-m4.elf"}],
}
MEASURED_CORES = ("Cortex-M4", "Cortex-M33")
"""The cores on which power and faults are tried too."""


def image(name: str) -> Path:
    """One of the Makefile's images, which is built if need be."""
    subprocess.run(["make", "--silent", name], cwd=FOLDER, check=True)
    return FOLDER / name


def _builds() -> Iterator[tuple[str, str, Firmware]]:
    """The library, the core and the firmware."""
    for library, builds in BUILDS.items():
        for options in builds:
            image(options.get("elf", "sources"))
            with chdir(FOLDER):
                firmware = ladderlab.build(**options)
            core = "Cortex-M0+" if firmware.timing_name(None) == "m0+" else firmware.target.core.title
            yield library, core, firmware


def _cycles(firmware: Firmware) -> str:
    if firmware.function != "sign":
        run = ladderlab.run(firmware=firmware, key=KEY, seed=1)
    else:
        run = ladderlab.run(firmware=firmware, key=KEY, point=MESSAGE)
        if run.output != Ed25519PrivateKey.from_private_bytes(KEY).sign(MESSAGE):
            raise SystemExit("the signature differs from that of `cryptography`")
    assert run.cycles is not None
    return f"{run.cycles - (run.generator_cycles or 0):,}"


def _timing(firmware: Firmware) -> str:
    result = ladderlab.timing(firmware=firmware, runs=RUNS, seed=1)
    if not result.findings:
        return "constant time" if result.constant_time else result.outcome
    ((function, most),) = Counter(finding.function for finding in result.findings).most_common(1)
    count = len(result.findings)
    share = "" if most == count else f", of which {most}"
    return f"**{count}{share} in `{function}`**"


def _power_and_faults(firmware: Firmware) -> list[str]:
    test = ladderlab.tvla(firmware=firmware, inputs="fixed-vs-random-key", traces=TRACES, seed=1)
    faults = ladderlab.fault(firmware=firmware, faults=FAULTS, seed=1)
    return [f"{test.outcome}, {test.max_t:.0f}", str(faults.wrong_output), str(faults.detected)]


def time() -> str:
    rows = [[name, core, it.compiler, _timing(it), _cycles(it)] for name, core, it in _builds()]
    return table(["Library", "Core", "Compiler", "Findings of `cw timing`", "Cycles"], rows, 4)


def power_and_faults() -> str:
    rows = [[name, core, *_power_and_faults(it)] for name, core, it in _builds() if core in MEASURED_CORES]
    return table(
        ["Library", "Core", "`cw tvla`, largest \\|t\\|", "Wrong outputs", "Detected faults"], rows, 3
    )
