"""Cans by their diameter: from the label, and from photos."""

import cv2
import numpy as np
import pytest
from solid_scenes import (
    DIAMETER,
    WAY_ROUND,
    can,
    error,
    frame,
    inside_out,
    label,
    overlap,
    seen_from,
)
from staging import CAMERA, MATRIX, labelled

from ros_objrec.core import Camera, ObjrecError, Recognizer, Tracker

CAN = can()
INSIDE = inside_out(CAN)  # which fills in for the lid
GREY = np.full((480, 640, 3), 150, np.uint8)


@pytest.fixture(scope="module")
def soup():
    recognizer = Recognizer()
    recognizer.learn("soup", label(), width=WAY_ROUND, diameter=DIAMETER)
    return recognizer


def photo(turn, rise=0):
    image, _, mask = frame(CAN, seen_from(CAN, turn, rise, 0.3), GREY)
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return image[top : top + height, left : left + width]


@pytest.mark.parametrize("turn", [0, 70, 180, 255])
def test_a_label_is_found_on_the_can_from_any_side(soup, turn):
    pose = seen_from(CAN, turn, 20, roll=turn + 30, shift=(0.03, -0.02))
    image, _, mask = frame(CAN, pose)
    (found,) = soup.detect(image, CAMERA)
    assert error(CAN, found.pose.matrix, pose) < 0.002
    assert not found.pose.ambiguous
    assert overlap(found.outline, mask | frame(INSIDE, pose)[2]) > 0.95
    assert found.size == pytest.approx((DIAMETER, WAY_ROUND * 380 / 900, DIAMETER))
    assert found.centre == pytest.approx((0, 0, -DIAMETER / 2))


def test_the_homography_takes_the_labels_centre_to_the_origin(soup):
    pose = seen_from(CAN, 20, 10)
    (found,) = soup.detect(frame(CAN, pose)[0], CAMERA)
    centre = cv2.perspectiveTransform(np.array([[[449.5, 189.5]]]), found.homography)[0, 0]
    np.testing.assert_allclose(centre, CAMERA.project(pose[:3, 3]), atol=1)


def test_without_a_calibration_there_is_an_outline_and_no_pose(soup):
    image, _, mask = frame(CAN, seen_from(CAN, 30, 0))
    (found,) = soup.detect(image)
    assert found.pose is None
    assert overlap(found.outline, mask) > 0.85


def test_a_distorting_lens_costs_no_accuracy(soup):
    camera, pose = Camera(MATRIX, (-0.3, 0.1, 0, 0, 0)), seen_from(CAN, 0, 10, shift=(0.11, 0.05))
    places = camera.undistort(np.ascontiguousarray(np.indices((640, 480), np.float32).T))
    (found,) = soup.detect(cv2.remap(frame(CAN, pose)[0], places, None, cv2.INTER_CUBIC), camera)
    assert error(CAN, found.pose.matrix, pose) < 0.002


def test_copies_are_found_once_each(soup):
    poses = [seen_from(CAN, 100 * x, 10, 0.5, shift=(0.13 * x, 0)) for x in (-1, 0, 1)]
    image = None
    for pose in poses:
        image = frame(CAN, pose, image)[0]
    found = sorted(soup.detect(image, CAMERA), key=lambda each: each.outline[:, 0].mean())
    assert len(found) == 3
    assert all(error(CAN, each.pose.matrix, pose) < 0.004 for each, pose in zip(found, poses))


def test_a_can_of_another_size_is_a_near_match_where_depth_shows_it(soup):
    image, depth, _ = frame(CAN, seen_from(CAN, 0, 10))
    assert soup.detect(image, CAMERA, depth * 1.3) == []
    (found,) = soup.detect(image, CAMERA, depth * 1.3, near=True)
    assert found.size_conflict == pytest.approx(1.3 * DIAMETER, rel=0.02)
    assert found.pose.matrix[2, 3] == pytest.approx(1.3 * 0.36, rel=0.02)


def test_another_flavour_is_a_near_match():
    def flavour(*panel):
        picture = label()
        picture[:, 300:600] = cv2.resize(labelled(*panel), (300, 380), interpolation=3)
        return picture

    recognizer = Recognizer()
    recognizer.learn("mild", flavour("MILD"), width=WAY_ROUND, diameter=DIAMETER)
    image = frame(can(flavour("HOT", (20, 130, 20))), seen_from(CAN, 10, 10))[0]
    (found,) = recognizer.detect(image, CAMERA, near=True)
    assert found.near and found.differences


def test_print_that_repeats_is_ambiguous():
    picture = cv2.resize(label(("astronaut", "coffee") * 2), (900, 380), interpolation=3)
    recognizer = Recognizer()
    recognizer.learn("twice", picture, width=WAY_ROUND, diameter=DIAMETER)
    (found,) = recognizer.detect(frame(can(picture), seen_from(CAN, 40, 10))[0], CAMERA)
    assert found.pose.ambiguous


