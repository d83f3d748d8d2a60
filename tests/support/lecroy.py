"""Writes LeCroy waveforms without the library that reads them."""

import struct


def trc_bytes(codes, order="<", kind="i2", gain=0.25, valid=None, record=0):
    """A waveform by the offsets of the template LECROY_2_3, with a remark and the times of its triggers."""
    header, samples = bytearray(346), codes.astype(order + kind).tobytes()
    times = bytes(16 * len(codes) if len(codes) > 1 else 0)
    for at, form, *fields in [
        (0, "16s16shh", b"WAVEDESC", b"LECROY_2_3", kind == "i2", order == "<"),
        (36, "7i", 346, 6, 0, len(times), 0, 0, len(samples)),
        (116, "4i", codes.size, codes.size, *(valid or (0, codes.size - 1))),
        (144, "i8xff", len(codes), gain, -1.5),
        (316, "h", record),
    ]:
        struct.pack_into(order + form, header, at, *fields)
    content = bytes(header) + b"remark" + times + samples
    return b"#9%09d" % len(content) + content
