"""Any function: its arguments, its return value, its set-up, its stored key and its constructors.

Each is called by our harness, and in two compilers' images by our own reading of the calling convention.
"""

import shutil
import struct
import subprocess

import numpy as np
import pytest

import ladderlab
from ladderlab.core.errors import InputError
from support.own import FOLDER, TARGETS, written

CALLS = FOLDER / "calls.c"
GCC = {
    "stm32f4": "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 -nostartfiles -Wl,-e,many",
    "xmega": "avr-gcc -mmcu=atxmega128d4 -nostartfiles",
}
WAYS = [
    *((way, target) for target in TARGETS for way in ("source", "clang image")),
    *(("gcc image", target) for target in GCC),
]
KEY = bytes(range(0x41, 0x49))


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(it, id=" ".join(it), marks=() if it == ("gcc image", "stm32f4") else pytest.mark.slow)
        for it in WAYS
    ],
)
def build(request, tmp_path_factory, missing):
    way, target = request.param
    if way == "gcc image":
        if not shutil.which((command := GCC[target].split())[0]):
            missing(command[0])
        image = tmp_path_factory.mktemp("gcc") / "calls.elf"
        subprocess.run([*command, "-std=gnu11", "-O2", "-gdwarf-4", CALLS, "-o", image], check=True)

    def built(function, args, **options):
        options |= {"function": function, "args": args, "target": target}
        if way == "gcc image":
            return ladderlab.build(elf=image, **options)
        firmware = ladderlab.build(source=CALLS, **options)
        return firmware if way == "source" else ladderlab.build(elf=firmware.elf, **options)

    return built


def output(firmware, key=KEY, point=None):
    return ladderlab.run(firmware=firmware, key=key, point=point).output


def test_arguments_on_the_stack_wide_numbers_and_addresses(build):
    a, c, e, g = 0x1122334455667788, 0xA1B2C3D4, 0xF0E0D0C0B0A09080, 0x01020304
    args = f"secret:8,{a}:u64,200:u8,{c}:u32,-5,{e}:u64,public:3,7:u8,&table,&twice,{g}:u32,out:36"
    expected = struct.pack("<QBIqQBIBB", a, 200, c, -5, e, 7, g, KEY[0] ^ 3, 16)
    try:
        many = build("many", args)
    except InputError as error:
        assert "our clang's code for the AVR XMEGA misreads them" in str(error)  # noqa: PT017
        many = from_source("many", args, target="xmega", compiler="avr-gcc")
    assert output(many, point=b"\1\2\3") == expected
    straddle = build("straddle", f"out:9,secret:8,2,{c}:u32,{g}:u32")
    assert output(straddle) == struct.pack("<IIB", c, g, KEY[0] + 2)


def streamed(build, size, key_size):
    key, text = (np.random.default_rng(each).bytes(each) for each in (key_size, size))
    firmware = build("stream", f"out:3,inout:{size},{size},secret:{key_size},{key_size},scratch:1")
    expected = bytes([key[-1], 0, 1, *(byte ^ key[at % key_size] for at, byte in enumerate(text))])
    assert output(firmware, key, text) == expected


def test_buffers_that_take_several_frames(build):
    streamed(build, 297, 129)


def test_the_return_value_is_the_output_of_a_function_without_one(build):
    assert output(build("compare", "secret:8,public:8"), point=KEY[:5] + bytes(3)) == b"\5\0"


@pytest.mark.parametrize(
    ("function", "returns"), [("wide_status", "zero-ok"), ("narrow_status", "nonzero-ok")]
)
def test_an_error_return_is_a_refusal(build, function, returns):
    firmware = build(function, "out:1,secret:8,public:1", returns=returns)
    assert output(firmware, point=b"\1") == KEY[:1]
    refused = ladderlab.run(firmware=firmware, key=KEY, point=b"\0")
    assert (refused.output, refused.refused) == (None, "the function returned an error")


