"""How taught colours appear in a frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..kernels import light

GREY = np.array([0.114, 0.587, 0.299], np.float32)  # from BGR


@dataclass(frozen=True, eq=False)
class Light:
    """A gain and an offset for each row of samples: a channel, or a hypothesis."""

    gain: np.ndarray  # Rx1
    offset: np.ndarray  # Rx1

    def __call__(self, taught: np.ndarray) -> np.ndarray:
        """Colours with their channels last."""
        return taught * self.gain[:, 0] + self.offset[:, 0]


def fit_light(taught: np.ndarray, seen: np.ndarray, weights: np.ndarray) -> Light:
    """Weighted least squares along each row of RxN values."""
    rows = [np.array(each, np.float32) for each in np.broadcast_arrays(taught, seen, weights)]
    fitted = np.empty((len(seen), 4), np.float32)
    light.fit(rows[0], rows[1], rows[2], 0.0, fitted)
    return Light(fitted[:, :1], fitted[:, 1:2])


def squared_distance(first: np.ndarray, second: np.ndarray | float) -> np.ndarray:
    """The mean squared difference over the channels, which come last."""
    squares = (first - second) ** 2
    *shape, channels = squares.shape  # one product with a matrix is far quicker than `mean`
    return (squares.reshape(-1, channels) @ np.full(channels, 1 / channels, np.float32)).reshape(
        shape
    )
