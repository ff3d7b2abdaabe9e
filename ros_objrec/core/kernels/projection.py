"""How projected points move with the parameters of a warp."""

import cython


def linearise(
    rows: cython.double[:, ::1],
    projection: cython.double[:, ::1],
    generators: cython.double[:, :, ::1],
    system: cython.double[:, ::1],
) -> None:
    """Each of the rows (N, 6) is a point, a direction in the image, and a distance along that.

    `generators` (P, 3, 4) are the derivatives of `projection`. Fills `system` (N, P + 1) with the
    derivatives of each point's own distance, and then with the row's excess over that distance.
    """
    count: cython.int = generators.shape[0]
    lever = cython.declare(cython.double[12])
    mapped = cython.declare(cython.double[3])
    i: cython.int
    j: cython.int
    k: cython.int
    for i in range(rows.shape[0]):
        for j in range(3):
            mapped[j] = projection[j, 3]
            for k in range(3):
                mapped[j] += projection[j, k] * rows[i, k]
        scale: cython.double = 1 / mapped[2] if abs(mapped[2]) > 1e-12 else 0
        distance: cython.double = (rows[i, 3] * mapped[0] + rows[i, 4] * mapped[1]) * scale
        for k in range(4):
            term: cython.double = scale * rows[i, k] if k < 3 else scale
            lever[k] = rows[i, 3] * term
            lever[4 + k] = rows[i, 4] * term
            lever[8 + k] = -distance * term
        for j in range(count):
            generator: cython.p_double = cython.address(generators[j, 0, 0])
            total: cython.double = 0
            for k in range(12):
                total += lever[k] * generator[k]
            system[i, j] = total
        system[i, count] = rows[i, 5] - distance


def accumulate(
    system: cython.double[:, ::1],
    rows: cython.double[:, ::1],
    weights: cython.double[::1],
    step: cython.double[::1],
    scale: cython.double,
    shared: cython.double,
    equations: cython.double[:, ::1],
) -> None:
    """Fills the normal equations (P + 1, P + 1), which start as zeros, of linearised rows.

    Residuals that a `step` leaves beyond `scale` fall away, under Geman and McClure's loss.
    If all share an error of so many pixels, they count as eight points however many they are.
    """
    count: cython.int = step.shape[0]
    precision: cython.double = 0
    i: cython.int
    j: cython.int
    k: cython.int
    for i in range(system.shape[0]):
        if not weights[i] > 0:
            continue
        row: cython.p_double = cython.address(system[i, 0])
        left: cython.double = row[count]
        for k in range(count):
            left -= row[k] * step[k]
        inlying: cython.double = 1 / (1 + left * left / (scale * scale))
        weight: cython.double = weights[i] * inlying * inlying
        precision += weight * (rows[i, 3] * rows[i, 3] + rows[i, 4] * rows[i, 4])
        for j in range(count):
            for k in range(count + 1):
                equations[j, k] += weight * row[j] * row[k]
        equations[count, count] += weights[i] * inlying * row[count] * row[count]
    for j in range(count + 1):
        equations[count, j] = equations[j, count]
    for j in range(count + 1):
        for k in range(count + 1):
            equations[j, k] /= 1 + shared * shared * precision / 16
