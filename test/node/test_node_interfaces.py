"""Messages as other packages read and write them."""

import json
from pathlib import Path

import numpy as np
import pytest
from ament_index_python.packages import get_package_share_directory
from bench import rotation, xyz
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from ros_objrec.core import Detection, Pose, Size
from ros_objrec.core.io.encodings import decode_depth, decode_frame
from ros_objrec.core.teaching import read_mask
from ros_objrec.node.messages import box_centre, detection_message
from ros_objrec.node.requests import learn_options
from ros_objrec.node.wire import image_message
from ros_objrec.srv import Learn

UPSTREAM = {
    "vision_msgs/Detection2DArray": (
        "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
    ),
    "vision_msgs/Detection3DArray": (
        "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"
    ),
    "tf2_msgs/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
}


@pytest.mark.parametrize("kind", UPSTREAM)
def test_stand_ins_have_upstreams_type_hashes(kind):
    package, name = kind.split("/")
    share = Path(get_package_share_directory(package))
    if "stand_ins" not in share.parts:
        pytest.skip(f"{package} is upstream's own")
    hashes = json.loads((share / "msg" / f"{name}.json").read_text())["type_hashes"]
    assert hashes[0]["hash_string"] == f"RIHS01_{UPSTREAM[kind]}"


def test_any_rotation_survives_as_a_unit_quaternion():
    half_turns = np.pi * np.vstack([np.eye(3), np.zeros(3), np.ones(3) / 3**0.5])
    vectors = np.vstack([half_turns, np.random.default_rng(0).normal(0, 2, (100, 3))])
    for turn in Rotation.from_rotvec(vectors).as_matrix():
        matrix = np.eye(4)
        matrix[:3] = np.column_stack([turn, (1, 2, 3)])
        pose = Pose(matrix, np.eye(6), False)
        box = {"size": Size(1, 1, 0.4), "centre": (0, 0, -0.2)}
        found = Detection("a", 1, np.zeros((4, 2)), np.eye(3), pose=pose, visible=0.4, **box)
        message = detection_message(found)
        assert message.visible == 0.4
        quaternion = message.pose.pose.orientation
        assert np.linalg.norm([*xyz(quaternion), quaternion.w]) == pytest.approx(1)
        assert rotation(quaternion).as_matrix() == pytest.approx(turn)
        assert xyz(box_centre(message).position) == pytest.approx((matrix @ [0, 0, -0.2, 1])[:3])


@pytest.mark.parametrize("encoding", ["bgr8", "rgb8", "bgra8", "rgba8", "mono8"])
def test_cv_bridge_images_decode_to_the_same_pixels(bridge, encoding):
    shape = {"mono8": (30, 41), "bgr8": (30, 41, 3), "rgb8": (30, 41, 3)}.get(encoding, (30, 41, 4))
    message = bridge.cv2_to_imgmsg(np.random.default_rng(0).integers(0, 256, shape, "u1"), encoding)
    expected = bridge.imgmsg_to_cv2(message, encoding.replace("rgb", "bgr"))
    assert np.array_equal(decode_frame(message), expected)


def test_cv_bridge_compressed_and_depth_images_decode_the_same(bridge):
    random = np.random.default_rng(0)
    pixels = random.integers(0, 256, (30, 41, 3), "u1")
    assert np.array_equal(decode_frame(bridge.cv2_to_compressed_imgmsg(pixels, "png")), pixels)
    depth = random.integers(1, 5000, (30, 41), "u2")
    for message in map(bridge.cv2_to_imgmsg, (depth, depth / np.float32(1000))):
        assert decode_depth(message) == pytest.approx(depth / 1000)


def test_a_mask_reads_the_same_through_the_node():
    mask = np.zeros((8, 8, 4), np.uint8)
    mask[..., :3], mask[2:6, 2:5, 3] = 200, 255  # as an editor saves a cut-out
    grey = np.where(mask[..., 3], 250, 3).astype(np.uint8)  # and as JPEG leaves one
    for pixels, encoding in ((mask, "bgra8"), (grey, "mono8")):
        request = Learn.Request(mask=image_message(Header(), pixels, encoding))
        np.testing.assert_array_equal(read_mask(learn_options(request).mask), mask[..., 3] > 0)
