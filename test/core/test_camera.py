import pickle
from contextlib import suppress

import cv2
import numpy as np
import pytest
from alignments import MATRIX, turn

from ros_objrec.core.api.errors import ObjrecError
from ros_objrec.core.geometry.camera import Camera
from ros_objrec.core.geometry.homography import area, jacobians, outline, through, transform
from ros_objrec.core.teaching.prepare import prepare_view

LENSES = {
    "barrel": ([-0.27, -0.04, 0.0018, -0.0003, 0.24], "plumb_bob"),
    "turns_back": ([-0.35, 0.0, 0.002, 0.001, 0.0], "plumb_bob"),
    "pincushion": ([0.15, -0.45, -0.001, 0.002, 0.4], "plumb_bob"),
    "rational": ([0.6, -2.7, 0.0006, -0.0003, 1.5, 0.48, -2.5, 1.4], "rational_polynomial"),
    "fisheye": ([-0.01, 0.04, -0.04, 0.007], "equidistant"),
    "plain_fisheye": ([0.0] * 4, "equidistant"),
}
P = np.array([[550.0, 0, 310, 0], [0, 555, 244, 0], [0, 0, 1, 0]])
INFO = {
    "k": MATRIX.ravel(),
    "d": LENSES["barrel"][0],
    "r": np.eye(3).ravel(),
    "p": P.ravel(),
    "distortion_model": "plumb_bob",
    "width": 640,
    "height": 480,
    "rectified": False,
    "image_size": (640, 480),
}
POINTS = np.random.default_rng(0).uniform([-0.45, -0.35, 1], [0.45, 0.35, 2], (200, 3))


def from_info(**changes):
    return Camera.from_info(**INFO | changes)


def pinhole(matrix, points):
    rays = points @ matrix.T
    return rays[:, :2] / rays[:, 2:]


@pytest.mark.parametrize("lens", LENSES)
def test_projects_as_opencv_does_and_inverts(lens):
    terms, model = LENSES[lens]
    camera, zero = Camera(MATRIX, terms, model), np.zeros(3)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    expected = project(POINTS[:, None], zero, zero, MATRIX, np.array(terms))[0].reshape(-1, 2)
    assert np.allclose(camera.project(POINTS), expected, atol=1e-6)
    assert np.allclose(camera.undistort(expected), pinhole(MATRIX, POINTS), atol=1e-3)


@pytest.mark.parametrize("lens", LENSES)
def test_far_points_never_fold_back(lens):
    camera = Camera(MATRIX, *LENSES[lens])
    angles = np.linspace(0, 2 * np.pi, 36)[:, None]
    rays = np.geomspace(1, 1e6, 600) * np.exp(1j * angles)
    bent = camera.distort(np.stack([rays.real, rays.imag], -1) + MATRIX[:2, 2])
    assert (np.diff(np.linalg.norm(bent - MATRIX[:2, 2], axis=-1)) > 0).all()


@pytest.mark.parametrize("lens", LENSES)
def test_whole_frame_round_trip_keeps_float32(lens):
    camera = Camera(MATRIX, *LENSES[lens])
    pixels = np.mgrid[0:641:20, 0:481:20].reshape(2, -1).T.astype(np.float32)
    back = camera.distort(camera.undistort(pixels))
    assert back.dtype == np.float32
    assert np.abs(back - pixels).max() < 0.01
    assert camera.undistort(pixels[:0]).shape == camera.distort(pixels[:0]).shape == (0, 2)


def test_is_an_immutable_value():
    matrix = MATRIX.copy()
    camera = Camera(matrix, [0.0] * 5)
    matrix[0, 0] = 1
    assert not camera.distorts
    assert camera.distort(POINTS) is POINTS
    assert {camera} == {Camera(MATRIX.tolist()), pickle.loads(pickle.dumps(camera))}
    assert camera != Camera(MATRIX, [0.1]) != Camera(MATRIX, [0.1], "equidistant")
    with pytest.raises(ValueError, match="read-only"):
        camera.matrix[0, 0] = 1
    with pytest.raises(AttributeError):
        camera.model = "equidistant"


def test_points_behind_have_no_pixel():
    assert np.isnan(from_info().project([[0, 0, -1.0]])).all()


def test_raw_uses_k_and_d_and_rectified_uses_p():
    assert from_info() == Camera(MATRIX, INFO["d"])
    assert from_info(rectified=True) == Camera(P[:, :3])


