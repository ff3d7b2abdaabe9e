"""Learn, forget, list and detect, by service, by the client class and by the command."""

import array
import signal
import subprocess
import sys

import numpy as np
import pytest
from bench import (
    ASTRONAUT,
    CAT,
    assert_at,
    call_while_streaming,
    colour,
    millimetres,
    names,
    view,
    xyz,
)
from sensor_msgs.msg import CompressedImage, Image

from demo.rig import FRAME_ID, camera_info, compressed, raw
from demo.scene import Card, photo, photo_path
from ros_objrec.core import ObjrecError
from ros_objrec.node.client import NodeClient
from ros_objrec.srv import Detect, Forget, Learn, List

MAN = Card("cameraman", 0.3, (0.0, 0.0, 0.6), (0.2, 0.35, 0.05))
PATH = str(photo_path("cameraman"))


@pytest.mark.parametrize("source", ["image_path", "image", "compressed"])
def test_learn_then_see_then_forget(live, source):
    pictures = {"image": raw(photo("cameraman")), "compressed": compressed(photo("cameraman"))}
    reply = live.call(Learn, name="cameraman", width=0.3, **{source: pictures.get(source, PATH)})
    assert reply.success and reply.quality > 0.5, reply.message
    assert (reply.size.x, reply.size_source, len(reply.picture.data)) == (0.3, "given", 0)
    assert_at(live.see(MAN).detections[0].pose.pose, MAN)
    assert live.call(Forget, name="cameraman").success
    assert names(live.camera.answer(live.camera.send(colour(MAN)))) == []


