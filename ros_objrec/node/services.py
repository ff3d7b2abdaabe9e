"""Learn, forget, list and detect. Their work runs beside the frames, never between them."""

from __future__ import annotations

import tempfile
from collections.abc import Awaitable, Callable
from concurrent import futures
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from ros_objrec.msg import ObjectInfo
from ros_objrec.srv import Describe, Detect, Forget, Learn, List

from ..core import LearnReport, ObjrecError, Recognizer
from ..core.api.names import check_name
from ..core.library import Library
from ..core.teaching import is_taught
from ..core.teaching.solids.scans import SUFFIXES
from . import messages, wire
from .actions import STOPPING
from .changes import SERVICE_QOS, Change, ChangeQueue
from .frames import Frame, FrameSource
from .health import Health
from .parameters import Parameters
from .requests import given_frame, learn_options, source_of

T = TypeVar("T")

# Seconds that a forget holds back: a learn with a picture travels slower, and may be on its way.
_GRACE, _GRACE_IF_UNKNOWN = 0.1, 1.0
_LIST_PATIENCE = 0.5  # seconds that list waits for the changes of other processes to load


class Services:
    """The handlers are coroutines: they yield the executor to the frames while a worker runs."""

    def __init__(
        self,
        node: Node,
        recognizer: Recognizer,
        parameters: Parameters,
        frames: FrameSource,
        health: Health,
    ) -> None:
        self._node, self._recognizer, self._parameters = node, recognizer, parameters
        self._frames, self._health = frames, health
        self._library = Library(parameters.options.folder)
        self._librarian = futures.ThreadPoolExecutor(1, "library")
        self._searcher = futures.ThreadPoolExecutor(1, "detect")
        self._refresh = self._librarian.submit(recognizer.refresh)
        self._stopping, self._under_way = False, 0
        self._changes = ChangeQueue(node)
        self._changes.serve(Learn, "~/learn", self._plan_learn)
        self._changes.serve(Forget, "~/forget", self._plan_forget)
        group = ReentrantCallbackGroup()
        for kind, name, handler in (
            (Detect, "~/detect", partial(self._guarded, self._detect)),
            (Describe, "~/describe", partial(self._guarded, self._describe)),
            (List, "~/list", self._list),
        ):
            node.create_service(kind, name, handler, qos_profile=SERVICE_QOS, callback_group=group)

    @property
    def owes_replies(self) -> bool:
        return self._changes.busy or self._under_way > 0

    def stop(self) -> None:
        self._stopping = True
        self._frames.refuse_requests(STOPPING)

    def refresh(self) -> None:
        """Starts to take up what other processes have changed in the library folder."""
        if self._refresh.done():
            if error := self._refresh.exception():
                self._health.fail("folder", f"The library could not be read again: {error}")
            self._refresh = self._librarian.submit(self._recognizer.refresh)

    def close(self) -> None:
        """Lets a write that has begun finish."""
        for worker in (self._librarian, self._searcher):
            worker.shutdown(cancel_futures=True)

    def _plan_learn(self, request: Learn.Request) -> Change:
        # The camera's frame is that of the moment of the request, however long it then waits.
        live = None
        with suppress(ObjrecError):  # it is refused when its turn comes
            live = None if source_of(request) else self._frames.next_frame()
        return Change(partial(self._guarded, partial(self._learn, live), request, Learn.Response()))

    def _plan_forget(self, request: Forget.Request) -> Change:
        grace = _GRACE if request.name in self._recognizer.names else _GRACE_IF_UNKNOWN
        return Change(partial(self._guarded, self._forget, request, Forget.Response()), grace)

    async def _learn(
        self, live: Future | None, request: Learn.Request, reply: Learn.Response
    ) -> None:
        if source_of(request).startswith("mesh"):
            report = await self._run(self._librarian, partial(self._learn_mesh, request))
        else:
            frame = await (live if live is not None else self._given(request, self._librarian))
            if request.compare_only:
                compare = partial(self._is_taught, request, frame)
                reply.taught_already = await self._run(self._librarian, compare)
                return
            report = await self._run(self._librarian, partial(self._learn_picture, request, frame))
        messages.fill_object_info(reply, report.info)
        reply.message, reply.outline[:] = report.message, report.outline.ravel()
        reply.has_pose, reply.pose = report.pose is not None, wire.pose_message(report.pose)
        reply.look_alikes = messages.alternative_messages(report.look_alikes)
        if request.return_picture:
            encode = partial(wire.png_message, report.picture)
            reply.picture = await self._run(self._librarian, encode)
        self._node.get_logger().info(reply.message)

    def _is_taught(self, request: Learn.Request, frame: Frame) -> bool:
        views = self._library.views(check_name(request.name))
        return is_taught(views, frame.pixels, request.face or "front", frame.camera)

    def _learn_picture(self, request: Learn.Request, frame: Frame) -> LearnReport:
        return self._recognizer.learn(
            request.name,
            frame.pixels,
            camera=frame.camera,
            depth=frame.depth,
            from_camera=request.from_camera or not source_of(request),
            **learn_options(request).given(),
        )

    def _learn_mesh(self, request: Learn.Request) -> LearnReport:
        extra = [each for each in learn_options(request).given() if each != "replace"]
        if extra := extra + ["compare_only"] * request.compare_only:
            raise ObjrecError(f"A scan is learned whole and as it is; leave out {extra[0]}.")
        learn = partial(
            self._recognizer.learn_mesh,
            request.name,
            unit=request.unit or "m",
            replace=request.replace,
        )
        if request.mesh_path:
            return learn(request.mesh_path)
        if (suffix := "." + request.mesh_type.lower().removeprefix(".")) not in SUFFIXES:
            raise ObjrecError(f"mesh_type is {request.mesh_type!r}; give glb, obj or ply.")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"scan{suffix}")
            path.write_bytes(request.mesh)
            return learn(path)

    async def _forget(self, request: Forget.Request, reply: Forget.Response) -> None:
        await self._run(self._librarian, partial(self._recognizer.forget, request.name))
        reply.message = f"Forgot {request.name!r}."
        self._node.get_logger().info(reply.message)

    async def _list(self, _: List.Request, reply: List.Response) -> List.Response:
        def describe() -> list[ObjectInfo]:
            return [
                messages.fill_object_info(ObjectInfo(name=info.name), info)
                for info in self._recognizer.objects
            ]

        if not self._changes.busy:  # a change may wait for a lock, and refreshes by itself
            self.refresh()
            await self._run(self._searcher, partial(futures.wait, [self._refresh], _LIST_PATIENCE))
        reply.objects = await self._run(self._searcher, describe)
        reply.names = [each.name for each in reply.objects]
        reply.problems, reply.library = self._recognizer.problems, str(self._library.folder)
        return reply

    async def _describe(self, request: Describe.Request, reply: Describe.Response) -> None:
        reply.thumbnail = wire.file_message(self._recognizer.thumbnail(request.name), "jpeg")
        if request.look_alikes:
            search = partial(self._recognizer.look_alikes, request.name)
            alike = await self._run(self._searcher, search)
            reply.look_alikes = messages.alternative_messages(alike)

    async def _detect(self, request: Detect.Request, reply: Detect.Response) -> None:
        names = [check_name(name) for name in request.objects] or None
        if unknown := names and sorted(set(names) - set(self._recognizer.names)):
            raise ObjrecError(f"Not taught: {', '.join(unknown)}. Call list to see what is.")
        given = source_of(request)
        frame = await (self._given(request, self._searcher) if given else self._frames.next_frame())

        def search(frame: Frame) -> None:
            found, why = self._recognizer.examine(frame.pixels, frame.camera, frame.depth, names)
            reply.header = frame.header
            reply.detections = [messages.detection_message(each) for each in found if not each.near]
            reply.near_matches = [messages.detection_message(each) for each in found if each.near]
            if reply.detections:
                reply.message = f"Found {', '.join(each.name for each in reply.detections)}."
            elif names and not found:
                reply.message = f"Did not find {', '.join(names)}."
            else:
                reply.message = why

        await self._run(self._searcher, partial(search, frame))

    async def _given(self, request: Any, worker: futures.Executor) -> Frame:
        optical_frame = self._parameters.options.optical_frame
        return await self._run(worker, partial(given_frame, request, optical_frame))

    async def _guarded(
        self, handler: Callable[[Any, Any], Awaitable[None]], request: Any, reply: Any
    ) -> Any:
        """Every request gets a reply."""
        self._under_way += 1
        try:
            if self._stopping:
                raise ObjrecError(STOPPING)
            await handler(request, reply)
            reply.success = True
        except Exception as error:
            reply.message = self._health.explain(error)
        self._under_way -= 1
        return reply

    async def _run(self, worker: futures.Executor, job: Callable[[], T]) -> T:
        executor = self._node.executor
        done = Future(executor=executor)

        def finish(_: futures.Future) -> None:
            done.set_result(None)
            executor.wake()

        work = worker.submit(job)
        work.add_done_callback(finish)
        await done
        return work.result()
