"""Depth gives the coffee, which was taught without a width, a pose; so its use can be seen."""

import array
import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from bench import CAT, COFFEE, assert_at, colour, millimetres, named, view
from sensor_msgs.msg import CompressedImage

from demo.rig import raw
from ros_objrec.msg import DetectionArray

NEARER_CAT = replace(CAT, position=tuple(0.97 * np.array(CAT.position)))


def compressed_depth(pixels, encoding, terms=(0.0, 0.0)):
    data = struct.pack("<iff", 0, *terms) + cv2.imencode(".png", pixels)[1].tobytes()
    return CompressedImage(format=f"{encoding}; compressedDepth png", data=array.array("B", data))


@pytest.mark.parametrize("form", ["16UC1", "32FC1", "compressed 16UC1", "compressed 32FC1"])
def test_depth_gives_size_and_pose(bench, form):
    metres = view(COFFEE)[1].copy()
    metres[::7] = 0  # holes
    whole = np.rint(1000 * metres).astype(np.uint16)
    inverse = np.where(metres > 0, 10100 / metres.clip(0.1) - 1009, 0).astype(np.uint16)
    depth = {
        "16UC1": raw(whole, "16UC1"),
        "32FC1": raw(np.where(metres > 0, metres, np.float32("nan")), "32FC1"),
        "compressed 16UC1": compressed_depth(whole, "16UC1"),
        "compressed 32FC1": compressed_depth(inverse, "32FC1", (10100, -1009)),
    }[form]
    bench.start()
    (found,) = bench.see(COFFEE, depth=depth).detections
    assert found.size.x == pytest.approx(COFFEE.width, rel=0.01)
    assert_at(found.pose.pose, COFFEE)


def test_a_frame_waits_for_depth_that_follows_it_but_not_once_it_has_stopped(live):
    live.set(depth_wait=1.0)
    live.see(COFFEE, depth=millimetres(COFFEE))
    live.sleep(0.05)  # or that depth is within the tolerance of the next frame
    header = live.camera.send(colour(COFFEE))
    assert live.camera.answer(header, 0.1) is None
    live.camera.publish("depth", millimetres(COFFEE), header)
    assert live.camera.answer(header).detections[0].has_pose

    for _ in range(3):
        assert live.camera.answer(live.camera.send(colour(CAT))).detections
    status = live.diagnosed("No depth", lambda: live.camera.send(colour(CAT)))
    assert float({each.key: each.value for each in status.values}["output_hz"]) > 2
    live.set(depth_wait=0.03)


def test_stale_depth_is_not_used(live):
    def send():
        earlier = live.camera.header()
        earlier.stamp.sec -= 60
        live.camera.publish("depth", millimetres(NEARER_CAT, COFFEE), earlier)
        return live.camera.send(colour(CAT, COFFEE))

    live.diagnosed("is stale", send)
    result = live.camera.answer(send())
    assert_at(named(result, "cat").pose.pose, CAT)
    assert not named(result, "coffee").has_pose


@pytest.mark.parametrize("fault", ["size", "frame", "truncated", "colour"])
def test_unusable_depth_leaves_the_colour_result_alone(live, fault):
    depth, cause = {
        "size": (raw(np.full((240, 320), 500, np.uint16), "16UC1"), "320x240"),
        "frame": (millimetres(NEARER_CAT, COFFEE), "depth_optical_frame"),
        "truncated": (millimetres(CAT, COFFEE), "cut short"),
        "colour": (colour(CAT), "bgr8"),
    }[fault]
    if fault == "truncated":
        depth.data = depth.data[:1000]

    def send():
        header, other = live.camera.header(), live.camera.header()
        other.stamp = header.stamp
        if fault == "frame":
            other.frame_id = "depth_optical_frame"
        live.camera.publish("depth", depth, other)
        return live.camera.send(colour(CAT, COFFEE), header=header)

    live.diagnosed(cause, send)
    result = live.camera.answer(send())
    assert_at(named(result, "cat").pose.pose, CAT)
    assert not named(result, "coffee").has_pose


def test_a_width_that_depth_contradicts_makes_a_near_match(live):
    larger = replace(CAT, width=0.36, position=(0.1, 0.0, 1.0))
    frame, near = (
        (colour(larger), millimetres(larger)),
        live.listen(DetectionArray, "objrec/near_matches"),
    )
    result = live.camera.stream(*frame, until=lambda _: near and near[-1].detections)
    (found,) = near[-1].detections
    assert (found.near, list(result.detections)) == (True, [])
    assert found.size_conflict == pytest.approx(0.36, rel=0.02)
    assert_at(found.pose.pose, larger)
    live.diagnosed("'cat' is only a near match", lambda: live.camera.send(*frame))
