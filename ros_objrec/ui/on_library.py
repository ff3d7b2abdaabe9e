"""The backend without ROS: a recognizer on a library folder, and a thread that feeds it frames."""

from __future__ import annotations

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core import Alternative, LearnReport, ObjectInfo, ObjrecError, Recognizer, Tracker
from .backend import Shot, Sight, Status, WalkOrder, in_words

_PERIOD = 1.0  # seconds between looks at the folder, and between tries of a camera that failed
_PATIENCE = 5.0  # seconds that a walk-around waits for a frame


class LibraryBackend:
    """`open_camera` is called again whenever its frames end or fail."""

    def __init__(
        self, recognizer: Recognizer, open_camera: Callable[[], Iterable[Shot]], title: str
    ) -> None:
        self.title, self._recognizer, self._open_camera = title, recognizer, open_camera
        self._sight: Sight | None = None
        self._arrived, self._closed = threading.Condition(), threading.Event()
        self._times: deque[float] = deque(maxlen=16)
        self._camera_fault = self._folder_fault = ""
        self._versions = itertools.count(time.time_ns())  # a browser's cache outlives this process
        self._version = next(self._versions)
        self._threads = [
            threading.Thread(target=job, daemon=True) for job in (self._watch, self._follow_folder)
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closed.set()
        for thread in self._threads:
            thread.join(_PATIENCE)

    def latest(self) -> Sight | None:
        return self._sight

    def status(self) -> Status:
        faults, times = [self._camera_fault, self._folder_fault], list(self._times)
        warnings = [*self._recognizer.problems, *_why_no_pose(self._sight)]
        summary = "Running" if self._recognizer.names else "Nothing is taught yet"
        return Status(
            "error" if any(faults) else "warn" if warnings else "ok",
            " ".join(filter(None, faults + warnings)) or summary,
            str(self._version),
            (len(times) - 1) / (time.monotonic() - times[0]) if times[1:] else 0.0,
        )

    def explain(self) -> str:
        if (sight := self._sight) is None:
            return ""
        return self._recognizer.explain(sight.shot.image, sight.shot.camera, sight.shot.depth)

    def objects(self) -> list[ObjectInfo]:
        return self._recognizer.objects

    def thumbnail(self, name: str) -> bytes:
        return self._recognizer.thumbnail(name)

    def look_alikes(self, name: str) -> Sequence[Alternative]:
        return self._recognizer.look_alikes(name)

    def forget(self, name: str) -> None:
        self._change(self._recognizer.forget, name)

    def learn(self, name: str, shot: Shot, **options: Any) -> LearnReport:
        options.update(camera=shot.camera, depth=shot.depth, from_camera=shot.from_camera)
        return self._change(self._recognizer.learn, name, shot.image, **options)

    def learn_mesh(self, name: str, path: Path, unit: str, replace: bool) -> LearnReport:
        return self._change(self._recognizer.learn_mesh, name, path, unit=unit, replace=replace)

    def learn_around(self, order: WalkOrder) -> LearnReport:
        first = self._after(None)
        if first.shot.camera is None or first.shot.depth is None:
            raise ObjrecError("A walk-around needs a calibration and depth; see objrec ui --help.")

        def frames(sight: Sight) -> Iterator[tuple[np.ndarray, np.ndarray]]:
            while not order.abandoned.is_set():
                if sight.shot.depth is not None:
                    yield sight.shot.image, sight.shot.depth
                if order.finished.is_set():
                    return
                sight = self._after(sight)
            raise ObjrecError("The walk-around was cancelled, and nothing was stored.")

        return self._change(
            self._recognizer.learn_around,
            order.name,
            frames(first),
            camera=first.shot.camera,
            at=order.at,
            replace=order.replace,
            progress=order.progress,
        )

    def _change(self, action: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            return action(*arguments, **options)
        finally:  # even a refused change takes up those of other processes
            self._version = next(self._versions)

    def _after(self, seen: Sight | None) -> Sight:
        with self._arrived:
            self._arrived.wait_for(lambda: self._sight not in (seen, None), _PATIENCE)
            if self._sight is None or self._sight is seen:
                raise ObjrecError(f"No new camera frame came. {self._camera_fault}".strip())
            return self._sight

    def _watch(self) -> None:
        tracker, numbers = Tracker(self._recognizer), itertools.count(1)
        while not self._closed.is_set():
            try:
                for shot in self._open_camera():
                    found = tracker.update(
                        shot.image, shot.stamp, shot.camera, shot.depth, near=True
                    )
                    with self._arrived:
                        self._sight, self._camera_fault = Sight(next(numbers), shot, found), ""
                        self._arrived.notify_all()
                    self._times.append(time.monotonic())
                    if self._closed.is_set():
                        return
            except Exception as error:
                self._sight, self._camera_fault = None, in_words(error)
                self._closed.wait(_PERIOD)

    def _follow_folder(self) -> None:
        while not self._closed.wait(_PERIOD):
            try:
                if self._recognizer.refresh():
                    self._version = next(self._versions)
                self._folder_fault = ""
            except Exception as error:
                self._folder_fault = f"The library could not be read again: {in_words(error)}"


def _why_no_pose(sight: Sight | None) -> list[str]:
    if sight is None:
        return []
    if sight.shot.camera is None:
        return ["No poses. The camera has no calibration; give its file with --camera."]
    unsized = {each.name for each in sight.found if each.size is None and not each.near}
    return [f"{name!r} has no pose; teach it with a width, or give depth." for name in unsized]
