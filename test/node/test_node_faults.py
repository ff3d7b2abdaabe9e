"""The node stays up, says what is wrong, and recovers."""

import os
import signal
import time

import numpy as np
import pytest
from bench import ASTRONAUT, CAT, assert_at, colour, names, view
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from demo.rig import FRAME_ID, NodeProcess, Rig, SampleCamera, camera_info, compressed, raw
from demo.scene import Card, photo_path, render
from ros_objrec.core.library import Library
from ros_objrec.srv import Detect, Forget, Learn, List

MAN = Card("cameraman", 0.3, (0.0, 0.0, 0.7))


def posed(result):
    return result.detections and all(each.has_pose for each in result.detections)


def unposed(result):
    return result.detections and not any(each.has_pose for each in result.detections)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"height": 4000}, "cut short"),
        ({"encoding": "rgba8"}, "mislabelled"),
        ({"encoding": "h264"}, "'h264'"),
        ({"width": 0, "height": 0}, "0x0"),
    ],
)
def test_a_bad_frame_is_named_and_the_next_is_fine(live, changes, cause):
    image = colour(CAT)
    for field, value in changes.items():
        setattr(image, field, value)
    status = live.diagnosed(cause, lambda: live.camera.send(image))
    assert status.level == DiagnosticStatus.ERROR
    assert names(live.camera.answer(live.camera.send(colour(CAT)))) == ["cat"]


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3)])
def test_a_tiny_frame_gives_an_empty_result(live, shape):
    live.see(CAT)
    assert names(live.camera.answer(live.camera.send(raw(np.zeros(shape, "u1"), "mono8")))) == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"k": np.full(9, np.nan)}, "NaN"),
        ({"k": np.zeros(9)}, "uncalibrated"),
        ({"distortion_model": "double_sphere", "d": [0.1, 0.2]}, "double_sphere"),
        ({"width": 1280, "height": 720}, "1280x720"),
    ],
)
def test_a_bad_calibration_costs_the_pose_and_not_the_outline(live, changes, cause):
    for field, value in changes.items():
        setattr(live.camera.info, field, value)
    live.camera.stream(colour(CAT), until=unposed)
    live.diagnosed(cause, lambda: live.camera.send(colour(CAT)))
    live.camera.info = camera_info()
    assert_at(live.see(CAT).detections[0].pose.pose, CAT)


def test_another_cameras_calibration_gives_no_pose(live):
    def send():
        header = live.camera.header()
        other = Header(stamp=header.stamp, frame_id="camera_depth_optical_frame")
        live.camera.publish("camera/camera_info", foreign, other)
        return live.camera.send(colour(CAT), header=header)

    foreign, live.camera.info = camera_info(), None
    foreign.k[[0, 4]] *= 0.6
    live.diagnosed("is for 'camera_depth_optical_frame'", send)
    assert unposed(live.camera.answer(send()))
    live.camera.info = camera_info()  # with both on the topic, its own is picked
    assert live.wait(lambda: posed(live.camera.answer(send())))
    assert_at(live.camera.answer(send()).detections[0].pose.pose, CAT)


def test_a_baseline_in_p_does_not_move_the_pose(live):
    live.camera.info.p[3] = -0.07 * live.camera.info.p[0]
    for _ in range(3):
        assert_at(live.see(CAT).detections[0].pose.pose, CAT)


@pytest.mark.parametrize("frame_id", ["other_camera", FRAME_ID])
def test_two_cameras_on_one_topic_are_named_and_keep_one_tf_frame(bench, frame_id):
    def send():
        header = second.header()  # stamped before the first camera's frame, and sent after it
        header.frame_id = frame_id
        bench.camera.answer(bench.camera.send(colour(CAT)), 0.5)
        second.send(colour(CAT), header=header)

    bench.start()
    bench.see(CAT)
    second = SampleCamera(bench)
    second.info = None
    status = bench.diagnosed("each camera its own topic", send)
    assert status.level != DiagnosticStatus.OK
    bench.camera.results.clear()
    for _ in range(20):
        send()
    assert len({each.tf_frame for r in bench.camera.results for each in r.detections}) == 1


def test_a_stopped_writer_blocks_neither_list_nor_the_end(bench):
    node = bench.start()
    assert bench.call(List).names
    with Library(bench.library).locked():
        path = str(photo_path("cameraman"))
        lessons = [bench.request(Learn, name=f"man {n}", image_path=path) for n in range(3)]
        bench.see(CAT)
        assert list(bench.call(List).names) == ["astronaut", "cat", "coffee"]
        assert not any(lesson.done() for lesson in lessons)
        assert node.stop(signal.SIGTERM) == 0
    assert bench.wait(lambda: all(lesson.done() for lesson in lessons))
    assert f"Process {os.getpid()} holds the lock" in lessons[0].result().message
    assert "shutting down" in lessons[2].result().message


def test_a_change_of_resolution_never_gives_a_wrong_pose(live):
    live.see(CAT)
    wide = raw(render([CAT], (1280, 720))[0])
    live.camera.stream(wide, until=unposed)
    live.camera.info = camera_info(1280, 720)
    live.see(CAT, image=wide)
    for result in filter(posed, live.camera.results[-3:]):
        assert_at(result.detections[0].pose.pose, CAT)


