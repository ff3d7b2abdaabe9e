"""What is taken from a plain picture, and which pictures are left to other methods."""

import cv2
import numpy as np
import pytest
from plain_scenes import blank, bracket, disk, drilled_plate, flange, random_place, view_of

from ros_objrec.core.geometry.homography import transform
from ros_objrec.core.imaging.segments import Segments
from ros_objrec.core.model.arrays import models_of, packed
from ros_objrec.core.propose.lines.canvas import Canvas
from ros_objrec.core.propose.lines.crossings import find_crossings, find_quadruples
from ros_objrec.core.propose.lines.extraction import extract_lines, find_edge_pixels
from ros_objrec.core.teaching.features import model_of


def extract(picture):
    canvas = Canvas.of(view_of(picture))
    return canvas, extract_lines(canvas, find_edge_pixels(canvas.picture, canvas.mask))


def test_each_edge_of_a_disk_gives_one_line():
    _, extraction = extract(disk())
    assert len(extraction.segments.half) == 14


@pytest.mark.parametrize("gap", [5, 6, 9])
def test_close_parallel_lines_stay_two_and_in_place(gap):
    picture = blank(224, 224, (30, 30, 30))
    picture[:, 100:, :3] = 130
    picture[:, 100 + gap :, :3] = 230
    canvas, extraction = extract(picture)
    taught_from_face = np.linalg.inv(view_of(picture).shape.face_from_taught)
    x = transform(taught_from_face, canvas.to_face(extraction.segments.middle))[:, 0]
    assert np.sort(x[np.abs(x - 102) < 8.9]) == pytest.approx([99.5, 99.5 + gap], abs=0.3)


def test_specks_are_not_edges():
    picture = disk()
    picture[160:163, 40:380:30, :3] = 120
    assert len(extract(picture)[1].segments.half) == 14


def test_crossings_that_are_shallow_outside_or_far_from_an_edge_are_dropped():
    ends = [
        [(10, 50), (60, 50)],
        [(30, 20), (30, 80)],
        [(20, 40), (80, 60)],  # 18 degrees
        [(70, 70), (70, 95)],  # ends 20 px short
        [(120, 20), (120, 80)],  # beyond the picture
    ]
    crossings = find_crossings(Segments.between(np.array(ends, np.float32)), (100, 100))
    assert crossings.valid[0].tolist() == [False, True, False, False, False]


def test_cross_ratios_survive_projection():
    uprights = [[(x, -0.2), (x, 0.2)] for x in (-0.5, -0.3, 0.1, 0.45)]
    ends = np.array([[(-0.3, 0), (0.1, 0)], *uprights])
    ratio = (0.2 * 0.35) / (0.6 * 0.75)
    rng = np.random.default_rng(0)
    for _ in range(20):
        segments = Segments.between(transform(random_place(rng), ends))
        values = find_quadruples(segments, find_crossings(segments)).values
        assert 1 / (1 + np.exp(-values)) == pytest.approx([ratio])


def unfit_pictures():
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 255, (300, 300, 3), np.uint8)
    printed, hidden = blank(300, 400, (240,) * 3), disk()
    for row in range(5):
        cv2.putText(printed, "Some print", (20, 50 + 40 * row), 0, 1.2, (0, 0, 0, 255), 2)
    hidden[..., 3] = 0
    return {
        "blank": blank(300, 200, (90, 90, 90)),
        "noise": noise,
        "blotches": cv2.resize(noise[:12, :12], (300, 300), interpolation=cv2.INTER_CUBIC),
        "print": printed,
        "washer": flange(holes=0),
        "transparent": hidden,
        "sliver": blank(2000, 2, (90, 90, 90)),
        "dot": blank(1, 1, (90, 90, 90)),
    }


@pytest.mark.parametrize("name", unfit_pictures())
def test_bare_and_textured_pictures_get_no_model(name):
    assert model_of(view_of(unfit_pictures()[name])).lines is None


@pytest.mark.parametrize(
    ("picture", "turns"),
    [(disk(), 0), (bracket(), 0), (drilled_plate(), 0), (flange(3), 2), (flange(7), 6)],
)
def test_symmetries_are_counted(picture, turns):
    assert len(model_of(view_of(picture)).symmetries) == turns


def test_a_model_survives_its_arrays(tmp_path):
    model = model_of(view_of(disk()))
    np.savez(tmp_path / "model.npz", **packed(model))
    with np.load(tmp_path / "model.npz", allow_pickle=False) as stored:
        (restored,) = models_of(model.info, None, [], 0, [model.shape], [dict(stored)])
    np.testing.assert_equal(packed(restored), packed(model))
