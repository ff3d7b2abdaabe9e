from itertools import permutations

import cv2
import numpy as np
import pytest
from alignments import CAMERA, FLAT, MATRIX, depth_of, ideal_from_face, posed, random_pose, shape_of

from ros_objrec.core.api.errors import ObjrecError
from ros_objrec.core.geometry.camera import Camera
from ros_objrec.core.geometry.homography import outline, transform
from ros_objrec.core.teaching import is_taught, mark
from ros_objrec.core.teaching.prepare import prepare_view
from ros_objrec.core.teaching.straighten import register_view

SHAPE = shape_of(FLAT)
ART = cv2.resize(
    np.random.default_rng(0).integers(0, 200, (9, 12, 3), np.uint8),
    (400, 300),
    interpolation=cv2.INTER_LINEAR,
)
SLANTED = posed(0.4, 40, axis=0.8, roll=0.2, x=0.02)


def prepare(picture, face="front", width=None, camera=None, depth=None, **given):
    marks = mark(picture, camera=camera, depth=depth, **given)
    return prepare_view(picture, marks, face=face, width=width, camera=camera, depth=depth)


def photograph(pose, camera=CAMERA):
    """ART on a grey wall, and its corners."""
    homography = ideal_from_face(pose, FLAT, SHAPE)
    ideal = camera.undistort(np.mgrid[:640, :480].T.astype(np.float32))
    places = transform(np.linalg.inv(homography @ SHAPE.face_from_taught), ideal)
    frame = cv2.remap(ART, places, None, cv2.INTER_LINEAR, borderValue=(100, 100, 100))
    return frame, camera.distort(transform(homography, SHAPE.corners))


def difference(view):
    pixels = cv2.resize(view.picture[..., :3], (400, 300))
    return cv2.absdiff(pixels, ART)[4:-4, 4:-4].mean()


def padded(picture, margin=60, value=255):
    return np.pad(picture, ((margin, margin), (margin, margin), (0, 0)), constant_values=value)


def test_a_plain_picture_is_kept_as_it_is():
    prepared = prepare(ART, width=0.2)
    assert np.array_equal(prepared.view.picture, ART)
    assert not np.shares_memory(prepared.view.picture, ART)
    assert np.array_equal(prepared.outline, outline(400, 300))
    assert np.allclose(prepared.view.shape.face_from_taught, SHAPE.face_from_pixels(400, 300))
    assert (prepared.width, prepared.size_source, prepared.notes) == (0.2, "given", ())
    assert np.array_equal(prepare(ART, camera=CAMERA, margins="keep").view.picture, ART)
    assert np.array_equal(prepare(cv2.cvtColor(ART, cv2.COLOR_BGR2BGRA)).view.picture, ART)
    assert prepare(ART[..., 0]).view.picture.shape == (300, 400, 3)
    assert prepare(ART).size_source == "none"


@pytest.mark.parametrize("corners", [None, [[300, 200], [7700, 400], [7500, 5800], [400, 5600]]])
def test_a_48_megapixel_picture_is_shrunk_without_aliasing(corners):
    stripes = np.zeros((6000, 8000), np.uint8)
    stripes[:, ::2] = 200
    prepared = prepare(stripes, corners=corners, width=0.2)
    shape = prepared.view.shape
    assert max(prepared.view.picture.shape) == 1024
    assert np.abs(prepared.view.picture - 100.0).max() < 20
    assert np.allclose(transform(shape.face_from_taught, prepared.outline), shape.corners)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"width": -0.2}, "positive"),
        ({"width": float("nan")}, "positive"),
        ({"width": float("inf")}, "positive"),
        ({"width": "0.2"}, "positive"),
        ({"width": 190}, "in metres"),
        ({"width": 1e-9}, "in metres"),
        ({"margins": "crop"}, '"trim" or "keep"'),
        ({"face": "side"}, "front, back"),
        ({"corners": [1, 2, 3]}, "four"),
        ({"corners": "all"}, "four"),
        ({"corners": [0, 0, np.nan, 50]}, "finite"),
        ({"corners": [0, 0, 4000, 3000]}, "outside the picture of 400x300"),
        ({"corners": [0.1, 0.1, 0.9, 0.9]}, "under 8 pixels"),
        ({"corners": [50, 50, 50, 200]}, "under 8 pixels"),
        ({"corners": [0, 0, 100, 0, 200, 0, 100, 100]}, "in a row"),
        ({"corners": [0, 0, 200, 0, 60, 60, 0, 200]}, "inwards"),
        ({"corners": [9] * 8}, "repeat"),
    ],
)
def test_bad_requests_are_refused(options, words):
    with pytest.raises(ObjrecError, match=words):
        prepare(ART, **options)


