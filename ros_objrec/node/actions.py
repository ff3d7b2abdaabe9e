"""What the node's actions share: goals that last, and can always be ended."""

from __future__ import annotations

import math
import time
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future

from ..core import ObjrecError
from .health import Health

STOPPING = "The node is shutting down, and did nothing; send the request again once it is back."
_POLL_PERIOD = 0.02  # seconds
_SENDING = 0.2  # seconds after a goal's end, in which rclpy sends its result


class Goal:
    """One goal under way. All of it runs on the executor's thread."""

    def __init__(self, handle: Any, timeout: float) -> None:
        if not timeout >= 0:
            raise ObjrecError(f"The timeout is {timeout}; give seconds, or 0.")
        self.handle = handle
        self._deadline = time.monotonic() + (timeout or math.inf)  # simulated time may stand still

    @property
    def timed_out(self) -> bool:
        return time.monotonic() > self._deadline

    def poll(self, interruption: str) -> Any:
        """The result, or None to go on. It raises an ObjrecError to fail.

        `interruption` says why the goal should end now, if it should.
        """
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class Action:
    """Every goal is accepted, so that a refusal can give its cause in the result."""

    def __init__(self, node: Node, kind: Any, name: str, health: Health) -> None:
        self._node, self._kind, self._health = node, kind, health
        self._goals: dict[Goal, Future] = {}
        self._stopping, self._under_way, self._ended = False, 0, -math.inf
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(_POLL_PERIOD, self._poll, clock=steady)
        self._timer.cancel()
        self._server = ActionServer(
            node,
            kind,
            name,
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    @property
    def owes_replies(self) -> bool:
        return self._under_way > 0 or time.monotonic() - self._ended < _SENDING

    def stop(self) -> None:
        self._stopping = True

    def close(self) -> None:
        self._server.destroy()

    def _begin(self, handle: Any) -> Goal:
        raise NotImplementedError

    def _failure(self, message: str) -> Any:
        raise NotImplementedError

    async def _execute(self, handle: Any) -> Any:
        self._under_way += 1
        try:
            goal, ended = self._begin(handle), Future(executor=self._node.executor)
            self._goals[goal] = ended
            self._timer.reset()
            result = await ended
            result.success = True
            handle.succeed()
        except Exception as error:
            result = self._failure(self._health.explain(error))
            (handle.canceled if handle.is_cancel_requested else handle.abort)()
        self._under_way, self._ended = self._under_way - 1, time.monotonic()
        return result

    def _poll(self) -> None:
        for goal, ended in list(self._goals.items()):
            interruption = "Cancelled." if goal.handle.is_cancel_requested else ""
            try:
                if (result := goal.poll(STOPPING if self._stopping else interruption)) is None:
                    continue
                ended.set_result(result)
            except Exception as error:
                ended.set_exception(error)
            del self._goals[goal]
            goal.close()
            self._node.executor.wake()
        if not self._goals:
            self._timer.cancel()
