"""Drawing a triangle mesh, and printing it with the pictures that saw it."""

import cython


def rasterise(
    screen: cython.float[:, ::1],
    faces: cython.int[:, ::1],
    nearness: cython.float[:, ::1],
    shown: cython.int[:, ::1],
) -> None:
    """Each pixel's nearest face and its inverse depth, from vertices as x, y and inverse depth.

    Faces that turn away, or reach behind the camera, are left out.
    """
    rows: cython.int = nearness.shape[0]
    columns: cython.int = nearness.shape[1]
    face: cython.int
    x: cython.int
    y: cython.int
    for face in range(faces.shape[0]):
        a: cython.int = faces[face, 0]
        b: cython.int = faces[face, 1]
        c: cython.int = faces[face, 2]
        ax: cython.float = screen[a, 0]
        ay: cython.float = screen[a, 1]
        bx: cython.float = screen[b, 0] - ax
        by: cython.float = screen[b, 1] - ay
        cx: cython.float = screen[c, 0] - ax
        cy: cython.float = screen[c, 1] - ay
        area: cython.float = bx * cy - cx * by
        if not (-1e12 < area < -1e-9 and min(screen[a, 2], screen[b, 2], screen[c, 2]) > 0):
            continue
        left: cython.int = _ceiling(ax + min(0, bx, cx), columns)
        right: cython.int = _ceiling(ax + max(0, bx, cx) + 1e-3, columns)
        top: cython.int = _ceiling(ay + min(0, by, cy), rows)
        for y in range(top, _ceiling(ay + max(0, by, cy) + 1e-3, rows)):
            for x in range(left, right):
                u: cython.float = ((x - ax) * cy - (y - ay) * cx) / area
                v: cython.float = ((y - ay) * bx - (x - ax) * by) / area
                if min(u, v, 1 - u - v) > -1e-4:
                    here: cython.float = (
                        screen[a, 2] * (1 - u - v) + screen[b, 2] * u + screen[c, 2] * v
                    )
                    if here > nearness[y, x]:
                        nearness[y, x] = here
                        shown[y, x] = face


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ceiling(value: cython.float, most: cython.int) -> cython.int:
    """Rounded up, and held between 0 and `most`."""
    if not value > 0:
        return 0
    return most - cython.cast(cython.int, most - value) if value < most else most


def interpolate(
    screen: cython.float[:, ::1],
    faces: cython.int[:, ::1],
    shown: cython.int[:, ::1],
    values: cython.float[:, ::1],
    image: cython.float[:, :, ::1],
) -> None:
    """The vertices' values at each pixel that shows a face, in true perspective."""
    x: cython.int
    y: cython.int
    k: cython.int
    for y in range(shown.shape[0]):
        for x in range(shown.shape[1]):
            if shown[y, x] < 0:
                continue
            a: cython.int = faces[shown[y, x], 0]
            b: cython.int = faces[shown[y, x], 1]
            c: cython.int = faces[shown[y, x], 2]
            u: cython.float = screen[a, 2] * (
                (screen[b, 0] - x) * (screen[c, 1] - y) - (screen[c, 0] - x) * (screen[b, 1] - y)
            )
            v: cython.float = screen[b, 2] * (
                (screen[c, 0] - x) * (screen[a, 1] - y) - (screen[a, 0] - x) * (screen[c, 1] - y)
            )
            w: cython.float = screen[c, 2] * (
                (screen[a, 0] - x) * (screen[b, 1] - y) - (screen[b, 0] - x) * (screen[a, 1] - y)
            )
            for k in range(values.shape[1]):
                image[y, x, k] = (u * values[a, k] + v * values[b, k] + w * values[c, k]) / (
                    u + v + w
                )


def paint(
    points: cython.float[:, ::1],
    normals: cython.float[:, ::1],
    least: cython.float[::1],
    view: cython.double[:, ::1],
    depth: cython.float[:, ::1],
    texture: cython.uchar[:, :, ::1],
    colours: cython.uchar[:, ::1],
) -> int:
    """Colour the points that a view saw at a cosine above their `least`, and set that to 2.

    The rows of `view` are its projection (3) onto its depth map; its eye, and the depth by which
    a point may lie off that map; and the scales and offsets from the map to `texture`.
    Returns how many points are still waiting.
    """
    waiting: cython.int = 0
    i: cython.int
    k: cython.int
    for i in range(points.shape[0]):
        if least[i] > 1:
            continue
        waiting += 1
        px: cython.double = points[i, 0]
        py: cython.double = points[i, 1]
        pz: cython.double = points[i, 2]
        dx: cython.double = view[3, 0] - px
        dy: cython.double = view[3, 1] - py
        dz: cython.double = view[3, 2] - pz
        cosine: cython.double = (dx * normals[i, 0] + dy * normals[i, 1] + dz * normals[i, 2]) / (
            dx * dx + dy * dy + dz * dz
        ) ** 0.5
        z: cython.double = view[2, 0] * px + view[2, 1] * py + view[2, 2] * pz + view[2, 3]
        x: cython.double = (view[0, 0] * px + view[0, 1] * py + view[0, 2] * pz + view[0, 3]) / z
        y: cython.double = (view[1, 0] * px + view[1, 1] * py + view[1, 2] * pz + view[1, 3]) / z
        if not (cosine > least[i] and 0 < x < depth.shape[1] - 1 and 0 < y < depth.shape[0] - 1):
            continue
        seen: cython.float = depth[
            cython.cast(cython.int, y + 0.5), cython.cast(cython.int, x + 0.5)
        ]
        if not (seen > 0 and abs(seen - z) * cosine < view[3, 3]):
            continue
        x = min(max(x * view[4, 0] + view[4, 2], 0.0), texture.shape[1] - 1.001)
        y = min(max(y * view[4, 1] + view[4, 3], 0.0), texture.shape[0] - 1.001)
        column: cython.int = cython.cast(cython.int, x)
        row: cython.int = cython.cast(cython.int, y)
        x, y = x - column, y - row
        for k in range(3):
            above: cython.double = (
                texture[row, column, k] * (1 - x) + texture[row, column + 1, k] * x
            )
            below: cython.double = (
                texture[row + 1, column, k] * (1 - x) + texture[row + 1, column + 1, k] * x
            )
            colours[i, k] = cython.cast(cython.uchar, above + (below - above) * y + 0.5)
        least[i] = 2
        waiting -= 1
    return waiting
