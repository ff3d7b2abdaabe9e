"""Cans, marked things, scans and walk-arounds, taught through the node."""

import array
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from bench import call_while_streaming, colour, example, millimetres, names, xyz
from vision_msgs.msg import Detection2DArray, Detection3DArray

from demo.rig import camera_info, compressed, raw
from demo.scene import Card
from ros_objrec.action import LearnAround
from ros_objrec.core import Camera, ObjrecError
from ros_objrec.core.io.images import decode_image
from ros_objrec.node.client import NodeClient
from ros_objrec.node.wire import camera_info as info_of
from ros_objrec.node.wire import matrix_of
from ros_objrec.srv import Describe, Finish, Forget, Learn, List

sys.path.append(str(Path(__file__).resolve().parents[1] / "core"))
import solid_scenes as scenes

CAMERA = Camera(scenes.MATRIX)
CARTON = scenes.carton()
MAN = Card("cameraman", 0.2, (0.0, 0.0, 0.7))


@pytest.fixture
def studio(live):
    """The node, with the solid scenes' camera. What a test teaches as "thing" is forgotten."""
    for name in live.call(List).names:  # the solids carry the samples' photographs
        live.call(Forget, name=name)
    live.camera.info = info_of(CAMERA, (640, 480))
    yield live
    live.call(Forget, name="thing")


def messages(image, depth, *_):
    return raw(image), raw(depth, "32FC1")


def posed(result):
    return names(result) == ["thing"] and result.detections[0].has_pose


def things(live, image, depth):
    (found,) = live.camera.stream(image, depth, until=posed).detections
    return found, matrix_of(found.pose.pose.position, found.pose.pose.orientation)


@cache
def walk(step):
    mesh = CARTON
    pose = scenes.seen_from(mesh, 20 + 6 * step, 25)
    return messages(*scenes.on_table(mesh, pose, pose))


def test_a_can_is_boxed_around_its_axis_and_picked_on_its_near_side(studio):
    sizes = {"width": scenes.WAY_ROUND, "diameter": scenes.DIAMETER}
    reply = studio.call(Learn, name="thing", image=raw(scenes.label()), **sizes)
    assert (reply.success, reply.shape) == (True, "can"), reply.message
    flat = studio.listen(Detection2DArray, "objrec/detections_2d")
    solid = studio.listen(Detection3DArray, "objrec/detections_3d")
    can, radius = scenes.can(), scenes.DIAMETER / 2
    truth = scenes.seen_from(can, 100, 10)
    image, depth, mask = scenes.frame(can, truth)
    found, _ = things(studio, *messages(image, depth))
    assert scenes.overlap(np.array([xyz(each)[:2] for each in found.outline.points]), mask) > 0.9
    studio.until(
        lambda: all(h and h[-1].detections for h in (flat, solid)), *messages(image, depth)
    )
    box, axis = flat[-1].detections[0].bbox, (truth @ (0, 0, -radius, 1))[:3]
    assert (box.size_x, box.size_y) == pytest.approx(cv2.boundingRect(np.uint8(mask))[2:], abs=4)
    assert xyz(solid[-1].detections[0].bbox.center.position) == pytest.approx(axis, abs=0.003)
    with example(studio, "pick_box.py", "thing") as picker:
        studio.until(lambda: picker.poll() is not None, *messages(image, depth))
        assert picker.poll() == 0
        grasp = np.array(picker.stdout.read().split()[-3:], float)
    assert np.linalg.norm(grasp - axis) == pytest.approx(radius, abs=0.003)
    assert grasp[2] == pytest.approx(axis[2] - radius, abs=0.004)


def test_a_given_frame_is_learned_with_its_depth_a_mask_and_a_further_pose(studio):
    mesh = CARTON
    first, second = (scenes.seen_from(mesh, turn, 25) for turn in (40, 220))
    with NodeClient(studio.node.name, timeout=30) as client:

        def learn(view, **options):
            image, depth, mask = scenes.frame(mesh, view)
            data = bytes(compressed(image, "png").data)
            return client.learn("thing", data, camera=CAMERA, depth=depth, mask=mask, **options)

        report = learn(first)
        assert report.info.shape == "measured"
        mesh_from_object = np.linalg.solve(first, report.pose)
        assert learn(second, add_view=True, pose=second @ mesh_from_object).info in client.objects
    truth = scenes.seen_from(mesh, 230, 20)
    _, pose = things(studio, *messages(*scenes.frame(mesh, truth)))
    assert scenes.error(mesh, pose @ np.linalg.inv(mesh_from_object), truth) < 0.005


