"""detect.launch.py under launch_testing."""

import json
import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

pytest.importorskip(
    "launch_testing", reason="launch_testing comes with a ROS installation; it has no wheel"
)

from ament_index_python.packages import get_package_share_directory
from geometry_msgs.msg import PoseStamped
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_testing import post_shutdown_test
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes

from demo.rig import Rig, SampleCamera, raw
from demo.scene import Card, photo_path, render
from ros_objrec.srv import Learn, List

NAMESPACE = f"/launched_{os.getpid()}"


@pytest.mark.launch_test
def generate_test_description():
    folder = Path(tempfile.mkdtemp())
    (folder / "params.yaml").write_text("/**:\n  ros__parameters:\n    target: cat\n")
    arguments = {
        "image": f"{NAMESPACE}/camera/image_color",
        "depth": f"{NAMESPACE}/aligned_depth",
        "namespace": NAMESPACE,
        "library": str(folder / "my: objects"),
        "params_file": str(folder / "params.yaml"),
        "use_sim_time": "false",
        "ui": "true",
        "ui_port": "0",
    }
    file = Path(get_package_share_directory("ros_objrec"), "launch", "detect.launch.py")
    launched = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(file)), launch_arguments=arguments.items()
    )
    return LaunchDescription([launched, ReadyToTest()]), {"folder": folder}


class TestRunning(unittest.TestCase):
    def test_every_argument_reaches_the_node(self, folder):
        with Rig(NAMESPACE) as rig:
            assert rig.call(List).library == str(folder / "my: objects")
            # Without a width, a pose needs the depth topic and the calibration beside the image.
            assert rig.call(Learn, name="cat", image_path=str(photo_path("cat"))).success
            poses = rig.listen(PoseStamped, "objrec/pose")
            camera = SampleCamera(rig, "camera/image_color")
            frame, depth = render([Card("cat", 0.3, (0.0, 0.0, 0.7))])
            for _ in range(200):
                camera.publish("aligned_depth", raw(depth, "32FC1"), camera.send(raw(frame)))
                if rig.wait(lambda: poses, 0.1):
                    break
            assert poses[0].pose.position.z == pytest.approx(0.7, abs=0.007)

    def test_the_page_is_served_on_that_node(self, proc_output):
        proc_output.assertWaitFor("The page is at", stream="stdout", timeout=30)
        said = "".join(event.text.decode() for event in proc_output)
        address = re.search(r"http://127\.0\.0\.1:\d+/", said)[0]
        for _ in range(60):  # each waits half a second for a frame
            with build_opener(ProxyHandler({})).open(f"{address}api/live") as reply:
                live = json.load(reply)
            if live["level"] != "absent":
                break
        assert live["title"] == f"{NAMESPACE}/objrec" and live["library_version"]


@post_shutdown_test()
class TestEnded(unittest.TestCase):
    def test_the_node_and_the_page_exit_cleanly(self, proc_info, folder):
        shutil.rmtree(folder)
        assertExitCodes(proc_info)
