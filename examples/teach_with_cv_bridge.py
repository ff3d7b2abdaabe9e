"""Teach an object from an OpenCV image: teach_with_cv_bridge.py NAME PICTURE WIDTH"""

import sys

import cv2
import rclpy
from cv_bridge import CvBridge
from rclpy.utilities import remove_ros_args

from ros_objrec.srv import Learn

name, path, width = remove_ros_args()[1:]
rclpy.init()
node = rclpy.create_node("teacher")
client = node.create_client(Learn, "objrec/learn")
if not client.wait_for_service(timeout_sec=10.0):
    sys.exit("The objrec node is not running.")

image = CvBridge().cv2_to_imgmsg(cv2.imread(path), encoding="bgr8")
future = client.call_async(Learn.Request(name=name, image=image, width=float(width)))
rclpy.spin_until_future_complete(node, future)
print(future.result().message)
sys.exit(not future.result().success)
