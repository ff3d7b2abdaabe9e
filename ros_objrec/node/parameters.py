"""The node's parameters: declared from dataclasses, and checked by name."""

from __future__ import annotations

import difflib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import Field, dataclass, fields, replace
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..core import ObjrecError, Settings
from ..core.api.names import check_name
from ..core.api.settings import setting
from ..core.io.camera_topics import DEPTH_TOLERANCE, OPTICAL_FRAMES

_ROS_OWN = ("use_sim_time", "start_type_description_service")
_CHOICES = {"rectified": ("auto", "true", "false"), "optical_frame": OPTICAL_FRAMES}


@dataclass(frozen=True)
class Options(Settings):
    """The core's settings, and what the node adds to them."""

    library: str = setting("", "Folder of learned objects; empty is $ROS_HOME/objrec.")
    enabled: bool = setting(True, "False pauses the node and unsubscribes from the images.")
    objects: tuple[str, ...] = setting((), "Look for these objects alone; empty for all.")
    target: str = setting("", "The object whose pose goes to ~/pose.")
    tracking: bool = setting(True, "Follow instances from frame to frame.")
    publish_tf: bool = setting(True, "Publish a TF frame for each instance with a pose.")
    fixed_frame: str = setting(
        "", "The TF frame in which ~/objects remembers what was seen; empty for none."
    )
    max_rate: float = setting(
        0.0, "Frames that are processed in a second, at most; 0 for no limit.", (0.0, 1000.0)
    )
    rectified: str = setting(
        "auto", "Whether the images are rectified: true, false, or auto to go by the topic's name."
    )
    optical_frame: str = setting(
        "auto",
        "Whose frame the images' frame_id is: the camera's own, that of the left camera of its "
        "stereo pair, or auto to go by the names and check them against the CameraInfo's.",
    )
    depth_tolerance: float = setting(
        DEPTH_TOLERANCE, "Seconds by which the stamps of depth and colour may differ.", (0.0, 1.0)
    )
    depth_wait: float = setting(
        0.03, "Seconds that a frame may wait for depth which has been on time.", (0.001, 1.0)
    )

    def __post_init__(self) -> None:
        """Values are checked one at a time as they arrive, by `_convert`."""

    @property
    def core(self) -> Settings:
        return Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})

    @property
    def folder(self) -> Path:
        home = Path(os.environ.get("ROS_HOME") or "~/.ros")
        return Path(self.library or home / "objrec").expanduser().absolute()


_DECLARED = {each.name: each for each in fields(Options)}


class NodeWithOverrides(Node):
    """Starts with every given parameter declared, so that misspelt ones can be seen."""

    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)

    def declare_parameters(self, namespace: str, parameters: list, *rest: Any, **named: Any) -> Any:
        # rclpy would declare them with fixed types, and `objects: []` has none.
        for name, *details in parameters:
            if name not in _ROS_OWN and details and isinstance(details[-1], ParameterDescriptor):
                details[-1].dynamic_typing = True
        return super().declare_parameters(namespace, parameters, *rest, **named)


class Parameters:
    """Keeps `options` equal to the node's parameters."""

    def __init__(self, node: NodeWithOverrides, on_change: Callable[[Options], None]) -> None:
        self._on_change = on_change
        given = {
            name: None if each.type_ == Parameter.Type.NOT_SET else each.value
            for name, each in node.get_parameters_by_prefix("").items()
            if name not in _ROS_OWN
        }
        for name in given:
            node.undeclare_parameter(name)
        self.unknown = sorted(given.keys() - _DECLARED.keys())
        _refuse_misspelt(self.unknown)
        self.options = Options(
            **{name: _convert(_DECLARED[name], given[name]) for name in given.keys() & _DECLARED}
        )
        for name, declared in _DECLARED.items():
            value = getattr(self.options, name)
            if isinstance(value, tuple):
                value = list(value) or [""]  # rclpy takes an empty list for an array of bytes
            node.declare_parameter(name, value, _describe(declared), ignore_override=True)
        node.add_on_set_parameters_callback(self._set)

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            changes = {
                each.name: _convert(_DECLARED[each.name], each.value)
                for each in parameters
                if each.name in _DECLARED
            }
        except ObjrecError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.options = replace(self.options, **changes)
        self._on_change(self.options)
        return SetParametersResult(successful=True)


def _refuse_misspelt(unknown: list[str]) -> None:
    """Other unknown keys pass, since a file under `/**` may hold those of other nodes."""
    for name in unknown:
        for meant in difflib.get_close_matches(name.lower(), [*_DECLARED, *_ROS_OWN], 1, 0.8):
            raise ObjrecError(f"There is no parameter {name!r}; did you mean {meant!r}?")


def _describe(declared: Field) -> ParameterDescriptor:
    return ParameterDescriptor(
        description=declared.metadata["description"],
        additional_constraints=_expected(declared),
        read_only=declared.name == "library",
        dynamic_typing=True,  # or rclpy refuses 2 for 2.0
    )


def _expected(declared: Field) -> str:
    kind = type(declared.default)
    if declared.name in _CHOICES:
        return "{}, {} or {}".format(*_CHOICES[declared.name])
    if kind in (int, float):
        low, high = declared.metadata["limits"]
        return f"a {'whole ' * (kind is int)}number from {low:g} to {high:g}"
    return {
        bool: "true or false",
        str: "text, in quotes if it looks like a number",
        tuple: "a list of names, in quotes if they look like numbers",
    }[kind]


def _convert(declared: Field, value: Any) -> Any:
    kind: type = type(declared.default)
    if declared.name in _CHOICES:
        if str(value).lower() in _CHOICES[declared.name]:
            return str(value).lower()
    elif kind is tuple:
        names = [value] if isinstance(value, str) else value or []
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return tuple(check_name(name) for name in names if name)
    elif kind in (int, float):
        low, high = declared.metadata["limits"]
        if isinstance(value, str):  # in quotes, or from a launch substitution
            with suppress(ValueError):
                value = float(value)
        if type(value) in (int, float) and low <= value <= high and kind(value) == value:
            return kind(value)
    elif type(value) is kind:
        return check_name(str(value)) if declared.name == "target" and value else value
    raise ObjrecError(f"The parameter {declared.name} is {value!r}; give {_expected(declared)}.")