def test_raw_and_rectified_right_camera_share_the_left_frame():
    rotation, projection = turn(0.01, -0.03, 0.02), P.copy()
    projection[0, 3] = -550 * 0.12
    stereo = {"r": rotation.ravel(), "p": projection.ravel(), "in_left_frame": True}
    rectified = from_info(**stereo, rectified=True).project(POINTS)
    assert np.allclose(rectified, pinhole(projection, np.c_[POINTS @ rotation.T, np.ones(200)]))
    maps = cv2.initUndistortRectifyMap(
        MATRIX, np.array(INFO["d"]), rotation, P[:, :3], (640, 480), cv2.CV_32FC2
    )[0]
    raw = cv2.remap(maps, rectified[None].astype(np.float32), None, cv2.INTER_LINEAR)[0]
    inside = ((rectified > 0) & (rectified < (639, 479))).all(axis=1)
    assert inside.sum() > 150
    assert np.abs(from_info(**stereo).project(POINTS) - raw)[inside].max() < 0.05


@pytest.mark.parametrize("rectified", [False, True])
def test_binning_and_roi(rectified):
    full = from_info(rectified=rectified).project(POINTS)
    part = from_info(
        rectified=rectified, binning=(2, 4), roi=(100, 40, 401, 320), image_size=(200, 80)
    )
    assert np.allclose(part.project(POINTS), (full - (100, 40) + 0.5) / (2, 4) - 0.5)


def test_drivers_that_bend_the_spec():
    assert from_info(k=[0.0] * 9, p=[0.0] * 12, width=0, height=0, distortion_model="") is None
    assert from_info(d=[], distortion_model="") == Camera(MATRIX)
    assert from_info(r=[0.0] * 9, p=[0.0] * 12, rectified=True) == Camera(MATRIX)
    assert from_info(d=LENSES["rational"][0]) == Camera(MATRIX, *LENSES["rational"])
    padded = from_info(d=[*LENSES["fisheye"][0], 0.0], distortion_model="equidistant")
    assert padded == Camera(MATRIX, *LENSES["fisheye"])
    assert from_info(binning=(2, 2)) == from_info(width=0, height=0) == from_info()
    assert from_info(distortion_model="double_sphere", rectified=True) == Camera(P[:, :3])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"k": [np.nan] * 9}, "NaN"),
        ({"d": [np.inf] * 5}, "NaN"),
        ({"k": -MATRIX.ravel()}, "positive focal"),
        ({"k": MATRIX.T.ravel()}, "positive focal"),
        ({"k": [1, 2]}, "3x3"),
        ({"r": [1.0] * 9}, "not a rotation"),
        ({"distortion_model": "double_sphere"}, "double_sphere"),
        ({"d": [0.1] * 14}, "14 terms"),
        ({"image_size": (1280, 720)}, "640x480, but the image is 1280x720"),
    ],
)
def test_bad_calibrations_are_refused(changes, words):
    with pytest.raises(ObjrecError, match=words):
        from_info(**changes)


