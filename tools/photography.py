"""Artwork as a user would teach it, and as a camera would see it: bent, covered and badly lit."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from artwork import BLACK, Studio, turned_hue

from ros_objrec.core.geometry.homography import outline, transform
from ros_objrec.core.teaching import simulation

PAD = 72  # pixels around an artwork, for the rest of its body


class Shot(NamedTuple):
    frame: np.ndarray
    frame_from_body: np.ndarray  # but for any bend
    changed: np.ndarray  # grey levels by which the print visibly differs
    visible: np.ndarray  # 1 where the front shows


def _field(rng: np.random.Generator, shape: tuple[int, ...], cells: int) -> np.ndarray:
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _spot(rng: np.random.Generator, shape: tuple[int, ...], radius: float) -> np.ndarray:
    y, x = np.ogrid[: shape[0], : shape[1]]
    centre = rng.uniform(0.2, 0.8, 2) * shape[:2]
    z = (x - centre[1] + 1j * (y - centre[0])).astype(np.complex64) * np.complex64(
        1j ** rng.uniform(0, 4)
    )
    length = radius * float(rng.choice([1, 1, 2, 5]))
    return np.exp(-((z.real / radius) ** 2 + (z.imag / length) ** 2) / 2).astype(np.float32)


def _jpeg(image: np.ndarray, quality: int) -> np.ndarray:
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1], 1)


def body_of(front: np.ndarray, side: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """BGRA, PAD larger all round. With `side`, a carton from a random angle."""
    rows, columns = front.shape[:2]
    body = np.zeros((rows + 2 * PAD, columns + 2 * PAD, 4), np.uint8)
    if side is not None:
        depth, rise = rng.uniform(-0.1, 0.35) * columns, rng.uniform(0, 0.22) * rows
        corners = outline(columns, rows) + PAD
        (a, b, _, d), back = corners, np.array([-max(depth, 1), -rng.uniform(0, 0.3) * abs(depth)])
        up = np.array([rng.uniform(-0.2, 0.1) * columns, -rise - 1])
        for quad in ([a + back, a, d, d + back * (1, 2)], [a + up, b + up, b, a]):
            mapping = cv2.getPerspectiveTransform(
                np.float32(outline(*side.shape[1::-1])), np.float32(quad)
            )
            face = cv2.cvtColor(
                cv2.convertScaleAbs(side, None, rng.uniform(0.6, 1.1)), cv2.COLOR_BGR2BGRA
            )
            cv2.warpPerspective(
                face, mapping, body.shape[1::-1], body, borderMode=cv2.BORDER_TRANSPARENT
            )
        cap = ((a + b) / 2 + up * rng.uniform(0.2, 1)).astype(int).tolist()
        cv2.ellipse(
            body,
            cap,
            (columns // 7, int(rng.uniform(0.05, 0.15) * columns)),
            0,
            0,
            360,
            (235, 235, 235, 255),
            -1,
        )
    body[PAD:-PAD, PAD:-PAD] = cv2.cvtColor(front, cv2.COLOR_BGR2BGRA)
    return body


def taught_picture(body: np.ndarray, studio: Studio) -> tuple[np.ndarray, np.ndarray]:
    """A product shot, scan or snapshot of the body, and its body_from_picture."""
    rng = studio.rng
    box = np.array(cv2.boundingRect(body[..., 3].copy()), float)
    if studio_shot := rng.random() < 0.15:  # with its white margins
        margins = np.minimum(rng.uniform(0, 70, 2) * (rng.random(2) < 0.7), box[:2])
        box += [*-margins, *2 * margins]
    elif rng.random() < 0.35:  # cropped by hand
        slips = rng.normal(0, 0.015, 4) * box[[2, 3, 2, 3]]
        box += [*slips[:2], *(slips[2:] - slips[:2])]
    x, y, width, height = np.maximum(box, 0).astype(int).tolist()
    part = body[y : y + height, x : x + width]
    behind = (
        255
        if studio_shot or rng.random() < 0.6
        else studio.crop(rng.integers(1 << 30), part.shape[1::-1])
    )
    picture = np.where(part[..., 3:] > 127, part[..., :3], behind).astype(np.uint8)
    if rng.random() < 0.6:
        picture = turned_hue(picture, rng.normal(0, 5), 2 ** rng.normal(0.05, 0.28))
        picture = cv2.LUT(
            picture, np.uint8(255 * (np.arange(256) / 255) ** 2 ** rng.normal(0, 0.25))
        )
    if rng.random() < 0.25 and not studio_shot:
        light = (0.85 + 0.09 * _field(rng, picture.shape, 3))[..., None] * rng.uniform(0.85, 1.1, 3)
        glare = rng.uniform(0, 70) * _spot(rng, picture.shape, rng.uniform(10, 50))[..., None]
        picture = np.clip(picture * light + glare, 0, 255).astype(np.uint8)
    shrink = min(1.0, rng.uniform(0.4, 1.8))
    picture = _jpeg(
        cv2.resize(picture, None, None, shrink, shrink, cv2.INTER_AREA), rng.integers(70, 99)
    )
    if body[PAD, PAD, 3] == 0:
        picture = np.dstack([picture, cv2.resize(part[..., 3], picture.shape[1::-1])])
    sx, sy = np.divide(part.shape[1::-1], picture.shape[1::-1])
    return picture, np.array([[sx, 0, x + (sx - 1) / 2], [0, sy, y + (sy - 1) / 2], [0, 0, 1]])


def _bent(places: np.ndarray, body: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The body's pixels that a fold, a round label or a wavy page shows at these places."""
    centre = (np.array(body.shape[1::-1], np.float32) - 1) / 2
    half, axis = centre - PAD, int(rng.random() < 0.35)
    offsets = places - centre
    across = offsets[..., axis] / half[axis]
    if (roll := rng.random()) < 0.3:  # a gable or a side folds away
        sag = 2.5 * np.maximum(across * rng.choice([-1, 1]) - rng.uniform(0.55, 0.85), 0)
    elif roll < 0.7:
        wrap = rng.uniform(0.3, 1.2)
        angle = np.arcsin(np.clip(across * wrap, -1, 1))
        offsets[..., axis] = np.where(np.abs(across * wrap) < 1, angle / wrap * half[axis], 1e4)
        sag = (1 - np.cos(angle)) / wrap
    else:
        sag = 0.15 * np.sin(across * rng.uniform(1, 2.5) + rng.uniform(0, 7))
    offsets += sag[..., None] * half[axis] * rng.normal(0, 0.25, 2)
    return offsets + centre


