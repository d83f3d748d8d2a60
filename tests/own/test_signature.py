"""What the words of `--args` mean."""

import pytest

from ladderlab.core.errors import InputError
from ladderlab.firmware.signature import (
    AddressArgument,
    BufferArgument,
    NumberArgument,
    parse_args,
    signature_of,
)
from ladderlab.operations.catalog import load_operation, restore_operation

P256 = load_operation("p256")


def meaning(text, curve=None, secret_bytes=None):
    return signature_of(parse_args(text), curve, secret_bytes)


def test_buffers_of_one_role_follow_each_other():
    arguments, operation = meaning(
        "(out:64, secret=seed : 32, IN:1k, &Context, inout:16, key:4, 0x30:u64, -1, NULL)"
    )
    assert arguments == (
        BufferArgument(64, output_at=0),
        BufferArgument(32, "secret"),
        BufferArgument(1024, "public"),
        AddressArgument("Context"),
        BufferArgument(16, "public", 1024, 64),
        BufferArgument(4, "secret", 32),
        NumberArgument(48, 64),
        NumberArgument(-1),
        NumberArgument(0),
    )
    assert (operation.sizes, operation.is_checked) == ((36, 1040, 80), False)
    assert restore_operation(None, operation.sizes) is operation


def test_sizes_alone_name_no_curve():
    assert meaning("out,scalar,point").operation.name == "x25519"
    assert not meaning("out:32,secret:32,public:32").operation.is_checked
    assert meaning("out:32,secret:32,public:32", load_operation("x25519")).operation.is_checked


@pytest.mark.parametrize("size", [32, 33, 64, 65])
def test_a_function_on_a_curve_may_take_bare_coordinates_and_give_part_of_the_product(size):
    arguments, operation = meaning(f"public:32,public:32,secret,out:{size}", P256)
    assert [each.input_at for each in arguments[:2]] == [1, 33]
    whole = P256.known_answer.output
    forms = {32: whole[1:33], 33: bytes([2 + whole[-1] % 2]) + whole[1:33], 64: whole[1:], 65: whole}
    assert operation.known_answer.output == forms[size]
    assert operation.public_key(operation.known_answer.key) == whole
    assert restore_operation("secp256r1", operation.sizes) is operation


@pytest.mark.parametrize(
    ("text", "curve", "message"),
    [
        ("out:64,public:48", None, "must have a secret.*name that with `secret`"),
        ("out:64,secret,public:48", None, "size of secret"),
        ("out:64,secrt:32", None, "Did you mean secret"),
        ("out:65537,secret:32", None, "from 1 to 65,536 bytes"),
        ("out:0,secret:32", None, "from 1 to 65,536 bytes"),
        ("secret:64k," + "public:64k," * 4, None, "may have 262,144 bytes"),
        ("secret:32,4294967296", None, "add :u64"),
        ("secret:32,256:u8", None, "does not fit 8 bits"),
        ("secret:32,1.5", None, "An argument is a buffer"),
        ("secret:32," + "1," * 32, None, "may list 32 arguments"),
        ("out:48,secret,public", P256, "65 or 64 or 33 or 32 out bytes"),
        ("out,secret:31,public", P256, "32 secret bytes"),
    ],
)
def test_a_list_that_describes_no_call_is_refused_with_the_cause(text, curve, message):
    with pytest.raises(InputError, match=message):
        meaning(text, curve)
