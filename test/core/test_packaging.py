"""What would break an installation, but no other test."""

import ast
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]


def test_no_test_module_skips_as_it_is_imported():
    """launch_testing's plugin imports each module early, and a skip there cancels its folder."""
    skipping = {
        path.parent.name
        for path in (ROOT / "test").rglob("test_*.py")
        for statement in ast.parse(path.read_text("utf-8")).body
        if not isinstance(statement, (ast.FunctionDef, ast.ClassDef))
        and any(word in ast.unparse(statement) for word in ("importorskip", "allow_module_level"))
    }
    assert skipping == {"launch"}  # which skips only where that plugin is missing


def test_the_large_image_profile_leaves_the_network_to_ros():
    profile = ElementTree.parse(ROOT / "config" / "fastdds_large_images.xml")
    assert [kind.text for kind in profile.findall(".//{*}type")] == ["SHM"]
    assert profile.find(".//{*}useBuiltinTransports") is None
