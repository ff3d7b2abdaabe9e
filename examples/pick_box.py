"""Print where a suction cup should meet a taught box: pick_box.py NAME"""

import math
import sys

import numpy as np
import rclpy
from rclpy.utilities import remove_ros_args
from scipy.spatial.transform import Rotation

from ros_objrec.msg import Detection
from ros_objrec.srv import Detect

APPROACH = 0.10  # metres in front of the face, where the straight move begins
TOLERANCE = 0.005  # metres of position error that the cup forgives


def safe_to_pick(box: Detection) -> bool:
    variances = box.pose.covariance.reshape(6, 6).diagonal()[:3]
    doubtful = box.ambiguous or box.alternatives
    return box.has_pose and not doubtful and 2 * math.sqrt(variances.max()) < TOLERANCE


(name,) = remove_ros_args()[1:]
rclpy.init()
node = rclpy.create_node("pick_box")
client = node.create_client(Detect, "objrec/detect")
if not client.wait_for_service(timeout_sec=10.0):
    sys.exit("The objrec node is not running.")

# The frame is newer than this request, so it was taken after the arm came to rest.
future = client.call_async(Detect.Request(objects=[name]))
rclpy.spin_until_future_complete(node, future)
reply = future.result()
boxes = [box for box in reply.detections if safe_to_pick(box)]
if not boxes:
    sys.exit(f"Nothing is safe to pick. {reply.message}")

pose = min(boxes, key=lambda box: box.pose.pose.position.z).pose.pose
at, turn = pose.position, pose.orientation
grasp = np.array([at.x, at.y, at.z])
outwards = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply([0, 0, 1])
print("frame", reply.header.frame_id)
print("approach", *(grasp + APPROACH * outwards).round(4))
print("grasp", *grasp.round(4))
