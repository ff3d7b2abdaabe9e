"""A subscription that follows its publishers' message type and QoS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

# The queue is emptied before each frame, so its length costs no latency. It lets skips be counted.
QUEUE = 8


class _Offer(NamedTuple):
    kind: type
    reliable: bool
    latched: bool


class Topic:
    """Hands `callback` each message.

    A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses
    most large images. So there is no subscription until `follow` has seen a publisher.
    """

    def __init__(
        self, node: Node, name: str, kinds: tuple[type, ...], callback: Callable[[Any], None]
    ) -> None:
        self.name = name
        self._node, self._callback = node, callback
        self._kinds = {f"sensor_msgs/msg/{kind.__name__}": kind for kind in kinds}
        self._offer: _Offer | None = None
        self._subscription: Subscription | None = None
        self.publishers = 0

    def follow(self, wanted: bool = True) -> None:
        """Subscribes, resubscribes or unsubscribes, as the publishers and `wanted` require."""
        offer = self._common_offer()
        # A subscription outlives its publisher, to catch the first frame after a restart.
        offer = (offer or self._offer) if wanted else None
        if offer == self._offer:
            return
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._offer, self._subscription = offer, None
        if offer is not None:
            qos = QoSProfile(depth=QUEUE)
            if not offer.reliable:
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
            if offer.latched:
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            self._subscription = self._node.create_subscription(
                offer.kind, self.name, lambda message: self._callback(message), qos
            )

    def why_silent(self) -> str:
        """What to check when nothing arrives."""
        if self.publishers:
            return f"Nothing arrives on {self.name}, although it has a publisher; check the driver."
        others = sorted(
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if not self._kinds.keys().isdisjoint(kinds) and not name.endswith("/debug_image")
            if name != self.name and self._node.count_publishers(name)
        )
        wanted = " or ".join(kind.__name__ for kind in self._kinds.values())
        advice = (
            f"Remap to one of: {', '.join(others)}."
            if others
            else "No other topic has that type; start the camera and check ROS_DOMAIN_ID."
        )
        return f"Nobody publishes {wanted} on {self.name}. {advice}"

    def _common_offer(self) -> _Offer | None:
        publishers = self._node.get_publishers_info_by_topic(self.name)
        for type_name, kind in self._kinds.items():
            if offered := [each.qos_profile for each in publishers if each.topic_type == type_name]:
                self.publishers = len(offered)
                return _Offer(
                    kind,
                    all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered),
                    all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offered),
                )
        self.publishers = 0
        return None
