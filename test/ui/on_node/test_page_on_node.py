"""The page on a real node, whose camera keeps running while the test is in the browser."""

import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sites import ASTRONAUT, CAN, CAT, Site, eventually, view

from demo.rig import NodeProcess, Rig, SampleCamera, raw
from demo.scene import photo_path
from ros_objrec.srv import Finish, List

_numbers = itertools.count()


class NodeSite(Site):
    def __init__(self, folder, taught):
        super().__init__(folder, taught)
        self.namespace, self.node = f"/page_{os.getpid()}_{next(_numbers)}", None
        self._ended, self._camera = threading.Event(), threading.Thread(target=self._film)
        self.show(ASTRONAUT)
        self._camera.start()

    def __exit__(self, *details):
        self._ended.set()
        self._camera.join()
        if self.node:
            self.node.stop()
        super().__exit__(*details)
        assert "Traceback" not in self.node.log, self.node.log

    def start_node(self, *arguments):
        self.node = NodeProcess(self.namespace, self.library, self.folder / "node.log", *arguments)

    def restart_camera(self):
        self._ended.set()
        self._camera.join()
        self._ended.clear()
        self._camera = threading.Thread(target=self._film)
        self._camera.start()

    def show(self, *things):
        self.play([view(*things)])

    def play(self, frames):
        self._frames = itertools.cycle(
            [(raw(image), raw(depth, "32FC1")) for image, depth in frames]
        )

    def _film(self):
        with Rig(self.namespace) as rig:
            camera = SampleCamera(rig)
            while not self._ended.is_set():
                camera.send(*next(self._frames))
                rig.sleep(0.1)


@pytest.fixture
def robot(tmp_path, taught):
    with NodeSite(tmp_path, taught) as site:
        site.start_node()
        yield site.serve("--node", site.node.name)


def test_the_jobs_and_a_restart(robot, visit):
    import user as jobs

    user = visit(robot.address)
    for job in (jobs.watch, jobs.teach_by_a_click, jobs.accept_a_near_match, jobs.forget):
        job(user, robot)

    robot.node.stop(signal.SIGKILL)
    user.sees("#diagnosis", f"No node answers at {robot.node.name}")
    robot.show(CAT)
    robot.start_node("-r", "camera_info:=elsewhere")
    robot.restart_camera()  # a publisher whose reader was killed does not always reach the next one
    user.sees_found("cat")
    user.sees("#diagnosis", f"No poses. Nobody publishes CameraInfo on {robot.namespace}/elsewhere")
    user.sees("#calibrated", "Uncalibrated")
    user.drop("rocket.jpg", photo_path("rocket").read_bytes())
    user.sees("#lesson")
    user.teach("rocket", width=30)
    user.sees_library("cat", "coffee", "rocket")


def test_solids(robot, visit):
    import user as jobs

    user = visit(robot.address)
    for job in (jobs.teach_from_a_scan, jobs.walk_around, jobs.teach_a_can):
        job(user, robot)


def test_a_frozen_frame_reaches_the_node_with_its_depth(robot):
    """Without a browser, so that it runs on every ROS."""
    robot.show(CAT)
    eventually(lambda: robot.shows(CAT))
    still = eventually(lambda: (each := robot.ask("freeze", {}))["depth"] and each)
    lesson = {"name": "cat", "at": CAT.corners().mean(axis=0).tolist()}
    report = robot.ask(f"stills/{still['id']}/learn", lesson)
    assert report["size_source"] == "depth"
    assert report["size"][0] == pytest.approx(CAT.width, rel=0.02)
    assert robot.frame_with("cat")["found"][0]["pose"]["position"] == pytest.approx(
        CAT.position, abs=0.007
    )
    assert "exists already" in robot.refusal(f"stills/{still['id']}/learn", lesson)
    assert "unprintable" in robot.refusal("forget", {"name": "cat\0nip"})
    assert "No object is named" in robot.refusal("thumbnail?name=tea")


def test_ending_the_page_s_process_abandons_its_walk(robot):
    robot.show(CAN)
    eventually(lambda: robot.shows(CAN))
    with ThreadPoolExecutor() as pool:
        pool.submit(robot.request, "/api/walk", {"name": "can", "at": [320, 240]})
        eventually(lambda: robot.ask("walk"))
        assert "under way" in robot.refusal("walk", {"name": "tin", "at": [320, 240]})
        robot.stop()
    with Rig(robot.namespace) as rig:
        eventually(lambda: not rig.call(Finish, "objrec/finish_around").success)
        assert "can" not in rig.call(List).names
