"""The fixed frame, the action find, and what keeps TF and ~/pose fit to act on."""

import time
from dataclasses import replace

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from bench import ASTRONAUT, CAT, COFFEE, assert_at, colour, xyz
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from demo.rig import FRAME_ID, raw
from demo.scene import Card, render
from ros_objrec.action import Find
from ros_objrec.msg import WorldObjectArray
from ros_objrec.node.wire import pose_message
from ros_objrec.srv import Forget

DISTANT = Card("astronaut", 0.24, (0.0, 0.0, 3.8), (0.1, 0.12, 0.0))  # its tilt is ambiguous
# The camera looks to the base's left, from a mast.
BASE_FROM_CAMERA = np.array([[1, 0, 0, 0.1], [0, 0, 1, 0], [0, -1, 0, 0.8], [0, 0, 0, 1.0]])


def link(header, parent, child, matrix):
    message, pose = TransformStamped(child_frame_id=child), pose_message(matrix)
    message.header = Header(stamp=header.stamp, frame_id=parent)
    shift, message.transform.rotation = message.transform.translation, pose.orientation
    shift.x, shift.y, shift.z = xyz(pose.position)
    return TFMessage(transforms=[message])


@pytest.fixture
def mast(bench):
    pytest.importorskip("tf2_ros", reason="tf2_ros is missing: apt has it, and the wheels do not")
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    static = bench.ros.create_publisher(TFMessage, "/tf_static", latched)
    static.publish(link(Header(), "base_link", FRAME_ID, BASE_FROM_CAMERA))
    return bench


def test_a_robot_drives_past_ten_objects_and_back(mast):
    random, shelf = np.random.default_rng(0), []
    for place, name in enumerate(random.choice(["astronaut", "cat"], 10)):
        card = Card(name, 0.24, (0.36 * place, *random.uniform((-0.1, 0.75), (0.1, 0.9))))
        card = replace(card, turn=tuple(random.uniform(-0.4, 0.4, 3)))
        shelf.append((name, BASE_FROM_CAMERA @ card.camera_from_object))
    mast.start("-p", "fixed_frame:=odom")
    heard, odometry = (
        mast.listen(WorldObjectArray, "objrec/objects"),
        mast.ros.create_publisher(TFMessage, "/tf", 100),
    )
    mast.diagnosed("No transform from", lambda: mast.see())
    seen = []
    for step, x in enumerate([*np.arange(-1, 4.3, 0.08), *np.arange(4.3, -1, -0.11)]):
        odom_from_base = np.eye(4)
        odom_from_base[:3, :3] = Rotation.from_rotvec([0, 0, 0.1 * np.sin(3 * x)]).as_matrix()
        odom_from_base[0, 3] = x
        cards = []
        for name, truth in shelf:
            pose = np.linalg.solve(odom_from_base @ BASE_FROM_CAMERA, truth)
            turn = Rotation.from_matrix(np.diag([1, -1, -1]) @ pose[:3, :3]).as_rotvec()
            if abs(pose[0, 3]) < 0.8:
                cards.append(Card(name, 0.24, tuple(pose[:3, 3]), tuple(turn)))
        image, header = raw(render(cards, seed=step)[0]), mast.camera.header()
        odom_from_base[:2, 3] += random.normal(0, 0.003, 2)  # the odometry's own errors
        yaw = Rotation.from_rotvec([0, 0, random.normal(0, 0.003)]).as_matrix()
        odom_from_base[:3, :3] = yaw @ odom_from_base[:3, :3]
        transform, late = link(header, "odom", "base_link", odom_from_base), step % 3 == 0
        if not late:
            odometry.publish(transform)
        assert mast.camera.answer(mast.camera.send(image, header=header))
        if late:
            odometry.publish(transform)
        assert mast.wait(lambda at=header.stamp: heard and heard[-1].header.stamp == at)
        seen.append(len(heard[-1].objects))
    objects = heard[-1].objects
    assert heard[-1].header.frame_id == "odom" and max(seen) == 10
    assert [(each.id, each.name) for each in objects] == list(enumerate((n for n, _ in shelf), 1))
    errors = [xyz(each.pose.pose.position) - at[:3, 3] for each, (_, at) in zip(objects, shelf)]
    print(f"{len(seen)} frames; errors in mm:", (1000 * np.linalg.norm(errors, axis=1)).round(1))
    assert np.linalg.norm(errors, axis=1).max() < 0.01
    assert not any(each.in_view for each in objects)
    frames = {each.tf_frame for result in mast.camera.results for each in result.detections}
    assert len(frames) <= 8


def test_find_answers_in_the_base_frame_also_after_time_has_gone_back(mast):
    mast.start()
    for stamp in (2000, 1000):
        header = Header(frame_id=FRAME_ID)
        header.stamp.sec = stamp
        mast.camera.header = lambda header=header: header
        _, ended, _ = mast.goal(Find, "find", name="cat", frame_id="base_link")
        mast.until(ended.done, colour(CAT))
        result, truth = ended.result().result, BASE_FROM_CAMERA @ CAT.camera_from_object
        assert result.header.frame_id == "base_link"
        assert xyz(result.detection.pose.pose.position) == pytest.approx(truth[:3, 3], abs=0.005)
        assert xyz(result.viewpoint) == pytest.approx(BASE_FROM_CAMERA[:3, 3])


