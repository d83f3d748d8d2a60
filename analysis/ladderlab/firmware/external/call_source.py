"""The part of our harness that calls outside code, compiled for its arguments."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.core.wording import option
from ladderlab.firmware import toolchain
from ladderlab.firmware.build import compile_sources, operation_flags
from ladderlab.firmware.calling import BUFFERS, External
from ladderlab.firmware.catalog import Target
from ladderlab.firmware.cores import Value
from ladderlab.firmware.elf import Symbol
from ladderlab.firmware.external.harness import OWN, RENAMES
from ladderlab.firmware.placement import Piece, Placement, Result, number_bytes
from ladderlab.firmware.signature import AddressArgument, NumberArgument, Signature

ANY_CALL = "-DHARNESS_ANY_CALL"
_HARNESS_RAM = 768
"""About what the main loop's variables and stack take."""
_SUCCESS = {"zero-ok": "({}) == 0", "nonzero-ok": "({}) != 0", "not-negative": "({}) >= 0"}


def plain_call(target: Target, operation: Operation, function: str, own: External) -> list[Path]:
    """A call that `External.is_plain`, on the main loop's own buffers."""
    arguments = ", ".join(word if word in BUFFERS else f"(void *){word}u" for word in own.args)
    parameters = ", ".join("const void *" for _ in own.args)
    call = [*RENAMES, f'-DNAME="{function}"', f"-DPARAMETERS={parameters}", f"-DARGUMENTS={arguments}"]
    return compile_sources(target, [OWN / "call.c"], [*call, *operation_flags(operation)])


def any_call(
    target: Target,
    signature: Signature,
    function: str,
    own: External,
    linked: Mapping[str, Symbol],
    results: tuple[Result, Result],
) -> list[Path]:
    """`linked` has the global symbol of each name in `own`. `results` are the function's and the set-up's."""
    placement, (result, set_up) = Placement(signature), results
    _require_room(target, placement.size + signature.operation.size("secret"))
    lines, passed = ["#include <stdint.h>"], []
    for index, argument in enumerate(signature.arguments):
        if isinstance(argument, NumberArgument):
            size = number_bytes(argument, target.core)
            kind = _integer(size, is_signed=argument.value < 0)
            passed.append((kind, f"({kind}){argument.value % (1 << 8 * size):#x}ull"))
        elif isinstance(argument, AddressArgument):
            symbol, name = linked[argument.symbol], f"argument_{index}"
            declared = f"void {name}(void)" if symbol.is_code else f"char {name}[]"
            lines.append(f'extern {declared} __asm__("{symbol.name}");')
            passed.append(("void (*)(void)" if symbol.is_code else "void *", name))
        else:
            passed.append(("void *", f"ladderlab_buffers + {placement.offsets[index]}ul"))
    kinds, values = (", ".join(each[column] for each in passed) for column in (0, 1))
    lines.append(f'{_type(result)} outside({kinds or "void"}) __asm__("{function}");')
    macros = {
        "CALL()": f"outside({values})",
        "BUFFER_BYTES": f"{placement.size}ul",
        "KEY_PIECES": _list(placement.pieces("secret")),
        "POINT_PIECES": _list(placement.pieces("public")),
        "OUTPUT_PIECES": _list(placement.pieces("output")),
        "BLANK_PIECES": _list(placement.blank()),
    }
    if result.size:
        macros["RESULT"] = _type(result)
    if result.success:
        macros["REFUSED(result)"] = f"!({_SUCCESS[result.success].format('result')})"
    if own.setup:
        lines.append(f'{_type(set_up)} set_up(void) __asm__("{linked[own.setup].name}");')
        test = _SUCCESS[set_up.success] if set_up.success else "{}, 1"
        macros["SET_UP()"] = f"({test.format('set_up()')})"
    if own.secret:
        lines.append(f'extern uint8_t stored_key[] __asm__("{linked[own.secret.symbol].name}");')
        macros["STORED_KEY"] = f"(stored_key + {own.secret.offset}ul)"
    lines += (f"#define {name} {value}" for name, value in macros.items())
    header = toolchain.write_source("any_call.h", "\n".join([*lines, ""]).encode())
    flags = [*RENAMES, ANY_CALL, *operation_flags(signature.operation), "-include", str(header)]
    return compile_sources(target, [OWN / "any_call.c"], flags)


def require_our_clang_can_call(target: Target, signature: Signature) -> None:
    """It looks for an AVR's stack arguments above a return address of two bytes. The XMEGA has three."""
    core = target.core
    sizes = (
        number_bytes(it, core) if isinstance(it, NumberArgument) else core.convention.pointer_bytes
        for it in signature.arguments
    )
    if core.elf_machine == "EM_AVR" and core.convention.passed([Value(0, size) for size in sizes]).stack:
        raise InputError(
            f"some of {option('args')} go on the stack, where our clang's code for the {core.title} misreads "
            f"them: build with {option('compiler', 'avr-gcc')}"
        )


def _require_room(target: Target, needed: int) -> None:
    if needed + _HARNESS_RAM > (size := target.chip["ram"][1]):
        raise InputError(
            f"the buffers of {option('args')} and the harness's copy of the key take {needed:,} bytes, which "
            f"do not fit beside a stack in the {size:,} bytes of RAM on {target.name}. Make them smaller, "
            f"choose another {option('target')}, or give an image as {option('elf')}, whose RAM can grow"
        )


def _integer(size: int, *, is_signed: bool) -> str:
    return f"{'' if is_signed else 'u'}int{8 * size}_t"


def _type(result: Result) -> str:
    return _integer(result.size, is_signed=result.success == "not-negative") if result.size else "void"


def _list(pieces: Iterable[Piece]) -> str:
    return ", ".join("{{{}, {}, {}}}".format(*piece) for piece in (*pieces, Piece(0, 0, 0)))
