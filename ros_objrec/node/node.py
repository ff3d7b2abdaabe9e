"""The node: frames in, detections out."""

from __future__ import annotations

import operator
import time

import cv2
from rclpy.clock import Clock, ClockType

from ..core import Detection, ObjectInfo, Recognizer, Tracker
from .frames import Frame, FrameSource
from .health import Health
from .messages import seconds
from .outputs import Outputs
from .parameters import NodeWithOverrides, Options, Parameters
from .services import Services

_REPORT_PERIOD = 1.0  # seconds; the library folder is looked at as often


class ObjrecNode(NodeWithOverrides):
    """Spin it on a single-threaded executor."""

    def __init__(self) -> None:
        super().__init__("objrec")
        self._config = Parameters(self, self._apply)
        options = self._config.options
        cv2.setNumThreads(options.threads)
        self.health = Health(self)
        self._recognizer = Recognizer(options.folder, options.core)
        self._tracker = Tracker(self._recognizer)
        self._frame_id = ""
        self._known: list[ObjectInfo] = []
        self._changed = time.time_ns()
        self._outputs = Outputs(self)
        self._frames = FrameSource(self, self._config, self.health, self._process)
        self._requests = Services(self, self._recognizer, self._config, self._frames, self.health)
        self.create_timer(
            _REPORT_PERIOD, self._report, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        if self._config.unknown:
            self.get_logger().warning(
                f"Ignoring parameters that this node lacks: {', '.join(self._config.unknown)}."
            )
        self.get_logger().info(
            f"Watching {self.resolve_topic_name('image')} for the "
            f"{len(self._recognizer.names)} objects in {options.folder}."
        )

    @property
    def owes_replies(self) -> bool:
        return self._requests.owes_replies

    def stop(self) -> None:
        """Refuses the requests that have not begun. Spin on for as long as it owes replies."""
        self._requests.stop()

    def close(self) -> None:
        self._requests.close()
        self.destroy_node()

    def _process(self, frame: Frame) -> None:
        options = self._config.options
        names = options.objects or None
        if frame.header.frame_id != self._frame_id:  # another camera
            self._frame_id = frame.header.frame_id
            self._tracker.reset()
        if options.tracking:
            found = self._tracker.update(
                frame.pixels,
                stamp=seconds(frame.header),
                camera=frame.camera,
                depth=frame.depth,
                names=names,
                near=True,
            )
        else:
            found = self._recognizer.detect(
                frame.pixels, frame.camera, frame.depth, names, near=True
            )
        self._outputs.publish(frame, found, options)
        self._diagnose(frame, found)

    def _apply(self, options: Options) -> None:
        self._recognizer.settings = options.core
        cv2.setNumThreads(options.threads)
        if not (options.enabled and options.tracking):
            self._tracker.reset()
        self._frames.follow()

    def _diagnose(self, frame: Frame, found: list[Detection]) -> None:
        for each in found:
            if each.size_conflict is not None:
                self.health.warn(
                    "size_conflict",
                    f"{each.name!r} is only a near match: depth measures a width of "
                    f"{each.size_conflict:.3f} m, which is not the taught one. Check its width.",
                )
            elif each.near and each.name == self._config.options.target:
                self.health.warn(
                    "near", f"The target {each.name!r} is only a near match: its print differs."
                )
            elif each.size is None and not each.near:
                self.health.warn(
                    "size", f"{each.name!r} has no pose; teach it with a width, or give depth."
                )
        if not frame.header.frame_id:
            self.health.warn("frame_id", "The images have no frame_id, so there is no TF; set one.")

    def _report(self) -> None:
        options, names = self._config.options, self._recognizer.names
        self._requests.refresh()
        self._frames.diagnose()
        if problems := self._recognizer.problems:
            self.health.warn("library", " ".join(problems))
        if unknown := sorted({*options.objects, options.target} - {*names, ""}):
            self.health.warn("objects", f"Wanted by a parameter, but not taught: {unknown}.")
        if options.target and options.objects and options.target not in options.objects:
            self.health.warn("target", f"The target {options.target!r} is not among `objects`.")
        summary = "Running" if names else "Nothing is taught yet; call the learn service"
        facts = {"objects": str(len(names)), "library_version": self._library_version()}
        self.health.publish(summary if options.enabled else "Paused", facts | self._frames.topics)

    def _library_version(self) -> str:
        """By identity, since an object that is taught anew may be described as before."""
        known, self._known = self._known, self._recognizer.objects
        if len(known) != len(self._known) or any(map(operator.is_not, known, self._known)):
            self._changed = time.time_ns()
        return str(self._changed)
