"""The node as a process, and a camera and client beside it: for the demo, tests and benchmarks."""

from __future__ import annotations

import array
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rclpy
from ament_index_python.packages import get_package_prefix
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from ros_objrec.msg import DetectionArray
from ros_objrec.srv import List

from .scene import camera_matrix

FRAME_ID = "camera_color_optical_frame"
TIMEOUT = 30.0  # seconds; only a fault takes this long
_BURSTS = QoSProfile(depth=100)  # a client, too, keeps only 10 requests and replies by default
_DISTRO = os.environ.get("OBJREC_ROS") or os.environ.get("ROS_DISTRO")
_PROFILE = f"FAST{'RTPS' if _DISTRO in ('humble', 'jazzy') else 'DDS'}_DEFAULT_PROFILES_FILE"


def isolate() -> None:
    """Keeps this process and its children on this machine, and out of any robot's domain."""
    os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ[_PROFILE] = str(Path(__file__).resolve().with_name("fastdds_loopback.xml"))
    for variable in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(variable, None)
    if _DISTRO == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def raw(pixels: np.ndarray, encoding: str = "bgr8") -> Image:
    rows, columns = pixels.shape[:2]
    image = Image(height=rows, width=columns, encoding=encoding, step=pixels[0].nbytes)
    image.data = array.array("B", pixels.tobytes())
    return image


def bayer(bgr: np.ndarray) -> Image:
    mosaic = bgr[:, :, 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = bgr[::2, ::2, 2], bgr[1::2, 1::2, 0]
    return raw(mosaic, "bayer_rggb8")


def compressed(pixels: np.ndarray, kind: str = "jpeg") -> CompressedImage:
    data = cv2.imencode(f".{kind}", pixels)[1].tobytes()
    return CompressedImage(format=kind, data=array.array("B", data))


def camera_info(columns: int = 640, rows: int = 480) -> CameraInfo:
    matrix = camera_matrix(columns, rows)
    info = CameraInfo(width=columns, height=rows, distortion_model="plumb_bob", d=[0.0] * 5)
    info.k, info.r = matrix.ravel(), np.eye(3).ravel()
    info.p = np.column_stack([matrix, np.zeros(3)]).ravel()
    return info


class NodeProcess:
    """objrec_node in a namespace, on the topics of a `SampleCamera` there."""

    def __init__(self, namespace: str, library: Path, log: Path, *arguments: str) -> None:
        self.name, self._log = f"{namespace}/objrec", log
        program = Path(get_package_prefix("ros_objrec"), "lib", "ros_objrec", "objrec_node")
        command = [str(program), "--ros-args", "-r", f"__ns:={namespace or '/'}", *arguments]
        command += ["-p", f"library:={library}", "-r", "image:=camera/image_raw"]
        as_users_run_it = {key: value for key, value in os.environ.items() if key != _PROFILE}
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, stdout=output, stderr=subprocess.STDOUT, env=as_users_run_it
            )

    def __enter__(self) -> NodeProcess:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def log(self) -> str:
        return self._log.read_text()

    def status(self, key: str) -> int:
        """A number from /proc/PID/status, such as VmRSS (kB) or Threads."""
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(text.partition(f"{key}:")[2].split()[0])

    def stop(self, how: signal.Signals = signal.SIGINT) -> int:
        self.process.send_signal(how)
        try:
            return self.process.wait(TIMEOUT)
        finally:
            self.process.kill()


