import csv
import subprocess
import sys
from collections import Counter

import cv2
import numpy as np
import pytest
from recordings import FRAMES, PRODUCTS, RATE, SHELF, SIZE, WIDTH, depth, frame, position, save
from scipy.spatial.transform import Rotation

from ros_objrec.cli.tables import as_text
from ros_objrec.core import Pose
from ros_objrec.core.io.images import read_image
from ros_objrec.core.io.plain_values import pose_record


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def by_name(line):
    return {found["name"]: found for found in line["detections"]}


@pytest.fixture
def video(tmp_path):
    writer = cv2.VideoWriter(
        str(tmp_path / "aisle.avi"), cv2.VideoWriter.fourcc(*"MJPG"), RATE, SIZE
    )
    for number in range(FRAMES):
        writer.write(frame(number))
    writer.release()
    return tmp_path / "aisle.avi"


def test_a_picture_gives_the_same_pose_in_json_and_csv(objrec, shop, tmp_path, calibration):
    (line,) = objrec(
        *("detect", save(tmp_path / "shelf.png", frame(0)), "--library", shop, "--json"),
        *("--camera", calibration, "--csv", "out/found.csv", "--annotate", "out/found.png"),
    ).lines
    tea = by_name(line)["tea"]
    assert set(by_name(line)) == set(SHELF[:2])
    np.testing.assert_allclose(tea["corners"][0], (39.5, 69.5), atol=0.5)
    np.testing.assert_allclose(tea["pose"]["position"], position(0, 0), atol=0.01)
    (row,) = [row for row in rows_of(tmp_path / "out/found.csv") if row["name"] == "tea"]
    in_csv = [float(row[key]) for key in ("x", "y", "z", "qx", "qy", "qz", "qw")]
    assert in_csv == tea["pose"]["position"] + tea["pose"]["orientation"]
    assert (read_image(tmp_path / "out/found.png")[69, 100] != frame(0)[69, 100]).any()


def test_a_folder_goes_on_past_a_bad_picture(objrec, shop, tmp_path, calibration):
    for number in (2, 35):
        save(tmp_path / "in" / f"{number}.png", frame(number))
        save(tmp_path / "depth" / f"{number}.png", depth())
    (tmp_path / "in" / "10.png").write_bytes((tmp_path / "in" / "2.png").read_bytes()[:900])
    command = ("detect", "in", "--library", shop, "--camera", calibration, "--depth", "depth")
    result = objrec(*command, "--only", "=rice", "--json", "--annotate", "out", code=3)
    assert [list(by_name(line)) for line in result.lines] == [[], [], ["=rice"]]
    assert "10.png is cut short" in result.lines[1]["problems"][0] in result.err
    assert by_name(result.lines[2])["=rice"]["size"]["width"] == pytest.approx(WIDTH, rel=0.02)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["2.jpg", "35.jpg"]


def test_nothing_found_is_no_error_unless_required(objrec, shop, tmp_path):
    command = ("detect", save(tmp_path / "wall.png", frame(0) * 0), "--library", shop)
    assert "--why" in objrec(*command).err
    (line,) = objrec(*command, "--why", "--json", "--require", code=4).lines
    assert line["detections"] == []
    assert line["why"] in objrec(*command, "--why").out
    assert "'coffee'" in objrec(*command, "--only", "coffee", code=1).err


def test_near_matches_are_listed_and_counted_apart(objrec, shop, tmp_path):
    recoloured = save(tmp_path / "shelf.png", frame(0)[..., ::-1].copy())
    command = ("detect", recoloured, "--library", shop, "--only", "tea")
    (line,) = objrec(*command, "--json", "--counts", "stock", "--csv", "found.csv").lines
    (found,) = line["near_matches"]
    assert (found["name"], line["detections"]) == ("tea", [])
    assert np.shape(found["differences"][0])[1] == 2
    assert rows_of(tmp_path / "stock/counts.csv") == [{"name": "tea", "count": "0", "near": "1"}]
    assert rows_of(tmp_path / "stock/items.csv") == rows_of(tmp_path / "found.csv") == []
    (item,) = rows_of(tmp_path / "stock/near_matches.csv")
    assert read_image(tmp_path / "stock" / item["crop"]).size
    text = objrec(*command, "--why", "--require", code=4).out
    assert "near match: tea" in text and "resembles 'tea', but its print differs" in text


def test_settings_are_options(objrec, shop, tmp_path):
    half_hidden = frame(0).copy()
    half_hidden[160:] = 90
    command = ("detect", save(tmp_path / "shelf.jpg", half_hidden), "--library", shop, "--require")
    objrec(*command, "--threads", "2")
    objrec(*command, "--min-score", "0.9", code=4)
    assert cv2.getNumThreads() == 1
    assert "--min-score" in objrec(*command, "--min-score", "2", code=2).err


