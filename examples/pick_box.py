"""Print where a suction cup should meet a taught box or can: pick_box.py NAME [BASE_FRAME]"""

import math
import sys

import cv2
import numpy as np
import rclpy
from geometry_msgs.msg import Point
from rclpy.action import ActionClient
from rclpy.utilities import remove_ros_args
from scipy.spatial.transform import Rotation

from ros_objrec.action import Find
from ros_objrec.msg import Detection

APPROACH = 0.10  # metres in front of the surface, where the straight move begins
CUP = 0.008  # metres: the cup's radius
STROKE = 0.03  # metres either way along the approach, which the cup's spring takes up
SLANT = math.radians(25)  # by which a can's wall may turn away under the cup's centre
FILLED = 0.9  # the share of its front that a measured box covers
TIMEOUT = 10.0  # seconds
NORMALS = {
    "front": (0, 0, 1),
    "back": (0, 0, -1),
    "right": (1, 0, 0),
    "left": (-1, 0, 0),
    "top": (0, 1, 0),
    "bottom": (0, -1, 0),
}


def xyz(point: Point) -> np.ndarray:
    return np.array([point.x, point.y, point.z])


def fills_its_front(found: Detection) -> bool:
    """A measured shape's front is its bounding box's, which an irregular thing leaves empty."""
    outline = np.array([(each.x, each.y) for each in found.outline.points], np.float32)
    front = found.corners.reshape(4, 2).astype(np.float32)
    common, _ = cv2.intersectConvexConvex(cv2.convexHull(outline), cv2.convexHull(front))
    solid = cv2.contourArea(outline) / cv2.contourArea(cv2.convexHull(outline))
    return min(common / cv2.contourArea(front), solid) > FILLED


def plan(result: Find.Result) -> tuple[np.ndarray, np.ndarray]:
    """The point to grasp and the normal there, in the result's frame."""
    found, pose = result.detection, result.detection.pose.pose
    axes = Rotation.from_quat([*xyz(pose.orientation), pose.orientation.w]).as_matrix()
    centre, half = xyz(pose.position) + axes @ xyz(found.centre), xyz(found.size) / 2
    if result.shape == "can":  # on its wall, where that faces the camera
        normal = (xyz(result.viewpoint) - centre) @ axes * (1, 0, 1)
        normal /= np.linalg.norm(normal)
        across = np.cross((0, 1, 0), normal)
        room = [(across, half[0] * math.sin(SLANT)), (np.eye(3)[1], half[1] - CUP)]
    elif result.shape == "flat" or fills_its_front(found):  # in the middle of that face
        normal = np.array(NORMALS[found.face], float)
        room = [(side, side @ half - CUP) for side in np.eye(3) if not side @ normal]
    else:
        sys.exit(f"{found.name} is neither a box nor a can; give its pose to a grasp planner.")
    covariance = axes.T @ found.pose.covariance.reshape(6, 6)[:3, :3] @ axes
    for direction, allowed in [*room, (normal, STROKE)]:
        if (error := 2 * math.sqrt(direction @ covariance @ direction)) > allowed:
            sys.exit(f"Nothing is safe to pick: it may be {error:.3f} m off, over {allowed:.3f} m.")
    return centre + axes @ (half * normal), axes @ normal


name, *base_frame = remove_ros_args()[1:]
rclpy.init()
node = rclpy.create_node("pick_box")
finder = ActionClient(node, Find, "objrec/find")
if not finder.wait_for_server(timeout_sec=10.0):
    sys.exit("The objrec node is not running.")

# The frame is newer than this goal, so it was taken after the arm came to rest.
sent = finder.send_goal_async(Find.Goal(name=name, timeout=TIMEOUT, frame_id="".join(base_frame)))
rclpy.spin_until_future_complete(node, sent)
ended = sent.result().get_result_async()
rclpy.spin_until_future_complete(node, ended)
result = ended.result().result
if not result.success:
    sys.exit(f"Nothing is safe to pick. {result.message}")

grasp, outwards = plan(result)
print("frame", result.header.frame_id)
print("approach", *(grasp + APPROACH * outwards).round(4))
print("grasp", *grasp.round(4))
