"""Cutting patches of 8 by 8 pixels from a drawing, and correlating them with a frame.

A patch is six orthonormal filters: its mask, two ramps, its print, and the print's two slopes.
The first three take out what light and glare change, and any two patches share.
"""

import cython


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _dot(first: cython.p_float, second: cython.p_float) -> cython.float:
    total: cython.float = 0
    k: cython.int
    for k in range(64):
        total += first[k] * second[k]
    return total


@cython.cfunc
@cython.exceptval(check=False)
def _orthonormalise(
    filters: cython.p_float, number: cython.int, shares: cython.p_float
) -> cython.float:
    """One step of Gram-Schmidt. Gives the length that was left, and the shares taken out."""
    own: cython.p_float = filters + 64 * number
    other: cython.int
    k: cython.int
    for other in range(number):
        share: cython.float = _dot(own, filters + 64 * other)
        shares[other] = share
        for k in range(64):
            own[k] -= share * filters[64 * other + k]
    length: cython.float = (_dot(own, own) + 1e-6) ** 0.5
    for k in range(64):
        own[k] /= length
    return length


def cut(
    image: cython.float[:, ::1],
    mask: cython.uchar[:, ::1],
    surface: cython.float[:, :, ::1],
    origins: cython.int[:, ::1],
    filters: cython.float[:, :, ::1],
    points: cython.float[:, :, ::1],
    frames: cython.float[:, :, ::1],
) -> None:
    """Fills (N, 6, 64) filters, (N, 3, 64) points and (N, 5, 3) frames, from origins as x and y.

    A frame's rows are the patch's centre; its steps to the right and down; the upper triangle of
    the slopes' response to a shift; and its contrast and its share of the mask.
    The patches must keep a pixel from the image's edge.
    """
    shares = cython.declare(cython.float[6])
    i: cython.int
    k: cython.int
    axis: cython.int
    for i in range(origins.shape[0]):
        own: cython.p_float = cython.address(filters[i, 0, 0])
        for k in range(64):
            x: cython.int = origins[i, 0] + k % 8
            y: cython.int = origins[i, 1] + k // 8
            inside: cython.float = mask[y, x] > 0
            own[k] = inside
            own[64 + k] = inside * (k % 8)
            own[128 + k] = inside * (k // 8)
            own[192 + k] = inside * image[y, x]
            own[256 + k] = inside * (image[y, x + 1] - image[y, x - 1]) / 2
            own[320 + k] = inside * (image[y + 1, x] - image[y - 1, x]) / 2
            for axis in range(3):
                points[i, axis, k] = surface[y, x, axis]
        root: cython.float = _orthonormalise(own, 0, shares)
        across: cython.float = _orthonormalise(own, 1, shares)
        down: cython.float = _orthonormalise(own, 2, shares)
        for axis in range(3):
            values: cython.p_float = cython.address(points[i, axis, 0])
            frames[i, 0, axis] = _dot(values, own) / root
            frames[i, 2, axis] = _dot(values, own + 128) / down
            frames[i, 1, axis] = (_dot(values, own + 64) - frames[i, 2, axis] * shares[1]) / across
        contrast: cython.float = _orthonormalise(own, 3, shares)
        frames[i, 3, 0] = _orthonormalise(own, 4, shares) / contrast
        frames[i, 3, 2] = _orthonormalise(own, 5, shares) / contrast
        frames[i, 3, 1] = shares[4] / contrast
        frames[i, 4, 0] = contrast / root
        frames[i, 4, 1] = root * root / 64


def correlate(
    image: cython.uchar[:, ::1],
    projection: cython.double[:, ::1],
    lenses: cython.double[:, :, ::1],
    filters: cython.float[:, :, ::1],
    points: cython.float[:, :, ::1],
    frames: cython.float[:, :, ::1],
    chosen: cython.int[::1],
    seen: cython.float[:, ::1],
    marks: cython.double[:, ::1],
    rows: cython.double[:, :, ::1],
) -> int:
    """Compares the chosen patches with an image, in which `projection` gives ideal pixels.

    `lenses` (1 or N, 2, 3) lead from those to the image's. Fills the normalised samples (N, 64),
    and the marks (3, N): the correlation, the weight, and 1 if the patch shows at all.
    Each of the rows (N, 2, 6) is a point, a direction in the image, and how far along that
    direction the point wants to be. A unit of distance along it is a unit of one slope's response.
    Returns how many show.
    """
    xs = cython.declare(cython.float[64])
    ys = cython.declare(cython.float[64])
    local = cython.declare(cython.float[12])
    moved = cython.declare(cython.double[9])
    responses = cython.declare(cython.double[3])
    shown: cython.int = 0
    right: cython.float = image.shape[1] - 1.01
    bottom: cython.float = image.shape[0] - 1.01
    n: cython.int
    k: cython.int
    j: cython.int
    for n in range(chosen.shape[0]):
        i: cython.int = chosen[n]
        lens: cython.int = n if lenses.shape[0] > 1 else 0
        for k in range(9):
            moved[k] = projection[k % 3, 3] * (k < 3)
            for j in range(3):
                moved[k] += projection[k % 3, j] * frames[i, k // 3, j]
        u: cython.double = moved[0] / moved[2]
        v: cython.double = moved[1] / moved[2]
        a: cython.double = (moved[3] - u * moved[5]) / moved[2]
        b: cython.double = (moved[6] - u * moved[8]) / moved[2]
        c: cython.double = (moved[4] - v * moved[5]) / moved[2]
        d: cython.double = (moved[7] - v * moved[8]) / moved[2]
        area: cython.double = a * d - b * c
        x: cython.float = lenses[lens, 0, 0] * u + lenses[lens, 0, 1] * v + lenses[lens, 0, 2]
        y: cython.float = lenses[lens, 1, 0] * u + lenses[lens, 1, 1] * v + lenses[lens, 1, 2]
        if not (moved[2] > 0 and 1e-6 < area < 1e9 and 3 < x < right - 3 and 3 < y < bottom - 3):
            continue
        for k in range(4):
            local[8 + k] = projection[2, k]
            for j in range(2):
                local[4 * j + k] = (
                    lenses[lens, j, 0] * projection[0, k]
                    + lenses[lens, j, 1] * projection[1, k]
                    + lenses[lens, j, 2] * projection[2, k]
                )
        own: cython.p_float = cython.address(filters[i, 0, 0])
        at: cython.p_float = cython.address(points[i, 0, 0])
        for k in range(64):
            scale: cython.float = 1 / (
                local[8] * at[k] + local[9] * at[64 + k] + local[10] * at[128 + k] + local[11]
            )
            xs[k] = local[0] * at[k] + local[1] * at[64 + k] + local[2] * at[128 + k] + local[3]
            ys[k] = local[4] * at[k] + local[5] * at[64 + k] + local[6] * at[128 + k] + local[7]
            xs[k] *= scale
            ys[k] *= scale
        values: cython.p_float = cython.address(seen[n, 0])
        for k in range(64):
            x = min(xs[k], right) if xs[k] > 0 else 0
            y = min(ys[k], bottom) if ys[k] > 0 else 0
            column: cython.int = cython.cast(cython.int, x)
            row: cython.int = cython.cast(cython.int, y)
            x, y = x - column, y - row
            above: cython.float = image[row, column]
            below: cython.float = image[row + 1, column]
            above += (image[row, column + 1] - above) * x
            below += (image[row + 1, column + 1] - below) * x
            values[k] = above + (below - above) * y if own[k] > 0 else 0
        for j in range(3):
            scale = _dot(values, own + 64 * j)
            for k in range(64):
                values[k] -= scale * own[64 * j + k]
        scale = 1 / (_dot(values, values) + 4) ** 0.5  # a blank patch correlates with nothing
        for k in range(64):
            values[k] *= scale
        unexplained: cython.double = 1.1
        for j in range(3):
            responses[j] = _dot(values, own + 64 * (3 + j))
            unexplained -= responses[j] * responses[j]
        # Chance reaches 0.2, and gets no say. 50 is the inverse variance of a slope's response.
        marks[0, n], marks[2, n] = responses[0], 1
        marks[1, n] = 50 * max(responses[0] - 0.2, 0.0) ** 2 / unexplained
        shown += 1
        rows[n, 0, 3] = (frames[i, 3, 0] * d - frames[i, 3, 1] * c) / area
        rows[n, 0, 4] = (frames[i, 3, 1] * a - frames[i, 3, 0] * b) / area
        rows[n, 1, 3] = -frames[i, 3, 2] * c / area
        rows[n, 1, 4] = frames[i, 3, 2] * a / area
        for j in range(2):
            rows[n, j, 5] = rows[n, j, 3] * u + rows[n, j, 4] * v
            rows[n, j, 5] -= responses[1 + j] / max(responses[0], 0.6)
            for k in range(3):
                rows[n, j, k] = frames[i, 0, k]
    return shown
