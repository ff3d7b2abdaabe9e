"""`objrec ui` as a process on loopback, with a camera whose scene the test chooses."""

import base64
import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np

from demo.scene import Can, Card, artwork, camera_matrix, render
from ros_objrec.core import Recognizer
from ros_objrec.core.io.images import decode_image

ROOT = Path(__file__).resolve().parents[2]
ASTRONAUT = Card("astronaut", 0.24, (-0.17, 0.0, 0.7))
CAT = Card("cat", 0.26, (0.16, -0.02, 0.7), (-0.3, -0.3, 0.15))
DECAF = Card("coffee", 0.3, (0.16, 0.0, 0.7), (0.1, -0.2, -0.1), "DECAF")
CAN = Can("can", 0.15, (0.0, 0.0, 0.55), (0.1, 0.0, 0.0))
TIMEOUT = 45  # seconds; only a fault takes this long


def teach_samples(folder):
    recognizer = Recognizer(folder)
    recognizer.learn("astronaut", artwork("astronaut"), width=ASTRONAUT.width)
    recognizer.learn("coffee", artwork("coffee", "ESPRESSO"), width=DECAF.width)
    return folder


@cache
def view(*things):
    return render(things)


def turntable():
    """The can turns by a third and back, and stays in the middle of the picture."""
    frames = [view(replace(CAN, spin=spin)) for spin in np.radians(range(0, 120, 8))]
    return frames + frames[::-1]


def encoded(picture, suffix=".png"):
    return cv2.imencode(suffix, picture)[1].tobytes()


def eventually(condition):
    end = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.05)
    return value


class Site:
    def __init__(self, folder, taught):
        self.folder, self.library, self.process = folder, folder / "library", None
        shutil.copytree(taught, self.library)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def serve(self, *arguments, port=0, **environment):
        log = self.folder / "ui.log"
        command = [sys.executable, "-m", "ros_objrec.cli", "ui", "--port", port, *arguments]
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [*map(str, command)],
                cwd=ROOT,
                env={**os.environ, "OBJREC_UI_TOKEN": "", **environment},
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        announcement = self.process.stdout.readline()
        assert announcement, log.read_text()
        self.address = announcement.split()[-1]
        self.port = urlsplit(self.address).port
        return self

    def stop(self):
        if (process := self.process) is None:
            return
        self.process = None
        with process:
            process.send_signal(signal.SIGINT)
            try:
                code = process.wait(TIMEOUT)
            finally:
                process.kill()
        log = (self.folder / "ui.log").read_text()
        assert code == 0 and "Traceback" not in log, log

    def request(self, path, body=None, **headers):
        """The reply, with its bytes as `data`. A body makes it a POST."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        headers = {key.replace("_", "-"): value for key, value in headers.items()}
        body = json.dumps(body) if isinstance(body, dict) else body
        try:
            connection.request("GET" if body is None else "POST", path, body, headers)
            reply = connection.getresponse()
            reply.data = reply.read()
            return reply
        finally:
            connection.close()

    def ask(self, path, body=None):
        reply = self.request(f"/api/{path}", body)
        assert reply.status == 200, reply.data
        return json.loads(reply.data)

    def refusal(self, path, body=None, **headers):
        reply = self.request(f"/api/{path}", body, **headers)
        assert reply.status == 422, reply.data
        return reply.data.decode()

    def frame_with(self, *names):
        """The next frame in which just these are found."""

        def look():
            frame = self.ask("live").get("frame")
            return frame and sorted(each["name"] for each in frame["found"]) == [*names] and frame

        return eventually(look)

    def shows(self, *things):
        """Whether the camera's newest frame is that scene."""
        if not (frame := self.ask("live").get("frame")):
            return False
        picture = decode_image(base64.b64decode(frame["picture"].partition(",")[2]))
        return cv2.absdiff(picture, view(*things)[0]).mean() < 4

    @property
    def stored(self):
        """What is on the disk, by name."""
        return {info.name: info for info in Recognizer(self.library).objects}


class LibrarySite(Site):
    """Without ROS. Its video is a folder of frames, which is read again in every round."""

    def start(self, *arguments, calibrated=True, depth=True, **options):
        frames, depths = self.folder / "scene/frames", self.folder / "scene/depth"
        camera = self.folder / "camera.yaml"
        if not frames.exists():
            self.show(ASTRONAUT)
        matrix = camera_matrix(640, 480).ravel().tolist()
        camera.write_text(f"image_width: 640\nimage_height: 480\ncamera_matrix: {{data: {matrix}}}")
        arguments += ("--camera", camera) * calibrated + ("--depth", depths) * depth
        return self.serve("--library", self.library, "--video", frames, *arguments, **options)

    def show(self, *things):
        self.play([view(*things)])

    def play(self, frames):
        """All frames change at once, by a link."""
        scene = Path(tempfile.mkdtemp(dir=self.folder))
        for index, (image, depth) in enumerate(frames):
            millimetres = np.rint(1000 * depth).astype(np.uint16)
            for folder, pixels in (("depth", millimetres), ("frames", image)):
                (scene / folder).mkdir(exist_ok=True)
                (scene / folder / f"{index:03}.png").write_bytes(encoded(pixels))
        (self.folder / "next").symlink_to(scene)
        (self.folder / "next").replace(self.folder / "scene")
