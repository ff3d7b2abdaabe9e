"""Finding taught pictures in frames, and nothing else."""

import itertools

import cv2
import numpy as np
import pytest
from plain_scenes import disk
from staging import CAMERA, OBJECTS, colour, labelled, miss, put, shot, taught, wall

from ros_objrec.core import ObjrecError, Recognizer, Settings
from ros_objrec.core.geometry.homography import outline, transform
from ros_objrec.core.geometry.warp import Homography
from ros_objrec.core.imaging.scene import Scene
from ros_objrec.core.model.face import Face
from ros_objrec.core.model.picture import Picture
from ros_objrec.core.model.view import View
from ros_objrec.core.refine.alignment import Level, align
from ros_objrec.core.refine.hypothesis import Hypothesis
from ros_objrec.core.teaching import simulation
from ros_objrec.core.verify.verification import verify


@pytest.fixture(scope="module")
def recognizer():
    return taught()


BOARD = np.kron(np.indices((7, 10, 1)).sum(axis=0) % 2 * 255, np.ones((40, 40, 3))).astype(np.uint8)


@pytest.fixture(scope="module")
def chessboard():
    return taught({"board": BOARD})


@pytest.mark.parametrize("name", OBJECTS)
@pytest.mark.parametrize(
    ("place", "conditions", "pixels"),
    [
        ({"roll": 137}, {}, 0.3),
        ({"tilt": 68, "size": 250}, {}, 1.0),
        ({"size": 60, "roll": 250}, {}, 0.6),
        ({"size": 800}, {}, 2.0),
        ({}, {"gain": 0.15, "noise": 3}, 0.6),
        ({}, {"blur": 12}, 2.5),
    ],
)
def test_hard_views(recognizer, name, place, conditions, pixels):
    frame, corners = put(wall(), colour(name), **place)
    (found,) = recognizer.detect(shot(frame, **conditions))
    assert (found.name, found.pose, found.alternatives) == (name, None, ())
    assert miss(found, corners) < pixels
    taught_corners = outline(*colour(name).shape[1::-1])
    np.testing.assert_allclose(
        transform(found.homography, taught_corners), found.corners, atol=1e-6
    )


def test_random_places(recognizer):
    rng = np.random.default_rng(1)
    for seed, name in enumerate(OBJECTS * 5):
        place = rng.uniform((240, 180), (400, 300)), rng.uniform(90, 280), rng.uniform(0, 55)
        frame, corners = put(wall(), colour(name), *place, *rng.uniform(0, 360, 2))
        (found,) = recognizer.detect(shot(frame, seed))
        assert found.name == name
        assert miss(found, corners) < 0.6


def test_mostly_hidden(recognizer):
    frame, corners = put(wall(), colour("astronaut"), size=260)
    frame[:, 280:] = wall(name="gravel")[:, 280:]
    (found,) = recognizer.detect(shot(frame))
    assert miss(found, corners) < 4
    assert found.score < 0.5


@pytest.mark.parametrize("roll", range(0, 360, 45))
def test_a_repeating_pattern_is_not_placed_a_square_off(chessboard, roll):
    frame, corners = put(wall(), BOARD, size=220, roll=roll)
    (found,) = chessboard.detect(shot(frame))
    assert miss(found, corners) < 1


def test_a_pattern_on_a_white_card_is_found_at_random_places(chessboard):
    rng = np.random.default_rng(0)
    for seed in range(20):
        size, *angles = rng.uniform((120, 0, 0, 0), (300, 50, 360, 360))
        frame, corners = put(
            np.full((480, 640, 3), 255, np.uint8), BOARD, (320, 240), size, *angles
        )
        (found,) = chessboard.detect(shot(frame, seed))
        assert miss(found, corners) < 1


@pytest.mark.parametrize("squares", [(2, 0), (1, 1), (-3, 1), (0, -2)])
def test_a_guess_that_is_some_squares_off_still_finds_the_pattern(chessboard, squares):
    placed = np.array([[250.0, 0, 320], [0, 250, 240], [0, 0, 1]])
    query = chessboard.query(shot(simulation.paste(wall(), BOARD, placed)), None, None, None, False)
    (model,), guessed = query.catalog.models, placed.copy()
    guessed[:2, 2] += np.multiply(squares, 250 / 70**0.5)
    found = verify(
        query.scene, model, Hypothesis(Homography(CAMERA, guessed), np.zeros((1, 3)), 2.0)
    )
    np.testing.assert_allclose(found.warp.ideal_from_face[:2, 2], (320, 240), atol=0.5)


def test_a_crowd_with_copies(recognizer):
    frame, expected = wall((1280, 720)), []
    for (x, y), name in zip(itertools.product((130, 380, 630, 880), (130, 370, 600)), OBJECTS * 4):
        frame, corners = put(frame, colour(name), (x, y), 130, tilt=10)
        expected.append((name, corners))
    found = recognizer.detect(shot(frame))
    assert len(found) == len(expected)
    for name, corners in expected:
        assert sum(each.name == name and miss(each, corners) < 1 for each in found) == 1