class Rig:
    """A ROS node that spins only while its caller waits."""

    def __init__(self, namespace: str = "") -> None:
        self.namespace, self._context = namespace, rclpy.Context()
        self._context.init(args=[])
        self.ros = rclpy.create_node(
            "rig", namespace=namespace, context=self._context, start_parameter_services=False
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.ros)
        self._clients: dict[str, Any] = {}

    def __enter__(self) -> Rig:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self.ros.destroy_node()
        self._context.try_shutdown()

    def wait(self, condition: Callable[[], Any], timeout: float = TIMEOUT) -> Any:
        """Spins until the condition is true or the time is up, and returns its last value."""
        end = time.monotonic() + timeout
        while not (value := condition()) and (left := end - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=min(left, 0.02))
        return value

    def sleep(self, seconds: float) -> None:
        self.wait(lambda: False, seconds)

    def listen(self, kind: type, topic: str) -> list[Any]:
        """A list that grows by each message."""
        heard: list[Any] = []
        self.ros.create_subscription(kind, topic, lambda message: heard.append(message), 100)
        return heard

    def request(self, kind: Any, service: str = "", /, **fields: Any) -> Any:
        """Starts a call, by default to the node in this namespace, and returns its future."""
        service = service or f"objrec/{kind.__name__.lower()}"
        if service not in self._clients:
            self._clients[service] = self.ros.create_client(kind, service, qos_profile=_BURSTS)
            self._introduce()
        if not self.wait(self._clients[service].service_is_ready):
            raise TimeoutError(f"{service} did not appear")
        return self._clients[service].call_async(kind.Request(**fields))

    def call(self, kind: Any, service: str = "", /, **fields: Any) -> Any:
        future = self.request(kind, service, **fields)
        if not self.wait(future.done):
            raise TimeoutError(f"{service or kind.__name__} did not reply")
        return future.result()

    def _introduce(self) -> None:
        """Waits until the node knows all clients made so far; see NodeClient for the reason."""
        probe = self.ros.create_client(List, "objrec/list")
        if self.wait(probe.service_is_ready):
            self.wait(lambda: self.wait(probe.call_async(List.Request()).done, 1.0))
        self.ros.destroy_client(probe)


class SampleCamera:
    """Publishes as a driver does, and collects what the node in its namespace answers."""

    def __init__(self, rig: Rig, topic: str = "camera/image_raw", qos: Any = 5) -> None:
        self._rig, self._topic, self._qos = rig, topic, qos
        self._publishers: dict[str, Any] = {}
        self.info: CameraInfo | None = camera_info()
        self.results = rig.listen(DetectionArray, "objrec/detections")

    def header(self) -> Header:
        return Header(stamp=self._rig.ros.get_clock().now().to_msg(), frame_id=FRAME_ID)

    def publish(self, topic: str, message: Any, header: Header) -> None:
        if topic not in self._publishers:
            self._publishers[topic] = self._rig.ros.create_publisher(
                type(message), topic, self._qos
            )
        message.header = header
        self._publishers[topic].publish(message)

    def send(self, image: Any, depth: Any = None, header: Header | None = None) -> Header:
        header = header or self.header()
        messages: Sequence[tuple[str, Any]] = (
            ("camera/camera_info", self.info),
            (self._topic, image),
            ("depth", depth),
        )
        for topic, message in messages:
            if message is not None:
                self.publish(topic, message, header)
        return header

    def answer(self, header: Header, timeout: float = TIMEOUT) -> Any:
        """The node's DetectionArray for this frame, or None."""
        return self._rig.wait(
            lambda: next((each for each in self.results[:-20:-1] if each.header == header), None),
            timeout,
        )

    def stream(self, image: Any, depth: Any = None, *, until: Callable[[Any], Any]) -> Any:
        """Repeats a frame until an answer to it is accepted, and returns that answer."""
        end, sent, result = time.monotonic() + TIMEOUT, [], None
        while time.monotonic() < end:
            sent.append(self.send(image, depth))
            self.answer(sent[-1], 0.3)
            if self.results and (result := self.results[-1]).header in sent and until(result):
                return result
            self._rig.sleep(0.03)
        raise TimeoutError(f"no answer was accepted; the last was {result}")

    def unplug(self) -> None:
        while self._publishers:
            self._rig.ros.destroy_publisher(self._publishers.popitem()[1])
