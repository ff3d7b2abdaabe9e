"""Counting by place, on rendered frames with their true detections."""

from collections import Counter

import cv2
import numpy as np
import pytest

from benchmarks.counting import MARGIN, PITCH, SIZE, Shot, counts, filmed, route, runs, stocked
from ros_objrec.core import Detection
from ros_objrec.core.counting import Place, Shelf, panorama
from ros_objrec.core.geometry.homography import transform

FOUR_TITLES = [name for name in ("astronaut", "cat", "coffee", "cameraman") for _ in range(3)]


def survey_of(stock, shots, missed=0.0):
    shelf, random = Shelf(), np.random.default_rng(0)
    for index, (image, stamp, frame_from_wall) in enumerate(shots):
        seen = [(name, transform(frame_from_wall, corners)) for name, corners in stock.items]
        found = [
            Detection(name, 1.0, corners, np.eye(3), outline=corners)
            for name, corners in seen
            if (np.abs(corners.mean(axis=0) * 2 / SIZE - 1) < 1).all() and random.random() >= missed
        ]
        shelf.add(image, stamp, found, index)
    return shelf.survey()


def pan(stock, kind, rate):
    return list(filmed(stock.wall, route(kind, stock.wall.shape[1] - SIZE[0], rate), rate))


def assert_exact(stock, survey):
    assert counts(survey) == Counter(stock.names)
    assert not survey.doubts


@pytest.mark.parametrize("kind", ["step back", "frozen", "there and back", "twice"])
@pytest.mark.parametrize("rate", [3, 5, 15])
def test_each_item_counts_once(kind, rate):
    stock = stocked([FOUR_TITLES])
    assert_exact(stock, survey_of(stock, pan(stock, kind, rate), missed=0.05))


def test_a_hundred_items_in_long_runs_are_counted_once_in_two_passes():
    stock = stocked([runs(50, 8, seed) for seed in (0, 1)])
    survey = survey_of(stock, pan(stock, "twice", 3))
    assert_exact(stock, survey)
    assert len(survey.stretches) == 1


def test_a_row_of_one_title_is_followed_by_the_cameras_speed():
    stock = stocked([["cat"] * 20])
    assert counts(survey_of(stock, pan(stock, "once", 5))) == {"cat": 20}


def test_a_start_amid_copies_at_half_their_pitch_is_in_doubt():
    stock = stocked([["cat"] * 12 + ["coffee"]])
    lefts = np.arange(MARGIN, stock.wall.shape[1] - SIZE[0], PITCH / 2)
    assert survey_of(stock, filmed(stock.wall, lefts, 5)).doubts[0].name == "cat"


def test_a_leap_puts_in_doubt_only_what_stands_on_both_sides():
    stock = stocked([["cat", "coffee", "coffee"] + ["astronaut"] * 5 + ["cameraman", "cat"] * 2])
    stock.wall[:, MARGIN + 3 * PITCH : MARGIN + 8 * PITCH] = 150
    del stock.items[3:8]
    survey = survey_of(stock, pan(stock, "once", 5))
    assert counts(survey) == {"cat": 3, "coffee": 2, "cameraman": 2}
    assert [each.name for each in survey.doubts] == ["cat"] and len(survey.stretches) == 2


def test_a_blackout_and_a_passer_by_keep_the_link():
    stock = stocked([FOUR_TITLES])
    shots = pan(stock, "once", 10)
    for index, shot in enumerate(shots[20:30]):
        cv2.ellipse(shot.image, (70 * index, 300), (60, 250), 0, 0, 360, (40, 30, 90), -1)
    shots[10:14] = [
        Shot(0 * each.image, each.stamp, np.diag([99.0, 99, 1])) for each in shots[10:14]
    ]
    assert_exact(stock, survey_of(stock, shots))


def test_frames_of_noise_keep_the_link_with_or_without_their_objects():
    stock = stocked([["cat", "coffee"]])
    shots = list(filmed(stock.wall, range(0, 60, 5), 10))
    noise = cv2.resize(np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8), SIZE)
    shots[3] = shots[3]._replace(image=noise)
    shots[8] = Shot(noise, shots[8].stamp, np.diag([99.0, 99, 1]))
    assert_exact(stock, survey_of(stock, shots))


def test_a_camera_that_looks_along_the_shelf_at_a_slant():
    stock = stocked([runs(30, 4, 3)])
    middle = np.array([[1, 0, 320], [0, 1, 240], [0, 0, 1.0]])
    slant = middle @ np.array([[0.87, 0, 0], [0, 1, 0], [0.0008, 0, 1]]) @ np.linalg.inv(middle)
    shots = []
    for index, left in enumerate(route("there and back", stock.wall.shape[1] - SIZE[0] + 200, 5)):
        matrix = slant @ np.array([[1, 0, -left], [0, 1, 0], [0, 0, 1]])
        image = cv2.warpPerspective(stock.wall, matrix, SIZE, borderValue=(150,) * 3)
        shots.append(Shot(image, index / 5, matrix))
    assert_exact(stock, survey_of(stock, shots))


def test_a_whole_sighting_outvotes_cut_off_ones_and_a_search_outvotes_tracks():
    def found(name, **fields):
        return Detection(name, 1.0, np.zeros((4, 2)), np.eye(3), **fields)

    place = Place()
    for sighting, whole, times, expected in (
        (found("tea"), False, 9, ("tea", False)),
        (found("rice", track_id=1), True, 5, ("rice", False)),
        (found("rice", size_conflict=0.2), True, 1, ("rice", True)),
        (found("tea", track_id=1), True, 9, ("rice", True)),
    ):
        for _ in range(times):
            place.vote(sighting, whole)
        assert (place.name, place.near) == expected


def test_an_item_that_is_found_at_two_sizes_has_one_place():
    stock = stocked([FOUR_TITLES])
    name, corners = stock.items[4]
    doubled = stock._replace(items=[*stock.items, (name, 0.6 * corners + 0.4 * corners.mean(0))])
    assert_exact(stock, survey_of(doubled, pan(stock, "once", 5)))


def test_the_stitched_picture_is_the_shelf_with_a_mark_on_each_item():
    stock = stocked([FOUR_TITLES])
    lefts = route("step back", stock.wall.shape[1] - SIZE[0], 5)
    survey = survey_of(stock, filmed(stock.wall, lefts, 5, shake=0))
    picture = panorama(survey, dict.fromkeys(survey.item_of, "1"))
    assert picture.shape == pytest.approx(stock.wall.shape, abs=6)
    for _, corners in stock.items:
        left, top = corners[0].astype(int)
        place = picture[top - 8 : top + 168, left - 8 : left + 128]
        middle = stock.wall[top + 40 : top + 150, left + 10 : left + 110]
        assert cv2.matchTemplate(place, middle, cv2.TM_CCOEFF_NORMED).max() > 0.9
        assert (place[-16:] == (90, 230, 90)).all(axis=2).sum() > 100
