"""Imports point down, and only the ROS side imports ROS."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import ros_objrec

CORE = Path(ros_objrec.__file__).parent / "core"
# From the bottom up. Whatever is not named here is a foundation, and imports none of these.
LAYERS = [
    "model",
    "library",
    "verify",
    "propose",
    "resolve",
    "search",
    "locate",
    "pipeline",
    "explanation",
    "teaching",
    "recognizer",
    "tracking",
    "tracker",
    "world",
    "counting",
]
SOURCES = sorted(set(CORE.rglob("*.py")) - {CORE / "__init__.py"})


def imports(path):
    package = ".".join(["ros_objrec", "core", *path.relative_to(CORE).parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def layer(part):
    return LAYERS.index(part) if part in LAYERS else -1


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(CORE)))
def test_imports_point_down_and_never_to_ros(path):
    own = layer(path.relative_to(CORE).with_suffix("").parts[0])
    for name in imports(path):
        root, *rest = name.split(".")
        if root == "ros_objrec":
            assert rest[0] == "core" and layer(rest[1]) <= own, name
        else:
            assert not root.startswith(("rcl", "ros", "cv_bridge", "tf2")), name
            assert not root.endswith(("_msgs", "_interfaces")), name


def test_every_layer_exists():
    assert {path.stem for path in CORE.iterdir()} >= set(LAYERS)
