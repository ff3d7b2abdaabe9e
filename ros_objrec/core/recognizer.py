"""Learn objects from pictures, and find them in frames."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from .catalog import Catalog
from .errors import ObjrecError
from .explanation import explain
from .geometry.camera import Camera
from .images import check_image
from .learn import features_cache
from .learn.learning import Lesson, Request, study
from .library import Library
from .names import check_name
from .pipeline import Query, recognise
from .records import Detection, LearnReport, ObjectInfo
from .settings import Settings
from .verify.scene import Scene


class Recognizer:
    """A set of taught objects: in memory, or kept in `folder`.

    `detect` may run while other threads learn, forget or refresh, and never waits for them.
    """

    def __init__(
        self, folder: str | os.PathLike[str] | None = None, settings: Settings | None = None
    ) -> None:
        self.settings = settings or Settings()
        self._library = None if folder is None else Library(folder)
        self._catalog = Catalog()
        self._changing = threading.RLock()
        self._refresh(save_rebuilt=True)

    @property
    def names(self) -> list[str]:
        return sorted(self._catalog.infos)

    @property
    def objects(self) -> list[ObjectInfo]:
        return [info for _, info in sorted(self._catalog.infos.items())]

    @property
    def problems(self) -> list[str]:
        """A message for each file in the folder that could not be opened."""
        return self._library.problems if self._library else []

    def thumbnail(self, name: str) -> bytes:
        """A JPEG of the object's first picture, some 320 pixels across."""
        if not (models := self._catalog.models_of(check_name(name))):
            raise ObjrecError(f"No object is named {name!r}; list shows the names.")
        return models[0].template.jpeg.tobytes()

    def detect(
        self,
        frame: np.ndarray,
        camera: Camera | None = None,
        depth: np.ndarray | None = None,
        names: Collection[str] | None = None,
        near: bool = False,
    ) -> list[Detection]:
        """The objects in a BGR, BGRA or grey frame, best score first.

        `depth` is in metres and aligned to the frame. `names` limits the answer to those objects.
        With `near`, near matches follow the detections.
        """
        query = self.query(frame, camera, depth, names, near)
        return query.answer([each.detection for each in recognise(query, query.scope).instances])

    def explain(
        self,
        frame: np.ndarray,
        camera: Camera | None = None,
        depth: np.ndarray | None = None,
        names: Collection[str] | None = None,
    ) -> str:
        """What was found, where near matches differ, or what rejected the best candidate."""
        query = self.query(frame, camera, depth, names, near=True)
        return explain(query, recognise(query, query.scope))

    def query(
        self,
        frame: np.ndarray,
        camera: Camera | None,
        depth: np.ndarray | None,
        names: Collection[str] | None,
        near: bool,
    ) -> Query:
        """The checked arguments of `detect` or of a Tracker, with what is known at this moment."""
        if camera is not None and not isinstance(camera, Camera):
            raise ObjrecError(f"camera is a {type(camera).__name__}; wrap the matrix in Camera().")
        if names is not None:
            names = {check_name(name) for name in ([names] if isinstance(names, str) else names)}
        frame = check_image(frame)
        if camera is not None:
            camera.check_image_size(*frame.shape[1::-1])
        scene = Scene.of(frame, camera, _checked_depth(depth, frame))
        return Query(scene, self._catalog, self.settings, names, near)

    def learn(
        self,
        name: str,
        picture: np.ndarray,
        width: float | None = None,
        *,
        thickness: float | None = None,
        at: Any = None,
        corners: Any = None,
        mask: np.ndarray | None = None,
        margins: str | None = None,
        replace: bool = False,
        add_view: bool = False,
        face: str = "front",
        camera: Camera | None = None,
        depth: np.ndarray | None = None,
        from_camera: bool = False,
    ) -> LearnReport:
        """Teach an object from one picture. With a folder, it is on the disk when this returns.

        `width` and `thickness` are in metres. The pixel `at`, `corners`, a `mask`, alpha or
        `margins="trim"` mark the object if it does not fill the picture. `camera` and `depth`
        describe the picture. With either, or `from_camera`, it shows a scene: if nothing is marked,
        its one evident object is taken.
        """
        name, picture = check_name(name), check_image(picture)
        if replace and add_view:
            raise ObjrecError("replace and add_view exclude each other; give one of them.")
        depth = _checked_depth(depth, picture)
        request = Request(
            name,
            picture,
            width,
            thickness,
            corners,
            margins,
            face,
            camera,
            depth,
            at,
            mask,
            from_camera,
        )
        with self._exclusive():
            existing = self._catalog.infos.get(name)
            # Naming a face that the box lacks can only mean adding it.
            add_view |= existing is not None and face not in existing.faces and not replace
            if add_view and existing is None:
                raise ObjrecError(f"No object is named {name!r}; learn it before adding a view.")
            if existing and not (replace or add_view):
                raise ObjrecError(
                    f"{name!r} exists already; use replace, add_view or another name."
                )
            lesson = study(request, self._catalog, existing if add_view else None)
            self._keep(lesson, add_view, replace)
        return lesson.report

    def forget(self, name: str) -> None:
        name = check_name(name)
        with self._exclusive():
            if self._library is not None:
                self._library.remove(name)
            elif name not in self._catalog.infos:
                raise ObjrecError(f"No object is named {name!r}; list shows the names.")
            self._catalog = self._catalog.changed(removed=[name])

    def refresh(self) -> bool:
        """Take up what other processes have changed in the folder. True if there was anything."""
        # Stale features are saved only at the start, or two releases would undo each other's.
        return self._refresh(save_rebuilt=False)

    def _refresh(self, save_rebuilt: bool) -> bool:
        if self._library is None:
            return False
        with self._changing:
            changes = self._library.changes()
            if not (changes.loaded or changes.removed):
                return False
            loaded = [
                features_cache.current(self._library, s, save_rebuilt) for s in changes.loaded
            ]
            self._catalog = self._catalog.changed(
                [s for s in loaded if s], changes.removed
            ).warmed()
            return True

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Keep other threads and processes from changing the objects, and know their changes."""
        with self._changing, self._library.locked() if self._library else nullcontext():
            self.refresh()
            yield

    def _keep(self, lesson: Lesson, add_view: bool, replace: bool) -> None:
        info, views, arrays = lesson.report.info, [lesson.view], [lesson.arrays]
        added = features_cache.summary_of(info, views, arrays)
        if self._library is not None:
            if add_view:
                stored, stored_arrays = features_cache.load(self._library, info.name)
                views, arrays = [*stored.views, *views], [*stored_arrays, *arrays]
            features_cache.store(self._library, info, views, arrays, replace or add_view)
        catalog = self._catalog
        self._catalog = (catalog.extended(added) if add_view else catalog.changed([added])).warmed()


def _checked_depth(depth: np.ndarray | None, image: np.ndarray) -> np.ndarray | None:
    if depth is None:
        return None
    if not isinstance(depth, np.ndarray) or depth.dtype.kind != "f":
        raise ObjrecError("depth must be a float array in metres; divide millimetres by 1000.")
    if depth.shape != image.shape[:2]:
        raise ObjrecError(
            f"depth has the shape {depth.shape} and the image {image.shape[:2]}; align them first."
        )
    return depth
