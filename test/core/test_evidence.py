"""No name and no pose without evidence in this very frame."""

import cv2
import numpy as np
import pytest
from solid_scenes import DIAMETER, WAY_ROUND, can, carton, frame, label, seen_from
from staging import CAMERA, colour, labelled, put, shot, taught, wall

from ros_objrec.core import Recognizer, Tracker

BOX = carton()
POSE = seen_from(BOX, 25, 20)


@pytest.fixture(scope="module")
def measured():
    recognizer, (image, depth, mask) = Recognizer(), frame(BOX, POSE)
    recognizer.learn("box", image, camera=CAMERA, depth=depth, mask=mask)
    return recognizer


@pytest.mark.parametrize("turn", [0, 4])
@pytest.mark.parametrize("sides", [("rocket", "cat") * 3, (None,) * 6], ids=["other", "blank"])
def test_a_track_loses_its_name_with_its_print(measured, sides, turn):
    tracker, named = Tracker(measured), []
    for number in range(8):
        mesh = BOX if number < 3 else carton(sides)
        image, depth, _ = frame(mesh, seen_from(BOX, 25 + turn * number, 20), seed=number)
        named.append(len(tracker.update(image, number / 30, CAMERA, depth)))
    assert named == [1, 1, 1, 0, 0, 0, 0, 0]


def test_a_flat_track_reads_its_print_again_when_one_word_changes():
    tracker, near = Tracker(taught({"mild": labelled("MILD")})), []
    for number, word in enumerate(["MILD"] * 3 + ["HOT"] * 3):
        image = shot(put(wall(), labelled(word), size=260, tilt=3 * number)[0], number)
        near += [each.near for each in tracker.update(image, number / 30, CAMERA, near=True)]
    assert near == [False] * 3 + [True] * 3


def test_a_blank_solid_with_print_on_it_is_another_thing():
    blank, recognizer = carton((None,) * 6), Recognizer()
    image, depth, mask = frame(BOX, POSE)
    mostly_blank = frame(blank, POSE)[0]
    mostly_blank[210:290, 270:350] = image[210:290, 270:350]
    recognizer.learn("box", mostly_blank, camera=CAMERA, depth=depth, mask=mask)
    assert [each.name for each in recognizer.detect(mostly_blank, CAMERA, depth)] == ["box"]
    assert recognizer.detect(image, CAMERA, depth) == []


@pytest.mark.parametrize("with_depth", [False, True])
def test_visible_is_the_share_that_nothing_covers(measured, with_depth):
    image, depth, mask = frame(BOX, POSE)
    for edge in (0, 290, 320):
        image[:, :edge], depth[:, :edge] = wall(name="gravel")[:, :edge], 0.25
        (found,) = measured.detect(image, CAMERA, depth if with_depth else None)
        assert found.visible == pytest.approx(mask[:, edge:].sum() / mask.sum(), abs=0.13)


def test_what_lies_outside_the_frame_is_not_visible():
    image = shot(put(wall(), colour("astronaut"), centre=(600, 240), tilt=0, roll=0)[0])
    (found,) = taught().detect(image)
    assert found.visible == pytest.approx(0.7, abs=0.1)


def test_a_cans_second_label_is_named_like_its_first():
    first, second = (
        np.hstack([label(("cat",)), cv2.resize(labelled(word), (300, 380)), label(("coffee",))])
        for word in ("MILD", "HOT")
    )
    recognizer, options = Recognizer(), {"width": WAY_ROUND, "diameter": DIAMETER}
    recognizer.learn("soup", first, **options)
    views = [frame(can(each), seen_from(can(), 10, 10, 0.3))[0] for each in (first, second)]
    assert [len(recognizer.detect(each, CAMERA)) for each in views] == [1, 0]
    image, depth, mask = frame(can(second), seen_from(can(), 0, 0, 0.3))
    recognizer.learn("soup", image, camera=CAMERA, depth=depth, mask=mask, add_view=True)
    assert [len(recognizer.detect(each, CAMERA)) for each in views] == [1, 1]


def test_one_search_gives_both_the_detections_and_the_reason(measured):
    for image in frame(BOX, POSE)[0], wall():
        found, why = measured.examine(image, CAMERA)
        assert [each.name for each in found] == [e.name for e in measured.detect(image, CAMERA)]
        assert why == measured.explain(image, CAMERA)
