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