def _occluder(
    inside: np.ndarray, size: float, ink: np.ndarray, style: str, studio: Studio
) -> tuple[np.ndarray, np.ndarray]:
    """The mask and the colours of something in front of the object."""
    rng, mask, extent = studio.rng, np.zeros(inside.shape, np.uint8), inside.shape[::-1]
    kind = rng.choice(["clutter", "thing", "hand", "tag", "bar"], p=(0.34, 0.2, 0.2, 0.23, 0.03))
    if kind == "tag" and style == "sign":  # there it could not be told from other lettering
        kind = "clutter"
    points = cv2.findNonZero(inside).reshape(-1, 2)
    within, heading = points[rng.integers(len(points))], np.array([1, 1j]) * 1j ** rng.uniform(0, 4)
    heading = heading.real
    rim = points[
        np.argmax(points @ heading - 0.7 * np.abs((points - within) @ (heading[::-1] * (1, -1))))
    ]
    colours = studio.crop(rng.integers(1 << 30), extent)
    if kind == "clutter":
        y, x = np.ogrid[: extent[1], : extent[0]]
        along = (
            x * heading[0]
            + y * heading[1]
            + rng.uniform(0, 0.03) * size * _field(rng, mask.shape, 9)
        )
        mask[along < np.quantile(along[inside > 0][::7], 0.85 * rng.uniform(0.05, 1) ** 0.7)] = 255
        if rng.random() < 0.6:  # it is little larger than what it hides
            mask &= cv2.dilate(
                inside, np.ones((2 * round(size * rng.uniform(0.03, 0.1)) + 1,) * 2, np.uint8)
            )
    elif kind == "thing":
        box = (
            (rim if rng.random() < 0.8 else within).tolist(),
            (size * rng.uniform(0.25, 1, 2)).tolist(),
            rng.uniform(0, 90),
        )
        if rng.random() < 0.5:
            cv2.fillConvexPoly(mask, cv2.boxPoints(box).astype(np.int32), 255)
        else:
            cv2.ellipse(
                mask, (rim.tolist(), *box[1:]), 255, -1 if rng.random() < 0.7 else round(size / 9)
            )
        if (roll := rng.random()) < 0.4:
            colours[:] = studio.colour() if roll < 0.3 else ink
        elif roll < 0.65:
            colours = cv2.resize(studio.draw(studio.design()), extent)
    elif kind == "hand":
        for finger in range(rng.integers(1, 5)):
            root = rim + heading[::-1] * (1, -1) * finger * 0.17 * size
            tip = root - (heading + rng.normal(0, 0.4, 2)) * size * rng.uniform(0.05, 0.5)
            cv2.line(
                mask,
                (root + heading * size / 2).astype(int).tolist(),
                tip.astype(int).tolist(),
                255,
                round(size * rng.uniform(0.1, 0.28)),
            )
        skin = np.array([rng.uniform(0.45, 0.75), rng.uniform(0.65, 0.8), 1]) * rng.uniform(90, 250)
        roundness = (
            cv2.blur(mask, (round(size / 8),) * 2) / 500 + 0.5 + 0.06 * _field(rng, mask.shape, 12)
        )
        colours = np.clip(roundness[..., None] * skin, 0, 255).astype(np.uint8)
    elif kind == "bar":
        ends = (within + np.outer([-2, 2], heading) * size).astype(int).tolist()
        cv2.line(mask, *ends, 255, round(size * 2 ** rng.uniform(-5.5, -2.5)))
        colours[:] = studio.colour()
    else:
        paper = [(245, 245, 245), (245, 245, 245), (30, 225, 250), (30, 225, 250), (30, 140, 250)]
        tag = np.full(
            (60, 100, 3), np.clip(paper[rng.integers(5)] + rng.normal(0, 8, 3), 0, 255), np.uint8
        )
        price = f"{rng.integers(30)}.{rng.integers(100):02}"
        cv2.putText(
            tag,
            price,
            (6, int(rng.integers(30, 52))),
            int(rng.choice([0, 2, 3])),
            4.3 / len(price),
            BLACK,
            int(rng.integers(1, 4)),
        )
        width = size * rng.uniform(0.14, 0.38)
        tag = cv2.resize(
            tag, (round(width), round(width * rng.uniform(0.4, 0.9))), interpolation=cv2.INTER_AREA
        )
        mapping = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 12), 1)
        mapping[:, 2] = within - np.divide(tag.shape[1::-1], 2)
        colours = cv2.warpAffine(tag, mapping, extent, borderMode=cv2.BORDER_REPLICATE)
        mask = cv2.warpAffine(np.full(tag.shape[:2], 255, np.uint8), mapping, extent)
        if rng.random() < 0.25:  # a round sticker, in any colour
            mask = cv2.circle(0 * mask, within.tolist(), round(0.3 * width), 255, -1)
            colours = cv2.multiply(colours, np.full_like(colours, studio.colour()), scale=1 / 240)
        mask &= inside if rng.random() < 0.7 else 255
    return cv2.blur(mask, (2, 2)) / np.float32(255), colours


