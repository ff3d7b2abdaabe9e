"""The paper's filters, corners, selection and the index, each against what it should equal."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from staging import colour

from ros_objrec.core.imaging.pyramid import Layers, Pyramid, to_grey
from ros_objrec.core.model.view import View
from ros_objrec.core.propose.jets import filters, signatures
from ros_objrec.core.propose.jets import index as indexing
from ros_objrec.core.propose.jets.corners import Corners
from ros_objrec.core.propose.jets.descriptor import describe
from ros_objrec.core.propose.jets.features import MOST, Extractor, frame_budgets
from ros_objrec.core.propose.jets.index import Index, Postings
from ros_objrec.core.propose.jets.sparse import flat_nonzero
from ros_objrec.core.propose.jets.virtual_views import view_features
from ros_objrec.core.teaching.simulation import shape_of

GREY = cv2.GaussianBlur(to_grey(colour("astronaut")), (0, 0), 0.8)


def layers(grey, corners):
    return Layers(Pyramid(grey), {0: len(corners)})


@pytest.mark.parametrize("width", filters.WIDTHS)
@pytest.mark.parametrize("order", filters.ORDERS)
def test_jets_are_gaussian_derivatives(width, order):
    corners = (np.random.default_rng(0).integers(40, 280, (400, 2)) @ [1, 1j]).astype(np.complex64)
    samples = filters.steered_samples(layers(GREY, corners), corners, np.ones_like(corners))
    jets = (samples @ filters.jet_from_samples()).reshape(-1, 5, 3, 3, 4)
    for direction, orders in ((0, (0, order)), (2, (order, 0))):
        exact = ndimage.gaussian_filter(GREY.astype(float), width, orders, truncate=6)
        for number, site in enumerate(filters.SITES):
            at = corners + site
            ours = jets[:, number, filters.WIDTHS.index(width), order - 1, direction]
            agreement = np.corrcoef(ours, exact[at.imag.astype(int), at.real.astype(int)])[0, 1]
            # The third derivative at width 1 is partly finer than the pattern's spacing.
            assert agreement > (0.78 if (width, order) == (1, 3) else 0.9)


@pytest.mark.parametrize("degrees", [17, 90, 203])
def test_orientations_and_descriptors_turn_with_the_image(degrees):
    features = Extractor(Pyramid(GREY)).up_to({0: 300})
    centre = np.array(GREY.shape[::-1]) / 2
    points = features.points[np.abs(features.points - complex(*centre)) < centre.min() - 30]
    turn = np.exp(1j * np.radians(degrees))
    matrix = cv2.getRotationMatrix2D(tuple(centre), -degrees, 1)
    moved = ((points - complex(*centre)) * turn + complex(*centre)).astype(np.complex64)
    views = (
        (layers(GREY, points), points),
        (layers(cv2.warpAffine(GREY, matrix, GREY.shape[::-1]), moved), moved),
    )
    headings = [filters.orientations(*view) for view in views]
    before, after = (
        describe(filters.steered_samples(*view, heading)) for view, heading in zip(views, headings)
    )
    assert np.mean(np.abs(np.angle(headings[1] / headings[0] / turn)) < np.radians(15)) > 0.9
    assert np.median((before * after).sum(axis=1)) > 0.97


def test_descriptors_ignore_brightness_and_contrast():
    samples = Extractor(Pyramid(GREY)).up_to({0: 200}).samples
    np.testing.assert_allclose(describe(samples * 0.3 + 20), describe(samples), atol=5e-3)


def test_corners_are_found_between_pixels():
    y, x = np.indices((40, 40))
    for shift in (0.0, 0.3, 0.5):
        blob = 200 * np.exp(-((x - 20 - shift) ** 2 + (y - 18) ** 2) / 2.5)
        assert abs(Corners(blob.astype(np.uint8)).up_to(1)[0] - (20 + shift + 18j)) < 0.3


def test_the_corners_of_the_largest_frames_can_be_sampled():
    pyramid = Pyramid(np.random.default_rng(0).integers(0, 256, (2100, 2700), np.uint8))
    finest = {0: frame_budgets(pyramid, effort=100)[0]}
    assert len(Extractor(pyramid).up_to(finest).points) == MOST


@pytest.mark.parametrize("size", [(960, 540), (701, 333), (9000, 15)])
def test_corners_do_not_depend_on_the_bands(monkeypatch, size):
    image = cv2.resize(GREY, size)
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 1)
    banded = Corners(image).up_to(500)
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 2)
    np.testing.assert_allclose(banded, Corners(image).up_to(500), atol=0.01)


def test_corners_are_handed_out_once_and_the_best_first():
    corners = Corners(GREY)
    lots = [corners.up_to(total) for total in (100, 100, 300, 10**6, 10**7)]
    assert [len(lot) for lot in (*lots[:3], lots[4])] == [100, 0, 200, 0]
    for count, total in ((3, 300), (5, 10**6)):
        assert set(np.concatenate(lots[:count])) == set(Corners(GREY).up_to(total))


@pytest.mark.parametrize("shape", [(7, 3), (300, 401), (301, 401), (3, 500, 64)])
@pytest.mark.parametrize("share", [0, 0.03, 1])
def test_sparse_masks_are_read_as_numpy_reads_them(shape, share):
    mask = np.random.default_rng(0).random(shape) < share
    np.testing.assert_array_equal(flat_nonzero(mask), np.flatnonzero(mask))


def test_a_dim_half_keeps_its_corners():
    image = np.hstack([GREY, GREY // 6])
    assert (Extractor(Pyramid(image)).up_to({0: 600}).points.real > GREY.shape[1]).mean() > 0.15


@pytest.fixture(scope="module")
def postings():
    views = [View(shape_of(colour(name)), colour(name)) for name in ("astronaut", "cat", "coffee")]
    features = [view_features(view) for view in views]
    assert all(0.02 < 1 - each.stable.mean() < 0.25 for each in features)
    return [Postings.of(each.selected()) for each in features]


def own_share(index, postings, owner):
    queries = postings.codes[::10].astype(np.float32) / indexing.CODE_SCALE
    found = index.search(queries)
    exact = (found.owners == owner) & (found.leads > 0.1)
    return len(set(found.queries[exact])) / len(queries)


def test_the_index_finds_what_was_added_and_not_what_was_removed(postings):
    index = Index().changed(dict(enumerate(postings)), ())
    assert min(own_share(index, each, owner) for owner, each in enumerate(postings)) > 0.95
    without = index.changed({}, [1])
    assert own_share(without, postings[1], 1) == 0
    assert own_share(index, postings[1], 1) > 0.95
    assert Index().changed({0: postings[0]}, ()).changed({}, [0]).segments == ()


@pytest.mark.parametrize("slope", [0.3, -0.25j, 0.2 + 0.2j])
def test_a_slope_of_light_barely_changes_a_faint_corner(slope):
    faint = cv2.resize(GREY, (320, 320)) * 0.15 + 110
    y, x = np.indices(faint.shape) - 160
    lit = faint + (np.conj(slope) * (x + 1j * y)).real
    corners = (np.random.default_rng(0).uniform(80, 240, (200, 2)) @ [1, 1j]).astype(np.complex64)
    descriptors = []
    for seen in (layers(np.round(image).astype(np.uint8), corners) for image in (faint, lit)):
        slopes = filters.shading(seen, corners)
        headings = filters.orientations(seen, corners, slopes)
        descriptors.append(describe(filters.steered_samples(seen, corners, headings, slopes)))
    assert np.median((descriptors[0] * descriptors[1]).sum(axis=1)) > 0.85


def test_bits_are_counted_alike_without_numpy_2():
    words = np.random.default_rng(0).integers(0, 2**64, (50, 32), np.uint64)
    words[0, :2] = 0, 2**64 - 1
    expected = [[bin(word).count("1") for word in row] for row in words.tolist()]
    assert signatures._count_by_halves(words.copy()).tolist() == expected
    assert signatures.count_bits(words).tolist() == expected


@pytest.mark.parametrize("copies", [1, 10, 80], ids=["small", "medium", "large"])
def test_every_codebook_finds_most_disturbed_features(postings, copies):
    index = Index().changed({0: postings[0]} | dict.fromkeys(range(1, 3 * copies), postings[1]), ())
    assert index.segments[0].tier == [1, 10, 80].index(copies)
    clean = postings[0].codes[::10] / indexing.CODE_SCALE
    queries = clean + np.random.default_rng(0).normal(0, 0.07, clean.shape)
    queries = (queries / np.linalg.norm(queries, axis=1, keepdims=True)).astype(np.float32)
    found = index.search(queries)
    assert len(set(found.queries[found.owners == 0])) > 0.8 * len(queries)


def test_a_match_counts_for_less_where_many_features_are_alike(postings):
    query = postings[0].codes[:1].astype(np.float32) / indexing.CODE_SCALE
    twins = Postings(*(column[:1].repeat(30, axis=0) for column in postings[0]))
    alone = Index().changed({0: postings[0]}, ()).search(query)
    crowded = Index().changed({0: postings[0], 1: twins}, ()).search(query)
    assert np.count_nonzero(crowded.owners == 1) == 30
    assert 0 < crowded.leads.max() < alone.leads.max() - 0.02


def test_adding_to_a_large_index_leaves_the_bulk_alone(postings):
    rng = np.random.default_rng(0)
    fillers = {
        10 + n: postings[0]._replace(cells=rng.permutation(postings[0].cells) ^ n % 16)
        for n in range(120)
    }
    large = Index().changed(fillers, ())
    grown = large.changed({1: postings[1]}, ()).changed({2: postings[2]}, [1])
    assert grown.segments[0] is large.segments[0]
    assert own_share(grown, postings[2], 2) > 0.95
    assert own_share(grown, postings[1], 1) == 0
