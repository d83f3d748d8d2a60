"""`hardened` keeps its key in shares from one run to the next, and never holds it whole."""

from random import Random

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

import ladderlab
from ladderlab.core.errors import BuildError, InputError
from ladderlab.firmware.build import build_firmware
from ladderlab.firmware.catalog import VARIANTS, load_variant
from ladderlab.firmware.protocol import Status
from ladderlab.operations import x25519 as curve
from ladderlab.operations.x25519.scalars import executed_scalar, group_order
from ladderlab.rigs.sim.simulator import Simulator
from ladderlab.rigs.sim.swaps import executed_swaps
from support.frames import ACK_FRAME, ack, frame, reply
from support.runs import BOARDS, as_rows, built, random_inputs
from support.serial import connect, window

ON_EACH_CORE = ["stm32f4", *(pytest.param(target, marks=pytest.mark.slow) for target in BOARDS[1:])]
SHARE_BYTES = 52


def reference(key, point):
    return X25519PrivateKey.from_private_bytes(key).exchange(X25519PublicKey.from_public_bytes(point))


def stored_shares(machine, firmware):
    data = machine.read(firmware.program.symbol("ladder_key"), 3 * SHARE_BYTES)
    return [int.from_bytes(data[at:][:SHARE_BYTES], "little") for at in range(0, len(data), SHARE_BYTES)]


@pytest.mark.parametrize("target", ON_EACH_CORE)
def test_one_key_serves_many_runs_and_every_run_renews_its_shares(target):
    send, random, seen = connect(target, "hardened"), Random(target), set()
    for key in (random.randbytes(32), b"\xff" * 32):
        assert send(frame(ord("k"), 0, payload=key)) == ACK_FRAME
        # The order of the group changes between runs, and one run stops early.
        for u, mode in ((9, 0), (2, 0), (9, 2), (2, 0), (4, 0)):
            point, seed = curve.encode(u), frame(ord("s"), 0, payload=random.randbytes(32))
            answer = ack(Status.STOPPED) if mode else reply(reference(key, point)) + ACK_FRAME
            assert (
                send(window(mode, 0, 1) + seed + frame(ord("p"), 0, payload=point)) == 2 * ACK_FRAME + answer
            )

            first, second, blinding = shares = stored_shares(send.machine, built(target, "hardened"))
            assert (first + second - blinding) % 2**416 == int.from_bytes(curve.clamp(key), "little")
            assert (blinding % group_order(point), blinding.bit_length()) == (0, 391)
            assert seen.isdisjoint(shares)
            seen.update(shares)


def words_in_sight(firmware, inputs):
    """Which words of the key, the scalar and the result lie in RAM or in a register, at some instruction.

    It looks from the scalar part to the first step, and from the inversion until the trigger falls.
    """
    key, point, seed = (rows[0].tobytes() for rows in (inputs.keys, inputs.points, inputs.seeds))
    scalar = executed_scalar(firmware.ladder, key, point, seed).to_bytes(SHARE_BYTES, "little")
    wanted = {"scalar": scalar[:32], "key": key, "result": reference(key, point)}
    words = {value[at : at + 4]: name for name, value in wanted.items() for at in range(0, len(value), 4)}
    simulator, found = Simulator(firmware), set()
    machine, symbol = simulator.at_entry(inputs), firmware.program.symbol
    spans = [(firmware.target.chip["ram"][0], 1024), (simulator.stack_top - 1536, 1536)]
    assert spans[0][0] + spans[0][1] >= simulator.scratch

    def look_until(stop):
        while machine.pc != symbol(stop):
            machine.step()
            found.update(words.get(value.to_bytes(4, "little")) for value in machine.registers)
        ram = b"".join(machine.read(*span) for span in spans)
        found.update(name for word, name in words.items() if word in ram)

    for start, stop in (("ladder_scalar", "next_step"), ("fe_invert", "hal_trigger")):
        while machine.pc != symbol(start):
            machine.step()
        look_until(stop)
    return found - {None}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "visible"),
    [("hardened", set()), ("lean", {"key", "result"})],
)
def test_no_word_of_the_key_or_the_result_exists_under_the_trigger(variant, visible):
    firmware, inputs = built("stm32f4", variant, True), random_inputs(1)
    inputs.keys[:] = as_rows([curve.clamp(inputs.keys[0].tobytes())])
    found = words_in_sight(firmware, inputs)
    assert found == visible


