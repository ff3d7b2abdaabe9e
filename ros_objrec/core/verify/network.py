"""A small convolutional network that says, for each cell of a comparison, what the frame shows.

It has been trained on rendered changes, covers and light, by tools/train_verdict.py.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from ..model.reference import halved
from .comparison import NOISE, Comparison

WEIGHTS = Path(__file__).with_name("verdict.npz")
CELL = 8  # pixels of the grid
CHANNELS = 20
# The 3x3 layers, as channels, stride and dilation. Those of stride 1 add to their input.
LAYERS = ((32, 2, 1), (48, 2, 1), (48, 1, 1), (48, 1, 2), (48, 1, 1), (48, 1, 3))
SUMMARY_AFTER = 2  # the layer after which every cell is told the mean and maximum of all
_SUM = np.full((1, 3), 0.5, np.float32)


def inputs(comparison: Comparison) -> np.ndarray:
    """What the network reads: (rows, columns, CHANNELS) at half the grid's resolution."""
    seen, taught, power = comparison.seen, comparison.taught, comparison.contrast**2
    found, least, most = seen.levelled(6 * NOISE * power + NOISE)
    own, own_least, own_most = taught.levelled(6 * NOISE)
    # Print that is a pixel out of place is neither added nor missing.
    added = np.maximum(np.maximum(found - own_most, own_least - found), 0)
    missing = np.maximum(np.maximum(own - most, least - own), 0)
    unlike, residual = 1.5 * halved(cv2.absdiff(found, own)), (seen.colours - comparison.relit) / 32
    off_colour = cv2.transform(np.abs(residual), _SUM)
    turn = comparison.hue_turns
    planes = [
        seen.colours / 80 - 1.6,
        taught.colours / 80 - 1.6,
        residual,
        2 * comparison.likeness,
        unlike,
        2 * halved(added),
        2 * halved(missing),
        np.log(seen.energy / (power + 0.01) + NOISE) / 2 - 2,
        np.log(taught.energy + NOISE) / 2 - 2,
        4 * comparison.reference.body - 2,
        off_colour,
        np.sqrt(np.abs(np.abs(turn) - turn.real)),  # the change of hue, whatever the saturation
        # Where all else fits closely, a slight misfit means much.
        *(_over_typical(each, comparison.trust) for each in (unlike, off_colour)),
    ]
    values = cv2.merge(planes)
    values[comparison.shown == 0] = 0
    return np.clip(values, -3.9, 3.9, out=values)


def _over_typical(misfit: np.ndarray, trust: np.ndarray) -> np.ndarray:
    typical = float(np.vdot(misfit, trust)) / (float(trust.sum()) + 1e-3)
    return cv2.blur(misfit, (3, 3)) * np.float32(0.4 / (typical + 0.05))


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays.files}


def classify(values: np.ndarray) -> np.ndarray:
    """For each cell (rows, columns, 2), the log odds that it contradicts, and that it agrees."""
    weights = _weights()
    for number, (_, stride, dilation) in enumerate(LAYERS):
        result = _convolved(values, weights[f"kernel{number}"], stride, dilation)
        result += weights[f"bias{number}"]
        values = np.maximum(result + values if stride == 1 else result, 0)
        if number == SUMMARY_AFTER:
            cells = values.reshape(-1, values.shape[2])
            values += np.concatenate([cells.mean(axis=0), cells.max(axis=0)]) @ weights["summary"]
    return values @ weights["head"] + weights["head_bias"]


def _convolved(values: np.ndarray, kernel: np.ndarray, stride: int, dilation: int) -> np.ndarray:
    rows, columns, channels = values.shape
    padded = np.zeros((rows + 2 * dilation, columns + 2 * dilation, channels), np.float32)
    padded[dilation:-dilation, dilation:-dilation] = values
    down, right, each = padded.strides
    shape = (rows // stride, columns // stride, 3, 3, channels)
    steps = (down * stride, right * stride, down * dilation, right * dilation, each)
    windows: np.ndarray = np.ndarray(shape, np.float32, padded.data, 0, steps)
    return (windows.reshape(-1, 9 * channels) @ kernel).reshape(*shape[:2], -1)
