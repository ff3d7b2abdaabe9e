"""Fitting a gain and an offset that take taught values to those that a frame shows."""

import cython


@cython.ccall
def fit(
    taught: cython.float[:, :],
    seen: cython.float[:, :],
    weights: cython.float[:, :],
    pooled: cython.float,
    light: cython.float[:, ::1],
) -> cython.float:
    """Weighted least squares along each row (R, N). Fills `light` (R, 4): gain, offset, and sums.

    With a `pooled` share, a row whose values hardly vary takes the gain of the others.
    Returns the mean gain.
    """
    rows: cython.int = taught.shape[0]
    shared: cython.float = 0
    spread: cython.float = 0
    i: cython.int
    k: cython.int
    for i in range(rows):
        # A made-up black sample stays black, so that one colour fixes a gain.
        total: cython.double = 0.15
        x: cython.double = 0
        y: cython.double = 0
        xx: cython.double = 0
        xy: cython.double = 0
        for k in range(taught.shape[1]):
            total += weights[i, k]
            x += weights[i, k] * taught[i, k]
            y += weights[i, k] * seen[i, k]
            xx += weights[i, k] * taught[i, k] * taught[i, k]
            xy += weights[i, k] * taught[i, k] * seen[i, k]
        light[i, 0], light[i, 1] = xy - x * y / total, xx - x * x / total + 1
        light[i, 2], light[i, 3] = x / total, y / total
        shared += pooled * light[i, 0] / rows
        spread += pooled * light[i, 1] / rows
    gain: cython.float = 0
    for i in range(rows):
        light[i, 0] = (light[i, 0] + shared) / (light[i, 1] + spread)
        light[i, 1] = light[i, 3] - light[i, 0] * light[i, 2]
        gain += light[i, 0] / rows
    return gain


def fit_robustly(
    taught: cython.float[:, :],
    seen: cython.float[:, :],
    shown: cython.uchar[::1],
    contrast: cython.float,
    weights: cython.float[:, :],
    light: cython.float[:, ::1],
) -> float:
    """As `fit`, for the channels of colours of which some are covered."""
    channels: cython.int = taught.shape[0]
    gain: cython.float = 0
    attempt: cython.int
    i: cython.int
    k: cython.int
    for attempt in range(3):
        allowed: cython.float = (0.35 - 0.1 * attempt) * abs(gain) * contrast + 2
        for k in range(taught.shape[1]):
            misfit: cython.float = 0
            for i in range(channels if attempt else 0):
                misfit += (seen[i, k] - light[i, 0] * taught[i, k] - light[i, 1]) ** 2
            misfit = 1 + misfit / (channels * allowed * allowed)
            for i in range(channels):
                weights[i, k] = shown[k] / (misfit * misfit)
        gain = fit(taught, seen, weights, 0.1, light)
    return gain
