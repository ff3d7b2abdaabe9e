"""`objrec learn` on a running node: from its camera, and from files with depth."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from test_node_solids import CARTON, MAN, messages, scenes, studio, walk  # noqa: F401

from demo.scene import render
from ros_objrec.action import LearnAround
from ros_objrec.srv import Finish

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.usefixtures("studio")


def started(live, *arguments):
    command = [sys.executable, "scripts/objrec", "learn", "--name", "thing", "--json"]
    command += [*map(str, arguments), "--node", live.node.name]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


def taught(live, process, *frame):
    live.until(lambda: process.poll() is not None, *frame)
    assert process.returncode == 0
    return json.loads(process.communicate()[0])


def test_live_takes_the_thing_at_a_pixel_of_the_camera(live, tmp_path):
    options = "--live", "--at", "320,240", "--save-picture", tmp_path / "taken.png"
    line = taught(live, started(live, *options), *messages(*render([MAN])))
    assert np.abs(line["outline"] - MAN.corners()).max() < 1.5 and line["size_source"] == "depth"
    assert cv2.imread(str(tmp_path / "taken.png")).std() > 30


def test_a_picture_is_sent_with_its_depth_and_calibration(live, tmp_path):
    image, depth, _ = scenes.frame(CARTON, scenes.seen_from(CARTON, 30, 25))
    cv2.imwrite(str(tmp_path / "rgb.png"), image)
    cv2.imwrite(str(tmp_path / "depth.png"), np.uint16(1000 * depth))
    matrix = scenes.MATRIX.ravel().tolist()
    (tmp_path / "camera.yaml").write_text(f"camera_matrix: {{data: {matrix}}}")
    files = "--depth", tmp_path / "depth.png", "--camera", tmp_path / "camera.yaml"
    line = taught(live, started(live, tmp_path / "rgb.png", *files), *walk(0))
    assert line["shape"] == "measured"


def test_a_walk_around_goes_by_the_nodes_camera(live):
    process = started(live, "--live", "--around", "--at", "320,240")
    feedback = live.listen(LearnAround.Impl.FeedbackMessage, "objrec/learn_around/_action/feedback")
    live.until(lambda: feedback, *walk(0))
    for step in range(1, 10):
        heard = len(feedback)
        live.until(lambda heard=heard: len(feedback) > heard + 1, *walk(step))
    assert live.call(Finish, "objrec/finish_around").success
    assert 0.1 < taught(live, process, *walk(9))["coverage"] < 0.8
