"""--compiler: sources built with Debian's GCCs, their headers and their libraries."""

import shutil

import pytest

import ladderlab
from ladderlab.core.errors import BuildError, InputError
from support.cli import cw
from support.own import KEY, LADDER, OUTPUT, from_source, output_of, written

ARM, AVR = "arm-none-eabi-gcc", "avr-gcc"
CALLS_LADDER = """
#include <stdint.h>
void x25519(uint8_t *out, const uint8_t *key, const uint8_t *point);
"""


@pytest.fixture(autouse=True)
def _compilers(missing):
    for name in (ARM, AVR):
        if not shutil.which(name):
            missing(name)


@pytest.mark.parametrize(
    ("compiler", "target"),
    [
        (ARM, "stm32f4"),
        pytest.param(AVR, "xmega", marks=pytest.mark.slow),
        pytest.param(f"{AVR} -mrelax -mcall-prologues", "xmega", marks=pytest.mark.slow),
        pytest.param(
            f"{ARM} -mfpu=fpv4-sp-d16 -mfloat-abi=hard --specs=nano.specs", "stm32f4", marks=pytest.mark.slow
        ),
    ],
)
def test_the_compiler_picks_the_target_and_is_named(compiler, target):
    firmware = ladderlab.build(source=LADDER, compiler=compiler)
    assert (firmware.target.name, firmware.compiler[:4], output_of(firmware)) == (target, "GCC ", OUTPUT)
    assert firmware.hex.exists()
    assert compiler in " ".join(firmware.own.flags)


def test_the_last_level_is_the_one_named():
    assert from_source(compiler=f"{ARM} -Os").compiler.endswith(" -Os")


@pytest.mark.slow
def test_the_toolchains_own_helpers_are_linked_and_judged(tmp_path):
    """libgcc's 64-bit product branches on the M0, and ours does not."""
    code = written(
        tmp_path,
        "void product(long long *out, const long long *key) { *out = key[0] * key[1]; }\n",
    )
    options = {"source": code, "function": "product", "args": "out:8,secret:16", "target": "stm32f0"}
    theirs, ours = (ladderlab.timing(firmware=ladderlab.build(**options, compiler=it)) for it in (ARM, None))
    assert {finding.function for finding in theirs.findings} == {"__aeabi_lmul"}
    assert ours.constant_time


def test_gnu_assembly_that_our_clang_refuses(tmp_path):
    # Only the GNU assembler has the divided syntax, in which `mov` of two low registers needs no s.
    text = ".thumb\n.syntax divided\n.global entry\n.thumb_func\nentry:\n mov r3, #0\n b x25519\n"
    options = {"source": [LADDER, written(tmp_path, text, "entry.s")], "function": "entry"}
    with pytest.raises(BuildError, match="name your GCC with"):
        ladderlab.build(**options)
    assert output_of(ladderlab.build(**options, compiler=ARM)) == OUTPUT


@pytest.mark.slow
def test_the_toolchains_heap_and_headers_work(tmp_path):
    text = CALLS_LADDER + (
        "#include <stdlib.h>\n#include <string.h>\n#include <math.h>\n"
        "void entry(uint8_t *out, const uint8_t *key, const uint8_t *point) {\n"
        "    uint8_t *copy = calloc(32, 1);\n"
        "    x25519(out, memcpy(copy, key, 32), point);\n"
        "    free(copy);\n"
        "}\n"
    )
    firmware = ladderlab.build(source=[LADDER, written(tmp_path, text)], function="entry", compiler=ARM)
    assert output_of(firmware) == OUTPUT


@pytest.mark.slow
def test_a_generator_is_replaced_and_the_size_is_counted():
    firmware = from_source("RANDOMIZED", rng_function="random_bytes", compiler=ARM)
    assert output_of(firmware) == OUTPUT
    assert 1000 < ladderlab.bench(firmware=firmware).rows[0].flash < 10_000


def test_a_changed_header_is_compiled_again(tmp_path):
    code = written(tmp_path, '#include "value.h"\nvoid x25519(char *out) { *out = VALUE; }\n')
    hashes = set()
    for value in (1, 2):
        written(tmp_path, f"#define VALUE {value}\n", "value.h")
        hashes.add(ladderlab.build(source=code, compiler=ARM).build_hash)
    assert len(hashes) == 2


def test_a_path_with_spaces_in_an_options_file(tmp_path):
    (tmp_path / "my tools").mkdir()
    (tmp_path / "my tools" / ARM).symlink_to(shutil.which(ARM))
    text = f"source = '{LADDER}'\ncompiler = 'my tools/{ARM} -O1 -Isome/folder'\n"
    done = cw("run", "--config", written(tmp_path, text, "options.toml"), "--key", KEY)
    assert (done.status, "-O1" in done.out) == (0, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compiler": "no-such-gcc"}, "was not found"),
        ({"compiler": ""}, "was not found"),
        ({"compiler": "gcc"}, "which no target has"),
        ({"compiler": AVR, "target": "stm32f0"}, "builds for avr, but stm32f0 has .*xmega"),
        ({"compiler": f"{ARM} -flto"}, "cannot take -flto"),
        ({"compiler": f"{ARM} -D'A"}, "cannot be read"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        ladderlab.build(source=LADDER, **options)
