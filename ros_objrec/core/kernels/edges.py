"""Looking along a row of colours for the step that an edge should make."""

import cython


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _apart(first: cython.p_uchar, second: cython.p_float, channels: cython.int) -> cython.float:
    """The mean squared difference of two colours."""
    total: cython.float = 0
    k: cython.int
    for k in range(channels):
        total += (first[k] - second[k]) * (first[k] - second[k])
    return total / channels


def comb(
    nudged: cython.double[:, :, ::1],
    pixel: cython.double,
    pixels: cython.float[:, :, ::1],
    rows: cython.double[:, ::1],
    scales: cython.double[::1],
) -> None:
    """Places (N, S, 2) across each edge, a `pixel` apart, from its three nudged points (3, N, 2).

    Columns 3 to 5 of the rows become its normal and its distance along that, in such pixels.
    `scales` become the pixels that a unit across the edge takes.
    """
    i: cython.int
    s: cython.int
    for i in range(rows.shape[0]):
        x: cython.double = nudged[0, i, 0]
        y: cython.double = nudged[0, i, 1]
        across: cython.double = nudged[1, i, 1] - y
        down: cython.double = x - nudged[1, i, 0]
        length: cython.double = (across * across + down * down) ** 0.5 + 1e-12
        across, down = across / length, down / length
        scales[i] = ((nudged[2, i, 0] - x) * across + (nudged[2, i, 1] - y) * down) * 1e3 / pixel
        rows[i, 3], rows[i, 4] = across / pixel, down / pixel
        rows[i, 5] = (across * x + down * y) / pixel
        for s in range(pixels.shape[1]):
            pixels[i, s, 0] = x + across * pixel * (s - pixels.shape[1] // 2)
            pixels[i, s, 1] = y + down * pixel * (s - pixels.shape[1] // 2)


def unbroken(
    system: cython.double[:, ::1],
    step: cython.double[::1],
    scale: cython.double,
    found: cython.uchar[::1],
    strokes: cython.int[::1],
    shares: cython.double[::1],
) -> None:
    """Adds to each stroke's share those of its found points that a step leaves within `scale`."""
    i: cython.int
    k: cython.int
    for i in range(system.shape[0]):
        left: cython.double = system[i, step.shape[0]]
        for k in range(step.shape[0]):
            left -= system[i, k] * step[k]
        left = 1 + left * left / (scale * scale)
        shares[strokes[i]] += found[i] / (left * left)


def find_steps(
    profiles: cython.uchar[:, :, ::1],
    colours: cython.float[:, :, ::1],
    on_rim: cython.uchar[::1],
    tolerance: cython.float,
    faintest: cython.float,
    offsets: cython.double[::1],
) -> None:
    """The offset from the middle of each profile (N, S, C) to its step, where it has one.

    A step leads from one of the `colours` (2, N, C) to the other, each to within `tolerance`.
    Beyond a rim any colour will do that differs by over `faintest`. S is at most 32.
    """
    strengths = cython.declare(cython.float[32])
    length: cython.int = profiles.shape[1]
    channels: cython.int = colours.shape[2]
    reach: cython.int = length // 2 - 2
    i: cython.int
    s: cython.int
    k: cython.int
    for i in range(profiles.shape[0]):
        contrast: cython.float = 0
        for k in range(channels):
            contrast += (colours[1, i, k] - colours[0, i, k]) ** 2
        contrast = (contrast / channels) ** 0.5 + 1e-3
        for s in range(1, length - 1):
            total: cython.float = 0
            for k in range(channels):
                slope: cython.float = profiles[i, s + 1, k] - profiles[i, s - 1, k]
                total += slope * (slope if on_rim[i] else colours[1, i, k] - colours[0, i, k])
            strengths[s] = (total / channels) ** 0.5 if on_rim[i] else total / channels / contrast
        floor: cython.float = faintest if on_rim[i] else 0.18 * contrast
        allowed: cython.float = (1.2 * tolerance + 0.15 * contrast) ** 2
        best: cython.float = 0
        for s in range(2, length - 2):
            before: cython.float = strengths[s - 1]
            after: cython.float = strengths[s + 1]
            if not (strengths[s] > max(floor, after) and strengths[s] >= before):
                continue
            misfit: cython.float = _apart(
                cython.address(profiles[i, s - 2, 0]), cython.address(colours[0, i, 0]), channels
            )
            if not on_rim[i]:
                ahead: cython.p_uchar = cython.address(profiles[i, s + 2, 0])
                misfit = max(misfit, _apart(ahead, cython.address(colours[1, i, 0]), channels))
            offset: cython.float = s - reach - 2
            merit: cython.float = min(strengths[s] / floor, 3.0) / (1 + misfit / allowed)
            merit /= 1 + 2 * (offset / reach) ** 2
            if misfit < 1.5 * allowed and merit > best:
                best = merit
                offsets[i] = offset + (after - before) / (4 * strengths[s] - 2 * (before + after))