def test_a_photo_gives_the_pose_within_its_covariance():
    recognizer = Recognizer()
    assert recognizer.learn("soup", photo(0), diameter=DIAMETER).info.shape == "can"
    pose = seen_from(CAN, 35, 20, roll=60)
    (found,) = recognizer.detect(frame(CAN, pose)[0], CAMERA)
    offset = (found.pose.matrix - pose)[:3, 3]
    assert error(CAN, found.pose.matrix, pose) < 0.012
    assert offset @ np.linalg.solve(found.pose.covariance[:3, :3], offset) < 12


def test_more_photos_go_round(tmp_path):
    recognizer = Recognizer(tmp_path)
    for turn in (0, 45, 90, 135):
        recognizer.learn("soup", photo(turn), diameter=DIAMETER, add_view=turn > 0)
    pose = seen_from(CAN, 150, 10)
    for each in (recognizer, Recognizer(tmp_path)):
        (found,) = each.detect(frame(CAN, pose)[0], CAMERA)
        assert error(CAN, found.pose.matrix, pose) < 0.015
    with pytest.raises(ObjrecError, match="No known part"):
        recognizer.learn("soup", cv2.flip(photo(250), 1), add_view=True)


def test_a_can_in_a_camera_frame_has_its_pose_reported():
    pose = seen_from(CAN, 0, 0, 0.35, shift=(0.06, 0))
    image, depth, mask = frame(CAN, pose)
    report = Recognizer().learn("soup", image, diameter=DIAMETER, mask=mask, camera=CAMERA)
    assert report.info.size.height == pytest.approx(WAY_ROUND * 380 / 900, rel=0.04)
    centre = (0, 0, -DIAMETER / 2, 1)
    assert np.linalg.norm((report.pose - pose) @ centre) < 0.012
    with pytest.raises(ObjrecError, match=r"Depth measures the marked can as 0\.0(79|8\d) m"):
        Recognizer().learn("soup", image, diameter=0.05, mask=mask, camera=CAMERA, depth=depth)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"width": 0.4, "diameter": 0.08}, "cannot fit a diameter"),
        ({"diameter": 66}, "Give it in metres"),
        ({"diameter": -1}, "positive number"),
        ({"width": 0.08, "diameter": 0.08}, "that of the flat label"),
        ({"diameter": 0.08, "thickness": 0.02}, "Only boxes"),
        ({"diameter": 0.08, "pose": np.eye(4)}, "goes with add_view"),
    ],
)
def test_refusals_name_their_cause_and_keep_nothing(tmp_path, options, cause):
    recognizer = Recognizer(tmp_path)
    with pytest.raises(ObjrecError, match=cause):
        recognizer.learn("soup", label(), **options)
    assert recognizer.names == Recognizer(tmp_path).names == []


def test_an_accepted_print_is_named_as_well_as_the_first():
    other = label()
    other[200:330, 370:530] = cv2.resize(labelled("HOT", (20, 130, 20))[-140:], (160, 130))
    recognizer, pose = Recognizer(), seen_from(CAN, 10, 10)
    size = recognizer.learn("soup", label(), width=WAY_ROUND, diameter=DIAMETER).info.size
    tracker, image = Tracker(recognizer), frame(can(other), pose)[0]
    (found,) = tracker.update(image, 0.0, CAMERA, near=True)
    assert found.near
    report = recognizer.learn("soup", image, corners=found.corners, camera=CAMERA, add_view=True)
    assert report.info.size == pytest.approx(size)
    assert [len(tracker.update(image, n / 30, CAMERA)) for n in range(1, 9)][-3:] == [1, 1, 1]
    assert len(recognizer.detect(frame(CAN, pose)[0], CAMERA)) == 1


def test_depth_places_a_can_that_is_steep_or_partly_hidden():
    pose = seen_from(CAN, 0, 40, 0.4, roll=15)
    image, depth, mask = frame(CAN, pose)
    mask[:, :290] = False
    options = {"diameter": DIAMETER, "mask": mask, "camera": CAMERA, "depth": depth}
    report = Recognizer().learn("soup", image, **options)
    assert error(CAN, report.pose, pose) < 0.004
    assert report.info.size.height == pytest.approx(WAY_ROUND * 380 / 900, rel=0.06)


@pytest.mark.parametrize("hidden", [0.2, 0.35])
def test_a_can_whose_width_is_cut_off_is_refused_by_colour(hidden):
    pose = seen_from(CAN, 0, 30)
    image, _, side = frame(CAN, pose, GREY)
    mask = side | frame(INSIDE, pose)[2]
    image[mask & ~side] = 200
    left, _, width, _ = cv2.boundingRect(mask.view(np.uint8))
    options = {"diameter": DIAMETER, "mask": mask, "camera": CAMERA}
    assert Recognizer().learn("soup", image, **options).pose[2, 3] == pytest.approx(
        pose[2, 3], abs=0.015
    )
    image[:, : left + int(hidden * width)] = mask[:, : left + int(hidden * width)] = 0
    with pytest.raises(ObjrecError, match="whole can"):
        Recognizer().learn("soup", image, **options)