def test_the_cameras_frame_is_learned_by_pointing_and_never_whole(live):
    frame = colour(MAN), millimetres(MAN)
    reply = call_while_streaming(live, Learn, colour(), millimetres(), name="thing")
    assert not reply.success and "thing" not in live.call(List).names
    assert not live.call(Learn, name="thing", image=colour(), from_camera=True).success
    live.sleep(0.05)
    reply = call_while_streaming(live, Learn, *frame, name="thing", at=[300.0, 260.0])
    assert reply.success and reply.has_pose, reply.message
    _, pose = things(live, *frame)
    assert xyz(reply.pose.position) == pytest.approx(pose[:3, 3], abs=0.003)
    described = live.call(Describe, name="thing", look_alikes=True)
    assert decode_image(described.thumbnail.data).size and not described.look_alikes
    assert live.call(Forget, name="thing").success
    assert not live.call(Describe, name="thing").success


def test_a_scan_is_learned_from_its_bytes(studio, tmp_path):
    pytest.importorskip("trimesh")
    mesh = CARTON
    with NodeClient(studio.node.name, timeout=30) as client:
        path = scenes.write_scan(mesh, tmp_path / "scan.glb", scale=1000)
        with pytest.raises(ObjrecError, match="unit"):
            client.learn_mesh("thing", path)
        info = client.learn_mesh("thing", path, unit="mm").info
    assert (info.shape, info.centre) == ("mesh", pytest.approx((0, 0, 0), abs=1e-6))
    truth = scenes.seen_from(mesh, 140, 20)
    _, pose = things(studio, *messages(*scenes.frame(mesh, truth)))
    assert scenes.error(mesh, pose, truth) < 0.003


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"mesh": array.array("B", b"x"), "mesh_type": "../x"}, "mesh_type"),
        ({"mesh_path": "/no/scan.glb", "width": 0.1}, "leave out width"),
        ({"mesh_path": "/no/scan.glb", "image_path": "/no/a.jpg"}, "only one"),
        ({"image": colour(MAN), "camera_info": camera_info(320, 240)}, "320x240"),
        ({"image": colour(MAN), "mask": raw(np.ones((4, 4), np.uint8), "mono8")}, "mask"),
    ],
)
def test_refusals(live, fields, cause):
    reply = live.call(Learn, name="thing", **fields)
    assert not reply.success and cause in reply.message, reply.message


def go_round(studio, feedback, steps):
    for step in range(steps):
        heard = len(feedback)
        for _ in range(10):
            studio.camera.answer(studio.camera.send(*walk(step)), 1)
            if studio.wait(lambda heard=heard: len(feedback) > heard, 3):
                break


def test_a_walk_around_is_finished_early_and_kept_while_the_node_goes_on(studio):
    _, ended, feedback = studio.goal(LearnAround, "learn_around", name="thing", at=[320.0, 240.0])
    go_round(studio, feedback, 12)
    assert feedback[-1].coverage > feedback[0].coverage and not feedback[-1].lost
    assert feedback[-1].outline.points and studio.camera.results
    assert studio.call(Learn, name="other", image=colour(MAN)).success
    assert studio.call(Forget, name="other").success
    _, second, _ = studio.goal(LearnAround, "learn_around", name="other")
    assert studio.wait(second.done) and "under way" in second.result().result.message
    assert studio.call(Finish, "objrec/finish_around").success and studio.wait(ended.done)
    result, mesh = ended.result().result, CARTON
    assert result.success and 0.1 < result.coverage < 0.8, result.message
    taught = matrix_of(result.pose.position, result.pose.orientation)
    _, pose = things(studio, *walk(10))
    first, truth = (scenes.seen_from(mesh, turn, 25) for turn in (20, 80))
    assert scenes.error(mesh, pose @ np.linalg.solve(taught, first), truth) < 0.005
    assert not studio.call(Finish, "objrec/finish_around").success


def test_a_cancelled_walk_keeps_nothing_and_one_without_depth_says_so(studio):
    goal = {"name": "thing", "at": [320.0, 240.0]}
    handle, ended, feedback = studio.goal(LearnAround, "learn_around", **goal)
    go_round(studio, feedback, 3)
    handle.cancel_goal_async()
    assert studio.wait(ended.done) and ended.result().status == GoalStatus.STATUS_CANCELED
    assert "thing" not in studio.call(List).names
    _, ended, _ = studio.goal(LearnAround, "learn_around", **goal, timeout=1.6)
    studio.until(ended.done, walk(0)[0])
    assert "aligned depth" in ended.result().result.message


def test_the_client_walks_until_its_progress_has_enough(studio):
    steps = []
    with NodeClient(studio.node.name, timeout=30) as client, ThreadPoolExecutor(1) as pool:

        def enough(step):
            steps.append(step)
            return len(steps) >= 4

        work = pool.submit(client.learn_around, "thing", at=(320, 240), progress=enough)
        for _ in range(600):
            studio.camera.send(*walk(min(len(steps), 4)))
            if studio.wait(work.done, 0.1):
                break
        report = work.result(1)
    assert report.info.shape == "measured" and report.coverage > 0 and report.pose.shape == (4, 4)
    assert steps[0].outline.shape[1] == 2