def photograph(body: np.ndarray, difference: np.ndarray, style: str, studio: Studio) -> Shot:
    """`difference` is the body's front less the taught artwork."""
    rng, (rows, columns) = studio.rng, difference.shape[:2]
    easy = rng.random() < 0.3  # most real views are, and they show the slightest change
    may_bend = style != "plate" and not easy
    size, own_size = 2 ** rng.uniform(6.6 if easy else 5.5, 7.6), (rows * columns) ** 0.5
    camera = np.diag([size * rng.uniform(2, 6)] * 2 + [1])
    angles = (
        np.radians(40 if easy else 78) * rng.random() ** 1.4,
        rng.uniform(0, 7),
        rng.normal(0, 0.12),
    )
    frame_from_body = (
        camera @ simulation.face_pose(camera, np.zeros(2), size, *angles)[:3, [0, 1, 3]]
    )
    frame_from_body = frame_from_body @ [
        [1, 0, -body.shape[1] / 2],
        [0, 1, -body.shape[0] / 2],
        [0, 0, own_size],
    ]
    corners = transform(
        frame_from_body, outline(*body.shape[1::-1]) * 0.9 + np.multiply(body.shape[1::-1], 0.05)
    )
    low, high = (
        np.maximum(corners.min(axis=0), -2 * size),
        np.minimum(corners.max(axis=0), 2 * size),
    )
    if rng.random() < 0.12:  # the frame's edge cuts it
        low, high = low * rng.uniform(0.25, 1, 2), high * rng.uniform(0.25, 1, 2)
    frame_from_body = np.array([[1, 0, -low[0]], [0, 1, -low[1]], [0, 0, 1]]) @ frame_from_body
    extent = tuple(np.maximum(high - low, 24).astype(int).tolist())
    places = transform(np.linalg.inv(frame_from_body), np.indices(extent, np.float32).T)
    if may_bend and rng.random() < 0.25:
        places = _bent(places, body, rng)
    if may_bend and rng.random() < 0.25:  # dents, and print that was never quite the same
        places += rng.uniform(0, 1.3) * np.dstack([_field(rng, places.shape, 7) for _ in "xy"])

    blur = size * rng.uniform(0.02, 0.09) if rng.random() < 0.2 and not easy else rng.uniform(0, 2)
    defocus = (
        size * rng.uniform(0.005, 0.02)
        if rng.random() < 0.12 and not easy
        else rng.uniform(0.3, 0.7)
    )
    pixel = own_size / size / np.cos(angles[0]) ** 0.5
    layer = cv2.remap(cv2.GaussianBlur(body, (0, 0), 0.35 * pixel), places, None, cv2.INTER_LINEAR)
    resolved = max(1.2, pixel * np.linalg.norm([0.6, defocus, blur / 4]))
    difference = np.max(cv2.split(np.abs(cv2.GaussianBlur(difference, (0, 0), resolved))), axis=0)
    changed, visible = cv2.split(
        cv2.remap(
            np.dstack([difference, np.ones_like(difference)]), places - PAD, None, cv2.INTER_LINEAR
        )
    )

    frame = studio.crop(rng.integers(1 << 30), extent)
    if (roll := rng.random()) < 0.12:
        frame[:] = studio.colour() if roll < 0.08 else body[PAD + 2, PAD + 2, :3]
    elif roll < 0.27:  # on a shelf of its like
        pitch = np.float32([columns, rows] * rng.uniform((1, 1.1), (1.1, 1.4)))
        frame = cv2.remap(
            body[..., :3].copy(), (places - PAD) % pitch + PAD, None, cv2.INTER_LINEAR
        )
    if rng.random() < 0.2:  # in a case or a frame
        width = 1 + 2 * round(size * rng.uniform(0.01, 0.07))
        case = cv2.dilate(layer[..., 3].copy(), np.ones((width, width), np.uint8)) > 127
        frame[case] = BLACK if rng.random() < 0.5 else studio.colour()
    alpha = layer[..., 3] / np.float32(255)
    frame = cv2.add(
        cv2.multiply(frame, cv2.merge([255 - layer[..., 3]] * 3), scale=1 / 255), layer[..., :3]
    )
    for _ in range(
        rng.choice(3, p=(0.75, 0.25, 0) if easy else (0.5, 0.44, 0.06)) if alpha.max() > 0.5 else 0
    ):
        ink = body[PAD + rng.integers(rows), PAD + rng.integers(columns), :3]
        mask, colours = _occluder((alpha > 0.5).astype(np.uint8) * 255, size, ink, style, studio)
        frame, visible = cv2.blendLinear(colours, frame, mask, 1 - mask), visible * (1 - mask)
    frame, dazzled = _exposed(frame, size, blur, defocus, easy, studio)
    return Shot(
        frame, frame_from_body, changed * visible * (1 - dazzled), visible * (dazzled < 0.9)
    )


