"""Each term's derivatives are those of its residuals, and the optimiser follows them."""

import numpy as np
import pytest
from solid_scenes import DIAMETER, WAY_ROUND, can, frame, label, seen_from
from staging import CAMERA, MATRIX, colour, put, shot, taught, wall

from ros_objrec.core import Camera, Recognizer
from ros_objrec.core.pipeline import recognise
from ros_objrec.core.refine.optimiser import optimise
from ros_objrec.core.refine.planar import AnchorTerm, TiltTerm
from ros_objrec.core.refine.terms import PointTerm, Prior, point_rows

CAMERAS = {"pinhole": CAMERA, "lens": Camera(MATRIX, [-0.03, 0.01])}


def fit_in(recognizer, image, camera, depth=None):
    query = recognizer.query(image, camera, depth, None, False)
    return recognise(query, query.scope).resolutions[0].finding.fit


@pytest.fixture(scope="module", params=CAMERAS)
def fits(request):
    camera, cans = CAMERAS[request.param], Recognizer()
    cans.learn("soup", label(), width=WAY_ROUND, diameter=DIAMETER)
    image, depth, _ = frame(can(), seen_from(can(), 30, 20, roll=40, shift=(0.05, -0.03)))
    poster = shot(put(wall(), colour("cat"), tilt=40)[0])
    flat = fit_in(taught({"cat": colour("cat")}), poster, camera)
    return {"pose": fit_in(cans, image, camera, depth), "homography": flat}


def term_of(kind, fit):
    rng, points = np.random.default_rng(0), fit.support[:4]
    rows = point_rows(points, fit.warp.ideal(points) + rng.normal(size=(4, 2)), 0.5)
    made = {
        "points": PointTerm(rows, 3.0),
        "anchors": AnchorTerm(rows, rng.normal(size=(8, 8))),
        "tilt": TiltTerm(np.array([0.6, 0, 0.8]), rng.normal(size=(2, 3))),
    }
    return made.get(kind) or getattr(fit, kind)


@pytest.mark.parametrize(
    ("warp", "kind"),
    [("pose", kind) for kind in ("patches", "edges", "depth", "points", "anchors", "tilt")]
    + [("homography", kind) for kind in ("patches", "points")],
)
def test_the_jacobian_is_that_of_finite_differences(fits, warp, kind):
    term, warp = term_of(kind, fits[warp]), fits[warp].warp
    jacobian = term.linearise(warp)[:, :-1]
    assert np.abs(jacobian).max() > 0.1
    for number, step in enumerate(1e-6 * np.eye(jacobian.shape[1])):
        behind, ahead = (term.linearise(warp.updated(each))[:, -1] for each in (-step, step))
        slopes = (behind - ahead) / 2e-6
        np.testing.assert_allclose(slopes, jacobian[:, number], atol=1e-5 * np.abs(jacobian).max())


@pytest.mark.parametrize("warp", ["pose", "homography"])
def test_the_optimiser_finds_a_warp_through_wrong_points(fits, warp):
    rng, points, truth = np.random.default_rng(1), fits[warp].support, fits[warp].warp
    pixels = truth.ideal(points)
    pixels[::5] += rng.normal(0, 40, pixels[::5].shape)
    found = truth.updated(rng.normal(0, 0.01, len(truth.generators)))
    for scale in (100.0, 20.0, 5.0):
        found = optimise(
            found, [Prior(), PointTerm(point_rows(points, pixels, 0.1), scale)], 8
        ).warp
    assert np.abs(found.ideal(points) - truth.ideal(points)).max() < 0.1
