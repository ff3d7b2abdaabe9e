"""Learning, replacing, adding views and forgetting, in memory and on disk."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from staging import CAMERA, colour, labelled, miss, put, shot, taught, wall

from ros_objrec.core import ObjrecError, Recognizer
from ros_objrec.core.library import Library
from ros_objrec.core.teaching.features_cache import FEATURES_VERSION, upgrade


def names_in(recognizer, picture, **place):
    return [found.name for found in recognizer.detect(shot(put(wall(), picture, **place)[0]))]


def test_the_report_says_what_was_learned():
    report = Recognizer().learn("astronaut", colour("astronaut"), width=0.2)
    assert (report.quality, report.info.method, report.info.size_source) == (1, "points", "given")
    assert "0.200 x 0.200 m" in report.message


@pytest.mark.parametrize(
    "picture",
    [
        np.full((300, 300, 3), 128, np.uint8),
        np.tile(np.arange(256, dtype=np.uint8), (200, 1)),
        np.tile(np.repeat(np.uint8([0, 255]), 10), (300, 15)),
        np.random.default_rng(0).integers(0, 256, (8, 8), np.uint8),
        np.random.default_rng(0).integers(0, 256, (20, 3000), np.uint8),
    ],
)
def test_a_picture_that_could_never_be_found_is_refused(picture):
    recognizer = Recognizer()
    with pytest.raises(ObjrecError):
        recognizer.learn("nothing", picture)
    assert recognizer.names == []


def test_replace_and_forget():
    recognizer = taught({"thing": colour("cat")})
    with pytest.raises(ObjrecError, match="replace"):
        recognizer.learn("thing", colour("coffee"))
    with pytest.raises(ObjrecError, match="never be found"):
        recognizer.learn("thing", np.zeros((99, 99), np.uint8), replace=True)
    assert names_in(recognizer, colour("cat")) == ["thing"]
    recognizer.learn("thing", colour("coffee"), replace=True)
    assert (names_in(recognizer, colour("cat")), names_in(recognizer, colour("coffee"))) == (
        [],
        ["thing"],
    )
    recognizer.forget("thing")
    assert (recognizer.names, names_in(recognizer, colour("coffee"))) == ([], [])
    with pytest.raises(ObjrecError, match="thing"):
        recognizer.forget("thing")


def test_duplicates_and_look_alikes_are_reported():
    recognizer = taught({"mild": labelled("MILD"), "cat": colour("cat")})
    ((name, score),) = recognizer.learn("wild", labelled("WILD")).look_alikes
    assert name == "mild"
    assert 0.7 < score < 1
    smaller = cv2.resize(colour("cat"), None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)
    assert recognizer.learn("kitten", smaller).look_alikes == (("cat", 1.0),)


def test_a_picture_that_is_the_same_upside_down_is_flagged():
    half = colour("coffee")
    card = np.vstack([half, half[::-1, ::-1]])
    framed = np.pad(colour("cat") // 3, ((0, 0), (90, 90), (0, 0)), constant_values=255)
    recognizer = taught({"card": card, "framed": framed})
    for picture, ambiguous in ((card, True), (framed, False)):
        (found,) = recognizer.detect(shot(put(wall(), picture, tilt=35)[0]), CAMERA)
        assert found.pose.ambiguous == ambiguous


@pytest.mark.parametrize("on_disk", [False, True])
def test_an_added_view_joins_the_same_object_frame(tmp_path, on_disk):
    """The first picture had glare over its right part, which only the second one shows."""
    whole = colour("astronaut")
    glared = whole.copy()
    glared[:, whole.shape[1] * 2 // 5 :] = 250
    recognizer = taught({"poster": glared}, folder=tmp_path if on_disk else None)
    frame, corners = put(wall(), whole, size=260, roll=0)
    frame[:, :325] = 100
    assert recognizer.detect(shot(frame)) == []

    report = recognizer.learn("poster", put(wall(), whole, size=330, tilt=30)[0], add_view=True)
    assert (report.info.faces, report.info.size.width) == (("front", "front"), 0.2)
    (found,) = (Recognizer(tmp_path) if on_disk else recognizer).detect(shot(frame))
    assert miss(found, corners) < 3
    with pytest.raises(ObjrecError, match="not found"):
        recognizer.learn("poster", colour("cat"), add_view=True)


def test_two_recognizers_share_a_folder(tmp_path):
    first, second = Recognizer(tmp_path), Recognizer(tmp_path)
    first.learn("cat", colour("cat"))
    with pytest.raises(ObjrecError, match="exists"):
        second.learn("cat", colour("coffee"))
    assert names_in(second, colour("cat")) == ["cat"]
    first.forget("cat")
    assert (second.refresh(), second.refresh(), second.names) == (True, False, [])


@pytest.mark.parametrize(
    "change", [{"features_version": "0"}, {"features": {"view0_jpeg": np.zeros(3)}}]
)
def test_unusable_features_are_rebuilt_and_saved_only_on_request(tmp_path, change):
    taught({"cat": colour("cat")}, folder=tmp_path)
    library = Library(tmp_path)
    entry = library.load("cat")
    library.save(dataclasses.replace(entry, **change), replace=True)
    before = library.path("cat").read_bytes()
    assert names_in(Recognizer(tmp_path), colour("cat")) == ["cat"]
    assert library.path("cat").read_bytes() == before
    assert [upgrade(Library(tmp_path)) for _ in range(2)] == [["cat"], []]
    rebuilt = library.load("cat")
    assert (rebuilt.features_version, rebuilt.features.keys()) == (
        FEATURES_VERSION,
        entry.features.keys(),
    )


def test_detection_goes_on_while_others_are_learned_and_forgotten():
    recognizer, frame = taught({"cat": colour("cat")}), put(wall(), colour("cat"))[0]

    def churn():
        for _ in range(3):
            recognizer.learn("coffee", colour("coffee"))
            recognizer.forget("coffee")

    with ThreadPoolExecutor(1) as worker:
        job, answers = worker.submit(churn), set()
        while not job.done():
            answers.add(tuple(found.name for found in recognizer.detect(frame)))
    job.result()
    assert answers == {("cat",)}
