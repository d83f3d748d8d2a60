"""`--source`: building and calling outside code."""

import pytest

import ladderlab
from ladderlab.campaign.plan import Plan
from ladderlab.core.errors import InputError
from ladderlab.firmware.cores import armv7em
from ladderlab.operations.generator import stream
from support.cli import cw
from support.own import KEY, LADDER, OUTPUT, POINT, TARGETS, from_source, output_of, randomized, written
from support.runs import open_rig

SLOW_CORES = [pytest.param(name, marks=pytest.mark.slow) for name in TARGETS[2:]]


@pytest.mark.parametrize("target", [*TARGETS[:2], *SLOW_CORES])
def test_the_rfc_vector_on_each_target(target):
    firmware = randomized(target=target)
    assert output_of(firmware) == OUTPUT
    assert firmware.flashable
    assert firmware.hex.read_text(encoding="ascii").startswith(":")


def test_arguments_in_another_order_and_a_length():
    assert output_of(from_source(function="reordered", args="(key, 32, point, out)")) == OUTPUT


def test_the_optimization_level_reaches_the_compiler():
    small, fast = (ladderlab.run(firmware=from_source(opt=level), key=KEY) for level in ("-Oz", 2))
    assert small.cycles > fast.cycles
    assert small.firmware.compiler.endswith(" -Oz")


def test_several_files_headers_and_macros_on_the_command_line(tmp_path):
    (tmp_path / "my headers").mkdir()
    # The harness has a field.h too, which must not be the one that is found.
    written(tmp_path / "my headers", "#define CALL(name) name(out, scalar, point)\n", "field.h")
    wrapper = (
        "#include <field.h>\nvoid via(); void outer(void *out, void *scalar, void *point) { CALL(NEXT); }\n"
    )
    jump = ".syntax unified\n.thumb\n.global via\n.thumb_func\nvia: b.w x25519\n"
    files = [written(tmp_path, wrapper), written(tmp_path, jump, "jump.S"), LADDER]
    options = ["-I", tmp_path / "my headers", "-DNEXT=via", "--function", "outer"]
    done = cw("run", "--source", *files, *options, "--key", KEY, "--point", POINT, "--json")
    assert done.json.get("output") == OUTPUT, done.err
    assert done.json["firmware"]["core"] == "Cortex-M4"
    assert done.json["firmware"]["compiler"].startswith("clang ")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("rng_args", "declaration", "call"),
    [
        (None, "void draw(void *, size_t)", "draw(out, 5), draw(out + 5, 27)"),
        ("buffer,length64", "void draw(void *, uint64_t)", "draw(out, 32)"),
        ("context,buffer,length", "int draw(void *, void *, size_t)", "if (draw(0, out, 32)) out[0]++"),
        ("void", "uint32_t draw(void)", "for (int i = 0; i < 8; i++) ((uint32_t *)out)[i] = draw()"),
    ],
)
def test_the_generator_serves_the_stream_of_the_seed(target, rng_args, declaration, call, tmp_path):
    text = f"#include <stddef.h>\n#include <stdint.h>\n{declaration};\nvoid x25519(char *out) {{ {call}; }}\n"
    source = written(tmp_path, text)
    firmware = ladderlab.build(source=source, target=target, rng_function="draw", rng_args=rng_args)
    inputs, _ = Plan("fixed", seed=1).inputs(0, 3)
    with open_rig(firmware) as rig:
        outputs = rig.run(inputs).outputs
    assert [row.tobytes() for row in outputs] == [stream(seed.tobytes(), 32) for seed in inputs.seeds]


@pytest.mark.parametrize("name", ["code.s", "code.S"])
def test_assembly_as_a_windows_editor_saves_it(name, tmp_path):
    text = ".syntax unified\r\n.global x25519\r\n.thumb_func\r\nx25519: bx lr"
    (tmp_path / name).write_bytes(text.encode("utf-8-sig"))
    assert ladderlab.build(source=tmp_path / name).program.has("x25519")


def test_a_name_in_capitals_is_c(tmp_path):
    assert ladderlab.build(source=written(tmp_path, "void x25519(void) {}", "CODE.C")).program.has("x25519")


def test_an_edited_header_is_noticed(tmp_path):
    source = written(tmp_path, '#include "value.h"\nvoid x25519(char *out) { *out = VALUE; }\n')
    hashes = set()
    for value in (1, 2):
        written(tmp_path, f"#define VALUE {value}\n", "value.h")
        hashes.add(ladderlab.build(source=source).build_hash)
    assert len(hashes) == 2


@pytest.mark.parametrize(
    ("text", "options", "status", "words"),
    [
        ("void x25519(void) { oops }", [], 3, ["code.c:1", "oops"]),
        ("#include <absent.h>", [], 3, ["absent.h", "-I"]),
        ("void my_x25519(void) {}", [], 2, ["no function 'x25519'", "my_x25519"]),
        ("__attribute__((used)) static void x25519(void) {}", [], 2, ["static"]),
        ("void get_rng(void); void x25519(void) { get_rng(); }", [], 3, ["lacks get_rng", "--rng-function"]),
        ("void x25519(void) {}", ["--rng-function", "draw"], 2, ["takes no bytes from draw"]),
        ("void x25519(void) {}", [], 3, ["wrong X25519 result", "wrote no output"]),
        ("void x25519(void) { for (;;); }", [], 3, ["x25519 (", "code.c:1", "endless loop"]),
        ("char big[200000]; void x25519(char *p) { big[*p]++; }", [], 3, ["does not fit", "RAM"]),
    ],
)
def test_broken_code_gets_its_own_message(text, options, status, words, tmp_path, monkeypatch):
    monkeypatch.setattr(armv7em.CORE, "cycle_limit", 100_000)
    done = cw("run", "--key", KEY, "--source", written(tmp_path, text), *options)
    assert done.status == status
    assert all(word in done.err for word in words), done.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": LADDER, "elf": "a.elf"}, "either `source` or `elf`"),
        ({"source": LADDER, "variant": "rand"}, "`variant` is for our own ladder"),
        ({"source": LADDER, "validate": True}, "`validate` is for our own ladder"),
        ({"function": "f"}, "`function` goes with `source` or `elf`"),
        ({"elf": "a.elf", "define": "X"}, "`define` goes with `source`"),
        ({"source": LADDER, "rng_args": "void"}, "goes with `rng_function`"),
        ({"source": LADDER, "rng_function": "f", "rng_args": "buffer"}, "`rng_args` must have"),
        ({"source": LADDER, "rng_function": "x25519"}, "another function"),
        ({"source": LADDER, "args": "out,point"}, "`args` must have"),
        ({"source": LADDER, "args": "out,point,scalar,point"}, "`args` must have"),
        ({"source": LADDER, "function": 'f"); oops("'}, "name of a C function"),
        ({"source": LADDER, "define": "-o x"}, "NAME or NAME=VALUE"),
        ({"source": LADDER, "opt": "fastest"}, "unknown `opt`"),
        ({"source": LADDER, "include": "absent"}, "not a folder"),
        ({"source": LADDER.parent}, "is a folder"),
        ({"source": "absent.c"}, "does not exist"),
        ({"source": __file__}, "takes C"),
        ({"source": []}, "takes 1 to"),
    ],
)
def test_options_that_make_no_sense(options, message):
    with pytest.raises(InputError, match=message):
        ladderlab.build(**options)