def test_reads_ros_and_opencv_files(tmp_path):
    ros = tmp_path / "ros.yaml"
    ros.write_text(
        "\ufeffimage_width: 640\nimage_height: 480\ndistortion_model: plumb_bob\n"
        f"camera_matrix: {{rows: 3, cols: 3, data: {MATRIX.ravel().tolist()}}}\n"
        "distortion_coefficients: {data: [-0.27, -4e-2, 0.0018, -3e-04, 0.24]}\n"
        f"projection_matrix: {{data: {P.ravel().tolist()}}}\n",
        "utf-8",
    )
    storage = cv2.FileStorage(str(tmp_path / "opencv.yml"), cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", MATRIX)
    storage.write("distortion_coefficients", np.array([INFO["d"]]))
    storage.release()
    assert Camera.from_yaml(ros) == Camera.from_yaml(tmp_path / "opencv.yml") == from_info()
    assert Camera.from_yaml(ros, rectified=True) == Camera(P[:, :3])
    with pytest.raises(ObjrecError, match="320x240"):
        Camera.from_yaml(ros, image_size=(320, 240))


def test_a_calibration_knows_its_resolution():
    for camera in (from_info(image_size=None), from_info(width=0, height=0, image_size=None)):
        camera.check_image_size(640, 480)
        with pytest.raises(ObjrecError, match="the image is 1280x960"):
            prepare_view(np.zeros((960, 1280), np.uint8), camera=camera)


def written_by_opencv(path, **fields):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for key, value in fields.items():
        storage.write(key, np.array(value, float) if isinstance(value, list) else value)
    storage.release()
    return path


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
@pytest.mark.parametrize(
    ("matrix", "terms"),
    [
        ("camera_matrix", "distortion_coefficients"),
        ("camera_matrix", "dist_coeff"),
        ("camera_matrix", "dist_coeffs"),
        ("cameraMatrix", "distCoeffs"),
        ("mtx", "dist"),
        ("K", "D"),
    ],
)
def test_opencvs_files_under_any_usual_key(tmp_path, suffix, matrix, terms):
    fields = {matrix: MATRIX, terms: INFO["d"], "R": turn(0.1, 0.2, 0.3), "rms": 0.2}
    path = written_by_opencv(tmp_path / f"café{suffix}", **fields)
    for rectified, expected in ((False, from_info()), (True, Camera(MATRIX))):
        assert Camera.from_yaml(path, rectified, image_size=(640, 480)) == expected
    with pytest.raises(ObjrecError, match=r"no image size.*653x471.*1280x960"):
        Camera.from_yaml(path, image_size=(1280, 960))


OPENCV_5 = f"""%YAML 1.2
---
image_width: 640
image_height: 480
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: {MATRIX.ravel().tolist()}
distortion_coefficients: !!opencv-matrix
   rows: 4
   cols: 1
   dt: d
   data: {LENSES["fisheye"][0]}
"""


@pytest.mark.parametrize(
    ("line", "model"),
    [
        ("fisheye_model: true", "equidistant"),
        ("fisheye_model: 1", "equidistant"),
        ("distortion_model: fisheye", "equidistant"),
        ("fisheye_model: false", "plumb_bob"),
        ("fisheye_model: 0", "plumb_bob"),
    ],
)
@pytest.mark.parametrize("first_line", ["%YAML 1.2", "%YAML:1.0"])
def test_a_fisheye_is_read_as_one(tmp_path, first_line, line, model):
    text = OPENCV_5.replace("%YAML 1.2", first_line) + line + "\n"
    (tmp_path / "camera.yml").write_text(text, newline="\r\n")
    assert Camera.from_yaml(tmp_path / "camera.yml") == Camera(MATRIX, LENSES["fisheye"][0], model)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (OPENCV_5, "could be a fisheye's"),
        (OPENCV_5 + "fisheye_model: 1\ndistortion_model: plumb_bob\n", "names the models"),
        (OPENCV_5 + "dist: [1, 2, 3, 4, 5]\n", "both 'distortion_coefficients' and 'dist'"),
        (OPENCV_5.replace("distortion_coefficients", "lens"), "'lens' may be the distortion"),
        (f"camera_matrix: {MATRIX.tolist()}\nk1: -0.2\n", "'k1' may be the distortion"),
    ],
    ids=["no model", "two models", "two lenses", "unknown key", "single terms"],
)
def test_a_doubtful_lens_is_refused(tmp_path, text, cause):
    (tmp_path / "camera.yml").write_text(text)
    with pytest.raises(ObjrecError, match=cause):
        Camera.from_yaml(tmp_path / "camera.yml")


def test_reads_an_echoed_camera_info(tmp_path):
    numbers = "".join(f"{key}: {np.ravel(INFO[key]).tolist()}\n" for key in "kdrp")
    (tmp_path / "echo.yaml").write_text(
        f"header:\n  frame_id: cam\nheight: 480\nwidth: 640\ndistortion_model: plumb_bob\n{numbers}"
        "binning_x: 2\nbinning_y: 2\nroi:\n  width: 0\n  do_rectify: false\n---\n"
    )
    binned = {"rectified": True, "image_size": (320, 240)}
    assert Camera.from_yaml(tmp_path / "echo.yaml", **binned) == from_info(binning=(2, 2), **binned)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_fuzzed_files_give_a_camera_or_a_refusal(tmp_path, suffix):
    path = written_by_opencv(tmp_path / f"camera{suffix}", K=MATRIX, D=INFO["d"], image_width=640)
    rng, data, read = np.random.default_rng(0), path.read_bytes(), 0
    for _ in range(200):
        at = rng.integers(len(data))
        path.write_bytes(data[:at] + bytes([rng.integers(32, 127)]) + data[at + rng.integers(3) :])
        with suppress(ObjrecError):
            read += isinstance(Camera.from_yaml(path), Camera)
    assert 0 < read < 200


@pytest.mark.parametrize("data", [None, b"", b"\xff\xd8\xff", b"a: [", b"camera_matrix: 3", b"- 1"])
def test_other_files_are_refused_by_name(tmp_path, data):
    if data is not None:
        (tmp_path / "odd.yaml").write_bytes(data)
    with pytest.raises(ObjrecError, match=r"odd\.yaml"):
        Camera.from_yaml(tmp_path / "odd.yaml")


def test_homography_through_four_points_and_its_slopes():
    rng = np.random.default_rng(1)
    for _ in range(20):
        source, target = outline(640, 480) + rng.uniform(-100, 100, (2, 4, 2))
        homography = through(source, target)
        assert area(target) > 0 > area(target[::-1])
        assert np.allclose(transform(homography, source), target, atol=1e-8)
        moved = transform(homography, source + np.array([1e-5, 0])) - target
        assert np.allclose(jacobians(homography, source)[..., 0], moved / 1e-5, atol=1e-4)
