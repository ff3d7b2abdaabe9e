"""Objects in a fixed frame, from made-up detections whose errors are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ros_objrec.core import Alternative, Camera, Detection, Pose, Size
from ros_objrec.core.world import Numbering, Observation, World, memory, moved

CAMERA = Camera([[500, 0, 319.5], [0, 500, 239.5], [0, 0, 1]])
SIZE = Size(0.1, 0.15, 0.0)
CORNERS = np.array([(-1, 1, 0), (1, 1, 0), (1, -1, 0), (-1, -1, 0)]) * np.array(SIZE) / 2
SIGMAS = np.array([0.001, 0.001, 0.005, 0.01, 0.01, 0.003])
LIT, DARK = (np.full((480, 640), level, np.uint8) for level in (120, 5))


def placed(x, z=0.0, turn=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(turn).as_matrix(), (x, 0, z)
    return matrix


def box(x, z=1.0):
    return placed(x, z, (np.pi, 0, 0))


def detection(name, matrix, error=(0,) * 6, ambiguous=False, **fields):
    matrix = matrix.copy()
    matrix[:3, :3] = Rotation.from_rotvec(error[3:]).as_matrix() @ matrix[:3, :3]
    matrix[:3, 3] += error[:3]
    corners = CAMERA.project(CORNERS @ matrix[:3, :3].T + matrix[:3, 3])
    pose = Pose(matrix, np.diag(SIGMAS**2), ambiguous)
    return Detection(name, 1.0, corners, np.eye(3), size=SIZE, pose=pose, outline=corners, **fields)


class Robot:
    def __init__(self):
        self.world, self.stamp, self.random = World(), 0.0, np.random.default_rng(0)

    def look(self, things, camera=None, frames=1, image=LIT, depth=None, names=None, **fields):
        """Sees those of the (name, fixed_from_object) that lie in the image."""
        camera = np.eye(4) if camera is None else camera
        for _ in range(frames):
            found = [
                detection(
                    name, np.linalg.solve(camera, at), self.random.normal(0, SIGMAS), **fields
                )
                for name, at in things
            ]
            found = [each for each in found if (np.abs(each.corners - (320, 240)) < 320).all()]
            self.stamp += 0.1
            self.world.update(
                Observation.of(image, self.stamp, found, CAMERA, depth, names), camera
            )
        return self.world.objects


@pytest.fixture
def robot():
    return Robot()


def ids(objects):
    return [each.id for each in objects]


def test_a_drive_past_a_row_of_copies_and_back_keeps_each_once(robot):
    row = [("tea", box(0.12 * place)) for place in range(30)]
    for x in [*np.arange(-1, 4.5, 0.13), *np.arange(4.5, -1, -0.17)]:
        objects = robot.look(row, placed(x, 0, (0, 0.1 * np.sin(5 * x), 0)))
    assert ids(objects) == list(range(1, 31))
    for known, (_, truth) in zip(objects, row):
        assert known.pose.matrix[:3, 3] == pytest.approx(truth[:3, 3], abs=0.005)


def test_repeated_sightings_average_their_noise_and_claim_no_more_than_one(robot):
    (known,) = robot.look([("tea", box(0))], frames=200)
    assert abs(known.pose.matrix[2, 3] - 1) < SIGMAS[2] / 2
    assert (known.pose.covariance.diagonal() >= SIGMAS**2).all()


def test_shared_errors_stay_within_the_covariance():
    random, inside = np.random.default_rng(1), []
    for _ in range(100):
        world, shared = World(), random.normal(0, SIGMAS)
        for step, angle in enumerate(np.linspace(-0.5, 0.5, 8)):
            camera = placed(-np.sin(angle), 1 - np.cos(angle), (0, angle, 0))
            found = detection("tea", np.linalg.solve(camera, box(0)), shared)
            world.update(Observation.of(LIT, step, [found], CAMERA), camera)
        pose = world.objects[0].pose
        error = pose.matrix[:3, 3] - (0, 0, 1)
        inside.append(error @ np.linalg.solve(pose.covariance[:3, :3], error) < 7.81)
    assert np.mean(inside) >= 0.92


def test_a_covariance_turns_with_its_frame():
    pose = moved(detection("tea", box(0)).pose, placed(2, 0, (0, np.pi / 2, 0)))
    assert pose.matrix[:3, 3] == pytest.approx((3, 0, 0))
    assert np.sqrt(pose.covariance.diagonal()) == pytest.approx(SIGMAS[[2, 1, 0, 5, 4, 3]])


def test_an_empty_place_drops_its_object_which_gets_its_id_back(robot):
    robot.look([("tea", box(0)), ("rice", box(0.3))])
    assert ids(robot.look([("rice", box(0.3))], frames=5)) == [1, 2]
    assert ids(robot.look([("rice", box(0.3))], frames=200)) == [2]
    assert ids(robot.look([("tea", box(0)), ("rice", box(0.3))])) == [1, 2]


@pytest.mark.parametrize(
    "blind",
    [
        {"camera": placed(0, 0, (0, 1, 0))},
        {"camera": placed(0, 0, (0, np.pi, 0))},
        {"camera": placed(0.63)},
        {"camera": placed(0, -3)},
        {"camera": placed(0, 2, (0, np.pi, 0))},
        {"image": DARK},
        {"depth": np.full((480, 640), 0.6, np.float32)},
        {"names": ["rice"]},
    ],
    ids=["aside", "behind", "cut off", "far", "its back", "dark", "hidden", "not sought"],
)
def test_a_place_that_is_not_in_plain_view_keeps_its_object(robot, blind):
    robot.look([("tea", box(0))])
    (known,) = robot.look([], frames=30, **blind)
    assert known.sighting is None and known.last_seen == pytest.approx(0.1)


def test_another_object_in_front_hides_a_place(robot):
    robot.look([("tea", box(0))])
    assert ids(robot.look([("rice", box(0, 0.7))], frames=30)) == [1, 2]


@pytest.mark.parametrize("path", [[0.02], [0.4], np.arange(0, 0.4, 0.07)])
def test_a_moved_object_is_followed(robot, path):
    robot.look([("tea", box(0))], frames=30, track_id=1)
    for x in path:
        assert ids(robot.look([("tea", box(x))], track_id=1)) == [1]
    (known,) = robot.look([("tea", box(x))], frames=12, track_id=1)
    assert (known.id, known.pose.matrix[0, 3]) == (1, pytest.approx(x, abs=0.003))


def test_a_copy_that_appears_while_another_blinks_is_a_new_object(robot):
    robot.look([("tea", box(0))])
    robot.look([("tea", box(0.3))], frames=2)
    first, second = robot.look([("tea", box(0.3)), ("tea", box(0))])
    assert (first.pose.matrix[0, 3], second.pose.matrix[0, 3]) == pytest.approx((0, 0.3), abs=0.005)


@pytest.mark.parametrize(
    "doubt", [{"alternatives": (Alternative("rice", 0.5),)}, {"size_conflict": 0.2}]
)
def test_a_doubtful_name_neither_adds_nor_drops_an_object(robot, doubt):
    assert robot.look([("tea", box(0))], **doubt) == []
    robot.look([("tea", box(0))])
    assert ids(robot.look([("tea", box(0))], frames=30, **doubt)) == [1]


def test_an_orientation_is_ambiguous_until_one_sighting_is_not(robot):
    for ambiguous, expected in ((True, True), (False, False), (True, False)):
        (known,) = robot.look([("tea", box(0))], ambiguous=ambiguous)
        assert known.pose.ambiguous == expected


def test_memory_is_bounded_and_starts_again_with_time(robot, monkeypatch):
    monkeypatch.setattr(memory, "CAPACITY", 5)
    for place in range(8):
        objects = robot.look([("tea", box(2 * place))], placed(2 * place))
    assert ids(objects) == [4, 5, 6, 7, 8]
    robot.stamp = 0
    assert robot.look([]) == []


def test_numbers_are_few_and_stay_with_their_copies():
    numbering = Numbering()
    left, right = detection("tea", box(-0.2)), detection("tea", box(0.2))

    def numbers(stamp, *tracks):
        return numbering.numbers([replace(each, track_id=n) for each, n in tracks], stamp)

    assert [numbers(n, (each, n)) for n, each in enumerate([left, right, left], 1)] == [[1]] * 3
    assert numbers(4, (right, 4), (left, 3)) == [2, 1]
    assert numbers(6, (right, 5), (left, 6)) == [2, 1]  # after a blackout
    assert numbers(7, (left, 5), (right, 6)) == [2, 1]  # they changed places in view
    assert numbers(60, (left, 7)) == [1]
