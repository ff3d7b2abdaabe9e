"""The node: frames in, detections out."""

from __future__ import annotations

import operator
import time

import cv2
from rclpy.clock import Clock, ClockType

from ..core import Detection, ObjectInfo, Recognizer, Tracker
from ..core.resolve.explanation import why_bent
from .finding import Finder
from .frames import Frame, FrameSource
from .health import Health
from .messages import seconds
from .objects import Objects
from .outputs import Outputs
from .parameters import NodeWithOverrides, Options, Parameters
from .services import Services
from .transforms import Transforms
from .walking import Walker

_REPORT_PERIOD = 1.0  # seconds; the library folder is looked at as often
_RESTART = 1.0  # seconds by which stamps go back when a bag or a simulation starts again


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
        self._frame_id, self._stamp = "", 0.0
        self._latest: tuple[Frame | None, dict[Detection, str]] = None, {}
        self._known: list[ObjectInfo] = []
        self._changed = time.time_ns()
        self._outputs = Outputs(self, self.health)
        self._transforms = Transforms(self)
        self._objects = Objects(self, self._transforms, self.health)
        self._objects.reset(options.fixed_frame)
        self._frames = FrameSource(self, self._config, self.health, self._process)
        parts = (self, self._recognizer, self._config, self._frames)
        self._requests = Services(*parts, self.health)
        self._servers: tuple[Services, Finder, Walker] = (
            self._requests,
            Finder(*parts, self._transforms, self.health, self._search),
            Walker(*parts, self._transforms, self.health),
        )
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
        return any(each.owes_replies for each in self._servers)

    def stop(self) -> None:
        """Refuses the requests that have not begun. Spin on for as long as it owes replies."""
        for server in self._servers:
            server.stop()

    def close(self) -> None:
        for server in self._servers:
            server.close()
        self._transforms.close()
        self.destroy_node()

    def _process(self, frame: Frame) -> None:
        options = self._config.options
        names = options.objects or None
        if frame.header.frame_id != self._frame_id:  # another camera
            self._frame_id = frame.header.frame_id
            self._tracker.reset()
        stamp = seconds(frame.header)
        if stamp < self._stamp - _RESTART:  # tf2 would refuse all that comes now, as too old
            self._transforms.close()
            self._objects.reset(options.fixed_frame)
        self._stamp = stamp
        if options.tracking:
            found = self._tracker.update(
                frame.pixels,
                stamp=stamp,
                camera=frame.camera,
                depth=frame.depth,
                names=names,
                near=True,
                camera_pose=self._objects.camera_pose(frame.header),
            )
        else:
            found = self._recognizer.detect(
                frame.pixels, frame.camera, frame.depth, names, near=True
            )
        tf_frames = self._outputs.publish(frame, found, options)
        self._objects.add(frame, found, names, tf_frames)
        self._latest = frame, {each: tf_frames.get(each, "") for each in found}
        self._diagnose(frame, found)

    def _search(self, frame: Frame, name: str) -> dict[Detection, str]:
        """One object in a frame, with its TF frames. The frame may have been searched already."""
        searched, found = self._latest
        if searched is frame and name in (self._config.options.objects or [name]):
            return {each: tf_frame for each, tf_frame in found.items() if each.name == name}
        query = frame.pixels, frame.camera, frame.depth, [name]
        return dict.fromkeys(self._recognizer.detect(*query, near=True), "")

    def _apply(self, options: Options) -> None:
        self._recognizer.settings = options.core
        cv2.setNumThreads(options.threads)
        if not (options.enabled and options.tracking):
            self._tracker.reset()
        if options.fixed_frame != self._objects.fixed_frame:
            self._objects.reset(options.fixed_frame)
            self._tracker.reset()
        self._frames.follow()

    def _diagnose(self, frame: Frame, found: list[Detection]) -> None:
        for each in found:
            if each.bent:
                self.health.warn("bent", why_bent(each.name))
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
        self._objects.repeat(set(names))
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
