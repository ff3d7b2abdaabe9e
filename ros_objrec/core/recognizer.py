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
from .explanation import explain
from .geometry.camera import Camera
from .imaging.scene import Scene
from .io.images import check_depth, check_image
from .library import Library
from .model.arrays import Arrays
from .model.model import Model
from .model.view import View
from .pipeline import Query, recognise
from .search.catalog import Catalog
from .teaching import features_cache, self_test
from .teaching.faces import Request, study
from .teaching.solids.pictures import further_view, new_solid
from .teaching.solids.scans import scanned
from .teaching.solids.studying import study_solid
from .teaching.solids.views import Capture
from .teaching.solids.walk_around import walked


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
        template = self._first_model(name).template
        if template.alpha is None:
            return template.jpeg.tobytes()
        picture = template.colour().copy()
        picture[cv2.resize(template.alpha, picture.shape[1::-1]) < 128] = 255
        return cv2.imencode(".jpg", picture)[1].tobytes()

    def look_alikes(self, name: str) -> tuple[Alternative, ...]:
        """The other objects that resemble its first picture, the closest first."""
        model = self._first_model(name)
        return self_test.look_alikes(
            View(model.shape, model.template.colour()), model, self._catalog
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
        scene = Scene.of(frame, camera, check_depth(depth, frame))
        return Query(scene, self._catalog, self.settings, names, near)

    def learn(
        self,
        name: str,
        picture: np.ndarray,
        width: float | None = None,
        *,
        thickness: float | None = None,
        diameter: float | None = None,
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
        pose: np.ndarray | None = None,
    ) -> LearnReport:
        """Teach an object from one picture. With a folder, it is on the disk when this returns.

        `width` and `thickness` are in metres. The pixel `at`, `corners`, a `mask`, alpha or
        `margins="trim"` mark the object if it does not fill the picture. `camera` and `depth`
        describe the picture. With either, or `from_camera`, it shows a scene: if nothing is marked,
        its one evident object is taken. What depth shows not to be flat is learned as a solid, and
        so is a can with a `diameter`. `pose` is a known solid's in a further picture.
        """
        name, picture = check_name(name), check_image(picture)
        if replace and add_view:
            raise ObjrecError("replace and add_view exclude each other; give one of them.")
        depth = check_depth(depth, picture)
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
            self._check_free(name, replace or add_view)
            existing = existing if add_view else None
            if existing and existing.shape != "flat":
                capture: Capture | None = further_view(
                    request, diameter, pose, existing, self._catalog
                )
            elif pose is not None or (existing and diameter):
                raise ObjrecError(
                    "A pose goes with add_view for a solid, and a diameter with a can."
                )
            else:
                capture = None if existing else new_solid(request, diameter)
            if capture is None:
                lesson = study(request, self._catalog, existing)
                views, arrays, report = [lesson.view], [lesson.arrays], lesson.report
            else:
                views = capture.views
                arrays, report = study_solid(name, capture, camera, self._catalog, existing)
            self._keep(report.info, views, arrays, add_view, replace)
        return report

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
        capture = capturing()
        arrays, report = study_solid(name, capture, camera, self._catalog, None)
        with self._exclusive():
            self._check_free(name, replace)
            self._keep(report.info, capture.views, arrays, False, replace)
        return report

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
            changes.loaded[:] = filter(None, loaded)
            del loaded
            self._catalog = self._catalog.changed(changes.loaded, changes.removed).warmed()
            return True

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Keep other threads and processes from changing the objects, and know their changes."""
        with self._changing, self._library.locked() if self._library else nullcontext():
            self.refresh()
            yield

    def _keep(
        self,
        info: ObjectInfo,
        views: list[View],
        arrays: list[Arrays],
        add_view: bool,
        replace: bool,
    ) -> None:
        added = features_cache.summary_of(info, views, arrays)
        if self._library is not None:
            if add_view:
                stored, stored_arrays = features_cache.load(self._library, info.name)
                views, arrays = [*stored.views, *views], [*stored_arrays, *arrays]
            features_cache.store(self._library, info, views, arrays, replace or add_view)
        catalog = self._catalog
        self._catalog = (catalog.extended(added) if add_view else catalog.changed([added])).warmed()