def test_the_set_up_sees_the_stored_key_and_what_it_derives_is_secret(build):
    firmware = build("from_store", "out:16", setup="open_store", secret="store+4")
    assert output(firmware) == KEY + bytes(byte ^ 0xFF for byte in KEY)
    assert ladderlab.run(firmware=firmware, key=KEY).cycles < 400
    findings = ladderlab.timing(firmware=firmware, runs=16).findings
    assert {(it.function, it.secrets) for it in findings} == {("from_store", ("key",))}


def test_a_set_up_that_fails_is_reported(build):
    with pytest.raises(InputError, match=r"cannot_open, the function of .*setup.*, failed: it returned -3"):
        build("from_store", "out:16", setup="cannot_open", secret="store+4")


def test_constructors_run_in_the_order_of_their_priorities(build):
    firmware = build("constructed", "out:2,secret:8")
    has_priorities = not (firmware.compiler.startswith("GCC") and firmware.target.name == "xmega")
    assert output(firmware)[0] == (123 if has_priorities else 3)


@pytest.mark.slow
@pytest.mark.parametrize("compiler", [None, "arm-none-eabi-gcc"])
def test_a_static_key_that_the_code_never_writes(compiler, missing):
    if compiler and not shutil.which(compiler):
        missing(compiler)
    options = {"function": "from_hidden", "args": "out:2", "secret": "hidden", "compiler": compiler}
    assert output(ladderlab.build(source=CALLS, **options), KEY[:4]) == bytes([KEY[0], KEY[3] + 5])


def from_source(function, args, **options):
    return ladderlab.build(source=CALLS, function=function, args=args, **options)


@pytest.mark.slow
def test_the_largest_buffers():
    streamed(from_source, 65536, 16)

    def as_image(function, args):
        small = from_source(function, "out:3,inout:1,1,secret:1,1,scratch:1", target="stm32f0")
        return ladderlab.build(elf=small.elf, function=function, args=args)

    streamed(as_image, 65536, 65536)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "args", "options", "message"),
    [
        ("stream", "out:8k,secret:1", {"target": "stm32f0"}, "8,192 bytes of RAM on stm32f0"),
        (
            "straddle",
            "out:9,secret:8,70000",
            {"target": "xmega"},
            "has 16 bits: if its type is wider, add :u32",
        ),
        ("straddle", "out:9,secret:8", {"returns": "zero-ok"}, "straddle returns void: leave out"),
        ("straddle", "secret:8", {}, "returns void, so .* must have an out"),
        ("compare", "secret:8,public:8", {"returns": "zero-ok"}, "the return value is the output"),
        ("from_hidden", "out:2", {"secret": "fused"}, "fused is a constant in flash"),
        ("from_hidden", "out:2", {"secret": "twice"}, "twice is a function"),
        ("from_hidden", "out:2", {"secret": "tabel"}, "Perhaps you mean table"),
        ("from_hidden", "out:2", {"secret": "table+2:4"}, "does not lie within the 4 bytes of table"),
        ("from_store", "out:16,secret:8", {"secret": "store"}, r"say where it lies in that.*store\+0:8"),
        ("from_store", "out:16,secret:8", {"setup": "open_stor"}, "one of these, perhaps: open_store"),
        ("from_store", "out:16,secret:8,&nothing", {}, "names 'nothing', which is not in the sources"),
    ],
)
def test_refusals_name_their_cause(function, args, options, message):
    with pytest.raises(InputError, match=message):
        from_source(function, args, **options)


@pytest.mark.slow
def test_a_constructor_that_fails_in_an_image_is_left_out_with_a_warning(tmp_path):
    text = """
        volatile int pause; void f(char *out, char *key) { *out = *key; }
        __attribute__((constructor)) void start_radio(void) { pause = *(volatile int *)0x50000000; }
    """
    options = {"function": "f", "args": "out:1,secret:8"}
    image = ladderlab.build(source=written(tmp_path, text), **options).elf
    with pytest.warns(ladderlab.LadderlabWarning, match="the constructor start_radio is left out"):
        assert output(ladderlab.build(elf=image, **options)) == KEY[:1]
