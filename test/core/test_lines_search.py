"""Finding, following and rejecting plain objects in cluttered frames."""

import dataclasses

import cv2
import numpy as np
import plain_scenes as drawn
import pytest
from plain_scenes import corner_error, place, random_place, scene

from ros_objrec.core import Camera, Recognizer
from ros_objrec.core.geometry.homography import transform
from ros_objrec.core.geometry.warp import Homography
from ros_objrec.core.imaging.scene import Scene
from ros_objrec.core.propose.lines.proposals import propose
from ros_objrec.core.refine.hypothesis import Hypothesis
from ros_objrec.core.verify.finding import Finding
from ros_objrec.core.verify.verification import verify

PICTURES = [
    drawn.disk(),
    drawn.disk(shutter=(70, 330), slot=250, label=(40, 330), label_top=250),
    drawn.bracket(),
    drawn.drilled_plate(),
    drawn.flange(),
]


@pytest.fixture(scope="module")
def recognizer():
    recognizer = Recognizer()
    for number, picture in enumerate(PICTURES):
        recognizer.learn(str(number), picture, corners=[(-0.5, -0.5), picture.shape[1::-1]])
    return recognizer


@pytest.fixture(scope="module")
def models(recognizer):
    return recognizer.query(PICTURES[0], None, None, None, False).catalog.plain_models


@pytest.fixture(scope="module")
def find(recognizer):
    def find(frame, camera=None):
        return [(int(found.name), found) for found in recognizer.detect(frame, camera)]

    return find


def follow(frame, model, start):
    scene = Scene.of(frame)
    result = verify(
        scene,
        model,
        Hypothesis(Homography.of(scene.camera, start), model.surface.corners, 12, True),
    )
    return result.fit if isinstance(result, Finding) and not result.contradicted else None


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_found(found, models, number, truth, pixels=1.5):
    assert [n for n, _ in found] == [number]
    assert corner_error(models[number], found[0][1].corners, truth) < pixels


@pytest.mark.parametrize("number", range(len(PICTURES)))
def test_each_shape_is_found_in_clutter(find, models, rng, number):
    for _ in range(4):
        truth = random_place(rng)
        assert_found(find(scene(PICTURES[number], truth, rng)), models, number, truth)


def test_cross_ratios_alone_find_a_disk(find, models, rng):
    lines = dataclasses.replace(
        models[0].lines, chain_codes=np.empty(0, int), chain_bases=np.empty((0, 3, 3))
    )
    assert len(lines.region_bases) == 0
    chainless = dataclasses.replace(models[0], lines=lines)
    for _ in range(4):
        truth = random_place(rng)
        best = propose(Scene.of(scene(PICTURES[0], truth, rng)), [chainless])[1][0]
        assert corner_error(chainless, transform(best, chainless.shape.corners), truth) < 5


