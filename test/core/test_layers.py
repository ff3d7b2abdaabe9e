"""Imports point down, and only the ROS side imports ROS."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import ros_objrec

CORE = Path(ros_objrec.__file__).parent / "core"
# From the bottom up.
LAYERS = [
    *("api", "kernels", "geometry", "imaging", "io", "model", "library"),
    *("refine", "verify", "propose", "search", "resolve", "pipeline"),
    *("teaching", "recognizer", "tracking", "tracker", "world", "counting"),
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


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(CORE)))
def test_imports_point_down_and_never_to_ros(path):
    own = LAYERS.index(path.relative_to(CORE).with_suffix("").parts[0])
    for name in imports(path):
        root, *rest = name.split(".")
        if name == "ros_objrec":  # the kernels look along its path
            continue
        if root == "ros_objrec":
            assert rest[0] == "core" and LAYERS.index(rest[1]) <= own, name
        else:
            assert not root.startswith(("rcl", "ros", "cv_bridge", "tf2")), name
            assert not root.endswith(("_msgs", "_interfaces")), name


def test_only_the_entry_points_lie_loose():
    assert {path.stem for path in CORE.glob("[a-z]*.py")} == {"pipeline", "recognizer", "tracker"}


def test_no_modules_import_each_other_in_a_circle():
    paths = {
        ".".join(path.relative_to(CORE.parents[1]).with_suffix("").parts): path for path in SOURCES
    }
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    needs = {
        name: {each if each in paths else each.rpartition(".")[0] for each in imports(path)}
        for name, path in paths.items()
    }
    assert set(TopologicalSorter(needs).static_order()) >= set(paths)


def test_importing_the_core_allocates_next_to_nothing():
    code = """
import tracemalloc, cv2, numpy
tracemalloc.start()
import ros_objrec.core
print(tracemalloc.get_traced_memory()[1] - tracemalloc.get_traced_memory()[0])"""
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 10e6
