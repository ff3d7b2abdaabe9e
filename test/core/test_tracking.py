"""Ids from frame to frame, and that nothing stale is ever reported."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from plain_scenes import disk, flange
from staging import CAMERA, MATRIX, colour, labelled, miss, put, shot, taught, wall

from ros_objrec.core import Camera, ObjrecError, Tracker, pipeline
from ros_objrec.core.propose.jets import features
from ros_objrec.core.search import Outcome

CAT, COFFEE = colour("cat"), colour("coffee")


@pytest.fixture(scope="module")
def recognizer():
    return taught()


class Stream:
    """A 30 Hz camera in front of a tracker."""

    def __init__(self, recognizer):
        self.tracker, self.count = Tracker(recognizer), 0

    def show(self, *things, camera=CAMERA, **conditions):
        """Each thing is a picture followed by the arguments of `put`."""
        frame, self.corners = wall(), []
        for thing in things:
            frame, corners = put(frame, *thing)
            self.corners.append(corners)
        self.count += 1
        return self.tracker.update(shot(frame, self.count, **conditions), self.count / 30, camera)

    def ids(self, *things, **options):
        return sorted((found.name, found.track_id) for found in self.show(*things, **options))


def test_one_id_through_a_sweep_to_a_steep_angle(recognizer):
    stream = Stream(recognizer)
    for step in range(26):
        (found,) = stream.show((COFFEE, (200 + 9 * step, 240), 170, 3 * step, 40, 2 * step), blur=3)
        assert found.track_id == 1
        assert miss(found, stream.corners[0]) < 2


def test_a_picture_of_bands_is_followed_until_it_is_nearly_edge_on():
    bands = np.repeat(np.linspace(40, 220, 9)[[0, 5, 2, 8, 3, 7, 1, 6, 4]], 40)[:, None, None]
    landscape = (0.7 * bands + 0.3 * cv2.resize(COFFEE, (540, 360))).astype(np.uint8)
    stream = Stream(taught({"landscape": landscape}))
    for tilt in range(20, 76, 3):
        assert stream.ids((landscape, (320, 240), 120, tilt, 90, 0), blur=4) == [("landscape", 1)]


@pytest.mark.parametrize("axis", [0, 90])
def test_a_sparse_cover_is_followed_until_it_is_nearly_edge_on(axis):
    cover = np.full((480, 340, 3), (150, 60, 40), np.uint8)
    for word, place in (("Small", (130, 170)), ("Gardens", (60, 225)), ("by hand", (30, 60))):
        cv2.putText(cover, word, place, cv2.FONT_HERSHEY_DUPLEX, 1.5, (90, 220, 240), 2)
    cover[440:460, 260:320] = (90, 220, 240)
    stream = Stream(taught({"cover": cover}))
    for tilt in range(20, 76, 2):
        assert stream.ids((cover, (320, 240), 85, tilt, axis, 0), blur=4) == [("cover", 1)]


@pytest.mark.parametrize("jump", [(35, 0), (-20, 30), (0, -45)])
def test_a_new_track_keeps_up_with_a_fast_object_without_a_search(recognizer, monkeypatch, jump):
    stream = Stream(recognizer)
    assert stream.ids((CAT, (320, 240), 110, 55)) == [("cat", 1)]
    monkeypatch.setattr(pipeline, "search", lambda *_: Outcome([], []))
    for step in (1, 2, 3):
        (found,) = stream.show((CAT, (320 + step * jump[0], 240 + step * jump[1]), 110, 55))
        assert found.track_id == 1
        assert miss(found, stream.corners[0]) < 1


def test_an_object_that_leaves_or_is_swapped_goes_in_that_frame(recognizer):
    stream = Stream(recognizer)
    assert stream.ids((CAT,)) == stream.ids((CAT,)) == [("cat", 1)]
    assert stream.ids() == []
    assert stream.ids((CAT,)) == [("cat", 1)]
    assert stream.ids((COFFEE,)) == [("coffee", 2)]
    assert stream.ids((colour("rocket"),)) == []


def test_a_swap_for_a_look_alike_changes_the_name_at_once():
    mild, wild = labelled("MILD"), labelled("WILD")
    stream = Stream(taught({"mild": mild, "wild": wild}))
    assert stream.ids((mild,)) == stream.ids((mild,)) == [("mild", 1)]
    assert stream.ids((wild,)) == [("wild", 2)]


@pytest.mark.parametrize("wait", range(1, 6))
def test_a_newcomer_is_reported_within_five_frames(recognizer, wait):
    stream, cat = Stream(recognizer), (CAT, (160, 240), 150)
    for _ in range(wait):
        stream.show(cat)
    assert max(len(stream.show(cat, (COFFEE, (480, 240), 150))) for _ in range(5)) == 2


@pytest.mark.parametrize(
    ("newcomer", "conditions"),
    [
        ((COFFEE, (560, 400), 55), {}),
        ((COFFEE, (520, 240), 120), {"gain": 0.15}),
        ((COFFEE, (230, 240), 70), {}),
    ],
    ids=["small", "dark", "on the tracked one"],
)
def test_a_newcomer_in_a_settled_scene_is_reported_within_five_frames(
    recognizer, newcomer, conditions
):
    stream, cat = Stream(recognizer), (CAT, (230, 240), 300)
    for _ in range(7):
        stream.show(cat, **conditions)
    assert max(len(stream.show(cat, newcomer, **conditions)) for _ in range(5)) == 2


def test_while_nothing_is_tracked_a_newcomer_is_reported_at_once(recognizer):
    stream = Stream(recognizer)
    assert [stream.ids() for _ in range(3)] == [[], [], []]
    assert stream.ids((COFFEE, (500, 100), 60)) == [("coffee", 1)]


def test_while_nothing_is_tracked_a_changed_part_gets_the_spare_corners(recognizer, monkeypatch):
    monkeypatch.setattr(features, "OCTAVE_BUDGETS", ((40, 0), (1, 0), (1, 0)))
    frames = [shot(put(wall(name="gravel"), CAT, (x, 240), 70)[0]) for x in range(100, 600, 40)]
    alone = sum(len(recognizer.detect(frame)) for frame in frames)
    in_stream = 0
    for frame in frames:
        tracker = Tracker(recognizer)
        assert tracker.update(shot(wall(name="gravel"), 1), 0.0) == []
        in_stream += len(tracker.update(frame, 0.03))
    assert in_stream > alone + 2


def test_what_is_learned_or_comes_into_focus_in_a_still_scene_is_reported():
    recognizer = taught({"cat": CAT})
    stream, coffee = Stream(recognizer), (COFFEE, (480, 240), 90)
    assert stream.ids(coffee) == stream.ids(coffee) == []
    recognizer.learn("coffee", COFFEE)
    assert stream.ids(coffee) == [("coffee", 1)]

    frame, tracker = shot(put(wall(), *coffee)[0]), Tracker(recognizer)
    assert tracker.update(cv2.GaussianBlur(frame, (0, 0), 8), 0.0) == []
    assert [found.name for found in tracker.update(frame, 0.03)] == ["coffee"]


def test_a_steady_track_survives_a_jolt(recognizer):
    stream = Stream(recognizer)
    for x in (200, 200, 200, 200, 240, 200, 290):
        (found,) = stream.show((CAT, (x, 240), 150))
        assert found.track_id == 1
        assert miss(found, stream.corners[0]) < 1


def test_a_pattern_that_jumps_by_one_repeat_is_not_left_behind():
    board = np.kron(np.indices((7, 10, 1)).sum(axis=0) % 2 * 255, np.ones((40, 40, 3)))
    board = board.astype(np.uint8)
    stream = Stream(taught({"board": board}))
    for x in (300, 300, 300, 300, 350):  # two squares are 50 pixels
        (found,) = stream.show((board, (x, 240), 25 * 70**0.5, 0, 0, 0))
        assert miss(found, stream.corners[0]) < 1


def test_copies_keep_their_ids_when_they_cross(recognizer):
    stream, owners = Stream(recognizer), [set(), set()]
    for step in range(30):
        places = (140 + 12 * step, 230), (500 - 12 * step, 250)
        found = stream.show(*((CAT, place, 130) for place in places))
        for each in found:
            distances = [miss(each, corners) for corners in stream.corners]
            assert min(distances) < 8
            owners[np.argmin(distances)].add(each.track_id)
    assert len(found) == 2
    assert sorted(map(sorted, owners)) == [[1], [2]]


def test_time_running_backwards_and_another_camera_reset_the_tracks(recognizer):
    stream = Stream(recognizer)
    assert stream.ids((CAT,)) == stream.ids((CAT,)) == [("cat", 1)]
    stream.count = 0
    assert stream.ids((CAT,)) == [("cat", 2)]
    assert stream.ids((CAT,), camera=Camera(MATRIX)) == [("cat", 2)]
    assert stream.ids((CAT,), camera=Camera(MATRIX * [[1.1], [1.1], [1]])) == [("cat", 3)]
    with pytest.raises(ObjrecError, match="stamp"):
        stream.tracker.update(wall(), float("nan"))


def test_a_forgotten_object_is_not_followed():
    recognizer = taught({"cat": CAT})
    stream = Stream(recognizer)
    assert stream.ids((CAT,)) == [("cat", 1)]
    recognizer.forget("cat")
    assert stream.ids((CAT,)) == []


@pytest.mark.parametrize(("picture", "symmetric"), [(disk(), False), (flange(), True)])
def test_plain_objects_are_tracked_with_a_steady_orientation(picture, symmetric):
    stream, turns = Stream(taught({"part": picture})), []
    for step in range(12):
        (found,) = stream.show((picture, (280 + 5 * step, 240), 200, 30, 30, 2 * step))
        assert (found.track_id, found.pose.ambiguous) == (1, symmetric)
        turns.append(found.pose.matrix[:3, :3])
    for before, after in pairwise(turns):
        assert np.trace(before.T @ after) > 1 + 2 * np.cos(np.radians(6))


def test_an_unwanted_object_is_tracked_and_costs_no_further_search(recognizer, monkeypatch):
    frame = shot(put(put(wall(), CAT, (160, 240), 150)[0], COFFEE, (480, 240), 150)[0])
    tracker, searches, search = Tracker(recognizer), [], pipeline.search
    monkeypatch.setattr(pipeline, "search", lambda *given: searches.append(1) or search(*given))
    for number in range(12):
        assert [each.name for each in tracker.update(frame, number / 30, names=["cat"])] == ["cat"]
    assert len(searches) <= 3


def test_tracks_expire_when_the_stamps_stand_still(recognizer):
    tracker, cat, empty = Tracker(recognizer), shot(put(wall(), CAT)[0]), shot(wall())
    ids = []
    for gap in (0, 10, 40):
        for _ in range(gap):
            tracker.update(empty, 0.0)
        ids += [each.track_id for each in tracker.update(cat, 0.0)]
    assert ids == [1, 1, 2]


def test_one_of_a_crowd_that_was_hidden_is_soon_found_again():
    frame = wall((1280, 720))
    for x in (130, 380, 630, 880, 1130):
        for y in (180, 520):
            frame = put(frame, colour("astronaut" if y < 300 else "coffee"), (x, y), 150, 10)[0]
    hidden = frame.copy()
    hidden[60:300, 510:750] = 128
    tracker = Tracker(taught())
    frames = [frame] * 8 + [hidden] * 5 + [frame] * 6
    ids = [
        {f.track_id for f in tracker.update(shot(each, n), n / 30)} for n, each in enumerate(frames)
    ]
    assert (len(ids[7]), len(ids[8]), ids[-1]) == (10, 9, ids[7])