def test_a_still_camera_is_its_own_fixed_frame(live):
    heard = live.listen(WorldObjectArray, "objrec/objects")

    def objects():
        return heard[-1].objects if heard else []

    live.set(fixed_frame=FRAME_ID)
    (first,) = live.until(objects, colour(CAT, COFFEE))
    assert first.in_view and first.tf_frame.endswith("/cat_1") and first.last_seen.sec
    assert_at(first.pose.pose, CAT)
    elsewhere = replace(CAT, position=(-0.15, 0.1, 0.7))
    live.until(lambda: objects()[0].pose.pose.position.x < 0, colour(elsewhere))
    assert [each.id for each in objects()] == [first.id]
    live.until(lambda: not objects(), colour())


def test_a_missing_transform_is_named_and_detections_go_on(live):
    live.set(fixed_frame="nowhere")
    assert "~/objects" in live.diagnosed("'nowhere'", lambda: live.see(CAT)).message
    _, ended, _ = live.goal(Find, "find", name="cat", timeout=1.5)
    live.until(ended.done, colour(CAT))
    assert "'nowhere'" in ended.result().result.message


def test_a_lone_object_keeps_its_tf_frame_through_blackouts(live):
    found = []
    for card in (CAT, CAT, replace(CAT, position=(-0.15, 0.1, 0.7))):
        live.set(enabled=False)  # which ends the tracks
        live.set(enabled=True)
        found += live.see(card).detections
    assert len({each.track_id for each in found}) == 3
    assert {each.tf_frame for each in found} == {f"{live.namespace[1:]}/objrec/cat_1"}


def test_pose_is_silent_about_an_ambiguous_orientation_and_says_so(live):
    heard = live.listen(PoseStamped, "objrec/pose")
    live.set(target="astronaut")
    assert live.see(DISTANT).detections[0].ambiguous
    live.diagnosed("~/pose is silent about 'astronaut'", lambda: live.see(DISTANT))
    assert not heard
    assert_at(live.hear(heard, ASTRONAUT)[1].pose, ASTRONAUT)


@pytest.mark.parametrize("setting", [{}, {"enabled": False}, {"objects": "cat"}])
def test_find_waits_for_a_pose_that_can_be_acted_on(live, setting):
    live.set(**setting)
    _, ended, feedback = live.goal(Find, "find", name="astronaut")
    for cards, why in (((CAT,), "not in view"), ((DISTANT,), "ambiguous")):
        live.until(lambda why=why: feedback and why in feedback[-1].message, colour(*cards))
    assert not ended.done() and feedback[-1].frames > 1
    live.until(ended.done, colour(ASTRONAUT, CAT))
    result = ended.result().result
    assert result.success and (result.header.frame_id, result.shape) == (FRAME_ID, "flat")
    assert_at(result.detection.pose.pose, ASTRONAUT)


def test_find_times_out_is_cancelled_and_refuses(live):
    live.set(enabled=False)
    handle, waiting, _ = live.goal(Find, "find", name="cat")
    for goal, why in (
        ({"name": "dog"}, "Not taught"),
        ({"name": "cat", "timeout": -1.0}, "timeout is -1"),
        ({"name": "cat", "timeout": 0.2}, "No new camera frame"),
    ):
        _, ended, _ = live.goal(Find, "find", **goal)
        assert live.wait(ended.done) and ended.result().status == GoalStatus.STATUS_ABORTED
        assert why in ended.result().result.message
        assert np.isnan(ended.result().result.detection.pose.pose.position.x)
    handle.cancel_goal_async()
    assert live.wait(waiting.done) and waiting.result().status == GoalStatus.STATUS_CANCELED
    assert live.wait(lambda: not live.ros.count_subscribers(f"{live.namespace}/camera/image_raw"))


def test_max_rate_caps_the_frames_that_are_processed(live):
    live.set(max_rate=4)
    live.camera.results.clear()
    started = time.monotonic()
    for _ in range(40):
        live.camera.send(colour(CAT))
        live.sleep(0.03)
    assert 2 <= len(live.camera.results) <= 4 * (time.monotonic() - started) + 2


def test_a_forgotten_object_leaves_the_world_and_a_stopping_node_ends_its_goals(bench):
    bench.start("-p", f"fixed_frame:={FRAME_ID}")
    heard = bench.listen(WorldObjectArray, "objrec/objects")
    bench.until(lambda: heard and heard[-1].objects, colour(CAT))
    assert bench.call(Forget, name="cat").success
    assert bench.wait(lambda: not heard[-1].objects)
    _, ended, feedback = bench.goal(Find, "find", name="astronaut")
    bench.until(lambda: feedback, colour())
    assert bench.node.stop() == 0
    assert bench.wait(ended.done, 5) and "shutting down" in ended.result().result.message


def test_simulated_time_may_stand_still_and_start_again(bench):
    clock = bench.ros.create_publisher(Clock, "/clock", 10)
    heard = bench.listen(WorldObjectArray, "objrec/objects")
    bench.start("-p", "use_sim_time:=true", "-p", f"fixed_frame:={FRAME_ID}")
    for second, card in ((500, CAT), (3, ASTRONAUT)):
        now = Time(sec=second)
        bench.camera.header = lambda now=now: Header(stamp=now, frame_id=FRAME_ID)

        def in_step(now=now):
            clock.publish(Clock(clock=now))
            return bench.reports and bench.reports[-1].header.stamp == now

        bench.until(in_step, colour(card))
        _, ended, _ = bench.goal(Find, "find", name=card.name)
        bench.until(ended.done, colour(card))
        assert ended.result().result.header.stamp == now
        assert [(each.name, each.last_seen) for each in heard[-1].objects] == [(card.name, now)]
    _, ended, _ = bench.goal(Find, "find", name="cat", timeout=0.2)
    assert bench.wait(ended.done) and not ended.result().result.success