def test_a_small_object_in_front_of_a_large_one(recognizer):
    frame = put(put(wall(), colour("astronaut"), size=380)[0], colour("coffee"), size=110)[0]
    assert sorted(each.name for each in recognizer.detect(shot(frame))) == ["astronaut", "coffee"]


def test_a_blank_margin_does_not_swallow_a_neighbour():
    art, cat = (cv2.resize(colour(name), (300, 300)) for name in ("astronaut", "cat"))
    framed = cv2.copyMakeBorder(art, 0, 0, 150, 150, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    recognizer, flat = taught({"framed": framed, "cat": cat}), {"tilt": 0, "roll": 0}
    frame = put(wall(), art, (250, 240), 240, **flat)[0]
    frame = put(frame, cat, (0, 240), 240, **flat)[0]
    assert sorted(each.name for each in recognizer.detect(shot(frame))) == ["cat", "framed"]


@pytest.mark.parametrize("name", ["brick", "gravel", "cameraman", "rocket"])
def test_other_things_are_not_found(recognizer, name):
    assert recognizer.detect(shot(wall(name=name))) == []


@pytest.mark.parametrize("fold", [0.55, 1.0], ids=["side", "neighbour"])
def test_a_side_that_repeats_part_of_the_front_is_not_a_second_object(recognizer, fold):
    front = colour("astronaut")
    side = cv2.resize(colour("rocket"), front.shape[1::-1])
    side[:170] = front[:170]
    frame = wall()
    for picture, left, width in ((front, 320, 220), (side, 320 - 220 * fold, 220 * fold)):
        placed = np.array([[width, 0, left + width / 2], [0, 220, 240], [0, 0, 1]])
        frame = simulation.paste(frame, picture, placed)
    assert len(recognizer.detect(shot(frame))) == 1


def test_a_fence_proves_little_for_a_picture_with_bars_across_it():
    bars = np.where(np.arange(400) % 16 < 8, 0, 255).astype(np.uint8)
    fence = np.tile(bars[:, None], (400, 1, 3))
    picture = cv2.addWeighted(fence, 0.15, cv2.resize(colour("astronaut"), (400, 400)), 0.85, 0)
    placed = np.array([[128.0, 0, 320], [0, 128, 240], [0, 0, 1]])
    face, warp = (
        Face(Picture.of(View(simulation.shape_of(picture), picture))),
        Homography(CAMERA, placed),
    )

    def compared(shown):
        scene = Scene.of(shot(simulation.paste(wall(), shown, placed)))
        level = Level.of(scene, face, warp, face.stretch(warp), 0)
        return align(level, warp, level.shown, 1).patches

    real, chance = compared(picture), compared(fence)
    assert real.unrepeated_evidence() > 10
    assert chance.unrepeated_evidence() < 1


def test_a_logo_on_another_product_is_not_the_object():
    cover = np.full((400, 300, 3), 225, np.uint8)
    cover[30:130, 90:210] = cv2.resize(
        colour("astronaut"), (120, 100), interpolation=cv2.INTER_AREA
    )
    other = np.full((400, 700, 3), 225, np.uint8)
    other[130:230, 290:410] = cover[30:130, 90:210]
    cover[170:] = cv2.resize(colour("gravel"), (300, 230))
    assert taught({"cover": cover}).detect(shot(put(wall(), other, size=420)[0])) == []


def test_the_same_case_with_another_inlay_is_not_the_object():
    own, other = colour("astronaut").copy(), colour("astronaut").copy()
    other[32:-32, 32:-32] = cv2.resize(colour("coffee"), np.subtract(other.shape[1::-1], 64))
    recognizer, frame = taught({"own": own}), shot(put(wall(), other, size=300)[0])
    assert recognizer.detect(frame) == []
    assert recognizer.explain(frame).startswith(("Verification", "Near match"))


@pytest.mark.parametrize("shape", [(1, 1), (7, 900), (480, 640), (33, 17, 3), (480, 640, 4)])
def test_empty_frames_of_any_shape(recognizer, shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert recognizer.detect(noise) == recognizer.detect(np.zeros(shape, np.uint8)) == []


def test_grey_frames_threads_and_repeats_give_one_answer(recognizer):
    frame = shot(put(wall((1400, 800)), colour("coffee"))[0])
    (first,) = recognizer.detect(frame, CAMERA)
    for again in (
        recognizer.detect(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), CAMERA),
        taught(settings=Settings(threads=2)).detect(frame, CAMERA),
    ):
        np.testing.assert_allclose(again[0].pose.matrix, first.pose.matrix, atol=1e-4)


def test_names_and_min_score_limit_the_answer(recognizer):
    frame = put(put(wall(), colour("cat"), (160, 240), 150)[0], colour("coffee"), (480, 240), 150)[
        0
    ]
    assert [each.name for each in recognizer.detect(frame, names=["cat"])] == ["cat"]
    frame[:, 170:] = 90
    strict = taught(settings=Settings(min_score=0.8))
    assert (len(recognizer.detect(frame)), strict.detect(frame)) == (1, [])
    assert "min_score" in strict.explain(frame)


VARIANTS = {
    "mild": labelled("MILD"),
    "wild": labelled("WILD"),
    "green": labelled("MILD", (20, 130, 20)),
}


@pytest.fixture(scope="module")
def variants():
    return taught(VARIANTS)


@pytest.mark.parametrize("name", VARIANTS)
def test_look_alikes_compete_where_they_differ(variants, name):
    frame = shot(put(wall(), VARIANTS[name], roll=100)[0], gain=0.7, gamma=1.3)
    (found,) = variants.detect(frame)
    assert (found.name, found.alternatives) == (name, ())
    assert variants.detect(frame, names=set(VARIANTS) - {name}) == []


def test_a_hidden_difference_lowers_the_score_and_lists_the_others(variants):
    frame = put(wall(), VARIANTS["wild"], tilt=0, roll=0)[0]
    frame[280:] = wall(name="gravel")[280:]
    (found,) = variants.detect(shot(frame))
    assert {found.name, *(name for name, _ in found.alternatives)} == set(VARIANTS)
    assert found.score < 0.35


def test_depth_tells_two_sizes_of_a_plain_object_apart():
    recognizer, picture = Recognizer(), disk()
    for name, width in (("small", 0.1), ("large", 0.2)):
        recognizer.learn(name, picture, width=width)
    frame = shot(put(wall(), picture, size=200, tilt=0)[0])
    (unsure,) = recognizer.detect(frame, CAMERA)
    assert {unsure.name, *(name for name, _ in unsure.alternatives)} == {"small", "large"}
    for name, distance in (("small", 0.293), ("large", 0.585)):
        (found,) = recognizer.detect(frame, CAMERA, np.full((480, 640), distance, np.float32))
        assert (found.name, found.alternatives) == (name, ())


def test_explain_names_the_stage(recognizer):
    assert Recognizer().explain(wall()).startswith("Library")
    assert recognizer.explain(np.zeros((480, 640), np.uint8)).startswith("Corners")
    assert recognizer.explain(wall(name="gravel")).startswith(("Voting", "Verification"))
    assert recognizer.explain(put(wall(), colour("cat"))[0]) == "Found 'cat'."


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"frame": None}, "not an array"),
        ({"camera": np.eye(3)}, "Camera"),
        ({"depth": np.ones((480, 640), np.uint16)}, "metres"),
        ({"depth": np.ones((240, 320), np.float32)}, "align"),
    ],
)
def test_bad_arguments_name_their_cause(recognizer, arguments, cause):
    with pytest.raises(ObjrecError, match=cause):
        recognizer.detect(**{"frame": wall(), **arguments})