@pytest.mark.parametrize("grey", [False, True])
def test_white_margins_make_a_width_ambiguous(grey):
    shot = cv2.imdecode(cv2.imencode(".jpg", padded(ART, value=250))[1], int(not grey))
    with pytest.raises(ObjrecError, match=r"\(60, 60\), \(460, 60\), \(460, 360\).*trim.*keep"):
        prepare(shot, width=0.2)
    trimmed = prepare(shot, width=0.2, margins="trim")
    assert np.array_equal(trimmed.outline, outline(400, 300) + 60)
    for options in ({"width": 0.2, "margins": "keep"}, {}):
        assert np.array_equal(prepare(shot, **options).outline, outline(520, 420))


def test_white_that_leaves_the_width_clear_is_accepted():
    cover = np.full((400, 300, 3), 255, np.uint8)
    for y in range(60, 380, 50):
        cv2.putText(cover, "WHITE COVER", (20, y), cv2.FONT_HERSHEY_SIMPLEX, 1.3, (0, 0, 0), 2)
    cover[20:24, 20:280] = 0
    for picture in (cover, padded(ART)[:, 60:-60], padded(ART, 4), np.full_like(ART, 255)):
        assert prepare(picture, width=0.2).view.picture.shape == picture.shape


def test_alpha_marks_the_object_and_hides_what_is_under_it():
    mask = cv2.circle(np.zeros((300, 400), np.uint8), (220, 140), 100, 255, -1)
    cut_out = prepare(np.dstack([ART, mask]), width=0.1)
    on_white = prepare(np.dstack([ART | ~mask[..., None], mask]), width=0.1)
    assert np.array_equal(cut_out.outline, outline(201, 201) + np.array([120, 40]))
    assert np.array_equal(cut_out.view.picture[..., 3], mask[40:241, 120:321])
    assert np.array_equal(cut_out.view.picture, on_white.view.picture)
    with pytest.raises(ObjrecError, match="transparent"):
        prepare(np.dstack([ART, 0 * mask]))


def shadow_of(seed):
    """Where ART lies in a larger picture, and the opacity of a shadow that it casts."""
    rng = np.random.default_rng(seed)
    body = np.pad(np.ones((300, 400), np.float32), 100)
    cast = np.roll(body, rng.integers(10, 35, 2) * rng.choice([-1, 1], 2), (0, 1))
    return body, rng.uniform(0.3, 0.85) * cv2.GaussianBlur(cast, (0, 0), rng.uniform(5, 16))


@pytest.mark.parametrize("seed", range(10))
def test_a_shadow_in_alpha_is_no_part_of_the_object(seed):
    body, shadow = shadow_of(seed)
    alpha = (255 * np.maximum(body, shadow)).round().astype(np.uint8)
    picture = np.dstack([padded(ART, 100, value=(0, 60, 130)[seed % 3]), alpha])
    prepared = prepare(picture, width=0.2)
    assert np.array_equal(prepared.outline, outline(400, 300) + 100)
    assert np.array_equal(prepared.view.picture, ART) and "shadow" in prepared.notes[0]


def test_a_soft_or_translucent_edge_is_no_shadow():
    feathered = cv2.GaussianBlur(np.pad(np.full((260, 360), 255, np.uint8), 20), (0, 0), 4)
    glass = np.pad(np.pad(np.full((200, 300), 255, np.uint8), 30, constant_values=170), 20)
    for alpha in (feathered, glass):
        prepared = prepare(np.dstack([ART, alpha]), width=0.2)
        assert np.array_equal(prepared.outline, outline(360, 260) + 20) and not prepared.notes


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_shadow_on_white_is_margin(suffix, seed):
    body, shadow = shadow_of(seed)
    shot = np.where(body[..., None], padded(ART, 100), 255 * (1 - shadow[..., None]))
    shot = cv2.imdecode(cv2.imencode(suffix, shot.astype(np.uint8))[1], seed % 2)
    trimmed = prepare(shot, width=0.2, margins="trim")
    assert np.abs(trimmed.outline - outline(400, 300) - 100).max() <= 3  # a thin one may stay