def _glare(shape: tuple[int, ...], size: float, studio: Studio) -> np.ndarray:
    """The light that a glossy surface adds: a veil, lamps, windows, and creases in foil."""
    rng, glare = studio.rng, np.zeros(shape[:2], np.float32)
    if rng.random() < 0.35:
        glare += rng.uniform(0, 60) * np.exp(0.4 * _field(rng, shape, 3))
    for _ in range(rng.choice(3, p=(0.55, 0.35, 0.1))):
        spot = _spot(rng, shape, size * 2 ** rng.uniform(-4.5, -1.3))
        if (roll := rng.random()) < 0.3:
            creases = (
                spot
                + rng.uniform(0, 0.3) * _field(rng, shape, int(rng.integers(5, 40))) * spot**0.3
            )
            spot = np.clip((creases - 0.6) * rng.uniform(2, 10), 0, 1)
        elif roll < 0.5:
            room = studio.crop(rng.integers(1 << 30), shape[1::-1])[..., 1] / np.float32(255)
            spot = spot**0.3 * cv2.blur(room, (int(rng.integers(2, 8)),) * 2) ** 3
        glare += rng.uniform(30, 250) * spot
    glints = np.zeros_like(glare)
    for _ in range(rng.integers(1, 8) * (rng.random() < 0.4)):
        start = rng.uniform(0.2, 0.8, 2) * shape[1::-1]
        ends = np.array([start, start + rng.normal(0, size, 2) * rng.choice([0.003, 0.03, 0.2])])
        cv2.line(
            glints, *ends.astype(int).tolist(), 2 ** rng.uniform(4.5, 8), int(rng.integers(1, 4))
        )
    glare += cv2.GaussianBlur(glints, (0, 0), rng.uniform(0.5, 2))
    tint = np.exp(rng.normal(0, 0.07, 3) + rng.normal(0.05, 0.2) * np.array([1, 0, -1]))
    return cv2.merge(
        [glare * np.float32(each) for each in (tint if rng.random() < 0.6 else (1, 1, 1))]
    )


