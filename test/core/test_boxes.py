import numpy as np
import pytest
from alignments import BOX, covers, degrees_off, placed, posed, shape_of, turn

from ros_objrec.core.api.errors import ObjrecError
from ros_objrec.core.api.records import Size
from ros_objrec.core.model.box import FACE_AXES, object_from_face, object_size
from ros_objrec.core.model.view import FACES
from ros_objrec.core.resolve import locate

FRONT_ONLY = BOX._replace(thickness=0.0)
CORNER_VIEW = posed(0.9, 50, axis=1.0)  # shows the front, the right and the top


def seen(pose, faces, **options):
    return [placed(pose, BOX, face=face, **options) for face in faces]


def shifted(pose, *offset):
    moved = pose.copy()
    moved[:3, 3] += pose[:3, :3] @ offset
    return moved


@pytest.mark.parametrize(
    ("face", "top_left", "top_right"),
    [
        ("front", (-0.1, 0.14, 0), (0.1, 0.14, 0)),
        ("back", (0.1, 0.14, -0.07), (-0.1, 0.14, -0.07)),
        ("left", (-0.1, 0.14, -0.07), (-0.1, 0.14, 0)),
        ("right", (0.1, 0.14, 0), (0.1, 0.14, -0.07)),
        ("top", (-0.1, 0.14, -0.07), (0.1, 0.14, -0.07)),
        ("bottom", (-0.1, -0.14, 0), (0.1, -0.14, 0)),
    ],
)
def test_faces_lie_as_documented(face, top_left, top_right):
    shape = shape_of(BOX, face)
    corners = np.c_[shape.corners, np.ones(4)] @ object_from_face(BOX, shape).T
    assert np.allclose(corners[:2], [top_left, top_right])
    assert np.linalg.det(FACE_AXES[face]) == pytest.approx(1)


@pytest.mark.parametrize("face", FACES)
def test_any_face_alone_gives_the_pose_of_the_box(face):
    truth = posed(0.7)
    truth[:3, :3] = turn(0.3, 0.2, 0.5) @ FACE_AXES[face].T
    (instance,) = locate(seen(truth, [face]), True)
    assert instance.detection.face == face
    assert np.allclose(instance.detection.pose.matrix, truth, atol=1e-6)


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize("taught", [BOX, None])
def test_faces_of_one_box_are_one_detection(calibrated, taught):
    placements = seen(CORNER_VIEW, ["top", "right", "front"], taught=taught)
    (instance,) = locate(placements, calibrated)
    assert instance.detection.face == "front"
    assert instance.placements == tuple(placements[index] for index in instance.indices)
    assert len(instance.placements) == 3
    assert (instance.detection.pose is not None) == bool(calibrated and taught)


@pytest.mark.parametrize("offset", [(0.2, 0, 0), (0, 0, -0.07), (0, 0.28, 0)])
def test_touching_boxes_stay_two(offset):
    other = shifted(CORNER_VIEW, *offset)
    for first, second in (["front", "top"], ["top", "right"]), (["front"], ["top"]):
        instances = locate(seen(CORNER_VIEW, first) + seen(other, second), True)
        assert len(instances) == 2
        for instance, truth in zip(instances, [CORNER_VIEW, other]):
            assert np.allclose(instance.detection.pose.matrix, truth, atol=1e-6)


def test_a_second_face_settles_a_flip_and_the_joint_covariance_is_true():
    rng, truth, covered = np.random.default_rng(0), posed(6.0, 45, axis=np.pi / 2), []
    assert locate(seen(truth, ["front"], noise=0.5), True)[0].detection.pose.ambiguous
    for _ in range(200):
        (instance,) = locate(seen(truth, ["front", "right"], rng=rng, noise=0.5), True)
        assert not instance.detection.pose.ambiguous
        assert degrees_off(instance.detection.pose, truth) < 5
        covered.append(covers(instance.detection.pose, truth))
    assert 0.9 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize(
    ("existing", "face", "width", "thickness", "expected"),
    [
        (None, "front", None, None, None),
        (None, "left", 0, 0, None),
        (None, "front", 0.2, None, FRONT_ONLY),
        (None, "back", 0.2, 0.07, BOX),
        (None, "right", 0.2, 0.07, BOX),
        (FRONT_ONLY, "front", None, 0.07, BOX),
        (FRONT_ONLY, "back", None, None, FRONT_ONLY),
        (FRONT_ONLY, "left", None, None, BOX),
        (FRONT_ONLY, "left", 0.07, None, BOX),
        (FRONT_ONLY, "left", 0.2, 0.07, BOX),
        (FRONT_ONLY, "top", 0.2, None, BOX),
        (BOX, "right", 0.072, None, BOX),
        (BOX, "bottom", 0.203, 0.069, BOX),
    ],
)
def test_pictures_give_the_size(existing, face, width, thickness, expected):
    size = object_size(existing, shape_of(BOX, face), width, thickness)
    assert size == (expected and pytest.approx(expected))


@pytest.mark.parametrize(
    ("existing", "face", "width", "thickness", "words"),
    [
        (None, "front", None, 0.07, "needs a width"),
        (None, "front", 0.2, -0.07, "positive"),
        (None, "front", 0.2, 70, "in metres"),
        (None, "left", 0.07, None, "front with its width first"),
        (None, "top", 0.2, 0.07, "front with its width first"),
        (BOX, "front", 0.3, None, "width of 0.3 m contradicts"),
        (BOX, "left", 0.12, None, "width of 0.12 m contradicts"),
        (BOX, "top", None, 0.1, "thickness of 0.1 m contradicts"),
        (Size(0.2, 0.28, 0.12), "left", None, None, "0.12 x 0.28 m"),
        (Size(0.2, 0.2), "back", None, None, "0.2 x 0.2 m"),
    ],
)
def test_contradictions_are_refused(existing, face, width, thickness, words):
    with pytest.raises(ObjrecError, match=words):
        object_size(existing, shape_of(BOX, face), width, thickness)
