"""Teach, list and forget on a running node, in the core's own records."""

from __future__ import annotations

import array
from collections.abc import Callable, Sequence
from dataclasses import replace as changed
from pathlib import Path
from typing import Any

import numpy as np

from ..core.api.errors import ObjrecError
from ..core.api.records import Alternative, LearnReport, ObjectInfo, Progress, Size
from ..core.io.images import decode_image
from ..core.teaching import LearnOptions, read_mask
from ..core.teaching.solids.scans import MAX_BYTES

try:
    import rclpy
    from rclpy.action import ActionClient
    from rclpy.exceptions import NameValidationException
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.validate_full_topic_name import validate_full_topic_name
    from std_msgs.msg import Header

    from ros_objrec.action import LearnAround
    from ros_objrec.srv import Finish, Forget, Learn, List

    from . import wire
except ImportError as error:
    raise ObjrecError(
        f"A node cannot be reached without ROS ({error}). Source the workspace in which "
        "ros_objrec was built, or work on a folder with --library."
    ) from error

_REPLY_TIMEOUT = 120.0  # seconds; a large photo may queue behind other clients' requests
_INTRODUCTIONS = 10  # of a second each


class NodeClient:
    """A connection to the node called `node`. Use it in a `with` block, or call `close`."""

    def __init__(self, node: str = "/objrec", timeout: float = 5.0) -> None:
        self._target, self._timeout = "/" + node.strip("/"), timeout
        try:
            validate_full_topic_name(self._target)
        except NameValidationException as error:
            raise ObjrecError(f"{node!r} cannot be a node; give a name like /objrec.") from error
        self._context = rclpy.Context()
        self._context.init(args=[])
        self._node = rclpy.create_node(
            "_objrec_client", context=self._context, start_parameter_services=False
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._walker = ActionClient(self._node, LearnAround, f"{self._target}/learn_around")
        services = {Finish: "finish_around", Forget: "forget", Learn: "learn", List: "list"}
        self._clients = {
            kind: self._node.create_client(kind, f"{self._target}/{name}")
            for kind, name in services.items()
        }
        self._known_to_node = False

    def __enter__(self) -> NodeClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._executor.shutdown()
        self._walker.destroy()
        self._node.destroy_node()
        self._context.try_shutdown()

    def learn(self, name: str, data: bytes | None, **options: Any) -> LearnReport:
        """As `Recognizer.learn`, with a picture file's bytes, or None for the node's camera."""
        # On the wire, no bytes would mean "the camera" and a length of 0 "not given".
        if data == b"":
            raise ObjrecError("The picture is empty; give the bytes of an image file.")
        given = LearnOptions(**options)
        for what, length in (("width", given.width), ("diameter", given.diameter)):
            if length == 0:
                raise ObjrecError(f"The {what} is 0; give a positive number of metres, or none.")
        request = Learn.Request(
            name=name,
            width=float(given.width or 0),
            thickness=float(given.thickness or 0),
            diameter=float(given.diameter or 0),
            at=_floats(given.at),
            corners=_floats(given.corners),
            margins=given.margins or "",
            replace=given.replace,
            add_view=given.add_view,
            face=given.face,
            from_camera=given.from_camera,
        )
        if given.mask is not None:
            mask = read_mask(given.mask) * np.uint8(255)
            request.mask = wire.image_message(Header(), mask, "mono8")
        if given.pose is not None:
            request.pose = wire.pose_message(np.asarray(given.pose, float))
        camera, depth = given.camera, given.depth
        if data is not None:
            request.compressed = wire.file_message(data, "file")
            if camera is not None:
                rows, columns = decode_image(data).shape[:2]
                camera.check_image_size(columns, rows)
                request.camera_info = wire.camera_info(camera, (columns, rows))
                request.rectified = not camera.distorts
            if depth is not None:
                request.depth = wire.image_message(Header(), depth.astype("<f4"), "32FC1")
        elif camera is not None or depth is not None:
            raise ObjrecError("The node's camera has its own calibration and depth; give neither.")
        return self._learn(request)

    def learn_mesh(
        self, name: str, path: str | Path, *, unit: str = "m", replace: bool = False
    ) -> LearnReport:
        """As `Recognizer.learn_mesh`. Only that one file is sent, so it must hold its texture."""
        try:
            if Path(path).stat().st_size > MAX_BYTES:
                raise ObjrecError(f"{path} is over {MAX_BYTES // 10**6} MB; simplify the scan.")
            data = array.array("B", Path(path).read_bytes())
        except OSError as error:
            raise ObjrecError(f"{path} cannot be read: {error.strerror}.") from error
        kind = Path(path).suffix or "none"
        return self._learn(
            Learn.Request(name=name, mesh=data, mesh_type=kind, unit=unit, replace=replace)
        )

    def learn_around(
        self,
        name: str,
        *,
        at: Sequence[float] | None = None,
        replace: bool = False,
        timeout: float | None = None,
        progress: Callable[[Progress], bool | None] = lambda _: None,
    ) -> LearnReport:
        """As `Recognizer.learn_around`, with the node's camera.

        It ends early, and keeps what it has seen, if `progress` returns True. An exception from
        `progress`, or Ctrl-C, abandons it.
        """
        self._connect(List)
        goal = LearnAround.Goal(name=name, at=_floats(at), replace=replace)
        goal.timeout = float(timeout or 0)
        heard: list[Any] = []
        self._walker.wait_for_server(self._timeout)
        handle = self._reply(self._walker.send_goal_async(goal, heard.append))
        ended, finishing = handle.get_result_async(), False
        try:
            while not ended.done() and self._walker.server_is_ready():
                self._executor.spin_once(timeout_sec=0.2)
                while heard:
                    if progress(walk_step(heard.pop(0).feedback)) and not finishing:
                        self._reply(self._clients[Finish].call_async(Finish.Request()))
                        finishing = True
        except BaseException:
            self._executor.spin_until_future_complete(handle.cancel_goal_async(), timeout_sec=2.0)
            raise
        if not (result := self._reply(ended).result).success:
            raise ObjrecError(result.message)
        return _report(object_info(result.info.name, result.info), result, result.coverage)

    def _learn(self, request: Learn.Request) -> LearnReport:
        request.return_picture = True
        return learn_report(request.name, self._call(Learn, request))

    def is_taught(self, name: str, data: bytes, face: str = "front") -> bool:
        """Whether that face of the object was taught from this very picture."""
        picture = wire.file_message(data, "file")
        request = Learn.Request(name=name, compressed=picture, face=face, compare_only=True)
        return self._call(Learn, request).taught_already

    def forget(self, name: str) -> None:
        self._call(Forget, Forget.Request(name=name))

    @property
    def names(self) -> list[str]:
        return list(self._call(List, List.Request()).names)

    @property
    def objects(self) -> list[ObjectInfo]:
        return [object_info(each.name, each) for each in self._call(List, List.Request()).objects]

    @property
    def problems(self) -> list[str]:
        return list(self._call(List, List.Request()).problems)

    def _call(self, kind: type, request: Any) -> Any:
        reply = self._reply(self._connect(kind).call_async(request))
        if not getattr(reply, "success", True):
            raise ObjrecError(reply.message)
        return reply

    def _connect(self, kind: type) -> Any:
        client = self._clients[kind]
        if not client.wait_for_service(timeout_sec=self._timeout):
            raise ObjrecError(f"No node answers at {self._target}. {self._advice()}")
        self._introduce()
        return client

    def _reply(self, future: Any) -> Any:
        for _ in range(int(_REPLY_TIMEOUT)):
            self._executor.spin_until_future_complete(future, timeout_sec=1.0)
            if future.done() or not self._clients[Learn].service_is_ready():
                break
        if not future.done():
            raise ObjrecError(
                f"{self._target} took the request but did not reply. See its log, then list "
                "its objects to learn whether the request was carried out."
            )
        return future.result()

    def _introduce(self) -> None:
        """Fast DDS drops the reply to a client that the node has not yet discovered.

        So a harmless call is repeated first. Its client was made last, and is discovered last.
        """
        for _ in range(0 if self._known_to_node else _INTRODUCTIONS):
            future = self._clients[List].call_async(List.Request())
            self._executor.spin_until_future_complete(future, timeout_sec=1.0)
            if future.done():
                break
        self._known_to_node = True

    def _advice(self) -> str:
        others = [
            service.removesuffix("/learn")
            for service, kinds in self._node.get_service_names_and_types()
            if "ros_objrec/srv/Learn" in kinds and service != f"{self._target}/learn"
        ]
        if others:
            return f"Name one that is running: {', '.join(sorted(others))}."
        return (
            "Start one with `ros2 launch ros_objrec detect.launch.py` under the same "
            "ROS_DOMAIN_ID, or work on a folder with --library."
        )


def learn_report(name: str, reply: Learn.Response) -> LearnReport:
    """From a reply that has its picture."""
    return _report(object_info(name, reply), reply)


def walk_step(feedback: LearnAround.Feedback) -> Progress:
    outline = np.reshape([(each.x, each.y) for each in feedback.outline.points], (-1, 2))
    return Progress(feedback.coverage, feedback.lost, outline, feedback.message)


def _report(info: ObjectInfo, reply: Any, coverage: float | None = None) -> LearnReport:
    at, turn = reply.pose.position, reply.pose.orientation
    return LearnReport(
        info=info,
        outline=reply.outline.reshape(4, 2),
        picture=decode_image(reply.picture.data),
        look_alikes=tuple(Alternative(each.name, each.score) for each in reply.look_alikes),
        message=reply.message,
        pose=None if np.isnan(at.x) else wire.matrix_of(at, turn),
        coverage=coverage,
    )


def object_info(name: str, message: Any) -> ObjectInfo:
    size = Size(message.size.x, message.size.y, message.size.z) if message.size.x else None
    faces = tuple(message.faces)
    info = ObjectInfo(
        name, size, message.size_source, message.quality, message.method, faces, message.shape
    )
    centre = (message.centre.x, message.centre.y, message.centre.z)
    return info if centre == info.centre else changed(info, middle=centre)


def _floats(values: Any) -> list[float]:
    return [] if values is None else np.ravel(values).astype(float).tolist()
