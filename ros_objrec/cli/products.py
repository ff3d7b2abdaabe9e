"""The objects in a tree of pictures: one for each picture at its top, and one for each folder."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from ..core.model.view import FACES
from .folders import contents_of
from .table_files import clean

_FACE_WORDS = {**{face: face for face in FACES}, "rear": "back"}


@dataclass(frozen=True)
class Product:
    path: Path  # its picture, or its folder
    name: str
    faces: dict[Path, str | None]  # of each picture, where its name tells; the front's first


@dataclass
class Tree:
    products: list[Product] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)  # no pictures, and folders without any
    problems: list[str] = field(default_factory=list)

    def callings(self, root: Path) -> dict[Path, list[str]]:
        """What a table of sizes may call each product and each picture."""
        callings: dict[Path, list[str]] = {}
        stems = Counter(picture.stem for product in self.products for picture in product.faces)
        top = root if root.is_dir() else root.parent
        for product in self.products:
            callings[product.path] = [product.name, product.path.relative_to(top).as_posix()]
            for picture in product.faces:
                places = [picture.relative_to(top), Path(_name_of(picture.parent), picture.name)]
                if stems[picture.stem] == 1 and set(_words(picture, "")) - set(_FACE_WORDS):
                    places.append(Path(picture.name))  # unlike 1.jpg, it can mean no other
                callings[picture] = [x.as_posix() for p in places for x in (p, p.parent / p.stem)]
        return callings


def read_tree(root: Path, left_out: Collection[Path]) -> Tree:
    """`left_out` are the command's own files and folders, which may lie in the tree."""
    if not root.is_dir():
        return Tree([_single(root)])
    tree, seen = Tree(), {path.resolve() for path in left_out} | {root.resolve()}

    def visit(folder: Path) -> None:
        pictures, folders, others = contents_of(folder)
        tree.passed_over += [path for path in others if path.resolve() not in seen]
        if folder == root and not _shows_one_object(root, pictures):
            tree.products += map(_single, pictures)
        elif pictures:
            tree.products.append(_from_folder(folder, pictures))
        elif not (folders or others):
            tree.passed_over.append(folder)
        for inner in folders:
            if inner.resolve() not in seen:  # a link may lead in a circle
                seen.add(inner.resolve())
                try:
                    visit(inner)
                except OSError as error:
                    tree.problems.append(f"Cannot read {inner}: {error.strerror}.")

    visit(root)
    return tree


def _single(picture: Path) -> Product:
    return Product(picture, picture.stem, {picture: None})


def _from_folder(folder: Path, pictures: list[Path]) -> Product:
    name = _name_of(folder)
    faces = {picture: _face(picture, name) for picture in pictures}
    order = ("front", None, *FACES[1:])
    return Product(folder, name, dict(sorted(faces.items(), key=lambda x: order.index(x[1]))))


def _shows_one_object(folder: Path, pictures: list[Path]) -> bool:
    """Whether a picture is called no more than "front", which is no object's name."""
    return any(_words(picture, _name_of(folder)) == ["front"] for picture in pictures)


def _name_of(folder: Path) -> str:
    return Path(os.path.abspath(folder)).name  # noqa: PTH100 (a link keeps its own name)


def _face(picture: Path, product: str) -> str | None:
    faces = {_FACE_WORDS[word] for word in _words(picture, product) if word in _FACE_WORDS}
    return faces.pop() if len(faces) == 1 else None


def _words(picture: Path, product: str) -> list[str]:
    """The words of a picture's name without its product's, which may be "top ramen"."""
    words, own = (re.findall(r"[^\W\d_]+", clean(x).casefold()) for x in (picture.stem, product))
    return words[len(own) :] if words[: len(own)] == own else words