@pytest.mark.parametrize("blur", [0.1, 1, 2])
@pytest.mark.parametrize("level", [40, 150, 225])
def test_a_plain_grey_border_is_no_shadow(level, blur):
    shot = cv2.GaussianBlur(padded(padded(ART, 30, value=level), 70), (0, 0), blur)
    trimmed = prepare(shot, width=0.2, margins="trim")
    assert np.abs(trimmed.outline - outline(460, 360) - 70).max() <= 1 + blur


@pytest.mark.parametrize("corners", [None, [(30, 20), (380, 45), (360, 280), (15, 260)]])
def test_a_picture_is_known_again_unless_its_print_has_changed(corners):
    views = [prepare(ART, corners=corners).view]
    saved_again = cv2.imdecode(cv2.imencode(".jpg", ART, (cv2.IMWRITE_JPEG_QUALITY, 85))[1], 1)
    assert is_taught(views, ART, "front") and is_taught(views, saved_again, "front")
    new = cv2.putText(ART.copy(), "NEW", (150, 150), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 2)
    for other in (new, ART[::-1], ART[:200], ART[:8, :8], ART // 2):
        assert not is_taught(views, other, "front")
    assert not is_taught(views, ART, "back")


@pytest.mark.parametrize("corners", [[50, 40, 250, 190], [[250, 40], [50, 190]]])
def test_two_corners_are_a_rectangle(corners):
    assert np.array_equal(prepare(ART, corners=corners).view.picture, ART[40:190, 50:250])


def test_corners_in_any_order_give_the_same_view():
    frame, corners = photograph(SLANTED)
    for order in permutations(range(4)):
        prepared = prepare(frame, corners=corners[list(order)], camera=CAMERA)
        if order in [(1, 2, 3, 0), (2, 3, 0, 1), (3, 0, 1, 2)]:  # the object, taught on its side
            assert np.allclose(prepared.outline, corners[list(order)], atol=0.3)
            assert "first is the object's top left" in prepared.notes[0]
        else:
            assert np.allclose(prepared.outline, corners, atol=0.3)
            assert difference(prepared.view) < 1


@pytest.mark.parametrize("lens", [(), ([-0.3, 0.1, 0.001, 0.002],), ([0.02], "equidistant")])
@pytest.mark.parametrize("with_depth", [False, True])
def test_a_slanted_photo_is_straightened(lens, with_depth):
    camera = Camera(MATRIX, *lens)
    frame, corners = photograph(SLANTED, camera)
    depth = depth_of(SLANTED, camera=camera, rng=np.random.default_rng(1)) if with_depth else None
    prepared = prepare(frame, corners=corners, camera=camera, depth=depth)
    assert prepared.view.shape.aspect == pytest.approx(4 / 3, rel=0.003)
    assert difference(prepared.view) < 1
    assert prepared.width == (pytest.approx(0.2, rel=0.003) if with_depth else None)
    assert prepared.notes == ()


@pytest.mark.parametrize("camera", [CAMERA, None])
def test_proportions_from_clicked_corners_are_right_or_called_uncertain(camera):
    rng, frame, sure = np.random.default_rng(2), np.zeros((480, 640), np.uint8), 0
    for _ in range(60):
        pose = random_pose(rng, (0.45, 0.6), (0, 50))
        corners = transform(ideal_from_face(pose, FLAT, SHAPE), SHAPE.corners)
        clicked = corners + rng.normal(0, 0.5, (4, 2))
        prepared = prepare(frame, corners=clicked, margins="keep", camera=camera)
        if not any("known only" in note for note in prepared.notes):
            assert prepared.view.shape.aspect == pytest.approx(4 / 3, rel=0.05)
            sure += 1
    assert sure > (50 if camera else 30)


def test_a_rectangle_on_a_slanted_face_is_straightened_by_depth():
    pose = posed(0.4, 45, axis=np.pi / 2)
    frame, depth = photograph(pose)[0], depth_of(pose)
    prepared = prepare(frame, corners=[256, 145, 396, 325], camera=CAMERA, depth=depth)
    on_face = transform(np.linalg.inv(ideal_from_face(pose, FLAT, SHAPE)), prepared.outline)
    edges = np.linalg.norm(on_face - np.roll(on_face, -1, 0), axis=1) * np.sqrt(0.03)
    assert edges[::2] == pytest.approx(prepared.width, rel=0.002)
    assert edges[1::2] == pytest.approx(prepared.width / prepared.view.shape.aspect, rel=0.002)


def test_a_misplaced_corner_is_pointed_out_and_depth_still_gives_the_size():
    frame, corners = photograph(SLANTED)
    corners[1] += (25, 0)
    prepared = prepare(frame, corners=corners, camera=CAMERA, depth=depth_of(SLANTED))
    assert "from any view of a rectangle" in prepared.notes[0]
    assert prepared.width == pytest.approx(0.2, rel=0.06)


@pytest.mark.parametrize("lens", [None, (), ([-0.35],), ([0.02], "equidistant")])
def test_any_corners_give_a_view_or_a_refusal(lens):
    rng, views = np.random.default_rng(3), 0
    camera = (
        None
        if lens is None
        else Camera(MATRIX / [[3], [3], [1]] * [[0.4, 1, 1], [1, 0.4, 1], [1, 1, 1]], *lens)
    )
    frame, depth = ART[:160, :213], depth_of(posed(0.2, 50))[::3, :639:3]
    for count in (2, 4) * 30:
        corners = rng.uniform(-10, (220, 170), (count, 2))
        try:
            margins = rng.choice([None, "keep", "keep"])
            view = prepare(frame, corners=corners, margins=margins, camera=camera, depth=depth).view
        except ObjrecError:
            continue
        assert np.isfinite(view.shape.face_from_taught).all()
        assert 1 / 130 < view.shape.aspect < 130
        assert view.shape.deviations.outline < np.inf
        views += 1
    assert views > 20


def test_a_width_that_depth_contradicts_is_refused_with_both_figures():
    frame, corners = photograph(SLANTED)
    given = {"corners": corners, "camera": CAMERA, "depth": depth_of(SLANTED)}
    with pytest.raises(ObjrecError, match=r"given as 0\.300 m, but depth measures 0\.200 m"):
        prepare(frame, width=0.3, **given)
    assert prepare(frame, width=0.204, **given).width == 0.204
    assert prepare(frame, width=0.3, face="left", **given).width == 0.3


def test_corners_that_depth_shows_to_be_no_rectangle_never_give_an_absurd_size():
    rng, pose, refused = np.random.default_rng(4), posed(0.7, 65, axis=1.2), 0
    (frame, corners), depth = photograph(pose), depth_of(pose)
    for _ in range(25):
        clicked = corners + rng.uniform(-14, 14, (4, 2))
        try:
            prepared = prepare(frame, corners=clicked, margins="keep", camera=CAMERA, depth=depth)
        except ObjrecError:
            refused += 1
            continue
        assert prepared.width is None or 0.1 < prepared.width < 0.35
        assert 0.6 < prepared.view.shape.aspect < 2.5
    assert 0 < refused < 25


@pytest.mark.parametrize("corners", [None, [150, 100, 500, 380]])
@pytest.mark.parametrize("distance", [0.8, 1.6])
def test_the_wall_behind_an_object_does_not_size_it(corners, distance):
    pose = posed(distance, 0)
    given = {"corners": corners, "camera": CAMERA, "depth": depth_of(pose)}
    assert prepare(photograph(pose)[0], **given).width == pytest.approx(0.2, rel=0.01)
    kept = prepare(photograph(pose)[0], margins="keep", **given)
    assert (kept.width, kept.size_source) == (None, "none")
    assert "Depth was not used" in kept.notes[0]


def test_a_further_view_is_transparent_where_its_picture_ends():
    pose = posed(0.3, 20, x=0.12)
    frame, corners = photograph(pose)
    view = register_view(frame, ideal_from_face(pose, FLAT, SHAPE), SHAPE, None)
    pixels = cv2.resize(view.picture, (400, 300))
    assert view.shape.aspect == SHAPE.aspect
    assert np.allclose(transform(view.shape.face_from_taught, corners), SHAPE.corners)
    assert pixels[:, :230, 3].min() == 255
    assert pixels[:, 310:, 3].max() == 0
    assert cv2.absdiff(pixels[4:-4, 4:230, :3], ART[4:-4, 4:230]).mean() < 1
