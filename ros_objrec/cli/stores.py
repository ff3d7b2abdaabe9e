"""Where learn, list and forget do their work: in a library folder, or on a running node."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..core import Camera, LearnReport, ObjectInfo, Recognizer, Settings
from ..core.io.images import read_image, read_image_bytes
from ..core.library import Library
from ..core.teaching import is_taught
from .frames import Calibration, size_of


class FolderStore:
    def __init__(self, folder: Path, calibration: Calibration | None) -> None:
        self._folder, self._calibration = folder, calibration

    @cached_property
    def _recognizer(self) -> Recognizer:
        """Only teaching needs the search index."""
        return Recognizer(self._folder)

    def learn(self, name: str, path: Path, **options: Any) -> LearnReport:
        picture, camera = self._read(path)
        return self._recognizer.learn(name, picture, camera=camera, **options)

    def learn_mesh(self, name: str, path: Path, **options: Any) -> LearnReport:
        return self._recognizer.learn_mesh(name, path, **options)

    def is_taught(self, name: str, path: Path, face: str) -> bool:
        """Whether that face of the object was taught from this very picture."""
        picture, camera = self._read(path)
        return is_taught(Library(self._folder).views(name), picture, face, camera)

    def _read(self, path: Path) -> tuple[np.ndarray, Camera | None]:
        picture = read_image(path)
        return picture, self._calibration(size_of(picture)) if self._calibration else None

    def known(self) -> tuple[list[ObjectInfo], list[str]]:
        """The objects, and the problems of files that could not be read."""
        return self._recognizer.objects, self._recognizer.problems

    def inspect(self) -> tuple[list[ObjectInfo], list[str]]:
        """As `known`, with every byte of every file checked."""
        library = Library(self._folder)
        objects = [summary.info for summary in library.changes(check_pictures=True).loaded]
        return sorted(objects, key=lambda info: info.name), library.problems

    def forget(self, name: str) -> None:
        Library(self._folder).remove(name)


class NodeStore:
    def __init__(self, client: Any, calibration: Calibration | None) -> None:
        self._client, self._calibration = client, calibration

    def learn(self, name: str, path: Path, **options: Any) -> LearnReport:
        camera = self._calibration(size_of(read_image(path))) if self._calibration else None
        return self._client.learn(name, read_image_bytes(path), camera=camera, **options)

    def learn_mesh(self, name: str, path: Path, **options: Any) -> LearnReport:
        return self._client.learn_mesh(name, path, **options)

    def is_taught(self, name: str, path: Path, face: str) -> bool:
        return self._client.is_taught(name, read_image_bytes(path), face)

    def known(self) -> tuple[list[ObjectInfo], list[str]]:
        return self._client.objects, self._client.problems

    inspect = known

    def forget(self, name: str) -> None:
        self._client.forget(name)


Store = FolderStore | NodeStore


@contextmanager
def open_store(
    library: Path | None, node: str, calibration: Calibration | None = None
) -> Iterator[Store]:
    cv2.setNumThreads(Settings().threads)
    if library is not None:
        yield FolderStore(library, calibration)
    else:
        with open_node(node) as client:
            yield NodeStore(client, calibration)


def open_node(node: str) -> Any:
    """A NodeClient. Only this needs ROS."""
    from ..node.client import NodeClient

    return NodeClient(node)
