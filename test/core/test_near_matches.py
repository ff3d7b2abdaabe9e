"""A name is a claim: what covers the print leaves it standing, and other print does not."""

import cv2
import numpy as np
import pytest
from staging import CAMERA, colour, labelled, miss, put, shot, taught, wall

from ros_objrec.core import Recognizer, Tracker

MILD, WILD = labelled("MILD"), labelled("WILD")
FACING = {"tilt": 0, "roll": 0}


def with_banner_of(own, other):
    picture = cv2.resize(other, own.shape[1::-1])
    picture[: len(own) // 3] = own[: len(own) // 3]
    return picture


def with_price_tag(picture):
    picture = picture.copy()
    picture[60:140, 300:430] = (20, 230, 250)
    return cv2.putText(picture, "2.49", (308, 118), 0, 1.6, (0, 0, 0), 4)


def sign(text):
    picture = cv2.circle(np.full((400, 400, 3), 255, np.uint8), (200, 200), 170, (30, 30, 210), 40)
    return cv2.putText(picture, text, (105, 245), cv2.FONT_HERSHEY_DUPLEX, 4.5, (0, 0, 0), 12)


def arrow_sign(text):
    picture = np.full((200, 480, 3), (140, 60, 0), np.uint8)
    cv2.arrowedLine(picture, (320, 100), (450, 100), (255,) * 3, 16, cv2.LINE_AA, tipLength=0.4)
    return cv2.putText(picture, text, (25, 135), cv2.FONT_HERSHEY_DUPLEX, 3, (255,) * 3, 8)


def code(seed):
    modules = np.random.default_rng(seed).integers(0, 2, (15, 15), np.uint8) * 255
    modules[:6] = np.random.default_rng(0).integers(0, 2, (6, 15), np.uint8) * 255
    return np.kron(
        np.pad(modules, 2, constant_values=255)[..., None], np.ones((20, 20, 3), np.uint8)
    )


def places(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        yield (320, 240), *rng.uniform((170, 0, 0, 0), (260, 35, 360, 360))


@pytest.fixture(scope="module")
def mild():
    return taught({"mild": MILD})


@pytest.mark.parametrize(
    "other",
    [
        WILD,
        labelled("MILD", (20, 130, 20)),
        MILD[..., ::-1].copy(),
        with_banner_of(MILD, colour("coffee")),
    ],
    ids=["word", "panel", "all colours", "banner"],
)
def test_an_untaught_variant_is_a_near_match_with_a_pose(mild, other):
    for seed, place in enumerate(places(4)):
        frame, corners = put(wall(), other, *place)
        frame = shot(frame, seed)
        assert mild.detect(frame, CAMERA) == []
        (found,) = mild.detect(frame, CAMERA, near=True)
        assert (found.name, found.near) == ("mild", True)
        assert miss(found, corners) < 5
        assert found.pose is not None


@pytest.mark.parametrize(
    ("own", "other"),
    [(sign("30"), sign("50")), (arrow_sign("DOCK"), arrow_sign("DUCK")), (code(1), code(2))],
    ids=["digit", "flat colours", "code"],
)
def test_signs_are_named_and_their_siblings_are_not(own, other):
    recognizer = taught({"own": own})
    for seed, place in enumerate(places(4)):
        assert [
            each.name for each in recognizer.detect(shot(put(wall(), own, *place)[0], seed))
        ] == ["own"]
        assert recognizer.detect(shot(put(wall(), other, *place)[0], seed)) == []


def test_the_differences_lie_on_the_changed_letter(mild):
    frame = shot(put(wall(), WILD, size=300, **FACING)[0])
    (found,) = mild.detect(frame, near=True)
    changed = cv2.absdiff(*(put(wall(), each, size=300, **FACING)[0] for each in (MILD, WILD)))
    pixels = np.argwhere(changed.max(axis=2) > 60)[:, ::-1]
    (polygon,), cell = found.differences, 300 / 12
    assert (polygon > pixels.min(axis=0) - 1.5 * cell).all()
    assert (polygon < pixels.max(axis=0) + 1.5 * cell).all()
    assert "resembles 'mild', but its print differs at the bottom" in mild.explain(frame)


@pytest.mark.parametrize("cover", ["price tag", "hand", "glare", "edge"])
def test_what_covers_the_print_is_no_contradiction(mild, cover):
    picture = with_price_tag(MILD) if cover == "price tag" else MILD
    frame = put(wall(), picture, (30 if cover == "edge" else 320, 240), 240)[0]
    if cover == "hand":
        cv2.line(frame, (120, 330), (300, 230), (120, 150, 205), 60)
    if cover == "glare":
        glow = np.outer(*(cv2.getGaussianKernel(length, 40) for length in frame.shape[:2]))
        frame = cv2.add(frame, np.dstack([(230 * glow / glow.max()).astype(np.uint8)] * 3))
    (found,) = mild.detect(shot(frame))
    assert (found.name, found.near, found.differences) == ("mild", False, ())


@pytest.mark.parametrize("wrap", [0.5, 1.0])
def test_a_label_on_a_bottle_is_still_named(mild, wrap):
    y, x = np.mgrid[-150:150, -150:150].astype(np.float32)
    angle = np.arcsin(np.clip(x / 130 * wrap, -1, 1))
    label = np.dstack([angle / wrap, y / 130 - 0.2 * (1 - np.cos(angle)) / wrap])
    pixels = np.float32((label + 1) / 2 * MILD.shape[1::-1])
    frame = wall()
    seen = cv2.remap(cv2.blur(MILD, (2, 2)), pixels, None, cv2.INTER_LINEAR)
    np.copyto(frame[90:390, 170:470], seen, where=(np.abs(label) < 1).all(axis=2)[..., None])
    assert [each.name for each in mild.detect(shot(frame))] == ["mild"]


def test_a_near_match_can_be_accepted_as_a_further_view():
    recognizer, frame = taught({"mild": MILD}), shot(put(wall(), WILD, size=300)[0])
    (found,) = recognizer.detect(frame, near=True)
    recognizer.learn("mild", frame, corners=found.corners, add_view=True)
    for picture in (MILD, WILD):
        (found,) = recognizer.detect(shot(put(wall(), picture, roll=70)[0]), near=True)
        assert not found.near


def test_another_size_is_a_near_match_for_as_long_as_it_is_tracked(mild):
    frame, tracker = shot(put(wall(), MILD, size=200, **FACING)[0]), Tracker(mild)
    depth = np.full((480, 640), 0.3, np.float32)
    assert mild.detect(frame, CAMERA, depth) == []
    assert "0.100 m wide, not 0.200 m" in mild.explain(frame, CAMERA, depth)
    for stamp, given in enumerate([depth, None, None]):
        (found,) = tracker.update(frame, stamp / 30, CAMERA, given, near=True)
        assert (found.near, found.track_id) == (True, 1)
        assert found.pose.matrix[2, 3] == pytest.approx(0.3, rel=0.01)


def test_a_track_keeps_its_contradiction_under_a_hand(mild):
    tracker = Tracker(mild)
    wild, own = (put(wall(), each, size=260, **FACING)[0] for each in (WILD, MILD))
    hidden = wild.copy()
    hidden[285:] = wall(name="gravel")[285:]
    answers = [
        [each.near for each in tracker.update(shot(frame, number), number / 30, near=True)]
        for number, frame in enumerate([own, own, own, wild, hidden, hidden, own])
    ]
    assert answers == [[False]] * 3 + [[True]] * 3 + [[False]]
    assert len(mild.detect(shot(hidden))) == 1


@pytest.fixture(scope="module")
def two_sizes():
    recognizer = Recognizer()
    for name, width in (("small", 0.1), ("large", 0.2)):
        recognizer.learn(name, MILD, width=width)
    return recognizer


@pytest.mark.parametrize(("name", "distance"), [("small", 0.3), ("large", 0.6)])
def test_what_depth_has_settled_outlasts_frames_without_it(two_sizes, name, distance):
    frame, tracker = shot(put(wall(), MILD, size=200, **FACING)[0]), Tracker(two_sizes)
    depth = np.full((480, 640), distance, np.float32)
    for stamp, given in enumerate([depth, None, depth, *[None] * 7]):
        (found,) = tracker.update(frame, stamp / 30, CAMERA, given)
        assert (found.name, found.track_id, found.alternatives) == (name, 1, ())
        assert found.score > 0.9
        assert found.pose.matrix[2, 3] == pytest.approx(distance, rel=0.01)


@pytest.mark.parametrize(("name", "other"), [("small", "large"), ("large", "small")])
def test_either_name_of_a_tie_can_be_asked_for(two_sizes, name, other):
    (found,) = two_sizes.detect(shot(put(wall(), MILD)[0]), CAMERA, names=[name])
    assert (found.name, [each.name for each in found.alternatives]) == (name, [other])
    assert found.score <= 0.5


def test_silhouettes_that_touch_are_both_named():
    hook = np.full((240, 240, 3), 255, np.uint8)
    cv2.ellipse(hook, (120, 120), (85, 85), 0, 40, 320, (0, 0, 0), 22, cv2.LINE_AA)
    cv2.line(hook, (40, 120), (85, 120), (0, 0, 0), 20, cv2.LINE_AA)
    cv2.circle(hook, (180, 172), 26, (0, 0, 0), -1, cv2.LINE_AA)
    white = np.full((480, 640, 3), 255, np.uint8)
    frames = [put(white, hook, (x, 240), 220, 0, 0, roll)[0] for x, roll in ((260, 20), (390, 110))]
    assert len(taught({"hook": hook}).detect(shot(np.minimum(*frames)))) == 2


def test_many_copies_of_a_faint_part_are_found():
    part = np.full((100, 140, 3), 190, np.uint8)
    part[16:84, 16:124], part[28:72, 28:112] = 165, 130
    cv2.circle(part, (100, 40), 8, (85,) * 3, -1)
    cv2.circle(part, (45, 60), 5, (170,) * 3, -1)
    part, frame = cv2.GaussianBlur(part, (0, 0), 2), wall((1280, 960), "gravel") // 2
    for row, column in np.ndindex(6, 6):
        frame[40 + 150 * row :, 40 + 205 * column :][:100, :140] = part
    assert len(taught({"part": part}).detect(shot(frame), near=True)) == 36


@pytest.mark.parametrize("aspect", [1 / 9, 1 / 2.3, 1.4, 3.7, 14])
def test_a_partly_covered_strip_of_any_proportions_is_named(aspect):
    size = np.rint(300 * aspect ** np.array([0.5, -0.5])).astype(int)
    strip = np.tile(np.hstack([colour("astronaut"), MILD[::-1], MILD[:, ::-1]]), (3, 1, 1))
    strip = cv2.resize(strip, None, fx=0.9, fy=0.9)[: size[1], : size[0]]
    frame, corners = put(wall(), strip, size=120, tilt=10, roll=0 if aspect > 1 else 90)
    frame[:, : round(np.quantile(corners[:, 0], 0.1) + 0.25 * np.ptp(corners[:, 0]))] = 90
    assert len(taught({"strip": strip}).detect(shot(frame))) == 1
