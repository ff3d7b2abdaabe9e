"""Requests that change the library, carried out one at a time in the order they were sent."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.service import Service

SERVICE_QOS = QoSProfile(depth=1000)  # the default of 10 drops the rest of a burst without a word
_RETRY_PERIOD = 0.02  # seconds between looks at a change that is holding back


class Change(NamedTuple):
    answer: Callable[[], Awaitable[Any]]  # does the work, and gives the reply
    grace: float = 0.0  # seconds to hold back for a request that was sent earlier


@dataclass(frozen=True, eq=False)
class _Waiting:
    change: Change
    due: float
    service: Service
    header: Any


class ChangeQueue(ReentrantCallbackGroup):
    """Each service has its own queue in the middleware, so only a request's stamp tells its turn.

    No public call of rclpy gives that stamp. So when the executor is about to take a request,
    this group takes all of them itself.
    """

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node = node
        self._planners: dict[Service, Callable[[Any], Change]] = {}
        self._waiting: list[_Waiting] = []
        self._working = False
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._retry = node.create_timer(_RETRY_PERIOD, self._go_on, clock=steady)
        self._retry.cancel()

    @property
    def busy(self) -> bool:
        return self._working or bool(self._waiting)

    def serve(self, kind: type, name: str, plan: Callable[[Any], Change]) -> None:
        """`plan` is called as soon as a request arrives."""
        service = self._node.create_service(
            kind, name, lambda _, reply: reply, qos_profile=SERVICE_QOS, callback_group=self
        )
        self._planners[service] = plan

    def beginning_execution(self, entity: Any) -> bool:
        self._go_on()
        return False

    def _go_on(self) -> None:
        self._take_requests()
        self._retry.cancel()
        if self._working or not self._waiting:
            return
        first = min(self._waiting, key=lambda each: each.header.source_timestamp)
        if time.monotonic() < first.due:
            self._retry.reset()
            return
        self._waiting.remove(first)
        self._working = True
        self._node.executor.create_task(self._carry_out, first)

    def _take_requests(self) -> None:
        for service, plan in self._planners.items():
            while True:
                with service.handle:
                    request, header = service.handle.service_take_request(service.srv_type.Request)
                if header is None:
                    break
                change = plan(request)
                self._waiting.append(
                    _Waiting(change, time.monotonic() + change.grace, service, header)
                )

    async def _carry_out(self, waiting: _Waiting) -> None:
        try:
            waiting.service.send_response(await waiting.change.answer(), waiting.header)
        finally:
            self._working = False
            self._go_on()
