"""The stack frame of a multiplication, at which Y points."""

from avr_products import absolute_difference
from avr_writer import CALL_SAVED, Pointer, Writer

SPL, SPH = 0x3D, 0x3E


def _set_stack(asm: Writer, frame: Pointer, offset: int) -> None:
    """Makes the frame's byte at `offset` the lowest one in use. An XMEGA holds off interrupts after SPL."""
    frame.seek(offset - 1)
    asm("out", SPL, "r28")
    asm("out", SPH, "r29")


def enter(asm: Writer, size: int, offset: int) -> Pointer:
    """Saves registers, makes a frame of `size` bytes and pushes the result's address.

    It leaves r2 at zero, X at the first operand, and Y at `offset` in the frame.
    """
    asm.save(CALL_SAVED)
    asm.reset(zero="r2")
    asm("clr", asm.zero)
    asm("in", "r28", SPL)
    asm("in", "r29", SPH)
    frame = Pointer(asm, "Y", size - 1)
    _set_stack(asm, frame, 0)
    asm.save(["r24", "r25"])
    asm("movw", "r26", "r22")
    frame.seek(offset)
    return frame


def leave(asm: Writer, frame: Pointer, size: int) -> None:
    """Undoes `enter` and returns, once the result's address has been popped."""
    _set_stack(asm, frame, size)
    asm("clr", "r1")
    asm.restore(CALL_SAVED)
    asm("ret")


def store_difference(asm: Writer, operand: Pointer, frame: Pointer, length: int) -> str:
    """Stores the distance between the operand's halves, of `length` bytes. Returns the mask of its sign."""
    half = [operand.load() for _ in range(length)]
    mask = absolute_difference(asm, half, operand)
    for register in half:
        frame.store(register)
    asm.free(*half)
    operand.seek(0)
    return mask


def point_into_frame(asm: Writer, frame: Pointer, name: str, offset: int) -> Pointer:
    pointer = Pointer(asm, name, frame.offset)
    asm("movw", pointer.registers[0], "r28")
    pointer.seek(offset)
    return pointer
