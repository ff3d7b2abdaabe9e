"""How taught colours appear in a frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

GREY = np.array([0.114, 0.587, 0.299], np.float32)  # from BGR
BLACK_WEIGHT = 0.15  # of a made-up black sample that stays black: one colour then fixes a gain


@dataclass(frozen=True, eq=False)
class Light:
    """A gain and an offset for each row of samples: a channel, or a hypothesis."""

    gain: np.ndarray  # Rx1
    offset: np.ndarray  # Rx1

    def __call__(self, taught: np.ndarray) -> np.ndarray:
        """Colours with their channels last."""
        return taught * self.gain[:, 0] + self.offset[:, 0]


def fit_light(
    taught: np.ndarray, seen: np.ndarray, weights: np.ndarray, alike: bool = False
) -> Light:
    """Weighted least squares along each row of RxN values.

    If the rows are `alike`, one whose values hardly vary takes the gain of the others.
    """
    weighted = weights * taught
    total = weights.sum(-1, keepdims=True) + np.float32(BLACK_WEIGHT)
    x, y, xx, xy = (
        product.sum(-1, keepdims=True)
        for product in (weighted, weights * seen, weighted * taught, weighted * seen)
    )
    shared, spread = xy - x * y / total, xx - x * x / total + 1
    gain = (shared + alike * 0.1 * shared.mean()) / (spread + alike * 0.1 * spread.mean())
    return Light(gain, (y - gain * x) / total)


def squared_distance(first: np.ndarray, second: np.ndarray | float) -> np.ndarray:
    """The mean squared difference over the channels, which come last."""
    squares = (first - second) ** 2
    *shape, channels = squares.shape  # one product with a matrix is far quicker than `mean`
    return (squares.reshape(-1, channels) @ np.full(channels, 1 / channels, np.float32)).reshape(
        shape
    )
