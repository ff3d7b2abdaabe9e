import cv2
import numpy as np
import pytest
from alignments import covers, degrees_off
from desks import desk, overlap, snapshot, table_with
from staging import CAMERA, MATRIX, colour, put, shot, wall

from demo.scene import Card, camera_matrix, render
from ros_objrec.core import Camera, ObjrecError, Recognizer
from ros_objrec.core.geometry.homography import outline
from ros_objrec.core.teaching import mark, simulation
from ros_objrec.core.teaching.marking.standing import standing_at

COVER = colour("astronaut")
BOX = ((-0.05, -0.03, 0), (0.05, 0.03, 0.14), "astronaut")
OTHER = ((0.12, -0.03, 0), (0.2, 0.04, 0.12), "cat")


def miss(marks, corners):
    return np.linalg.norm(marks.corners - corners, axis=1).max()


def around(mask, slack=20):
    left, top, columns, rows = cv2.boundingRect(mask.astype(np.uint8))
    return [left - slack, top - slack, left + columns + slack, top + rows + slack]


@pytest.mark.parametrize("seed", range(6))
def test_rough_corners_snap_to_the_edges(seed):
    frame, corners = snapshot(COVER, seed, wall() if seed % 2 else None)
    rough = corners + np.random.default_rng(seed).uniform(-8, 8, (4, 2))
    marks = mark(frame, corners=rough, camera=CAMERA)
    assert miss(marks, corners) < 1 and marks.error < 1
    assert np.array_equal(mark(frame, corners=rough, margins="keep").corners, rough)


def test_a_line_that_passes_by_is_no_side():
    frame, corners = put(cv2.GaussianBlur(wall(), (0, 0), 40), COVER, size=220, tilt=0, roll=0)
    frame[: int(corners[0, 1]) - 7] //= 2
    assert miss(mark(shot(frame), corners=corners + np.array([3, -3])), corners) < 1


