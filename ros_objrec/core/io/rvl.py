"""RVL, the run-length code that compressedDepth offers beside PNG (A. Wilson, 2017)."""

from __future__ import annotations

import struct

import numpy as np

from ..api.errors import ObjrecError
from .images import check_size

_SIZE = struct.Struct("<II")


def decode_rvl(data: bytes) -> np.ndarray:
    """16-bit pixels from their columns, rows and runs.

    A run is a count of holes, a count of values, and each value's step from the one before.
    """
    try:
        columns, rows = _SIZE.unpack_from(data)
        check_size(columns, rows, "The depth image")
        numbers = _numbers(data[_SIZE.size :])
        is_step = np.ones(len(numbers), bool)
        at, left, runs = 0, columns * rows, []
        while left > 0:
            holes, values = numbers[at : at + 2].tolist()
            is_step[at : at + 2] = False
            runs += [holes, values]
            at, left = at + 2 + values, left - holes - values
        if left or at > len(numbers):
            raise ValueError("the runs do not fill the image")
    except (struct.error, ValueError) as error:
        raise ObjrecError(
            "The RVL depth image is cut short or damaged; fix the publisher."
        ) from error
    steps = numbers[:at][is_step[:at]]
    pixels = np.zeros(columns * rows, np.uint16)
    # The lowest bit of a step is its sign.
    pixels[np.repeat(np.arange(len(runs)) % 2 == 1, runs)] = np.cumsum((steps >> 1) ^ -(steps & 1))
    return pixels.reshape(rows, columns)


def _numbers(data: bytes) -> np.ndarray:
    """Each nibble holds three bits of a number, lowest first, and a flag that more follow."""
    octets = np.frombuffer(data, np.uint8).reshape(-1, 4)[:, ::-1].ravel()
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    numbers = nibbles[ends].astype(np.int32)
    for back in range(1, min(lengths.max(), 10)):  # ten nibbles count more than any image's pixels
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
