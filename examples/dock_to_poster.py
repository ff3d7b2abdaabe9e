"""Drive a differential base up to a poster: dock_to_poster.py [NAME]

The camera is level and faces forwards. This shows the geometry, and avoids no obstacles.
"""

import math
import sys
import time

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args
from scipy.spatial.transform import Rotation

from ros_objrec.msg import Detection, DetectionArray

STAND_OFF = 0.5  # metres from the poster at which to stop
LOOK_AHEAD = 0.4  # metres; less reaches the normal sooner, but may turn the poster out of view
ARRIVED = 0.02  # metres
TOP_SPEED = 0.2  # metres a second
LOST = 0.5  # seconds without a pose before the base stops
GIVE_UP = 20.0  # seconds


def command(poster: Detection) -> Twist | None:
    """Steers at a point on the poster's normal, a little way ahead. None on arrival."""
    at, turn = poster.pose.pose.position, poster.pose.pose.orientation
    normal = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply([0, 0, 1])
    remaining = math.hypot(at.x, at.z) - STAND_OFF
    if remaining < ARRIVED:
        return None
    # From afar the normal may be in doubt. The position is not, so then head straight for that.
    aim = 0.0 if poster.ambiguous else STAND_OFF + remaining - LOOK_AHEAD
    twist = Twist()  # the optical frame has x to the right and z ahead
    twist.angular.z = -2 * math.atan2(at.x + aim * normal[0], at.z + aim * normal[2])
    twist.linear.x = min(TOP_SPEED, remaining + 0.05)
    return twist


def drive(twist: Twist) -> None:
    message = TwistStamped(twist=twist)
    message.header.stamp, message.header.frame_id = node.get_clock().now().to_msg(), "base_link"
    wheels.publish(message if stamped else twist)


def look(result: DetectionArray) -> None:
    copies = [each for each in result.detections if each.name == name]
    if sure := [each for each in copies if each.has_pose and not each.alternatives]:
        poses.append(min(sure, key=lambda each: each.pose.pose.position.z))


(name,) = remove_ros_args()[1:] or ["dock"]
rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # so that Ctrl-C can still stop the base
node = rclpy.create_node("dock_to_poster")
stamped = node.declare_parameter("stamped", True).value  # false for a base that takes a plain Twist
wheels = node.create_publisher(TwistStamped if stamped else Twist, "cmd_vel", 1)
poses: list[Detection] = []
node.create_subscription(DetectionArray, "objrec/detections", look, 1)

last_seen = time.monotonic()
try:
    while time.monotonic() - last_seen < GIVE_UP:
        rclpy.spin_once(node, timeout_sec=0.1)
        if poses:
            last_seen, twist = time.monotonic(), command(poses.pop())
            if twist is None:
                print("docked")
                sys.exit()
            drive(twist)
        elif time.monotonic() - last_seen > LOST:
            drive(Twist())
    sys.exit("The poster is not in view.")
finally:
    drive(Twist())
    wheels.wait_for_all_acked(Duration(seconds=1))