def test_a_printed_frame_is_taken_only_if_it_was_marked_with_care():
    framed = np.pad(COVER, ((12, 12), (12, 12), (0, 0)), constant_values=250)
    frame, outer = put(desk() // 2, framed, size=240, tilt=0, roll=0)
    inner = outer + np.sign(outer.mean(axis=0) - outer) * 12 * 240 / len(framed)
    rough = mark(shot(frame), corners=inner + np.array([[3, -2], [2, 3], [-3, 2], [3, 3]]))
    assert miss(rough, outer) < 1 and rough.size_error > 0
    assert miss(mark(shot(frame), corners=inner), inner) < 1


@pytest.mark.parametrize("way", ["at", "rectangle", "nothing", "mask"])
@pytest.mark.parametrize("seed", range(2))
def test_a_cover_is_found_by_colour(way, seed):
    frame, corners = snapshot(COVER, seed)
    inside = cv2.fillConvexPoly(np.zeros((480, 640), np.uint8), np.int32(corners.round()), 255)
    given = {
        "at": {"at": (290, 270)},
        "rectangle": {"corners": around(inside)},
        "nothing": {"from_camera": True},
        "mask": {"mask": inside, "camera": CAMERA},
    }[way]
    marks = mark(frame, **given)
    assert miss(marks, corners) < 1 and overlap(marks.mask, inside > 0) > 0.98


def test_a_large_picture_and_a_bent_lens_change_nothing():
    frame, corners = snapshot(COVER)
    large = cv2.resize(frame, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    assert miss(mark(large, at=(1280, 960)), 4 * corners + 1.5) < 4
    lens = Camera(MATRIX, [-0.3, 0.1, 0, 0])
    places = lens.undistort(np.mgrid[:640, :480].T.astype(np.float32))
    bent = cv2.remap(frame, places, None, cv2.INTER_CUBIC)
    assert miss(mark(bent, at=(320, 240), camera=lens), lens.distort(corners)) < 1


def test_a_face_with_a_plain_panel_is_taken_whole():
    frame, corners = snapshot(np.pad(COVER, ((0, 0), (90, 90), (0, 0)), constant_values=245), 1)
    assert miss(mark(frame, at=(320, 240)), corners) < 1


def test_a_round_thing_is_cut_out_and_its_poses_are_flagged():
    disc = cv2.circle(np.zeros((480, 640), np.uint8), (330, 230), 110, 1, -1) > 0
    frame = shot(np.where(disc[..., None], cv2.resize(COVER, (640, 480)), np.uint8([40, 110, 30])))
    for given in ({"at": (300, 200)}, {"corners": around(disc)}, {"from_camera": True}):
        marks = mark(frame, **given)
        assert marks.corners is None and overlap(marks.mask, disc) > 0.95
    recognizer = Recognizer()
    report = recognizer.learn("lid", frame, 0.1, at=(300, 200), camera=CAMERA)
    assert "unsure" in report.message and report.picture.shape[2] == 4
    assert recognizer.detect(frame, CAMERA)[0].pose.ambiguous


def test_a_neighbour_that_a_rectangle_cuts_through_is_not_taken():
    thing, neighbour = np.zeros((2, 480, 640), np.uint8)
    cv2.circle(thing, (300, 240), 90, 1, -1)
    cv2.rectangle(neighbour, (380, 180), (425, 300), 1, -1)
    frame = np.full((480, 640, 3), 200, np.uint8)
    frame[neighbour > 0], frame[thing > 0] = (150, 40, 40), (30, 30, 180)
    marks = mark(shot(frame), corners=around(thing), from_camera=True)
    assert overlap(marks.mask, thing > 0) > 0.95


@pytest.mark.parametrize("size", [(1, 1), (9, 9), (12, 700)])
def test_tiny_pictures_are_refused(size):
    for given in ({"at": (0, 0)}, {"from_camera": True}):
        with pytest.raises(ObjrecError):
            mark(np.zeros(size, np.uint8), **given)


def test_a_frame_without_one_evident_object_is_refused():
    calm = cv2.GaussianBlur(wall(), (0, 0), 40)
    two = put(put(calm, COVER, (170, 240), 150)[0], colour("cat"), (470, 240), 150)[0]
    with pytest.raises(ObjrecError, match=r"several things.*at=\(x, y\)"):
        mark(shot(two), camera=CAMERA)
    with pytest.raises(ObjrecError, match=r"No object stands out.*at=\(x, y\)"):
        mark(shot(calm), from_camera=True)
    with pytest.raises(ObjrecError, match="No whole outline"):
        mark(shot(calm), at=(320, 240))
    for whole in (mark(two), mark(two, camera=CAMERA, margins="keep")):
        assert whole.mask.all() and np.array_equal(whole.outline, outline(640, 480))


@pytest.mark.parametrize("given", [{}, {"corners": [150, 70, 490, 410]}, {"at": (320, 240)}])
def test_the_desk_is_not_learned_with_the_cover(given):
    recognizer, (frame, _) = Recognizer(), snapshot(COVER)
    report = recognizer.learn("book", frame, 0.2, camera=CAMERA, **given)
    assert report.info.size[:2] == pytest.approx((0.2, 0.2), rel=0.01)
    assert report.message.endswith(")."), "a good picture earns no warning"
    assert recognizer.detect(shot(desk()), near=True) == []
    assert np.allclose(recognizer.detect(frame, CAMERA)[0].pose.matrix, report.pose, atol=0.01)


def test_the_doubt_about_corners_without_edges_goes_into_the_poses(tmp_path):
    """The marked part of a poster has no edges, so its corners stay as rough as they are."""
    rng, inside, half = np.random.default_rng(0), [], simulation.shape_of(COVER).corners / 2
    for number in range(5):
        pose = simulation.face_pose(MATRIX, np.array([320, 240]), 420, 0.5, number, 0)
        frame = shot(simulation.paste(wall(), COVER, MATRIX @ pose[:3, [0, 1, 3]]))
        corners = cv2.perspectiveTransform(half[None], MATRIX @ pose[:3, [0, 1, 3]])[0]
        rough = corners + rng.normal(0, 2, (4, 2))
        Recognizer(tmp_path).learn("part", frame, 0.5, corners=rough, camera=CAMERA, replace=True)
        for tilt in (0.1, 0.6):
            pose = simulation.face_pose(MATRIX, np.array([320, 240]), 300, tilt, number + 2, 1)
            frame = shot(simulation.paste(wall(), COVER, MATRIX @ pose[:3, [0, 1, 3]]))
            found, truth = Recognizer(tmp_path).detect(frame, CAMERA)[0].pose, pose * (1, -1, -1, 1)
            assert found.ambiguous or degrees_off(found, truth) < 10
            inside.append(covers(found, truth))
    assert sum(inside) >= 8


@pytest.mark.parametrize("way", ["at", "corners", "nothing"])
def test_depth_gives_the_whole_thing_that_stands_on_the_table(way):
    frame, depth, labels = table_with(BOX) if way == "nothing" else table_with(BOX, OTHER)
    given = {"at": {"at": (320, 200)}, "corners": {"corners": around(labels == 1)}}.get(way, {})
    assert overlap(mark(frame, camera=CAMERA, depth=depth, **given).mask, labels == 1) > 0.95


def test_depth_tells_things_apart_that_touch_and_keeps_parts_together():
    beside = ((0.05, -0.08, 0), (0.15, 0.03, 0.08), (200, 60, 20))
    cap = ((-0.015, -0.015, 0.14), (0.015, 0.015, 0.165), (20, 200, 20))
    frame, depth, labels = table_with(BOX, cap, beside)
    marks = mark(frame, at=(310, 200), camera=CAMERA, depth=depth)
    assert marks.mask[labels == 2].mean() > 0.8 and marks.mask[labels == 3].mean() < 0.1
    with pytest.raises(ObjrecError, match="several things"):
        mark(*table_with(BOX, OTHER)[:1], camera=CAMERA, depth=table_with(BOX, OTHER)[1])


def test_what_lies_flat_on_the_table_is_found_by_colour():
    frame, depth, labels = table_with(((-0.1, -0.1, 0), (0.1, 0.1, 0.0005), "astronaut"))
    report = Recognizer().learn("card", frame, at=(320, 240), camera=CAMERA, depth=depth)
    assert report.info.size == pytest.approx((0.2, 0.2, 0), abs=0.003)
    assert overlap(mark(frame, at=(320, 240), camera=CAMERA, depth=depth).mask, labels > 0) > 0.98


def test_depth_knows_a_card_from_a_line_on_the_wall_behind_it():
    card, size = Card("cameraman", 0.2, (0.39, -0.12, 0.85), (0.1, -0.35, -0.1)), (960, 600)
    frame, depth = render([card], size)
    marks = mark(frame, at=(811, 180), camera=Camera(camera_matrix(*size)), depth=depth)
    assert miss(marks, card.corners(size)) < 1


def test_a_card_keeps_its_corners_when_another_hides_one():
    card = Card("cameraman", 0.2, (0, 0, 0.7))
    frame, depth = render([card, Card("cat", 0.24, (0.17, -0.11, 0.7), (-0.4, -0.3, 0.2))])
    marks = mark(frame, at=(300, 260), camera=Camera(camera_matrix(640, 480)), depth=depth)
    assert miss(marks, card.corners()) < 1.5 and not marks.mask[165, 385]


def test_a_crop_of_artwork_stays_a_crop():
    marks = mark(colour("cameraman"), corners=[(10, 20), (410, 320)])
    assert marks.mask.sum() == 400 * 300


def test_a_plump_thing_is_cut_out_of_a_busy_background():
    oval = cv2.ellipse(np.zeros((480, 640), np.uint8), (320, 240), (80, 110), 0, 0, 360, 1, -1) > 0
    frame = np.where(oval[..., None], wall(name="cat") // np.uint8([4, 2, 1]), wall(name="gravel"))
    assert overlap(mark(shot(frame), at=(320, 240)).mask, oval) > 0.95


def test_the_quick_way_gives_the_same_thing():
    frame, depth, labels = table_with(BOX, OTHER)
    assert overlap(standing_at(frame, np.array([320, 200]), CAMERA, depth), labels == 1) > 0.93
    assert standing_at(frame, np.array([100, 400]), CAMERA, depth) is None


def test_the_arm_that_holds_a_thing_is_left_out():
    held, arm = np.zeros((2, 480, 640), np.uint8)
    cv2.ellipse(held, (300, 200), (80, 110), 0, 0, 360, 1, -1)
    arm = cv2.line(arm, (330, 280), (520, 500), 1, 70) > held
    frame = np.where(held[..., None], cv2.resize(colour("cat"), (640, 480)) // (1, 2, 4), wall())
    frame[arm] = (120, 150, 210)
    depth = np.where(held | arm, 0.5, 1.5).astype(np.float32)
    for given in ({"at": (300, 200)}, {}):
        marks = mark(shot(frame.astype(np.uint8)), camera=CAMERA, depth=depth, **given)
        assert overlap(marks.mask, held > 0) > 0.93


def test_masks_as_people_save_them_are_the_same():
    frame, _, labels = table_with(BOX)
    grey = np.uint8(labels * 255)
    saved = cv2.imdecode(cv2.imencode(".jpg", grey)[1], cv2.IMREAD_COLOR)
    for mask in (labels > 0, labels, labels * 0.9, grey, saved, np.dstack([frame, grey])):
        assert np.array_equal(mark(frame, mask=mask).mask, labels > 0)


def test_bad_marks_and_bad_depth_are_refused():
    frame, depth, labels = table_with(BOX, OTHER)
    mask = labels == 1
    for given, words in [
        ({"mask": mask & False}, "mask is empty"),
        ({"mask": mask[::2, ::2]}, "320x240 and the picture 640x480"),
        ({"mask": "mask.png"}, "must be an array"),
        ({"at": (640, 10)}, "outside the picture"),
        ({"at": (np.nan, 10)}, "outside the picture"),
        ({"at": (1, 2, 3)}, r"as \(x, y\)"),
        ({"at": (320, 200), "mask": mask}, "give one of them"),
        ({"mask": mask, "depth": depth * 1000}, "divide millimetres by 1000"),
        ({"mask": mask, "depth": depth / 1000}, "unit is wrong"),
        ({"mask": mask, "depth": depth[::2, ::2]}, "align"),
        ({"mask": mask, "depth": np.roll(depth, 25, axis=1)}, "not aligned.*about 2[456] pixels"),
    ]:
        with pytest.raises(ObjrecError, match=words):
            mark(frame, camera=CAMERA, **given)
