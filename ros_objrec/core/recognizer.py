"""Learn objects from pictures, and find them in frames."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import cv2
import numpy as np

from .api.errors import ObjrecError
from .api.names import check_name
from .api.records import Alternative, Detection, LearnReport, ObjectInfo, Progress
from .api.settings import Settings
from .geometry.camera import Camera
from .imaging.scene import Scene
from .io.images import check_depth, check_image
from .library import Library
from .model.model import Model
from .model.view import View
from .pipeline import recognise
from .resolve.explanation import explain
from .search import Query
from .search.catalog import Catalog
from .teaching import features_cache, self_test
from .teaching.capture import Capture
from .teaching.request import LearnRequest
from .teaching.solids.pictures import captured
from .teaching.solids.scans import scanned
from .teaching.solids.walk_around import walked
from .teaching.study import Lesson, study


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
        self.refresh()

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
        first = self._first_model(name).picture
        if first.alpha is None:
            return first.jpeg.tobytes()
        picture = first.colour().copy()
        picture[cv2.resize(first.alpha, picture.shape[1::-1]) < 128] = 255
        return cv2.imencode(".jpg", picture)[1].tobytes()

    def look_alikes(self, name: str) -> tuple[Alternative, ...]:
        """The other objects that resemble its first picture, the closest first."""
        model = self._first_model(name)
        return self_test.look_alikes(
            View(model.shape, model.picture.colour()), model, self._catalog
        )

    def _first_model(self, name: str) -> Model:
        if not (models := self._catalog.models_of(check_name(name))):
            raise ObjrecError(f"No object is named {name!r}; list shows the names.")
        return models[0]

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
        return self.examine(frame, camera, depth, names)[1]

    def examine(
        self,
        frame: np.ndarray,
        camera: Camera | None = None,
        depth: np.ndarray | None = None,
        names: Collection[str] | None = None,
    ) -> tuple[list[Detection], str]:
        """The answers of `detect`, with near matches, and of `explain`, from one search."""
        query = self.query(frame, camera, depth, names, near=True)
        recognition = recognise(query, query.scope)
        found = query.answer([each.detection for each in recognition.instances])
        return found, explain(query, recognition.instances, recognition.searched)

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
        scene = Scene.of(frame, camera, check_depth(depth, frame))
        return Query(scene, self._catalog, self.settings, names, near)

    def learn(
        self, name: str, picture: np.ndarray, width: float | None = None, **options: Any
    ) -> LearnReport:
        """Teach an object from one picture. With a folder, it is on the disk when this returns.

        `teaching.LearnOptions` describes the options. What depth shows not to be flat is learned
        as a solid, and so is a can with a `diameter`.
        """
        name, picture = check_name(name), check_image(picture)
        request = LearnRequest(width, name=name, picture=picture, **options)
        if request.replace and request.add_view:
            raise ObjrecError("replace and add_view exclude each other; give one of them.")
        check_depth(request.depth, picture)
        with self._exclusive():
            known = self._catalog.infos.get(name)
            # Naming a face that the box lacks can only mean adding it.
            adding = known is not None and request.face not in known.faces and not request.replace
            if not (adding := adding or request.add_view):
                self._check_free(name, request.replace)
                known = None
            elif known is None:
                raise ObjrecError(f"No object is named {name!r}; learn it before adding a view.")
            capture = captured(request, self._catalog, known)
            lesson = study(name, capture, request.camera, self._catalog, known)
            self._keep(lesson, adding, request.replace)
        return lesson.report

    def learn_around(
        self,
        name: str,
        frames: Iterable[tuple[Any, ...]],
        *,
        camera: Camera,
        at: Any = None,
        corners: Any = None,
        mask: np.ndarray | None = None,
        replace: bool = False,
        progress: Callable[[Progress], object] | None = None,
    ) -> LearnReport:
        """Teach all sides of an object that turns, or that the camera goes round.

        `frames` yields (image, depth), or (image, depth, world_from_camera) where that is known.
        The marks are for the first. It ends with the frames or, without poses, with a full turn.
        """
        if not isinstance(camera, Camera):
            raise ObjrecError("A walk-around needs the camera's calibration.")
        marks = {"at": at, "corners": corners, "mask": mask}
        return self._learn_whole(
            name, lambda: walked(frames, camera, marks, progress), camera, replace
        )

    def learn_mesh(
        self, name: str, path: str | os.PathLike[str], *, unit: str = "m", replace: bool = False
    ) -> LearnReport:
        """Teach an object from a textured scan: GLB, OBJ or PLY. It keeps its own coordinates."""
        return self._learn_whole(name, lambda: scanned(path, unit), None, replace)

    def _learn_whole(
        self, name: str, capturing: Callable[[], Capture], camera: Camera | None, replace: bool
    ) -> LearnReport:
        """This takes a while, for which others may go on changing the library."""
        name = check_name(name)
        self.refresh()
        self._check_free(name, replace)
        lesson = study(name, capturing(), camera, self._catalog, None)
        with self._exclusive():
            self._check_free(name, replace)
            self._keep(lesson, False, replace)
        return lesson.report

    def _check_free(self, name: str, may_exist: bool) -> None:
        if name in self._catalog.infos and not may_exist:
            raise ObjrecError(f"{name!r} exists already; use replace, add_view or another name.")

    def forget(self, name: str) -> None:
        name = check_name(name)
        with self._exclusive():
            if self._library is not None:
                self._library.remove(name)
            elif name not in self._catalog.infos:
                raise ObjrecError(f"No object is named {name!r}; list shows the names.")
            self._catalog = self._catalog.changed([], [name])

    def refresh(self) -> bool:
        """Take up what other processes have changed in the folder. True if there was anything."""
        if self._library is None:
            return False
        with self._changing:
            changes = self._library.changes()
            if not (changes.loaded or changes.removed):
                return False
            current = (features_cache.current(self._library, each) for each in changes.loaded)
            changes.loaded[:] = filter(None, current)
            self._catalog = self._catalog.changed(changes.loaded, changes.removed).warmed()
            return True

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Keep other threads and processes from changing the objects, and know their changes."""
        with self._changing, self._library.locked() if self._library else nullcontext():
            self.refresh()
            yield

    def _keep(self, lesson: Lesson, adding: bool, replace: bool) -> None:
        views, arrays, mesh, report = lesson
        added = features_cache.summary_of(report.info, views, arrays, mesh)
        if self._library is not None:
            if adding:
                stored, stored_arrays = features_cache.load(self._library, report.info.name)
                views, arrays = [*stored.views, *views], [*stored_arrays, *arrays]
            whole = features_cache.summary_of(report.info, views, arrays, mesh)
            features_cache.store(self._library, whole, views, replace or adding)
        self._catalog = self._catalog.changed([added], extending=adding).warmed()