def test_names_are_spelt_as_taught_names_are():
    recognizer, frame = taught({"café": colour("coffee")}), put(wall(), colour("coffee"))[0]
    assert [each.name for each in recognizer.detect(frame, names=[" cafe\u0301 "])] == ["café"]


def test_the_best_score_comes_first_when_look_alikes_share_theirs():
    recognizer = taught({"cat": colour("cat"), "twin": colour("cat"), "cup": colour("coffee")})
    frame = put(wall(), colour("cat"), (160, 240), 150)[0]
    frame = put(frame, colour("coffee"), (480, 240), 150)[0]
    frame[:, 530:] = wall(name="gravel")[:, 530:]
    first, second = recognizer.detect(shot(frame))
    assert first.name == "cup"
    assert 1 > first.score > second.score


@pytest.mark.parametrize(("tilt", "roll"), [(0, 0), (40, 25), (55, 70)])
def test_a_chequered_floor_is_no_chessboard(chessboard, tilt, roll):
    floor = np.tile(BOARD[:80, :80], (16, 16, 1))
    assert (
        chessboard.detect(shot(put(wall(), floor, size=800, tilt=tilt, roll=roll)[0]), near=True)
        == []
    )


@pytest.mark.parametrize("square", [17, 24, 31])
def test_a_floor_is_no_board_whatever_its_squares(square):
    y, x = np.indices((40 * square, 40 * square)) // square
    floor = np.dstack([(x + y) % 2 * 200 + 25] * 3).astype(np.uint8)
    recognizer = taught({"board": floor[: 7 * square, : 9 * square]})
    assert recognizer.detect(shot(put(wall(), floor, size=1100, tilt=45)[0]), near=True) == []


def test_a_find_does_not_hide_a_hard_object():
    pictures = {"coffee": colour("coffee"), "cat": colour("cat")}
    alone, in_company = taught(pictures), taught(pictures | {"easy": colour("astronaut")})
    rng, found = np.random.default_rng(0), np.zeros(2)
    beside = put(wall((1280, 800), "gravel"), colour("astronaut"), (250, 300), 300)[0]
    for seed in range(16):
        centre, size = rng.uniform((600, 150), (800, 500)), rng.uniform(45, 65)
        frame = shot(
            put(beside, pictures["cat"], centre, size, 30, *rng.uniform(0, 360, 2))[0], seed, blur=4
        )
        found += [len(each.detect(frame, names=["cat"])) for each in (alone, in_company)]
    assert found[1] >= found[0] - 1 >= 5