def test_copies_and_different_objects_share_a_frame(find, models, rng):
    numbers = [0, 0, 1, 0, 3, 4]
    truths = [
        place((110 + 210 * (i % 3), 120 + 240 * (i // 3)), 135, 15, 0, 50 * i) for i in range(6)
    ]
    canvas = drawn.clutter(rng)
    for number, truth in zip(numbers, truths):
        canvas = drawn.paste(canvas, PICTURES[number], truth)
    found = find(drawn.expose(canvas, rng))
    assert len(found) == len(numbers)
    for number, truth in zip(numbers, truths):
        assert min(corner_error(models[n], a.corners, truth) for n, a in found if n == number) < 1.5


@pytest.mark.parametrize("corner", range(4))
def test_a_covered_corner_lowers_the_score_only(find, models, rng, corner):
    truth = place(size=230, tilt=20, roll=25)
    canvas = drawn.paste(drawn.clutter(rng), PICTURES[0], truth)
    whole = find(drawn.expose(canvas, rng))[0][1]
    centre = transform(truth, models[0].shape.corners)[corner].astype(int).tolist()
    cv2.circle(canvas, centre, 105, (90, 130, 200), -1)
    found = find(drawn.expose(canvas, rng))
    assert_found(found, models, 0, truth)
    assert found[0][1].score < whole.score


@pytest.mark.parametrize(
    "change",
    [
        {"slot": 175},
        {"label_top": 240},
        {"shutter": (110, 335)},
        {"label": (85, 370)},
        {"label": (60, 280)},
    ],
)
def test_a_disk_that_differs_in_one_measure_is_rejected(find, models, rng, change):
    for _ in range(3):
        assert find(scene(drawn.disk(**change), random_place(rng), rng)) == []


def test_other_colours_and_mirror_images_are_rejected(find, models, rng):
    assert find(scene(PICTURES[2][..., [2, 1, 0, 3]].copy(), place(), rng)) == []
    assert find(scene(PICTURES[0][:, ::-1].copy(), place(), rng)) == []


def test_frames_without_objects_give_nothing(find, models, rng):
    frames = [drawn.expose(drawn.clutter(rng), rng) for _ in range(10)]
    frames += [np.zeros(shape, np.uint8) for shape in ((480, 640, 3), (1, 1, 3), (3, 900))]
    frames += [rng.integers(0, 255, (240, 320, 3), np.uint8)]
    frames += [cv2.line(np.zeros((200, 200), np.uint8), (0, 50), (199, 90), 255, 40)]
    assert [find(frame) for frame in frames] == [[]] * len(frames)


@pytest.mark.parametrize("conversion", [cv2.COLOR_BGR2GRAY, cv2.COLOR_BGR2BGRA])
def test_grey_and_four_channel_frames(find, models, rng, conversion):
    truth = random_place(rng)
    frame = cv2.cvtColor(scene(PICTURES[0], truth, rng), conversion)
    assert_found(find(frame), models, 0, truth)


def test_a_large_frame_is_answered_in_its_own_pixels(find, models, rng):
    truth = place((1300, 500), 380, 10, 0, 70)
    frame = drawn.expose(drawn.paste(drawn.clutter(rng, (1920, 1080)), PICTURES[0], truth), rng)
    assert_found(find(frame), models, 0, truth)


@pytest.mark.parametrize("number", [0, 4])
def test_a_distorting_lens_gives_ideal_pixels(find, models, rng, number):
    camera, truth = Camera(drawn.MATRIX, [-0.35, 0.1, 0, 0, 0]), place((480, 320), 190, 20, 30, 10)
    pixels = np.indices((480, 640), np.float32)[::-1].reshape(2, -1).T
    source = camera.undistort(pixels).reshape(480, 640, 2).astype(np.float32)
    frame = cv2.remap(scene(PICTURES[number], truth, rng), source, None, cv2.INTER_LINEAR)
    ((name, found),) = find(frame, camera)
    assert name == number
    assert corner_error(models[number], camera.undistort(found.corners), truth) < 1.5


@pytest.mark.parametrize("number", [0, 2, 3])
def test_following_recovers_twelve_pixels_and_notices_a_swap(find, models, rng, number):
    for angle in (0.5, 2.5, 4.5):
        truth = random_place(rng, max_tilt=35)
        shift = np.array([[1, 0, 12 * np.cos(angle)], [0, 1, 12 * np.sin(angle)], [0, 0, 1]])
        frame, swapped = scene(PICTURES[number], truth, rng), scene(PICTURES[1], truth, rng)
        fit = follow(frame, models[number], shift @ truth)
        assert (
            corner_error(
                models[number],
                transform(fit.warp.ideal_from_face, models[number].shape.corners),
                truth,
            )
            < 1.5
        )
        assert follow(swapped, models[number], truth) is None


def test_the_covariance_matches_the_errors(find, models, rng):
    distances = []
    for _ in range(30):
        truth = random_place(rng)
        frame = scene(PICTURES[0], truth, rng)
        found = follow(frame, models[0], truth)
        step = np.linalg.solve(found.warp.ideal_from_face, truth)
        error = (step / step[2, 2] - np.eye(3)).ravel()[:8]
        distances.append(error @ found.information @ error)
    assert np.mean(np.array(distances) < 15.5) >= 0.9  # the 95 % point of chi-square with 8 degrees
    assert np.median(distances) > 0.8  # and not by being more than three times too wide
