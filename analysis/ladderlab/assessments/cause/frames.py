"""From addresses to a `Cause`, and from a `Cause` to the place where it is listed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ladderlab.assessments.place import Cause, Frame, Place
from ladderlab.firmware.image import Firmware

_C = (".c", ".h")
_ASSEMBLY = (".s", ".asm", ".inc")
_LIBRARY = ("targets/", "generated/", "ziglang/")
"""How debug information names the folders of the field arithmetic, the generator and the C runtime."""


def frames_at(firmware: Firmware, address: int) -> tuple[Frame, ...]:
    """The source line of an instruction."""
    return (Frame(*Place.at(firmware.program.locate(address))[:3]),)


def cause_of(firmware: Firmware, address: int, calls: Iterable[int] = ()) -> Cause:
    """The instruction at `address` with its own line, and the lines of `calls`, innermost first."""
    code = firmware.program.code_around(address)
    instruction = firmware.target.core.disassemble(code, address) if code.holds(address) else None
    stack = tuple(frame for each in (address, *calls) for frame in frames_at(firmware, each))
    return Cause(address, instruction, stack)


def caller_in(calls: Sequence[Frame]) -> str | None:
    """The file and line of the nearest call from C. Without one, any language but assembly will do."""
    known = [(frame.file, frame.line) for frame in calls if frame.file]
    from_c = [(file, line) for file, line in known if file.endswith(_C)]
    others = [(file, line) for file, line in known if not file.lower().endswith(_ASSEMBLY)]
    return next((f"{file}:{line}" for file, line in from_c or others), None)


def place_of(cause: Cause, kind: str = "") -> Place:
    """The line of the instruction itself."""
    return _place(cause.stack, kind)


def is_library(frame: Frame) -> bool:
    """Whether a line is in ladderlab's field arithmetic, its generator or the C runtime."""
    return frame.file is not None and frame.file.startswith(_LIBRARY)


def own_place(cause: Cause, kind: str = "") -> Place:
    """The innermost line that is not in ladderlab's library: a leak in `fe_mul` is listed at its call.

    The variants are not part of the library. Where no such line is known, this is `place_of`.
    """
    for depth, frame in enumerate(cause.stack):
        if frame.file and not is_library(frame):
            return _place(cause.stack[depth:], kind)
    return place_of(cause, kind)


def _place(stack: Sequence[Frame], kind: str) -> Place:
    if not stack:
        return Place(None, None, None, kind)
    return Place(stack[0].function, stack[0].file, stack[0].line, kind, caller_in(stack[1:]))
