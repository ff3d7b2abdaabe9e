"""A node under test, with what the tests ask of it."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from scipy.spatial.transform import Rotation

from demo.rig import NodeProcess, Rig, SampleCamera, camera_info, raw
from demo.scene import Card, photo, render
from ros_objrec.core import Recognizer

ROOT = Path(__file__).resolve().parents[2]
ASTRONAUT = Card("astronaut", 0.24, (-0.14, 0.0, 0.7))
CAT = Card("cat", 0.24, (0.17, -0.11, 0.7), (-0.4, -0.3, 0.2))
COFFEE = Card("coffee", 0.26, (0.17, 0.12, 0.7), (0.4, -0.3, -0.1))


def teach_samples(folder):
    recognizer = Recognizer(folder)
    recognizer.learn("astronaut", photo("astronaut"), width=ASTRONAUT.width, thickness=0.06)
    recognizer.learn("cat", photo("cat"), width=CAT.width)
    recognizer.learn("coffee", photo("coffee"))
    return folder


@cache
def view(*cards):
    return render(cards)


def colour(*cards):
    return raw(view(*cards)[0])


def millimetres(*cards):
    return raw(np.rint(1000 * view(*cards)[1]).astype(np.uint16), "16UC1")


def names(result):
    return sorted(found.name for found in result.detections)


def named(result, name):
    (found,) = [found for found in result.detections if found.name == name]
    return found


def xyz(point):
    return np.array([point.x, point.y, point.z])


def rotation(quaternion):
    return Rotation.from_quat([*xyz(quaternion), quaternion.w])


def assert_at(pose, card):
    truth = card.camera_from_object
    assert np.linalg.norm(xyz(pose.position) - truth[:3, 3]) < 0.01 * truth[2, 3]
    error = rotation(pose.orientation).inv() * Rotation.from_matrix(truth[:3, :3])
    assert np.degrees(error.magnitude()) < 2


@contextmanager
def example(bench, name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    command += ["--ros-args", "-r", f"__ns:={bench.namespace}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def call_while_streaming(bench, kind, *frame, **fields):
    future = bench.request(kind, **fields)
    for _ in range(600):
        bench.camera.send(*frame)
        if bench.wait(future.done, 0.05):
            return future.result()
    raise TimeoutError("no reply")


class Bench(Rig):
    def __init__(self, namespace, folder, samples):
        super().__init__(namespace)
        self.folder, self.library = folder, folder / "library"
        shutil.copytree(samples, self.library)
        self.camera = SampleCamera(self)
        self.reports = self.listen(DiagnosticArray, "/diagnostics")
        self.node, self._actions = None, {}

    def __exit__(self, *details):
        code = self.node.stop() if self.node and self.node.process.poll() is None else 0
        for client in self._actions.values():
            client.destroy()
        super().__exit__(*details)
        if self.node:
            print(self.node.log)
            assert code == 0 and "Traceback" not in self.node.log, self.node.log

    def start(self, *arguments):
        if self.node:
            self.node.stop(signal.SIGKILL)
        self.node = NodeProcess(self.namespace, self.library, self.folder / "log", *arguments)
        return self.node

    def reset(self):
        defaults = {"enabled": True, "tracking": True, "publish_tf": True, "rectified": "auto"}
        cleared = {"objects": "", "target": "", "fixed_frame": "", "max_rate": 0}
        assert all(each.successful for each in self.set(**defaults, **cleared))
        self.camera.info = camera_info()
        self.see()

    def set(self, **values):
        changes = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        return self.call(SetParameters, "objrec/set_parameters", parameters=changes).results

    def goal(self, kind, name, /, **fields):
        """Sends an action's goal. Returns its handle, the future of its end, and its feedback."""
        if name not in self._actions:
            self._actions[name] = ActionClient(self.ros, kind, f"objrec/{name}")
            self._introduce()
        client, feedback = self._actions[name], []
        assert self.wait(client.server_is_ready)
        sent = client.send_goal_async(kind.Goal(**fields), lambda m: feedback.append(m.feedback))
        assert self.wait(sent.done)
        return sent.result(), sent.result().get_result_async(), feedback

    def until(self, condition, image, depth=None):
        """Streams a frame until the condition holds."""
        for _ in range(600):
            self.camera.send(image, depth)
            if value := self.wait(condition, 0.05):
                return value
        raise TimeoutError("the condition never held")

    def see(self, *cards, depth=None, image=None):
        """Streams these cards until the node reports just them, and poses for those with a size."""
        expected = sorted(card.name for card in cards)

        def complete(result):
            sized = [each for each in result.detections if each.name != "coffee" or depth]
            return names(result) == expected and all(each.has_pose for each in sized)

        return self.camera.stream(image or colour(*cards), depth, until=complete)

    def hear(self, heard, *cards):
        """What a listener receives about a frame of these cards."""
        for _ in range(50):
            result = self.see(*cards)

            def about(message, header=result.header):
                parts = getattr(message, "transforms", None) or getattr(message, "markers", None)
                return (parts[0] if parts else message).header == header

            if matches := self.wait(lambda: list(filter(about, heard)), 0.5):
                return result, matches[0]
        raise TimeoutError("the topic stayed silent")

    def diagnosed(self, text, meanwhile=lambda: None):
        """The first new status whose message holds the text."""
        self.reports.clear()
        for _ in range(300):
            meanwhile()
            self.sleep(0.05)
            mine = [
                status
                for report in self.reports
                for status in report.status
                if status.hardware_id == self.node.name
            ]
            if mine and text in mine[-1].message:
                return mine[-1]
        raise TimeoutError(f"no diagnostic says {text!r}; the last was {mine[-1:]}")
