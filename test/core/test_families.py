"""Many taught variants of one product, and many views of one face."""

import cv2
import numpy as np
import pytest
from staging import colour, labelled, put, shot, taught, wall

from ros_objrec.core import Tracker

WORDS = ("MILD", "WILD", "HOT", "BBQ", "MILK", "SILK", "MINT", "LIME")


@pytest.fixture(scope="module")
def sauces():
    return taught({word: labelled(word) for word in WORDS} | {"cat": colour("cat")})


@pytest.mark.parametrize("word", WORDS)
@pytest.mark.parametrize("conditions", [{}, {"blur": 5, "gain": 0.5}])
def test_each_variant_gets_its_own_name(sauces, word, conditions):
    (found,) = sauces.detect(shot(put(wall(), labelled(word), size=230)[0], **conditions))
    assert (found.name, found.alternatives) == (word, ())


def test_a_monochrome_frame_tells_them_apart_too(sauces):
    frame = cv2.cvtColor(shot(put(wall(), labelled("SILK"), size=230)[0]), cv2.COLOR_BGR2GRAY)
    assert [found.name for found in sauces.detect(frame)] == ["SILK"]


def test_an_untaught_variant_is_a_near_match(sauces):
    (found,) = sauces.detect(shot(put(wall(), labelled("ZEST"), size=230)[0]), near=True)
    assert found.near


def test_a_hidden_difference_leaves_all_as_alternatives(sauces):
    frame = put(wall(), labelled("HOT"), size=260, tilt=0, roll=0)[0]
    frame[290:] = wall(name="gravel")[290:]
    tracker = Tracker(sauces)
    for number in range(3):
        (found,) = tracker.update(shot(frame, number), number / 30)
        assert {found.name, *(each.name for each in found.alternatives)} == set(WORDS)


def test_a_swap_under_a_track_is_named_at_once(sauces):
    tracker, names = Tracker(sauces), []
    for number, word in enumerate(["MILD"] * 3 + ["BBQ"] * 2):
        frame = shot(put(wall(), labelled(word), size=230)[0], number)
        names += [found.name for found in tracker.update(frame, number / 30)]
    assert names == ["MILD"] * 3 + ["BBQ"] * 2


def test_the_first_of_a_family_can_be_forgotten():
    recognizer = taught({word: labelled(word) for word in WORDS[:3]})
    recognizer.forget("MILD")
    recognizer.learn("BBQ", labelled("BBQ"))
    for word in ("MILD", "WILD", "BBQ"):
        found = recognizer.detect(shot(put(wall(), labelled(word), size=230)[0]))
        assert [each.name for each in found] == [word] * (word != "MILD")


def test_a_view_with_another_print_is_found_among_many():
    recognizer, other = taught({"book": colour("astronaut")}), colour("astronaut").copy()
    other[200:] = cv2.resize(colour("coffee"), other[200:].shape[1::-1])
    for picture in (*(np.uint8(colour("astronaut") * gain) for gain in (0.9, 0.7, 0.5)), other):
        recognizer.learn("book", picture, add_view=True)
    for picture in (colour("astronaut"), other):
        assert [each.name for each in recognizer.detect(shot(put(wall(), picture)[0]))] == ["book"]
