"""Parameters: from files, at run time, and in the documents that list them."""

from dataclasses import fields
from pathlib import Path

import pytest
import yaml
from bench import ASTRONAUT, CAT, colour
from rcl_interfaces.srv import DescribeParameters

from demo.scene import Card
from ros_objrec.node.parameters import Options

ROOT = Path(__file__).resolve().parents[2]
NAMES = [each.name for each in fields(Options)]


def start_with(bench, *lines):
    file = bench.folder / "params.yaml"
    file.write_text("/**:\n  ros__parameters:\n" + "".join(f"    {line}\n" for line in lines))
    return bench.start("--params-file", str(file))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("min_scor: 0.5", "'min_scor'; did you mean 'min_score'?"),
        ("min_score: 50", "min_score is 50; give a number from 0 to 1"),
        ("target: 0123", "target is 83; give text, in quotes"),
        ("objects: [cat", "check the arguments and the parameter file"),
    ],
)
def test_a_bad_parameter_file_stops_the_node_with_the_cause(bench, line, message):
    node = start_with(bench, line)
    assert node.process.wait(30) == 2
    assert message in node.log


def test_a_file_as_people_write_it(bench):
    lines = ["threads: 2.0", "min_score: 0", "rectified: false", "objects: []", "max_speed: 3"]
    node = start_with(bench, *lines, "use_sim_time: true", 'depth_wait: "0.05"')
    bench.diagnosed("Nobody publishes")  # although no simulated clock ticks
    assert "Ignoring parameters that this node lacks: max_speed." in node.log


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("threads", 1.5),
        ("threads", True),
        ("min_score", float("nan")),
        ("min_score", "0,5"),
        ("enabled", "maybe"),
        ("rectified", "sometimes"),
        ("objects", [1, 2]),
        ("library", "/elsewhere"),
    ],
)
def test_a_wrong_value_is_refused_by_name(live, name, value):
    (result,) = live.set(**{name: value})
    assert not result.successful and name in result.reason


def test_whole_numbers_serve_as_floats_and_take_effect(live):
    half_hidden = colour(CAT, Card("gravel", 0.14, (0.21, -0.1, 0.6)))  # so it scores under 1
    assert live.see(CAT, image=half_hidden).detections
    assert live.set(min_score=1)[0].successful
    assert not live.camera.answer(live.camera.send(half_hidden)).detections
    assert live.set(min_score=0)[0].successful
    assert live.see(CAT, image=half_hidden).detections


def test_every_parameter_is_described_listed_and_documented(live):
    reply = live.call(DescribeParameters, "objrec/describe_parameters", names=NAMES)
    assert [bool(each.description) for each in reply.descriptors] == [True] * len(NAMES)
    listed = yaml.safe_load((ROOT / "config/objrec.yaml").read_text())["/**"]["ros__parameters"]
    assert listed == {each.name: each.default for each in fields(Options)} | {"objects": [""]}
    manual = (ROOT / "docs/ros.md").read_text()
    assert [name for name in NAMES if f"| `{name}` |" not in manual] == []


def test_by_default_one_thread_does_the_arithmetic(bench, monkeypatch):
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.delenv(variable, raising=False)
    node = bench.start("-p", "tracking:=false")
    bench.see(ASTRONAUT, CAT)
    default = node.status("Threads")
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        monkeypatch.setenv(variable, "1")
    node = bench.start("-p", "tracking:=false")
    bench.see(ASTRONAUT, CAT)
    assert default == node.status("Threads")
