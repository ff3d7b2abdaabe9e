"""Drive a differential base up to the poster on objrec/pose, with a level camera facing forwards.

It shows the geometry and avoids no obstacles; Nav2's docking server takes the same topic.
"""

import math
import sys
import time

import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from rclpy.duration import Duration
from rclpy.signals import SignalHandlerOptions
from scipy.spatial.transform import Rotation

STAND_OFF = 0.5  # metres from the poster at which to stop
LOOK_AHEAD = 0.4  # metres; less reaches the normal sooner, but may turn the poster out of view
ARRIVED = 0.02  # metres
TOP_SPEED = 0.2  # metres a second
LOST = 0.5  # seconds without a pose before the base stops
GIVE_UP = 20.0  # seconds


def command(poster: PoseStamped) -> Twist | None:
    """Steers at a point on the poster's normal, a little way ahead. None on arrival."""
    at, turn = poster.pose.position, poster.pose.orientation
    normal = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply([0, 0, 1])
    remaining = math.hypot(at.x, at.z) - STAND_OFF
    if remaining < ARRIVED:
        return None
    aim = STAND_OFF + remaining - LOOK_AHEAD
    twist = Twist()  # the optical frame has x to the right and z ahead
    twist.angular.z = -2 * math.atan2(at.x + aim * normal[0], at.z + aim * normal[2])
    twist.linear.x = min(TOP_SPEED, remaining + 0.05)
    return twist


rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # so that Ctrl-C can still stop the base
node = rclpy.create_node("dock_to_poster")
wheels = node.create_publisher(Twist, "cmd_vel", 1)
poses: list[PoseStamped] = []
node.create_subscription(PoseStamped, "objrec/pose", lambda pose: poses.append(pose), 1)

last_seen = time.monotonic()
try:
    while time.monotonic() - last_seen < GIVE_UP:
        rclpy.spin_once(node, timeout_sec=0.1)
        if poses:
            last_seen, twist = time.monotonic(), command(poses.pop())
            if twist is None:
                print("docked")
                sys.exit()
            wheels.publish(twist)
        elif time.monotonic() - last_seen > LOST:
            wheels.publish(Twist())
    sys.exit("The poster is not in view.")
finally:
    wheels.publish(Twist())
    wheels.wait_for_all_acked(Duration(seconds=1))
