"""Learn, forget, list and detect. Their work runs beside the frames, never between them."""

from __future__ import annotations

import array
import traceback
from collections.abc import Awaitable, Callable
from concurrent import futures
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import cv2
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Header

from ros_objrec.msg import ObjectInfo
from ros_objrec.srv import Detect, Forget, Learn, List

from ..core import ObjrecError, Recognizer
from ..core.encodings import camera_from_message, decode_depth, decode_frame
from ..core.images import read_image
from ..core.names import check_name
from . import messages
from .frames import Frame, FrameSource
from .health import Health

T = TypeVar("T")


class Services:
    """The handlers are coroutines: they yield the executor to the frames while a worker runs."""

    def __init__(
        self, node: Node, recognizer: Recognizer, folder: str, frames: FrameSource, health: Health
    ) -> None:
        self._node, self._recognizer, self._folder = node, recognizer, folder
        self._frames, self._health = frames, health
        self._librarian = futures.ThreadPoolExecutor(1, "library")  # changes keep their order
        self._searcher = futures.ThreadPoolExecutor(1, "detect")
        self._refresh = self._librarian.submit(recognizer.refresh)
        group = ReentrantCallbackGroup()
        for kind, name, handler in (
            (Learn, "~/learn", partial(self._guarded, self._learn)),
            (Forget, "~/forget", partial(self._guarded, self._forget)),
            (Detect, "~/detect", partial(self._guarded, self._detect)),
            (List, "~/list", self._list),
        ):
            node.create_service(kind, name, handler, callback_group=group)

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

    async def _learn(self, request: Learn.Request, reply: Learn.Response) -> None:
        name = check_name(request.name)
        frame = await self._frame(request, self._librarian)
        learn = partial(
            self._recognizer.learn,
            name,
            frame.pixels,
            width=request.width or None,
            thickness=request.thickness or None,
            corners=list(request.corners) or None,
            margins=request.margins or None,
            replace=request.replace,
            add_view=request.add_view,
            face=request.face or "front",
            camera=frame.camera,
            depth=frame.depth,
        )
        report = await self._run(self._librarian, learn)
        messages.fill_object_info(reply, report.info)
        reply.message, reply.outline[:] = report.message, report.outline.ravel()
        reply.look_alikes = messages.alternative_messages(report.look_alikes)
        if request.return_picture:
            _, png = await self._run(self._librarian, lambda: cv2.imencode(".png", report.picture))
            reply.picture.format, reply.picture.data = "png", array.array("B", png.tobytes())
        self._node.get_logger().info(reply.message)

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

        self.refresh()
        reply.objects = await self._run(self._librarian, describe)
        reply.names = [each.name for each in reply.objects]
        reply.problems, reply.library = self._recognizer.problems, self._folder
        return reply

    async def _detect(self, request: Detect.Request, reply: Detect.Response) -> None:
        names = [check_name(name) for name in request.objects] or None
        if unknown := names and sorted(set(names) - set(self._recognizer.names)):
            raise ObjrecError(f"Not taught: {', '.join(unknown)}. Call list to see what is.")
        frame = await self._frame(request, self._searcher)

        def search(frame: Frame) -> None:
            if _sources(request):
                frame = _with_geometry(frame, request)
            found = self._recognizer.detect(frame.pixels, frame.camera, frame.depth, names)
            reply.header = frame.header
            reply.detections = [messages.detection_message(each) for each in found]
            if found:
                reply.message = f"Found {', '.join(each.name for each in found)}."
            elif names:
                reply.message = f"Did not find {', '.join(names)}."
            else:
                reply.message = self._recognizer.explain(frame.pixels, frame.camera)

        await self._run(self._searcher, partial(search, frame))

    async def _frame(self, request: Any, worker: futures.Executor) -> Frame:
        """The request's own picture, or else the camera's next."""
        sources = _sources(request)
        if len(sources) > 1:
            raise ObjrecError(f"The request has {' and '.join(sources)}; give only one of them.")
        if not sources:
            return await self._frames.next_frame()
        if request.image_path:
            return Frame(Header(), await self._run(worker, partial(read_image, request.image_path)))
        image = getattr(request, sources[0])
        return Frame(image.header, await self._run(worker, partial(decode_frame, image)))

    async def _guarded(
        self, handler: Callable[[Any, Any], Awaitable[None]], request: Any, reply: Any
    ) -> Any:
        """Every request gets a reply."""
        try:
            await handler(request, reply)
            reply.success = True
        except ObjrecError as error:
            reply.message = str(error)
            self._node.get_logger().warning(f"Refused a request: {error}")
        except Exception:
            self._health.report_crash(traceback.format_exc())
            reply.message = self._health.problem("internal")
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


def _sources(request: Any) -> list[str]:
    """An image that is described but has no data is a broken source, not a call for the camera."""
    image, compressed = request.image, request.compressed
    given = {
        "image_path": request.image_path,
        "image": image.data or image.encoding or image.width,
        "compressed": compressed.data or compressed.format,
    }
    return [source for source, value in given.items() if value]


def _with_geometry(frame: Frame, request: Detect.Request) -> Frame:
    rows, columns = frame.pixels.shape[:2]
    return replace(
        frame,
        camera=camera_from_message(request.camera_info, request.rectified, (columns, rows)),
        depth=decode_depth(request.depth) if request.depth.data else None,
    )
