"""Random covers, packages, signs and plates, and the ways in which a look-alike differs."""

from __future__ import annotations

import colorsys
import string
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

SIZE = 224  # pixels across the square root of an artwork's area
Colour = tuple[int, ...]
WHITE, BLACK = (250, 250, 250), (12, 12, 12)
ALPHABETS = (string.ascii_uppercase, string.ascii_lowercase, string.digits)
SHAPES = ("box", "oval", "blob")


@dataclass(frozen=True)
class Element:
    kind: str  # one of SHAPES, or "frame", "ring", "text" or "code"
    box: tuple[float, ...]  # left, top, width and height, as shares of the artwork's
    colour: Colour
    seed: int  # of its outline, font or crop
    text: str = ""  # for a code, its modules
    photo: bool = False  # filled with a photograph


@dataclass(frozen=True)
class Design:
    style: str
    aspect: float
    elements: tuple[Element, ...]


@cache
def _letter(font: Path, letter: str) -> np.ndarray:
    """All have the same cell, so that one can change without moving the rest of its word."""
    image = Image.new("L", (56, 50))
    ImageDraw.Draw(image).text((28, 39), letter, 255, ImageFont.truetype(font, 44), "ms")
    left, _, width, _ = cv2.boundingRect(np.array(image))
    left, width = (left, width) if width > 28 else (14, 28)
    return np.pad(
        cv2.resize(np.array(image)[4:46, left : left + width], (28, 42)), ((0, 0), (3, 3))
    )


def turned_hue(image: np.ndarray, degrees: float, saturation: float = 1.0) -> np.ndarray:
    grey = np.array([[0.114, 0.587, 0.299]] * 3)
    turn = cv2.Rodrigues(np.full(3, np.radians(degrees) / 3**0.5))[0]
    return cv2.transform(image, grey + saturation * (np.eye(3) - grey) @ turn)