def _exposed(
    frame: np.ndarray, size: float, blur: float, defocus: float, easy: bool, studio: Studio
) -> tuple[np.ndarray, np.ndarray]:
    """The frame through light and a camera, and the share of its contrast that glare has taken."""
    rng = studio.rng
    if rng.random() < 0.55:
        frame = turned_hue(frame, rng.normal(0, 6), 2 ** rng.normal(-0.05, 0.33))
    tones = np.linspace(0, 1, 256) ** 2 ** rng.uniform(-0.65, 0.7)
    tones -= rng.uniform(-0.04, 0.13) * (rng.random() < 0.5) * np.sin(2 * np.pi * tones)
    image = cv2.LUT(frame, np.float32(255 * tones))
    light = np.exp(rng.uniform(0, 0.22) * _field(rng, frame.shape, int(rng.integers(2, 5))))
    if rng.random() < 0.2 and not easy:
        shadow = (_field(rng, frame.shape, 3) > 0.4).astype(np.float32)
        light *= 1 - rng.uniform(0.15, 0.6) * cv2.blur(
            shadow, (int(2 + size * rng.uniform(0, 0.2)),) * 2
        )
    gain = rng.uniform(0.1, 0.3) if rng.random() < 0.1 else rng.uniform(0.5, 1.35)
    warmth = rng.uniform(-0.3, 0.65) * (rng.random() < 0.45)
    cast = gain * np.exp(rng.uniform(-0.12, 0.12, 3) + np.multiply(warmth, (-1, -0.2, 0.25)))
    if rng.random() < 0.35:  # cheap lenses and mixed lamps tint the frame unevenly
        cells, strength = int(rng.choice([2, 3, 4, 12])), rng.uniform(0.01, 0.06)
        image *= 1 + strength * cv2.merge([_field(rng, frame.shape, cells) for _ in "bgr"])
    image = cv2.transform(image * cv2.merge([light] * 3), np.diag(cast))
    glare = _glare(frame.shape, size, studio) * min(1.5 * gain, 1) * (1 - 0.6 * easy)
    image = cv2.GaussianBlur(image + glare, (0, 0), defocus)
    if rng.random() < 0.25:  # phones sharpen
        image += rng.uniform(0.3, 1.2) * (image - cv2.GaussianBlur(image, (0, 0), 1.2))
    frame = simulation.degrade(
        cv2.convertScaleAbs(np.maximum(image, 0)), rng, blur=blur, noise=rng.uniform(0, 3.5)
    )
    frame = _jpeg(frame, rng.integers(55, 96)) if rng.random() < 0.8 else frame
    return frame[..., 1].copy() if rng.random() < 0.04 else frame, np.minimum(
        glare[..., 1] / 230, 1
    )