def test_learn_from_the_camera_with_corners_takes_its_size_from_depth(live):
    corners = MAN.corners().ravel().tolist()
    live.see(CAT, depth=millimetres(CAT))
    live.sleep(0.05)  # or that depth is within the tolerance of the next frame
    reply = call_while_streaming(
        live, Learn, colour(MAN), millimetres(MAN), name="cameraman", corners=corners
    )
    assert reply.success and reply.size_source == "depth", reply.message
    assert xyz(reply.size) == pytest.approx([0.3, 0.3, 0], abs=0.003)
    assert reply.outline == pytest.approx(corners, abs=0.5)
    elsewhere = Card("cameraman", 0.3, (0.1, -0.05, 0.8), (-0.3, -0.2, 0.6))
    assert_at(live.see(elsewhere).detections[0].pose.pose, elsewhere)
    assert live.call(Forget, name="cameraman").success


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "", "image_path": PATH}, "no name"),
        ({"name": "cat", "image_path": PATH}, "replace"),
        ({"width": -1.0, "image_path": PATH}, "width"),
        ({"width": float("nan"), "image_path": PATH}, "width"),
        ({"corners": [1.0, 2.0, 3.0], "image_path": PATH}, "corners"),
        ({"face": "inside", "image_path": PATH}, "face"),
        ({"image_path": PATH + ".missing"}, ".missing"),
        ({"image_path": PATH, "image": raw(photo("cat"))}, "only one"),
        ({"image": Image(width=64, height=64, step=192, encoding="bgr8")}, "cut short"),
        ({"compressed": CompressedImage(data=array.array("B", b"no picture"))}, "JPEG"),
        ({"image": raw(np.full((200, 200), 128, np.uint8), "mono8")}, "picture"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(live, fields, cause):
    reply = live.call(Learn, **{"name": "new", **fields})
    assert not reply.success and cause in reply.message
    assert list(live.call(List).names) == ["astronaut", "cat", "coffee"]


def test_list_and_forget(live):
    reply = live.call(List)
    assert [each.size_source for each in reply.objects] == ["given", "given", "none"]
    assert (reply.library, list(reply.problems)) == (str(live.library), [])
    refusal = live.call(Forget, name="dog")
    assert not refusal.success and "dog" in refusal.message


def test_a_burst_is_answered_in_full_and_applied_in_order(live):
    small = compressed(photo("cameraman")[::3, ::3])
    assert not live.call(Forget, name="dog").success
    assert not live.call(Learn, compressed=small).success
    live.node.process.send_signal(signal.SIGSTOP)  # so that it finds them all waiting
    try:
        calls = [live.request(Learn, name=f"man {n}", compressed=small) for n in range(26)]
        calls += [live.request(Forget, name=f"man {n}") for n in reversed(range(26))]
        calls += [live.request(Learn, name="man 0", compressed=small)]
    finally:
        live.node.process.send_signal(signal.SIGCONT)
    assert live.wait(lambda: all(call.done() for call in calls), 120)
    assert [call.result().message for call in calls if not call.result().success] == []
    assert list(live.call(List).names) == ["astronaut", "cat", "coffee", "man 0"]
    assert live.call(Forget, name="man 0").success


def test_a_forget_does_not_overtake_a_learn_with_a_picture(live):
    for _ in range(3):
        calls = [live.request(Learn, name="man", image=raw(photo("cameraman")))]
        calls += [live.request(Forget, name="man")]
        assert live.wait(lambda calls=calls: all(call.done() for call in calls))
        assert [call.result().success for call in calls] == [True, True]


def test_detect_in_a_given_image(live):
    both = colour(ASTRONAUT, CAT)
    reply = live.call(Detect, image=both, camera_info=camera_info(), objects=["cat"])
    assert names(reply) == ["cat"]
    assert_at(reply.detections[0].pose.pose, CAT)
    # The live camera's calibration must not be lent to another camera's picture.
    reply = live.call(Detect, compressed=compressed(view(CAT)[0]))
    assert [(each.name, each.has_pose) for each in reply.detections] == [("cat", False)]
    nothing = live.call(Detect, image_path=PATH)
    assert nothing.success and nothing.message and not nothing.detections
    assert "dog" in live.call(Detect, image=both, objects=["dog"]).message


def test_detect_passes_over_a_frame_that_was_taken_before_the_request(live):
    old = live.camera.header()
    future = live.request(Detect)
    live.call(List)
    live.camera.answer(live.camera.send(colour(ASTRONAUT), header=old))
    assert live.wait(lambda: live.camera.send(colour(CAT), millimetres(CAT)) and future.done())
    assert names(future.result()) == ["cat"]


def test_detect_works_while_paused(live):
    live.set(enabled=False)
    live.camera.results.clear()
    reply = call_while_streaming(live, Detect, colour(CAT), millimetres(CAT))
    assert reply.header.frame_id == FRAME_ID and not live.camera.results
    assert_at(reply.detections[0].pose.pose, CAT)


def test_the_client_gives_the_cores_records(live):
    data = photo_path("cameraman").read_bytes()
    with NodeClient(live.node.name, timeout=30) as client:
        corners = [(10, 20), (410, 320)]
        report = client.learn("Émile's box", data, width=0.2, corners=corners, margins="keep")
        assert report.info.size == pytest.approx((0.2, 0.15, 0), abs=0.001)
        assert report.picture.shape[1] / report.picture.shape[0] == pytest.approx(4 / 3, abs=0.01)
        assert report.info in client.objects
        with pytest.raises(ObjrecError, match="replace"):
            client.learn("Émile's box", data)
        assert client.is_taught("Émile's box", data)
        assert not client.is_taught("cat", data) and not client.is_taught("dog", data)
        client.forget("Émile's box")
        assert client.names == ["astronaut", "cat", "coffee"]
    with NodeClient("/absent", timeout=0.2) as client, pytest.raises(ObjrecError, match="No node"):
        client.forget("cat")


def test_the_command_teaches_a_running_node(live):
    def objrec(*arguments):
        command = [sys.executable, "scripts/objrec", *arguments, "--node", live.node.name]
        root = photo_path("cat").parents[1]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout

    objrec("learn", PATH, "--width", "0.3")
    assert "cameraman" in objrec("list")
    assert_at(live.see(MAN).detections[0].pose.pose, MAN)
    objrec("forget", "cameraman")
    assert "cameraman" not in live.call(List).names


def test_a_learned_object_survives_a_kill(bench):
    node = bench.start()
    assert bench.call(Learn, name="cameraman", image_path=PATH, width=0.3).success
    node.stop(signal.SIGKILL)
    bench.start()
    assert_at(bench.see(MAN).detections[0].pose.pose, MAN)
