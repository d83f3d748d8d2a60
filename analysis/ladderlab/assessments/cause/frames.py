"""From addresses to a `Cause`, and from a `Cause` to the place where it is listed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ladderlab.assessments.place import Cause, Frame, Place, Sighting
from ladderlab.firmware.elf import demangled
from ladderlab.firmware.image import Firmware
from ladderlab.firmware.target import FIELD_STEP

_C = (".c", ".h")
_ASSEMBLY = (".s", ".asm", ".inc")
_LIBRARY = ("targets/", "generated/", "ziglang/")
"""How debug information names the folders of the field arithmetic, the generator and the C runtime."""
_INLINE_HELPERS = (
    "variants/ladder.h",
    "variants/ladder_curve.h",
    "variants/weierstrass/ladder_curve.h",
    "/rustc/",
)
"""Every variant, or every Rust program, inlines these. What such a helper is given is its caller's doing."""


def frames_at(firmware: Firmware, address: int) -> tuple[Frame, ...]:
    """The source line of an instruction, and the lines of the inlined calls that it lies in."""
    symbol, file, line, *_ = Place.at(firmware.program.locate(address))
    frames = []
    for call in firmware.program.inlined_at(address):
        frames.append(Frame(demangled(call.function), file, line, inlined=True))
        file, line = (call.file, call.line) if call.line else (None, None)
    return (*frames, Frame(symbol, file, line))


def cause_of(firmware: Firmware, address: int, calls: Iterable[int] = ()) -> Cause:
    """The instruction at `address` with its own line, and the lines of `calls`, innermost first."""
    code = firmware.program.code_around(address)
    instruction = firmware.target.core.disassemble(code, address) if code.holds(address) else None
    return Cause(address, instruction, sum((frames_at(firmware, each) for each in (address, *calls)), ()))


def caller_in(calls: Sequence[Frame]) -> str | None:
    """The file and line of the nearest call from C. Without one, any language but assembly will do.

    Only calls that the processor makes count, and inlined ones do not.
    """
    made = [
        frame for frame, inner in zip(calls, [None, *calls], strict=False) if not (inner and inner.inlined)
    ]
    known = [(frame.file, frame.line) for frame in made if frame.file]
    from_c = [(file, line) for file, line in known if file.endswith(_C)]
    others = [(file, line) for file, line in known if not file.lower().endswith(_ASSEMBLY)]
    return next((f"{file}:{line}" for file, line in from_c or others), None)


def place_of(cause: Cause, kind: str = "") -> Place:
    """The line of the instruction itself."""
    return _place(cause.stack, kind)


def is_field_step(frame: Frame) -> bool:
    """Whether a line is in a field's own ladder step, each line of which stands for one of the C ladder's."""
    return frame.file is not None and frame.file.endswith(f"/{FIELD_STEP}")


def is_library(frame: Frame) -> bool:
    """Whether a line is in ladderlab's field arithmetic, its generator or the C runtime."""
    shared = _LIBRARY + _INLINE_HELPERS if frame.inlined else _LIBRARY
    return frame.file is not None and frame.file.startswith(shared) and not is_field_step(frame)


def own_place(cause: Cause, kind: str = "") -> Place:
    """The innermost line that is not in ladderlab's library: a leak in `fe_mul` is listed at its call.

    The variants are not part of the library. Where no such line is known, this is `place_of`.
    """
    for depth, frame in enumerate(cause.stack):
        if frame.file and not is_library(frame):
            return _place(cause.stack[depth:], kind)
    return place_of(cause, kind)


def listed_at(sighting: Sighting) -> Place:
    """Where `cw check` lists a sighting."""
    if sighting.is_blamed or sighting.cause is None:
        return sighting.place
    return own_place(sighting.cause, sighting.place.kind)


def _place(stack: Sequence[Frame], kind: str) -> Place:
    if not stack:
        return Place(None, None, None, kind)
    # A place names the function that has a symbol, as a waiver does.
    host = next((depth for depth, frame in enumerate(stack) if not frame.inlined), 0)
    return Place(stack[host].function, stack[0].file, stack[0].line, kind, caller_in(stack[host + 1 :]))
