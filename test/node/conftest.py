import itertools
import os

import pytest
from bench import Bench, teach_samples

_numbers = itertools.count()


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A library with the astronaut and the cat, and the coffee without a width."""
    return teach_samples(tmp_path_factory.mktemp("samples"))


def _bench(tmp_path_factory, samples):
    return Bench(f"/test_{os.getpid()}_{next(_numbers)}", tmp_path_factory.mktemp("node"), samples)


@pytest.fixture
def bench(tmp_path_factory, samples):
    """For a test that starts its own node."""
    with _bench(tmp_path_factory, samples) as fresh:
        yield fresh


@pytest.fixture(scope="module")
def shared(tmp_path_factory, samples):
    with _bench(tmp_path_factory, samples) as running:
        running.start()
        yield running


@pytest.fixture
def live(shared):
    """A node that the module's tests share, with its defaults and an empty scene before each."""
    shared.reset()
    yield shared
    assert shared.node.process.poll() is None, shared.node.log


@pytest.fixture
def bridge():
    reason = "ROS 2's cv_bridge is missing: apt has it, and the rclpy wheels do not"
    return pytest.importorskip("cv_bridge", reason=reason).CvBridge()
