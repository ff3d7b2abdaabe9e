"""Lets the tests import from the checkout, and leaves out the node's where ROS is missing."""

import sys
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

HAS_NODE = all(find_spec(module) for module in ("rclpy", "ros_objrec.srv"))
collect_ignore = [] if HAS_NODE else ["node"]

if HAS_NODE:
    from demo.rig import isolate

    isolate()


def pytest_report_header():
    return [] if HAS_NODE else ["test/node is left out: it needs ROS, as scripts/test sets up"]
