"""A connection that many threads share, and that outlasts the node's restarts."""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import GetParameters

from ros_objrec.action import LearnAround
from ros_objrec.srv import Describe, Detect, Finish, List

from ...core import LearnReport, ObjrecError
from ...core.api import ending
from ...core.api.names import check_name
from ...node.client import NodeClient, _report, object_info, walk_step
from ..backend import WalkOrder

_SILENCE = 4.0  # seconds without diagnostics, which come every second
_PERIOD = 0.25  # seconds between looks at who is there
_POLL = 0.003  # seconds between looks at a reply
_RETRY = 1.0  # seconds between the calls that introduce this process
_SERVICES = {Describe: "describe", Detect: "detect", GetParameters: "get_parameters"}


class Link(NodeClient):
    """Spins on a thread of its own. Only that thread may make or destroy subscriptions."""

    def __init__(self, node: str) -> None:
        super().__init__(node)
        self.ros, self.target = self._node, self._target
        for kind, name in _SERVICES.items():
            self._clients[kind] = self.ros.create_client(kind, f"{self.target}/{name}")
        self._probe = self.ros.create_client(List, f"{self.target}/list")  # made last of all
        self._report: DiagnosticStatus | None = None
        self._reported = self._probed = -_SILENCE
        self._publishers: set[bytes] = set()
        self._answer: Any = None  # the future of the latest probe
        self._starts, self._closed = 0, False
        self.ros.create_subscription(DiagnosticArray, "/diagnostics", self._hear, 100)
        self.ros.create_timer(_PERIOD, self._follow)
        self._thread = threading.Thread(target=self._spin, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        self._thread.join()
        super().close()

    @property
    def report(self) -> DiagnosticStatus | None:
        """The node's latest diagnostics, or None unless it is there and knows this process."""
        answer, heard = self._answer, time.monotonic() - self._reported < _SILENCE
        return self._report if heard and answer is not None and answer.done() else None

    @property
    def absence(self) -> str:
        return f"No node answers at {self.target}. {self._advice()}"

    def call(self, kind: Any, **fields: Any) -> Any:
        return self._call(kind, kind.Request(**fields))

    def send(self, kind: Any, **fields: Any) -> Any:
        """The future of a call."""
        return self._clients[kind].call_async(kind.Request(**fields))

    def walk(self, order: WalkOrder) -> LearnReport:
        """As `learn_around`, which would spin on the caller's thread."""

        def begin() -> Any:
            name, at = check_name(order.name), [*map(float, order.at)]
            return self._walker.send_goal_async(
                LearnAround.Goal(name=name, at=at, replace=order.replace),
                lambda message: order.progress(walk_step(message.feedback)),
            )

        def pass_on_the_end() -> None:
            if order.abandoned.is_set():
                order.abandoned.clear()
                handle.cancel_goal_async()
            if order.finished.is_set():
                order.finished.clear()
                self.send(Finish)

        handle = self._result_of(begin)
        result = self._result_of(handle.get_result_async, pass_on_the_end).result
        if not result.success:
            raise ObjrecError(result.message)
        return _report(object_info(result.info.name, result.info), result, result.coverage)

    def _result_of(
        self, begin: Callable[[], Any], meanwhile: Callable[[], None] = lambda: None
    ) -> Any:
        """Waits for the future that `begin` gives, for as long as the same node is there."""
        if self.report is None:
            raise ObjrecError(self.absence)
        starts, future = self._starts, begin()
        while not future.done():
            meanwhile()
            if ending.announced:
                raise ObjrecError("objrec ui is ending, and did not wait for the node's reply.")
            if self._starts != starts or not self._publishers:
                raise ObjrecError(
                    f"{self.target} went away before it replied. Once it is back, the library "
                    "shows whether the request was carried out."
                )
            time.sleep(_POLL)
        return future.result()

    def _call(self, kind: type, request: Any) -> Any:
        reply = self._result_of(lambda: self._clients[kind].call_async(request))
        if not getattr(reply, "success", True):
            raise ObjrecError(reply.message)
        return reply

    def _spin(self) -> None:
        while not self._closed:
            try:
                self._executor.spin_once()  # the timer bounds the wait
            except Exception:
                traceback.print_exc()

    def _hear(self, reports: DiagnosticArray) -> None:
        for status in reports.status:
            if status.hardware_id == self.target:
                self._report, self._reported = status, time.monotonic()

    def _follow(self) -> None:
        """Notices a new node, and repeats a harmless call until it answers; see NodeClient."""
        infos = self.ros.get_publishers_info_by_topic(f"{self.target}/detections")
        publishers, now = {bytes(each.endpoint_gid) for each in infos}, time.monotonic()
        if publishers - self._publishers:  # a killed node's stays listed for a while
            self._starts, self._answer, self._report = self._starts + 1, None, None
        self._publishers = publishers
        unanswered = self._answer is None or not self._answer.done()
        if unanswered and now - self._probed > _RETRY and self._probe.service_is_ready():
            self._answer, self._probed = self._probe.call_async(List.Request()), now