class Studio:
    """Makes designs from photographs and fonts, and draws them."""

    def __init__(
        self, photos: Sequence[np.ndarray], fonts: Sequence[Path], rng: np.random.Generator
    ) -> None:
        self.photos, self.fonts, self.rng = photos, fonts, rng

    def colour(self, unlike: Colour | None = None) -> Colour:
        rng = self.rng
        while True:
            hsv = rng.random(), min(1.1 * rng.random() ** 0.6, 1), rng.uniform(0.1, 1) ** 0.5
            vivid = tuple(round(255 * each) for each in colorsys.hsv_to_rgb(*hsv))
            colour = (vivid, WHITE, BLACK)[rng.choice(3, p=(0.62, 0.25, 0.13))]
            if unlike is None or np.abs(np.subtract(colour, unlike)).mean() > 55:
                return colour

    def word(self, length: int) -> str:
        return "".join(self.rng.choice(list(ALPHABETS[self.rng.integers(3)]), max(length, 1)))

    def element(self, kind: str, box: Sequence[float], colour: Colour, **more: object) -> Element:
        return Element(kind, tuple(box), colour, int(self.rng.integers(1 << 30)), **more)

    def place(self, least: float, most: float) -> tuple[float, ...]:
        size = self.rng.uniform(least, most, 2)
        return (*(self.rng.random(2) * (1 - size)), *size)

    def line(self, box: Sequence[float], aspect: float, colour: Colour) -> Element:
        length = round(box[2] * aspect / box[3] * self.rng.uniform(0.9, 1.7))
        return self.element("text", box, colour, text=self.word(min(length, 30)))

    def design(self) -> Design:
        rng = self.rng
        style = str(rng.choice(["cover", "package", "sign", "plate"], p=(0.29, 0.33, 0.3, 0.08)))
        aspect = float(np.exp(np.clip(rng.normal(0, 0.85 if rng.random() < 0.35 else 0.35), -2, 2)))
        paper = self.colour()
        elements = [self.element("box", (0, 0, 1, 1), paper, photo=style == "cover")]
        if style == "plate":
            inks = [self.colour(paper), self.colour(paper), paper]
            for number in range(rng.integers(2, 6)):
                box = np.add(self.place(0.1, 0.7), (0, rng.choice([0, 0, -0.3, 0.3]), 0, 0))
                elements.append(
                    self.element(rng.choice(["box", "box", "oval"]), box, inks[number % 3])
                )
        elif style == "sign":
            elements += self._sign(aspect, paper)
        else:
            elements += self._print(aspect, paper, style == "package")
        return Design(style, aspect, tuple(elements))

    def _sign(self, aspect: float, paper: Colour) -> list[Element]:
        rng, ink, elements = self.rng, self.colour(paper), []
        layout = rng.choice(["words", "lines", "code", "pips"], p=(0.5, 0.17, 0.11, 0.22))
        if rng.random() < 0.4:
            border = rng.choice(["frame", "ring"] if layout == "words" else ["frame"])
            elements.append(self.element(border, (0.03, 0.03, 0.94, 0.94), self.colour(paper)))
        if layout == "code":
            modules = "".join(rng.choice(["0", "1"], rng.integers(5, 28) ** 2))
            edge = rng.uniform(0.05, 0.2)
            return [
                *elements,
                self.element("code", (edge, edge, *[1 - 2 * edge] * 2), ink, text=modules),
            ]
        if layout == "pips":
            pip = self.element(rng.choice(["blob", "oval"]), (0, 0, 0, 0), ink)
            for x, y in np.argwhere(rng.random((3, 5)) < rng.uniform(0.15, 0.8)):
                elements.append(replace(pip, box=(0.18 + 0.23 * x, 0.1 + 0.165 * y, 0.19, 0.15)))
            corners = ((0.03, 0.04, 0.12, 0.1), (0.85, 0.86, 0.12, 0.1))
            return elements + [self.line(box, aspect, ink) for box in corners]
        rows = rng.integers(1, 4) if layout == "words" else rng.integers(5, 16)
        for row in range(rows):
            width, height = rng.uniform(0.3, 0.85), min(rng.uniform(0.35, 0.65) / rows, 0.45)
            box = (0.5 - width / 2, 0.1 + 0.8 * (row + 0.5) / rows - height / 2, width, height)
            elements.append(self.line(box, aspect, ink))
        if rng.random() < 0.3:
            elements.append(self.element("blob", self.place(0.15, 0.35), ink))
        return elements

    def _print(self, aspect: float, paper: Colour, package: bool) -> list[Element]:
        rng, elements = self.rng, []
        inks = [self.colour(paper) for _ in range(3)]
        for _ in range(rng.integers(2, 7) if package else rng.integers(2)):
            box = self.place(0.15, 0.7)
            if rng.random() < 0.3:
                box = (0, rng.choice([0, 1]) * (1 - box[3] / 2), 1, box[3] / 2)
            ink, photo = inks[rng.integers(3)], rng.random() < 0.45
            elements.append(self.element(rng.choice(SHAPES), box, ink, photo=photo))
        for _ in range(rng.integers(3, 9) if package else rng.integers(6)):
            width, height = rng.uniform(0.25, 0.85), 2 ** rng.uniform(-5, -2.4) * aspect**0.5
            left, top, ink = (
                rng.random() * (1 - width),
                rng.random() * (1 - height),
                inks[rng.integers(3)],
            )
            if rng.random() < 0.3:
                panel = (left - 0.03, top - 0.3 * height, width + 0.06, 1.6 * height)
                elements.append(self.element(rng.choice(["box", "box", "oval"]), panel, ink))
                ink = self.colour(ink)
            elements.append(self.line((left, top, width, height), aspect, ink))
        return elements

    def look_alike(self, design: Design) -> np.ndarray:
        """A picture of another product that has much of this design."""
        rng, elements = self.rng, list(design.elements)
        kind = rng.choice(
            ["parts", "words", "ink", "hues", "banner", "family"],
            p=(0.5, 0.12, 0.12, 0.04, 0.11, 0.11),
        )
        if design.style == "sign" and rng.random() < 0.5:
            kind = "parts"
        if kind == "hues":
            return turned_hue(self.draw(design), rng.uniform(50, 310))
        if kind == "banner" and design.style != "plate":
            own, other = self.draw(design), self.design()
            if rng.random() < 0.3:
                other = replace(other, elements=(elements[0], *other.elements[1:]))
            other = self.draw(replace(other, aspect=design.aspect))
            share = rng.uniform(0.15, 0.75)
            bands = ((0, 0, 1, share), (0, 0, 1, share), (0, 1 - share, 1, share))
            x, y, w, h = np.rint(
                np.multiply((*bands, self.place(0.35, 0.8))[rng.integers(4)], own.shape[1::-1] * 2)
            ).astype(int)
            other[y : y + h, x : x + w] = own[y : y + h, x : x + w]
            return other
        if kind == "family":  # the paper and a logo or two stay
            kept = [each for each in elements[1:] if rng.random() < 0.4]
            others = self._print(design.aspect, elements[0].colour, True)[
                : len(elements) - len(kept)
            ]
            elements = [elements[0], *others, *kept]
        if kind == "words":
            elements = [
                replace(e, text=self.word(len(e.text)))
                if e.kind == "text" and rng.random() < 0.6
                else e
                for e in elements
            ]
        if kind == "ink":
            old = elements[rng.integers(len(elements)) * (rng.random() < 0.6)].colour
            new = self.colour(old)
            elements = [replace(e, colour=new) if e.colour == old else e for e in elements]
        for _ in range(rng.choice([1, 1, 1, 2, 3, 5]) - (kind == "ink")):
            if len(elements) > 1:  # the first is the paper
                sizes = np.array([e.box[3] ** 0.5 * (1 + (e.kind == "text")) for e in elements[1:]])
                number = 1 + rng.choice(len(sizes), p=sizes / sizes.sum())
                elements[number : number + 1] = self._changed(elements[number], design)
        return self.draw(replace(design, elements=tuple(elements)))

    def with_logo_of(self, own: np.ndarray, margin: int) -> np.ndarray:
        """Another product of another size, as BGRA with a margin, that has a part of this one."""
        rng, size = self.rng, np.array(own.shape[1::-1])
        left, top, width, height = self.place(0.25, 0.7)
        if rng.random() < 0.6:  # logos stand at the top
            left, top, width, height = (
                0.1 * rng.random(),
                0,
                rng.uniform(0.5, 0.9),
                0.15 + height / 3,
            )
        x, y, right, bottom = (np.tile(size, 2) * (left, top, left + width, top + height)).astype(
            int
        )
        logo = own[y:bottom, x:right]
        paper = tuple(np.median(logo[[0, -1]], axis=(0, 1)).astype(int).tolist())
        aspect = size[0] / size[1]
        elements = (self.element("box", (0, 0, 1, 1), paper), *self._print(aspect, paper, True))
        # Its rim lies anywhere beyond the logo.
        low = (np.array([x, y]) + margin) * rng.uniform(0, 1, 2) ** 0.5
        high = (
            np.array([right, bottom])
            + margin
            + (size + margin - (right, bottom)) * rng.uniform(0.3, 1, 2)
        )
        (u, v), (across, down) = low.astype(int), high.astype(int) - low.astype(int)
        whole = np.zeros((*(size[::-1] + 2 * margin), 4), np.uint8)
        other = cv2.resize(self.draw(Design("package", aspect, elements)), (int(across), int(down)))
        whole[v : v + down, u : u + across] = cv2.cvtColor(other, cv2.COLOR_BGR2BGRA)
        whole[y + margin : bottom + margin, x + margin : right + margin] = cv2.cvtColor(
            logo, cv2.COLOR_BGR2BGRA
        )
        return whole

    def _changed(self, element: Element, design: Design) -> list[Element]:
        rng, roll = self.rng, self.rng.random()
        if element.kind == "code":
            flips = rng.random(len(element.text)) < rng.uniform(0.05, 0.5)
            return [
                replace(
                    element, text="".join(str(int(m) ^ int(f)) for m, f in zip(element.text, flips))
                )
            ]
        if element.kind == "text" and roll < (0.75 if design.style == "sign" else 0.5):
            at = rng.integers(len(element.text))
            letter = rng.choice(list(next(a for a in ALPHABETS if element.text[at] in a)))
            return [replace(element, text=element.text[:at] + letter + element.text[at + 1 :])]
        if element.kind == "text" and roll < 0.85:
            return [replace(element, text=self.word(len(element.text) + rng.integers(-2, 3)))]
        if element.photo and roll < 0.85:
            return [replace(element, seed=element.seed + 1000 * int(rng.integers(1, 1000)))]
        moved = np.add(
            element.box, rng.choice([-1, 1], 4) * rng.uniform(0.03, 0.15, 4) * (rng.random(4) < 0.4)
        )
        options = (
            [replace(element, colour=self.colour(element.colour))],
            [replace(element, box=(*moved[:2], *np.maximum(moved[2:], 0.03)))],
            [replace(element, seed=element.seed + 1)],
            [],
            [element, self.line((*self.place(0.3, 0.5)[:3], 0.09), design.aspect, element.colour)],
        )
        return options[
            rng.choice(
                5,
                p=(0.2, 0.7, 0, 0.05, 0.05)
                if design.style == "plate"
                else (0.35, 0.15, 0.15, 0.2, 0.15),
            )
        ]

    def crop(self, seed: int, size: Sequence[int]) -> np.ndarray:
        rng = np.random.default_rng(seed)
        photo = self.photos[rng.integers(len(self.photos))]
        scale = min(np.divide(photo.shape[1::-1], size)) * rng.uniform(0.4, 1)
        width, height = np.maximum(np.multiply(size, scale), 1).astype(int)
        x, y = rng.integers(0, np.subtract(photo.shape[1::-1], (width, height)) + 1)
        part = cv2.resize(photo[y : y + height, x : x + width], tuple(size))
        part = cv2.convertScaleAbs(part, None, *((0.45, 70) if rng.random() < 0.15 else (1, 0)))
        return turned_hue(part, rng.uniform(0, 360) * (rng.random() < 0.3), rng.uniform(0.3, 2))

    def draw(self, design: Design) -> np.ndarray:
        size = np.rint(SIZE * design.aspect ** np.array([0.5, -0.5])).astype(int)
        canvas = Image.new("RGB", tuple(size.tolist()))
        for element in design.elements:
            x, y, width, height = (
                np.rint(np.multiply(element.box, [*size, *size])).astype(int).tolist()
            )
            extent = (max(width, 2), max(height, 2))
            mask = cv2.resize(self._mask(element), extent, interpolation=cv2.INTER_AREA)
            fill = (
                Image.fromarray(self.crop(element.seed, extent))
                if element.photo
                else element.colour
            )
            canvas.paste(fill, (x, y), Image.fromarray(mask))
        return np.array(canvas)

    def _mask(self, element: Element) -> np.ndarray:
        rng, mask = np.random.default_rng(element.seed % 1000), np.zeros((200, 200), np.uint8)
        if element.kind == "text":
            font = self.fonts[rng.integers(len(self.fonts))]
            word = np.hstack([_letter(font, letter) for letter in element.text])
            return cv2.dilate(word, np.ones((int(rng.integers(1, 5)),) * 2, np.uint8))
        if element.kind == "code":
            modules = np.array(list(element.text), np.uint8) * 255
            return np.kron(
                modules.reshape(round(len(modules) ** 0.5), -1), np.ones((8, 8), np.uint8)
            )
        if element.kind == "blob":
            angles = np.linspace(0, 2 * np.pi, rng.integers(4, 14), endpoint=False)
            points = 100 + 100j + rng.uniform(35, 100, len(angles)) * np.exp(1j * angles)
            return cv2.fillPoly(
                mask, [np.c_[points.real, points.imag].astype(np.int32)], 255, cv2.LINE_AA
            )
        pen = int(rng.integers(2, 20)) if element.kind in ("ring", "frame") else -1
        if element.kind in ("oval", "ring"):
            return cv2.circle(mask, (100, 100), 99 - max(pen, 0) // 2, 255, pen, cv2.LINE_AA)
        return cv2.rectangle(mask, (0, 0), (199, 199), 255, pen)
