"""Starts the node on a camera's topics, and the web page and RViz if asked."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage
from launch_ros.utilities import prefix_namespace

ARGUMENTS = {
    "image": ("/camera/image_raw", "Image or CompressedImage topic"),
    "camera_info": ("", "CameraInfo topic; by default the one beside the image"),
    "depth": ("", "Depth topic, aligned to the image; by default none"),
    "namespace": ("", "Namespace of the node"),
    "library": ("", "Folder of learned objects; by default $ROS_HOME/objrec"),
    "params_file": ("", "Parameter file, such as a copy of config/objrec.yaml"),
    "use_sim_time": ("", "true to follow /clock"),
    "ui": ("false", "true to serve the web page"),
    "ui_host": ("127.0.0.1", "The page's address; any but loopback needs the token that it prints"),
    "ui_port": ("8340", "The page's port"),
    "rviz": ("false", "true to open RViz on the results"),
}


def nodes(context: LaunchContext) -> list[ExecuteProcess]:
    """An argument that is left empty overrides nothing, so the parameter file keeps its say."""
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    clock = [{"use_sim_time": is_true(given, "use_sim_time")}] if given["use_sim_time"] else []
    parameters: list = []
    if given["params_file"]:
        # launch_ros would only warn of a missing file, and start with the defaults.
        parameters.append(Path(given["params_file"]).expanduser().resolve(strict=True))
    if given["library"]:
        folder = LaunchConfiguration("library")
        parameters.append({"library": ParameterValue(folder, value_type=str)})
    topics = [(name, given[name]) for name in ("image", "camera_info", "depth") if given[name]]
    started = [
        Node(
            package="ros_objrec",
            executable="objrec_node",
            name="objrec",
            namespace=given["namespace"] or None,
            parameters=parameters + clock,
            remappings=topics,
            output="screen",
        )
    ]
    if is_true(given, "ui"):
        # A launch file that includes this one may have pushed a namespace of its own.
        pushed = context.launch_configurations.get("ros_namespace")
        node = f"{prefix_namespace(pushed, given['namespace'] or None) or ''}/objrec"
        command = [ExecutableInPackage("objrec", "ros_objrec"), "ui", "--node", node]
        command += ["--host", given["ui_host"], "--port", given["ui_port"]]
        started.append(ExecuteProcess(cmd=command, name="objrec_ui", output="screen"))
    if is_true(given, "rviz"):
        layout = Path(get_package_share_directory("ros_objrec"), "config", "objrec.rviz")
        started.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=given["namespace"] or None,
                arguments=["-d", str(layout)],
                parameters=clock,
            )
        )
    return started


def is_true(given: dict[str, str], name: str) -> bool:
    if given[name].lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"{name} is {given[name]!r}; give true or false")
    return given[name].lower() in ("true", "1")


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
