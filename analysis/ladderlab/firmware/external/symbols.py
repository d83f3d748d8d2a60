"""The variables and functions of outside code that `secret`, `setup` and `&NAME` stand for."""

from dataclasses import replace
from difflib import get_close_matches

from elftools.elf.constants import SH_FLAGS

from ladderlab.core.errors import InputError
from ladderlab.core.operation import Operation
from ladderlab.core.wording import option
from ladderlab.firmware.calling import External, no_such_function
from ladderlab.firmware.elf import Program, Symbol
from ladderlab.firmware.signature import MAX_BUFFER_BYTES, BufferArgument


def named_symbols(own: External) -> dict[str, str]:
    """Each name, with the keyword that gave it."""
    names = {word[1:]: "args" for word in own.args if word.startswith("&")}
    if own.setup:
        names[own.setup] = "setup"
    if own.secret:
        names[own.secret.symbol] = "secret"
    return names


def the_symbol(symbols: list[Symbol], name: str, keyword: str, where: str) -> Symbol:
    """The one symbol of this name, which must be of the kind that `keyword` takes."""
    found = list(dict.fromkeys(symbol for symbol in symbols if symbol.name == name))
    if len(found) > 1:
        raise InputError(
            f"{option(keyword)} names {name}, of which there are {len(found)} in {where}: "
            "give the one you mean its own name"
        )
    if keyword == "setup" and not (found and found[0].is_code):
        raise no_such_function(name, where, (it.name for it in symbols if it.is_code), keyword)
    if keyword == "secret" and found and found[0].is_code:
        raise InputError(f"{option('secret')} must name a variable, and {name} is a function")
    if not found:
        known = sorted({it.name for it in symbols if keyword == "args" or not it.is_code})
        advice = "See that it is not local to a function, and that the compiler has not left it out"
        if likely := get_close_matches(name, known, 3):
            advice = f"Perhaps you mean {' or '.join(likely)}"
        raise InputError(f"{option(keyword)} names {name!r}, which is not in {where}. {advice}")
    return found[0]


def with_key_size(own: External, operation: Operation, variable: Symbol) -> tuple[External, Operation]:
    """`own` and its operation, once the size of the variable for the key is known. Assembly may give none."""
    place, name = own.secret, variable.name
    assert place is not None
    signature, room = own.signature(operation), variable.size - place.offset
    is_passed = any(
        isinstance(it, BufferArgument) and it.filled_from == "secret" for it in signature.arguments
    )
    needed = operation.size("secret") if operation.is_checked or is_passed else 0
    size = place.size or (room if variable.size else needed)
    if variable.size and not 0 < size <= room:
        raise InputError(
            f"{option('secret', str(place))} does not lie within the {variable.size:,} bytes of {name}"
        )
    if needed and size != needed:
        advice = f"see that {option('secret')} names the variable that holds it"
        if variable.size > needed:
            advice = f"say where it lies in that, as in {option('secret', f'{name}+{place.offset}:{needed}')}"
        raise InputError(f"the key has {needed:,} bytes, and {place} has {size:,}: {advice}")
    if not 0 < size <= MAX_BUFFER_BYTES:
        raise InputError(f"give the size of the key in {name}, as in {option('secret', f'{name}:32')}")
    own = replace(own, secret=replace(place, size=size))
    return own, own.signature(operation).operation


def require_writable(program: Program, name: str) -> None:
    elf = program.open()
    for table in elf.iter_sections("SHT_SYMTAB"):
        for symbol in table.get_symbol_by_name(name) or ():  # type: ignore[attr-defined]
            index = symbol["st_shndx"]
            if isinstance(index, int) and not elf.get_section(index)["sh_flags"] & SH_FLAGS.SHF_WRITE:
                raise InputError(
                    f"{name} is a constant in flash, where {option('secret')} cannot put each run's key: "
                    "for this test, build it without const"
                )
