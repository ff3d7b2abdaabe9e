"""Transforms from tf2, which are never waited for."""

from __future__ import annotations

import threading
from contextlib import ExitStack
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from ..core import ObjrecError
from .wire import matrix_of

PATIENCE = 1.0  # seconds for which a result is kept, in the hope of its transform


class Transforms:
    """It listens from the first lookup on, in a thread: between frames it would fall behind."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._buffer: Any = None
        self._listening = ExitStack()

    def lookup(self, target: str, header: Header) -> np.ndarray:
        """The 4x4 from the header's frame, at its stamp, to the target; or an ObjrecError."""
        target, source = target.removeprefix("/"), header.frame_id.removeprefix("/")
        if target == source:
            return np.eye(4)
        try:
            import tf2_ros
        except ImportError as error:
            raise ObjrecError(
                f"Poses in {target!r} need tf2_ros ({error}); install ros-$ROS_DISTRO-tf2-ros-py."
            ) from error
        if self._buffer is None:
            self._listen(tf2_ros)
        try:
            found = self._buffer.lookup_transform_core(target, source, Time.from_msg(header.stamp))
        except tf2_ros.TransformException as error:
            raise ObjrecError(
                f"No transform from {source!r} to {target!r} at the image's stamp: {error}"
            ) from error
        return matrix_of(found.transform.translation, found.transform.rotation)

    def close(self) -> None:
        """Forgets all transforms. The next lookup listens again."""
        self._listening.close()
        self._buffer = None

    def _listen(self, tf2_ros: Any) -> None:
        remaps = ["--ros-args"]
        for topic in ("/tf", "/tf_static"):
            remaps += ["-r", f"{topic}:={self._node.resolve_topic_name(topic)}"]
        node = rclpy.create_node(
            f"_{self._node.get_name()}_tf",
            namespace=self._node.get_namespace(),
            cli_args=remaps,
            use_global_arguments=False,  # they would give it the main node's name
            start_parameter_services=False,
        )
        self._buffer, executor = tf2_ros.Buffer(), SingleThreadedExecutor()
        listener = tf2_ros.TransformListener(self._buffer, node)
        executor.add_node(node)
        thread = threading.Thread(target=executor.spin, name="tf", daemon=True)
        thread.start()
        for step in (node.destroy_node, listener.unregister, thread.join, executor.shutdown):
            self._listening.callback(step)  # they run last to first
