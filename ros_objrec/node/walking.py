"""The action ~/learn_around: teach from the stream, while detection goes on."""

from __future__ import annotations

import queue
import time
from collections import deque
from collections.abc import Iterator
from concurrent import futures
from typing import Any

import numpy as np
from rclpy.node import Node

from ros_objrec.action import LearnAround
from ros_objrec.srv import Finish

from ..core import Camera, ObjrecError, Progress, Recognizer
from ..core.api.names import check_name
from . import messages, wire
from .actions import Action, Goal
from .frames import Frame, FrameSource
from .health import Health
from .parameters import Parameters
from .transforms import PATIENCE, Transforms

_TIMEOUT = 120.0  # seconds
_SILENCE = 5.0  # seconds without a usable frame that end a walk
_BACKLOG = 4  # frames; they bridge a slow step, and the oldest make room


class Walker(Action):
    """One walk at a time."""

    def __init__(
        self,
        node: Node,
        recognizer: Recognizer,
        parameters: Parameters,
        frames: FrameSource,
        transforms: Transforms,
        health: Health,
    ) -> None:
        super().__init__(node, LearnAround, "~/learn_around", health)
        self._recognizer, self._parameters = recognizer, parameters
        self._frames, self._transforms = frames, transforms
        node.create_service(Finish, "~/finish_around", self._finish)

    def _begin(self, handle: Any) -> Goal:
        if self._goals:
            raise ObjrecError("Another walk-around is under way; finish or cancel it first.")
        fixed_frame = self._parameters.options.fixed_frame if handle.request.use_tf else None
        if fixed_frame == "":
            raise ObjrecError("use_tf needs the parameter fixed_frame; set it, or leave use_tf.")
        return _Walk(handle, self._recognizer, self._frames, self._transforms, fixed_frame)

    def _failure(self, message: str) -> LearnAround.Result:
        return LearnAround.Result(message=message, pose=wire.NO_POSE)

    def _finish(self, _: Finish.Request, reply: Finish.Response) -> Finish.Response:
        reply.message = "No walk-around is under way."
        for walk in self._goals:
            assert isinstance(walk, _Walk)
            walk.finish()
            reply.success, reply.message = True, "The walk-around is being finished."
        return reply


class _Walk(Goal):
    """The core's walk runs in a thread, which takes frames from one queue and fills another."""

    def __init__(
        self,
        handle: Any,
        recognizer: Recognizer,
        frames: FrameSource,
        transforms: Transforms,
        fixed_frame: str | None,
    ) -> None:
        super().__init__(handle, handle.request.timeout or _TIMEOUT)
        self._name = check_name(handle.request.name)
        self._recognizer, self._frames = recognizer, frames
        self._transforms, self._fixed_frame = transforms, fixed_frame
        self._unplaced: deque[tuple[Frame, float]] = deque()  # they wait for their transforms
        self._views: queue.Queue[tuple[np.ndarray, ...] | None] = queue.Queue()
        self._steps: deque[Progress] = deque()
        self._camera: Camera | None = None
        self._work: futures.Future | None = None
        self._last_view, self._lack = time.monotonic(), ""
        self._finished, self._interruption = False, ""
        self._watch = frames.watch(self._take, every_frame=True)

    def finish(self) -> None:
        if not self._finished:
            self._finished = True
            self._views.put(None)

    def poll(self, interruption: str) -> LearnAround.Result | None:
        self._place()
        while self._steps:
            self.handle.publish_feedback(_feedback(self._steps.popleft()))
        self._interruption = interruption
        if interruption or self.timed_out or time.monotonic() - self._last_view > _SILENCE:
            self.finish()
        if self._work is None and self._finished:
            lack = self._lack or f"No new camera frame came. {self._frames.why_silent()}"
            raise ObjrecError(interruption or f"Nothing was learned. {lack}")
        return self._work.result() if self._work and self._work.done() else None

    def close(self) -> None:
        self.finish()
        self._frames.unwatch(self._watch)

    def _take(self, frame: Frame) -> None:
        if frame.camera is None or frame.depth is None:
            self._lack = "A walk-around needs a calibration and aligned depth; see /diagnostics."
        elif self._camera in (None, frame.camera) and not self._finished:
            self._camera = frame.camera
            self._unplaced.append((frame, time.monotonic()))
            self._place()

    def _place(self) -> None:
        while self._unplaced and not self._finished:
            frame, since = self._unplaced[0]
            try:
                fixed = self._fixed_frame
                pose = [self._transforms.lookup(fixed, frame.header)] if fixed else []
            except ObjrecError as error:
                self._lack = str(error)
                if time.monotonic() - since < PATIENCE:
                    return
            else:
                assert frame.depth is not None
                self._hand_over((frame.pixels, frame.depth, *pose))
            self._unplaced.popleft()

    def _hand_over(self, view: tuple[np.ndarray, ...]) -> None:
        self._last_view = time.monotonic()
        if self._work is None:  # `at` is in this frame, so it must not make room for another
            worker = futures.ThreadPoolExecutor(1, "walk")
            self._work = worker.submit(self._learn, view)
            worker.shutdown(wait=False)
            return
        with self._views.mutex:
            if len(self._views.queue) >= _BACKLOG:
                self._views.queue.popleft()
        self._views.put(view)

    def _stream(self, view: tuple[np.ndarray, ...] | None) -> Iterator[tuple[np.ndarray, ...]]:
        while view is not None and not self._interruption:
            yield view
            view = self._views.get()
        if self._interruption:
            raise ObjrecError(self._interruption)

    def _learn(self, first: tuple[np.ndarray, ...]) -> LearnAround.Result:
        request = self.handle.request
        assert self._camera is not None
        report = self._recognizer.learn_around(
            self._name,
            self._stream(first),
            camera=self._camera,
            at=list(request.at) or None,
            replace=request.replace,
            progress=self._steps.append,
        )
        result = LearnAround.Result(
            message=report.message,
            coverage=float(report.coverage or 0),
            pose=wire.pose_message(report.pose),
            look_alikes=messages.alternative_messages(report.look_alikes),
            picture=wire.png_message(report.picture),
        )
        result.outline[:] = report.outline.ravel()
        messages.fill_object_info(result.info, report.info).name = report.info.name
        return result


def _feedback(step: Progress) -> LearnAround.Feedback:
    return LearnAround.Feedback(
        coverage=float(step.coverage),
        lost=bool(step.lost),
        outline=wire.polygon_message(step.outline),
        message=step.message,
    )
