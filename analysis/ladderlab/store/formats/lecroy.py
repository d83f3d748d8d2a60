"""LeCroy's .trc files, of one sweep or a sequence. RigolWFM parses the header, and NumPy maps the samples."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from RigolWFM.lecroy_2_3_be_trc import Lecroy23BeTrc
from RigolWFM.lecroy_2_3_le_trc import Lecroy23LeTrc

from ladderlab.core.errors import InputError
from ladderlab.store.formats.source import Array, Reading, Source, reading

_KIND = "a LeCroy waveform"
# The header may follow a length such as #9000001350. Its byte 34 is 1 where the low bytes come first.
_MARK, _MARK_WITHIN, _BYTE_ORDER_AT = b"WAVEDESC", 64, 34
_HEADER_BYTES = 346
_SWEEPS = ("single_sweep", "interleaved", "sequence_obsolete", "centered_ris")


def _header(path: Path) -> tuple[Any, int, str]:
    """The header, where it starts, and the file's byte order."""
    with path.open("rb") as file:
        first = file.read(_MARK_WITHIN + _HEADER_BYTES)
    start = first.find(_MARK, 0, _MARK_WITHIN)
    if start < 0:
        raise InputError(f"{path} is not {_KIND}: it has no WAVEDESC header")
    if not first[start + 16 :].startswith(b"LECROY_2_"):
        raise InputError(f"{path} is not of the template LECROY_2_3: save it again, or as CSV")
    parser, order = (Lecroy23LeTrc, "<") if first[start + _BYTE_ORDER_AT] else (Lecroy23BeTrc, ">")
    return parser.from_bytes(first[start:]).wavedesc, start, order


def read(path: Path, how: Reading) -> Source:
    with reading(path, _KIND):
        header, start, order = _header(path)
    if (kind := getattr(header.record_type, "name", "unknown")) not in _SWEEPS:
        raise InputError(
            f"{path} is a record of the kind {kind.replace('_', ' ')}, not a plain sweep of samples"
        )
    dtype = np.dtype(order + ("i2" if header.is_16bit else "i1"))
    total, count = header.wave_array_count, max(header.subarray_count, 1)
    blocks = (header.user_text_len, header.trigtime_array_len, header.ris_time_array_len)
    offset, gain = start + header.wave_descriptor + sum(blocks), header.vertical_gain
    if (
        min(*blocks, header.wave_descriptor - _HEADER_BYTES, total - 1) < 0
        or total * dtype.itemsize != header.wave_array_1_len
        or total % count
        or not (gain and math.isfinite(gain + header.vertical_offset))
    ):
        raise InputError(f"{path} is damaged: the sizes or the scale in its header make no sense")
    if (size := path.stat().st_size) < offset + header.wave_array_1_len:
        raise InputError(
            f"{path} is truncated: it has {size:,} bytes of {offset + header.wave_array_1_len:,}"
        )
    # A single sweep may be padded with points that were never measured.
    first, last = header.first_valid_pnt, header.last_valid_pnt
    valid = range(first, last + 1) if count == 1 and 0 <= first < last < total else range(total // count)

    def rows(start: int, stop: int) -> NDArray[Any]:
        with reading(path, _KIND):
            codes = np.memmap(path, dtype, "r", offset, (count, total // count))
            return np.array(codes[start:stop, valid.start : valid.stop])

    source = Source(
        str(path), Array((count, len(valid)), dtype, rows), unit=gain, zero=-header.vertical_offset
    )
    if len(valid) < total // count:
        source.notes.append(f"Left out {total - len(valid):,} points that the file marks as not valid.")
    return source