REPEATING = """
#include "random.h"
static void repeat_seed(uint8_t *out, size_t size)
{
    for (size_t i = 0; i < size; i++)
        out[i] = random_seed[i % 32];
}
#define random_bytes repeat_seed
#include "scalar_shared.c"
"""


@pytest.mark.parametrize("target", ON_EACH_CORE)
def test_the_shares_spell_the_key_whatever_the_carries(target, tmp_path):
    """Each draw repeats the seed here, so the shares have long runs of zeros and of ones."""
    (tmp_path / "stuck.c").write_text(REPEATING)
    (tmp_path / "stuck.toml").write_text(
        'extends = "hardened"\nscalar = "blinded"\nkey = "shares"\nparts.scalar = "stuck.c"'
    )
    firmware, inputs = build_firmware(target, tmp_path / "stuck.toml"), random_inputs(64)
    random = np.random.default_rng(1)
    for rows in (inputs.keys, inputs.seeds):
        rows[:] = random.choice([0, 255, 1, 128], rows.shape, p=[0.45, 0.45, 0.05, 0.05])
        rows[:2] = [[0], [255]]
    swaps = executed_swaps(firmware, inputs)
    for row, key, point, seed in zip(swaps, inputs.keys, inputs.points, inputs.seeds, strict=True):
        factor = int.from_bytes(seed[:17].tobytes(), "little") % 2**134 + 2**135
        scalar = int.from_bytes(curve.clamp(key.tobytes()), "little") + factor * group_order(point.tobytes())
        assert "".join("01"[bit] for bit in row.tolist()) == f"{scalar ^ scalar >> 1:0391b}"


def test_bench_shows_what_lies_outside_the_trigger():
    result = ladderlab.bench(target="stm32f4", variant="hardened", validate=False)
    (row,) = (row for row in result.rows if row.variant == "hardened")
    assert (row.load_cycles, row.join_cycles) == (10254, 610)
    assert f"| hardened | {row.load_cycles:,} | {row.join_cycles:,} |" in result.to_markdown()


@pytest.mark.parametrize(
    ("toml", "key"),
    [
        ('extends = "hardened"\nparts.swap = "swap_masked.c"', "shares"),
        ('extends = "hardened"\nscalar = "blinded"\nparts.scalar = "scalar_blinded.c"', "copy"),
        ('extends = "lean"\nparts.swap = "swap_mask.c"', "in place"),
        ('extends = "base"\nrandomized = true\nparts.swap = "swap_signed.c"', "copy"),
    ],
)
def test_the_parts_that_use_shares_go_with_those_that_do_not(toml, key, tmp_path):
    (tmp_path / "mine.toml").write_text(toml)
    assert load_variant(tmp_path / "mine.toml").key == key
    secret, point = bytes(range(32)), curve.BASE_POINT
    result = ladderlab.run(variant=tmp_path / "mine.toml", validate=True, key=secret, point=point, seed=1)
    assert result.output == reference(secret, point)


@pytest.mark.parametrize(
    ("toml", "error", "words"),
    [
        ('extends = "rand"\nkey = "shares"', InputError, "needs a scalar part too"),
        ('extends = "rand"\nkey = "split"', InputError, '"copy", "in place" or "shares"'),
        ('extends = "hardened"\nrandomized = false', InputError, "needs randomized = true"),
        (
            'extends = "hardened"\nscalar = "blinded"\nparts.scalar = "scalar_shared.c"',
            BuildError,
            "needs key",
        ),
        (
            'extends = "hardened"\nscalar = "blinded"\nkey = "shares"\nparts.scalar = "renamed.c"',
            InputError,
            "must keep them in ladder_key",
        ),
    ],
)
def test_a_wrong_key_setting_is_explained(toml, error, words, tmp_path):
    source = (VARIANTS / "scalar_shared.c").read_text()
    (tmp_path / "renamed.c").write_text(f"#define ladder_key other_name\n{source}")
    (tmp_path / "mine.toml").write_text(toml)
    with pytest.raises(error, match=words):
        build_firmware("stm32f4", tmp_path / "mine.toml")


def test_a_capture_keeps_the_setting_and_is_closed_to_a_reader_that_would_misread_it(tmp_path):
    options = {"traces": 1, "steps": "0:1", "model": "classic", "seed": 1}
    captures = [
        ladderlab.capture(out=tmp_path / name, variant=name, **options) for name in ("lean", "hardened")
    ]
    assert [capture.firmware.variant.key for capture in captures] == ["in place", "shares"]
    texts = [(capture.path / "capture.json").read_text() for capture in captures]
    assert ['"format": 2' in text for text in texts] == [False, True]