def test_a_video_is_counted_by_place_with_evidence(objrec, shop, tmp_path, video):
    command = ("detect", video, "--library", shop, "--json")
    result = objrec(*command, "--counts", "stock", "--annotate", "seen.mp4")
    assert [line["stamp"] for line in result.lines] == pytest.approx(np.arange(FRAMES) / RATE)
    assert objrec(*command).out == result.out
    counts = {row["name"]: int(row["count"]) for row in rows_of(tmp_path / "stock/counts.csv")}
    assert counts == {"tea": 2, "café crème": 1, "'=rice": 1, "'007": 0}
    items = rows_of(tmp_path / "stock/items.csv")
    assert Counter(item["name"].lstrip("'") for item in items) == Counter(SHELF)
    for item in items:
        crop = read_image(tmp_path / "stock" / item["crop"])
        wanted = cv2.resize(PRODUCTS[item["name"].lstrip("'")], (120, 160))
        assert cv2.matchTemplate(crop, wanted, cv2.TM_CCOEFF_NORMED).max() > 0.9
    assert cv2.VideoCapture(str(tmp_path / "seen.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == FRAMES


def test_a_second_pass_counts_nothing_twice_and_a_lost_link_is_reported(objrec, shop, tmp_path):
    def count(name, numbers, code):
        for index, number in enumerate(numbers):
            save(
                tmp_path / name / f"{index:02}.png", frame(number) if number >= 0 else 0 * frame(0)
            )
        result = objrec(
            "detect", name, "--library", shop, "--track", "--counts", f"{name}s", code=code
        )
        counts = {row["name"]: row["count"] for row in rows_of(tmp_path / f"{name}s/counts.csv")}
        return counts["tea"], rows_of(tmp_path / f"{name}s/doubts.csv"), result.err

    assert count("twice", [*range(0, FRAMES, 7)] * 2, 0)[:2] == ("2", [])
    assert read_image(tmp_path / "twices/shelf.jpg").shape == pytest.approx((300, 750, 3), abs=4)
    assert [row["number"] for row in rows_of(tmp_path / "twices/items.csv")] == list("1234")
    _, (doubt,), said = count("leap", [0, 0, -1, 35, 35], 3)
    assert (doubt["name"], doubt["frame"]) == ("tea", "3") and "count of tea is in doubt" in said


def test_a_truncated_video_is_reported(objrec, shop, video):
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 3])
    assert f"of its {FRAMES} frames" in objrec("detect", video, "--library", shop, code=3).err
    video.write_text("no video")
    assert "no readable frames" in objrec("detect", video, "--library", shop, code=1).err


def test_outputs_never_cost_an_input_or_an_earlier_result(objrec, shop, tmp_path):
    picture = save(tmp_path / "in" / "shelf.jpg", frame(0))
    before = picture.read_bytes()
    for source, output in ((picture, picture), (picture, "in"), ("in", "in"), ("in", picture)):
        objrec("detect", source, "--library", shop, "--annotate", output, "--overwrite", code=1)
    assert picture.read_bytes() == before
    command = ("detect", picture, "--library", shop, "--csv", "found.csv")
    objrec(*command)
    assert "--overwrite" in objrec(*command, code=1).err
    objrec(*command, "--overwrite")


def test_text_stays_text_in_a_spreadsheet():
    for text in ("=1+1", "+x", "-x", "@x", " =x", "'x", "007", "4006381333931", "3-4", "1e5"):
        assert as_text(text) == "'" + text
    for cell in ("tea", "12", "a-b", "", -0.5):
        assert as_text(cell) == cell


def test_orientations_are_quaternions_in_ros_order():
    half_turns = Rotation.from_rotvec([[np.pi, 0, 0], [0, np.pi - 1e-4, 0], [0, 0, 0]])
    for turn in (*half_turns, *Rotation.from_quat(np.random.default_rng(0).normal(size=(50, 4)))):
        matrix = np.eye(4)
        matrix[:3, :3] = turn.as_matrix()
        written = Rotation.from_quat(pose_record(Pose(matrix, np.eye(6), False))["orientation"])
        assert (written * turn.inv()).magnitude() < 1e-4


@pytest.mark.parametrize("command", [(), ("learn",), ("detect",), ("list",), ("import",)])
def test_help_imports_nothing_heavy(command):
    run = [sys.executable, "-X", "importtime", "-m", "ros_objrec.cli", *command, "--help"]
    result = subprocess.run(run, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported and not imported & {"numpy", "cv2", "scipy", "tqdm", "rclpy"}
