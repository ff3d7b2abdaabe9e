"""What the node publishes for a frame."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from bench import ASTRONAUT, CAT, COFFEE, assert_at, colour, named, names, rotation, view, xyz
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from demo.rig import FRAME_ID, bayer, raw
from demo.scene import photo
from ros_objrec.core.io.encodings import decode_frame
from ros_objrec.msg import DetectionArray
from ros_objrec.srv import Detect

FAR_CAT = replace(CAT, position=(-0.2, 0.12, 0.85))


def test_detections_give_the_outline_and_the_pose(live):
    result = live.see(ASTRONAUT, CAT)
    assert result.header.frame_id == FRAME_ID
    for card in (ASTRONAUT, CAT):
        found = named(result, card.name)
        assert_at(found.pose.pose, card)
        assert np.abs(found.corners.reshape(4, 2) - card.corners()).max() < 1.5
        rows, columns = photo(card.name).shape[:2]
        last = found.homography.reshape(3, 3) @ [columns - 0.5, rows - 0.5, 1]
        assert last[:2] / last[2] == pytest.approx(found.corners[4:6], abs=0.1)
        assert np.linalg.eigvalsh(found.pose.covariance.reshape(6, 6)).min() > 0
    assert xyz(named(result, "astronaut").size) == pytest.approx([0.24, 0.24, 0.06])


def test_an_object_without_a_size_has_nan_for_a_pose(live):
    found = named(live.see(COFFEE), "coffee")
    pose = found.pose.pose
    assert not found.has_pose and not found.tf_frame
    assert np.isnan([*xyz(pose.position), pose.orientation.w, *found.pose.covariance]).all()
    live.diagnosed("'coffee' has no pose", lambda: live.camera.send(colour(COFFEE)))


def test_an_object_that_leaves_is_gone_in_the_same_frame(live):
    live.see(CAT)
    assert names(live.camera.answer(live.camera.send(colour()))) == []


def test_a_near_match_reaches_only_its_own_outputs(live):
    live.set(target="astronaut")
    near = live.listen(DetectionArray, "objrec/near_matches")
    kinds = {
        "pose": PoseStamped,
        "detections_2d": Detection2DArray,
        "detections_3d": Detection3DArray,
    }
    pose, flat, solid = (live.listen(kind, f"objrec/{name}") for name, kind in kinds.items())
    transforms, recoloured = (
        live.listen(TFMessage, "/tf"),
        raw(view(ASTRONAUT)[0][..., ::-1].copy()),
    )
    result = live.camera.stream(
        recoloured, until=lambda _: near and near[-1].detections and flat and solid
    )
    (found,) = near[-1].detections
    assert (found.name, found.near, found.tf_frame) == ("astronaut", True, "")
    assert found.track_id and found.differences[0].points
    assert_at(found.pose.pose, ASTRONAUT)
    live.diagnosed("only a near match", lambda: live.camera.send(recoloured))
    assert not any(each.detections for each in (result, *flat, *solid))
    assert pose == transforms == []
    reply = live.call(Detect, image=recoloured)
    assert ([each.name for each in reply.near_matches], names(reply)) == (["astronaut"], [])
    assert "print differs" in reply.message


def test_vision_msgs(live):
    flat = live.listen(Detection2DArray, "objrec/detections_2d")
    solid = live.listen(Detection3DArray, "objrec/detections_3d")
    result, boxes = live.hear(flat, ASTRONAUT, COFFEE)
    by_name = {each.results[0].hypothesis.class_id: each for each in boxes.detections}
    assert sorted(by_name) == ["astronaut", "coffee"]
    box, corners = by_name["coffee"].bbox, COFFEE.corners()
    assert by_name["coffee"].id == str(named(result, "coffee").track_id)
    assert (box.size_x, box.size_y) == pytest.approx(np.ptp(corners, axis=0), abs=2)
    assert box.center.position.x - box.size_x / 2 == pytest.approx(corners[:, 0].min(), abs=2)

    (box,) = live.hear(solid, ASTRONAUT, COFFEE)[1].detections
    assert_at(box.results[0].pose.pose, ASTRONAUT)
    behind = ASTRONAUT.camera_from_object @ [0, 0, -0.03, 1]
    assert xyz(box.bbox.center.position) == pytest.approx(behind[:3], abs=0.004)
    assert xyz(box.bbox.size) == pytest.approx([0.24, 0.24, 0.06])


def test_copies_keep_their_own_tf_frames_while_they_move(live):
    heard = live.listen(TFMessage, "/tf")
    frames = []
    for step in range(4):
        near = replace(CAT, position=(0.17 - 0.01 * step, -0.11, 0.7))
        result, message = live.hear(heard, near, FAR_CAT)
        links = sorted(message.transforms, key=lambda link: link.transform.translation.z)
        frames.append([link.child_frame_id for link in links])
        assert xyz(links[0].transform.translation) == pytest.approx(near.position, abs=0.007)
    assert frames == [frames[0]] * 4 and len(set(frames[0])) == 2
    found = min(result.detections, key=lambda found: found.pose.pose.position.z)
    assert found.tf_frame == frames[0][0] == f"{live.namespace[1:]}/objrec/cat_{found.tf_frame[-1]}"
    assert sorted(frame[-2:] for frame in frames[0]) == ["_1", "_2"]
    assert rotation(links[0].transform.rotation).as_matrix() == pytest.approx(
        near.camera_from_object[:3, :3], abs=0.03
    )


def test_pose_stays_with_one_copy_of_the_target_and_is_silent_without_it(live):
    heard = live.listen(PoseStamped, "objrec/pose")
    live.set(target="cat")
    assert_at(live.hear(heard, FAR_CAT)[1].pose, FAR_CAT)
    assert_at(live.hear(heard, FAR_CAT, CAT)[1].pose, FAR_CAT)
    other = live.see(ASTRONAUT)
    assert_at(live.hear(heard, CAT)[1].pose, CAT)
    assert other.header not in [pose.header for pose in heard]


def test_markers(live):
    heard = live.listen(MarkerArray, "objrec/markers")
    clear, box, label = live.hear(heard, CAT, COFFEE)[1].markers
    assert (clear.action, box.type, label.text) == (Marker.DELETEALL, Marker.CUBE, "cat")
    assert_at(box.pose, CAT)
    assert box.scale.x == pytest.approx(0.24) and box.scale.z > 0
    assert [each.action for each in live.hear(heard)[1].markers] == [Marker.DELETEALL]


def test_debug_image_draws_on_the_object_alone(live):
    drawn = decode_frame(live.hear(live.listen(Image, "objrec/debug_image"), CAT)[1])
    changed = (drawn != view(CAT)[0]).any(axis=2)
    x, y = CAT.corners()[2].round().astype(int)
    assert changed[y - 2 : y + 3, x - 2 : x + 3].any() and not changed[:, :250].any()


@pytest.mark.parametrize("encoding", ["rgb8", "mono8", "mono16", "bayer_rggb8"])
def test_encodings(live, encoding):
    bgr = view(CAT)[0]
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    pixels = {"rgb8": bgr[:, :, ::-1], "mono8": grey, "mono16": grey * np.uint16(257)}
    result = live.see(
        CAT, image=raw(pixels[encoding], encoding) if encoding in pixels else bayer(bgr)
    )
    assert_at(result.detections[0].pose.pose, CAT)


def test_time_running_backwards_starts_new_tracks(live):
    before = live.see(CAT).detections[0].track_id
    assert live.see(CAT).detections[0].track_id == before
    header = Header(frame_id=FRAME_ID)
    header.stamp.sec = 1000
    result = live.camera.answer(live.camera.send(colour(CAT), header=header))
    assert result.detections[0].track_id not in (0, before)


def test_objects_limits_the_search(live):
    live.see(ASTRONAUT, CAT)
    live.set(objects=["cat", "dog"])
    assert names(live.camera.answer(live.camera.send(colour(ASTRONAUT, CAT)))) == ["cat"]
    live.diagnosed("not taught: ['dog']")


def test_without_tracking_copies_still_get_distinct_frames(live):
    live.set(tracking=False)
    found = live.see(CAT, FAR_CAT).detections
    assert [each.track_id for each in found] == [0, 0]
    assert found[0].tf_frame != found[1].tf_frame
    live.set(publish_tf=False)
    assert live.see(CAT).detections[0].tf_frame == ""


def test_a_paused_node_unsubscribes_and_resumes(live):
    live.set(enabled=False)
    assert live.wait(lambda: not live.ros.count_subscribers(f"{live.namespace}/camera/image_raw"))
    assert live.camera.answer(live.camera.send(colour(CAT)), 0.3) is None
    live.set(enabled=True)
    assert names(live.see(CAT)) == ["cat"]
