"""The demo, and the examples of docs/recipes.md and docs/ros.md, each as its own process."""

import math
import subprocess
import sys

import cv2
import numpy as np
import pytest
from bench import ROOT, colour, example, millimetres, xyz
from geometry_msgs.msg import Twist, TwistStamped

from demo.rig import raw
from demo.scene import Card, photo_path, render
from ros_objrec.srv import Learn, List


def test_demo(tmp_path):
    command = [sys.executable, "-m", "demo", tmp_path / "demo.png"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("mm from the truth") == 15
    assert cv2.imread(str(tmp_path / "demo.png")).shape == (600, 960, 3)


def test_picking_a_box(bench):
    box = Card("cameraman", 0.19, (0.05, 0.03, 0.5), (-0.4, 0.3, 0.2))
    bench.start("-p", "enabled:=false")
    path = str(photo_path("cameraman"))
    assert bench.call(Learn, name="cereal", image_path=path, width=0.19, thickness=0.06).success
    with example(bench, "pick_box.py", "cereal") as picker:
        for _ in range(600):
            bench.camera.send(colour(box), millimetres(box))
            if bench.wait(lambda: picker.poll() is not None, 0.05):
                break
        assert picker.poll() == 0
        printed = {key: rest for key, *rest in map(str.split, picker.stdout)}
    for key, distance in (("grasp", 0), ("approach", 0.1)):
        expected = box.camera_from_object @ [0, 0, distance, 1]
        assert np.array(printed[key], float) == pytest.approx(expected[:3], abs=0.003)


def test_docking_to_a_poster(bench):
    """The base starts 1.3 m from the wall and 0.3 m aside; each command moves it one step."""
    bench.start()
    commands = bench.listen(TwistStamped, "cmd_vel")
    ahead, left, heading, step = -1.3, 0.3, 0.0, 0.2

    def moves():
        return [each.twist for each in commands if each.twist.linear.x]

    bench.see()
    with example(bench, "dock_to_poster.py", "astronaut") as driver:
        assert bench.wait(lambda: commands)  # "stop", since no poster is in view
        assert not xyz(commands[-1].twist.linear).any()
        for _ in range(100):
            cos, sin = math.cos(heading), math.sin(heading)
            position = (left * cos - ahead * sin, 0.0, -ahead * cos - left * sin)
            poster = Card("astronaut", 0.24, position, (0.0, -heading, 0.0))
            commands.clear()
            bench.camera.send(raw(render([poster])[0]))
            bench.wait(lambda: moves() or driver.poll() is not None, 2)
            if driver.poll() is not None:
                break
            twist = next(iter(moves()), Twist())  # none until the driver has discovered the node
            heading += step * twist.angular.z
            ahead += step * twist.linear.x * math.cos(heading)
            left += step * twist.linear.x * math.sin(heading)
        assert driver.poll() == 0
    assert (
        bench.wait(lambda: commands)
        and commands[-1].twist == Twist()
        and commands[-1].header.stamp.sec
    )
    assert ahead == pytest.approx(-0.5, abs=0.04)
    assert abs(left) < 0.07


def test_teaching_with_cv_bridge(bridge, bench):
    bench.start()
    bench.call(List)
    with example(bench, "teach_with_cv_bridge.py", "man", photo_path("cameraman"), "0.3") as client:
        assert client.wait(60) == 0
    assert "man" in bench.call(List).names