def test_rectified_images_use_p(live):
    live.camera.info.k[[0, 4]] *= 1.2
    live.camera.info.d = [-0.2, 0.0, 0.0, 0.0, 0.0]
    assert live.camera.stream(
        colour(CAT), until=lambda r: posed(r) and r.detections[0].pose.pose.position.z > 0.77
    )
    live.set(rectified=True)
    assert_at(live.see(CAT).detections[0].pose.pose, CAT)


def test_a_flood_is_skipped_and_not_queued(live):
    def count(key):
        return int({each.key: each.value for each in live.diagnosed("").values}[key])

    image, dropped = colour(ASTRONAUT, CAT), count("frames_dropped")
    for _ in range(200):
        live.camera.send(image)
        live.sleep(0.005)
    # However fast the node is, it now has a backlog.
    live.node.process.send_signal(signal.SIGSTOP)
    live.sleep(0.2)
    live.camera.results.clear()
    small = raw(view(CAT)[0][::4, ::4])
    backlog = [live.camera.send(small) for _ in range(50)]
    live.node.process.send_signal(signal.SIGCONT)
    assert live.camera.answer(backlog[-1])
    assert len(live.camera.results) < 10
    assert count("frames_dropped") > dropped


def test_frames_are_answered_while_a_lesson_is_under_way(live):
    live.see(CAT)
    path = str(photo_path("cameraman"))
    lessons = [live.request(Learn, name=f"man {n}", image_path=path) for n in range(5)]
    answered = 0
    while not all(lesson.done() for lesson in lessons):
        assert names(live.camera.answer(live.camera.send(colour(CAT)))) == ["cat"]
        answered += 1
    assert answered > len(lessons) + 1  # a node that learned between frames would answer fewer
    assert all(lesson.result().success for lesson in lessons)
    assert all(live.call(Forget, name=f"man {n}").success for n in range(5))


def test_a_camera_that_starts_late_or_restarts_in_another_form(bench):
    bench.start()
    elsewhere = bench.ros.create_publisher(Image, "other/image_raw", 1)
    pending = bench.request(Detect)
    status = bench.diagnosed(f"Nobody publishes Image or CompressedImage on {bench.namespace}/cam")
    assert elsewhere.topic_name in status.message
    assert bench.wait(pending.done) and "No new camera frame" in pending.result().message
    assert elsewhere.topic_name in bench.node.log

    jpeg, small = compressed(view(CAT)[0]), raw(view(CAT)[0][:, :, 1], "mono8")
    for qos, image in [(5, colour(CAT)), (qos_profile_sensor_data, small), (5, jpeg)]:
        camera = SampleCamera(bench, qos=qos)
        assert_at(camera.stream(image, until=posed).detections[0].pose.pose, CAT)
        camera.unplug()
        assert bench.wait(
            lambda: not bench.ros.count_publishers(f"{bench.namespace}/camera/image_raw")
        )
    camera = SampleCamera(bench)
    assert bench.diagnosed("Running", lambda: camera.send(jpeg)).level == DiagnosticStatus.OK


def test_a_missing_calibration_is_named_and_a_latched_one_is_found(bench):
    bench.start("-r", "image:=camera/image_raw/compressed")
    camera, jpeg = SampleCamera(bench, "camera/image_raw/compressed"), compressed(view(CAT)[0])
    camera.info = None
    bench.diagnosed(f"{bench.namespace}/camera/camera_info", lambda: camera.send(jpeg))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    SampleCamera(bench, qos=latched).send(None)
    assert_at(camera.stream(jpeg, until=posed).detections[0].pose.pose, CAT)


def test_a_damaged_library_file_is_named_and_the_rest_load(bench):
    (damaged,) = bench.library.glob("coffee*")
    damaged.write_bytes(damaged.read_bytes()[:500])
    bench.start()
    bench.diagnosed(damaged.name)
    reply = bench.call(List)
    assert list(reply.names) == ["astronaut", "cat"] and damaged.name in reply.problems[0]


def test_two_nodes_share_a_library_and_not_their_tf_frames(bench):
    bench.start()
    with (
        Rig(bench.namespace + "_right") as rig,
        NodeProcess(rig.namespace, bench.library, bench.folder / "right.log"),
    ):
        camera = SampleCamera(rig)
        camera.stream(colour(CAT), until=posed)
        path = str(photo_path("cameraman"))
        assert bench.call(Learn, name="cameraman", image_path=path, width=0.3).success
        (there,) = camera.stream(colour(MAN), until=posed).detections
        (here,) = bench.see(MAN).detections
        assert_at(there.pose.pose, MAN)
        assert here.tf_frame.split("/")[0] != there.tf_frame.split("/")[0]
        assert rig.call(Forget, name="cameraman").success
        bench.camera.stream(colour(MAN), until=lambda result: not result.detections)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_signals_end_the_node_cleanly_even_twice_and_during_a_lesson(bench, how):
    node = bench.start()
    bench.see(CAT)
    bench.request(Learn, name="cameraman", image_path=str(photo_path("cameraman")))
    time.sleep(0.02)
    earlier = node.log
    node.process.send_signal(how)
    assert node.stop(how) == 0
    assert "Traceback" not in node.log and "ERROR" not in node.log.removeprefix(earlier)
