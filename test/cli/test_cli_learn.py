import shutil

import cv2
import numpy as np
import pytest
from recordings import PRODUCTS, WIDTH, depth, frame, product, save

from ros_objrec.cli.stores import FolderStore
from ros_objrec.core import Recognizer
from ros_objrec.core.io.images import read_image

HERE = ("--library", "objects")


def test_learn_replace_list_and_forget(objrec, tmp_path):
    picture = save(tmp_path / "thé vert.png", PRODUCTS["tea"])
    assert "thé vert" in objrec("learn", picture, "--width", "19,5cm", *HERE).out
    assert "--replace, --add-view" in objrec("learn", picture, *HERE, code=1).err
    assert "0.195 x 0.260 m" in objrec("list", *HERE).out
    objrec("learn", picture, "--width", "0.3", "--thickness", "50mm", "--replace", *HERE)
    (listed,) = objrec("list", "--json", *HERE).lines
    assert listed["size"] == pytest.approx({"width": 0.3, "height": 0.4, "thickness": 0.05})
    assert "'other'" in objrec("forget", "other", "thé vert", *HERE, code=3).err
    assert objrec("list", *HERE).out == ""


def test_a_photo_with_corners_and_depth_then_more_views(objrec, tmp_path, calibration):
    photo = save(tmp_path / "photo.png", frame(0))
    save(tmp_path / "depth.png", depth() * 10)
    (learned,) = objrec(
        *(
            "learn",
            photo,
            "--name",
            "tea",
            "--corners",
            "39.5,69.5 159.5,69.5 159.5,229.5 39.5,229.5",
        ),
        *("--camera", calibration, "--depth", "depth.png", "--depth-unit", "0.1mm"),
        *("--save-picture", "seen.png", "--json", *HERE),
    ).lines
    assert learned["size_source"] == "depth"
    assert learned["size"]["width"] == pytest.approx(WIDTH, rel=0.01)
    seen = cv2.resize(read_image(tmp_path / "seen.png"), (120, 160))
    assert cv2.absdiff(seen, frame(0)[70:230, 40:160]).mean() < 5
    dim = save(tmp_path / "dim.png", frame(1) // 2)
    side = save(tmp_path / "side.png", product(9, (120, 320)))
    objrec("learn", dim, "--name", "tea", "--add-view", *HERE)
    objrec("learn", side, "--name", "tea", "--add-view", "--face", "left", *HERE)
    assert objrec("list", "--json", *HERE).lines[0]["faces"] == ["front", "front", "left"]


def test_white_margins_must_be_settled(objrec, tmp_path):
    padded = np.pad(PRODUCTS["tea"], ((80, 80), (90, 90), (0, 0)), constant_values=255)
    command = ("learn", save(tmp_path / "shot.png", padded), "--width", "0.3", *HERE)
    assert "--margins trim" in objrec(*command, code=1).err
    (learned,) = objrec(*command, "--margins", "trim", "--json").lines
    assert learned["size"]["height"] == pytest.approx(0.4, rel=0.02)


def test_a_folder_reports_what_needs_a_look(objrec, tmp_path):
    folder = tmp_path / "products"
    for file, picture in {
        "1.png": PRODUCTS["tea"],
        "2.ppm": PRODUCTS["007"],
        "2.tiff": PRODUCTS["=rice"],
        "10.png": PRODUCTS["tea"],
        "blank.png": np.full((200, 200), 90, np.uint8),
    }.items():
        save(folder / file, picture)
    for file in ("phone.heic", "notes.txt", "._1.png"):
        (folder / file).write_text("no picture")
    (tmp_path / "sizes.csv").write_text("File;Name;Width (cm)\n1.png;tea;19,5\n10;;20\nlost;;5\n")
    result = objrec("learn", folder, "--sizes", "sizes.csv", *HERE, code=3)
    sections = {part.split()[0]: part for part in result.out.split("\n\n")}
    assert all(file in sections["Refused:"] for file in ("2.tiff", "blank.png", "phone.heic"))
    assert "10.png and tea" in sections["Duplicates;"]
    assert sections["Without"].split()[-1] == "2.ppm"
    assert "6 pictures: 3 learned, 0 known already, 3 refused." in result.out
    assert "'lost' (line 4)" in result.err and sections["Passed"].split()[-1] == "notes.txt"
    widths = {info.name: info.size and info.size.width for info in Recognizer("objects").objects}
    assert widths == {"tea": 0.195, "2": None, "10": 0.2}


def test_an_interrupted_folder_resumes_but_hides_no_new_size(objrec, tmp_path, monkeypatch):
    for number in (1, 2):
        save(tmp_path / "products" / f"{number}.png", product(number))
    learn = FolderStore.learn

    def interrupted_at_the_second(store, name, *arguments, **options):
        if name == "2":
            raise KeyboardInterrupt
        return learn(store, name, *arguments, **options)

    command = ("learn", "products", *HERE, "--width")
    with monkeypatch.context() as patch:
        patch.setattr(FolderStore, "learn", interrupted_at_the_second)
        assert "again for the other 1" in objrec(*command, "0.2", code=130).out
    assert [line["status"] for line in objrec(*command, "0.2", "--json").lines] == [
        "known",
        "learned",
    ]
    refusals = objrec(*command, "0.3", code=3).out
    assert "1.png: '1' is known with another size" in refusals and "Likewise: 2.png" in refusals


def statuses(result):
    return {line["picture"]: line["status"] for line in result.lines}


def test_a_tree_has_a_folder_for_each_product(objrec, tmp_path):
    for file, picture in {
        "cereal/back.png": product(11),
        "cereal/dim.png": product(10) // 2,
        "cereal/Front.png": product(10),
        "cereal/cereal_left_side.png": product(12, (120, 320)),
        "drinks/top tea/top tea 1.png": product(13),
        "drinks/top tea/front.png": product(13) // 2 + 40,
        "1.png": product(14),
    }.items():
        save(tmp_path / "shop" / file, picture)
    (tmp_path / "shop/1.png").rename(tmp_path / "shop/1")
    (tmp_path / "shop/empty").mkdir()
    (tmp_path / "shop/cereal/loop").symlink_to(tmp_path / "shop")
    (tmp_path / "shop/sizes.csv").write_text(
        "file,width_cm\ncereal,24\ndrinks\\top tea\\front.png,12\n1,6\ngone/front.png,50"
    )
    command = ("learn", "shop", "--sizes", "shop/sizes.csv", "--library", "shop/objects", "--json")
    result = objrec(*command)
    assert list(statuses(result).values()) == ["learned"] * 7
    assert "no pictures:\n  empty\n" in result.err
    taught = {x.name: (x.size.width, x.faces) for x in Recognizer("shop/objects").objects}
    assert taught == {
        "1": (0.06, ("front",)),
        "cereal": (0.24, ("front", "front", "back", "left")),
        "top tea": (0.12, ("front", "front")),
    }
    assert list(statuses(objrec(*command)).values()) == ["known"] * 7

    save(tmp_path / "shop/cereal/right.png", product(15, (120, 320)))
    save(tmp_path / "shop/cereal/stray.png", product(16))
    (tmp_path / "shop/label.pdf").write_bytes(b"%PDF-1.4")
    news = {k: v for k, v in statuses(objrec(*command, code=3)).items() if v != "known"}
    assert news == {
        "shop/cereal/right.png": "learned",
        "shop/cereal/stray.png": "refused",
        "shop/label.pdf": "refused",
    }
    objrec(*command, "--replace", code=3)
    assert len(Recognizer("shop/objects").objects[1].faces) == 5


def test_a_folder_with_a_front_is_one_product(objrec, tmp_path):
    for seed, name in enumerate(("cereal", "tea")):
        objrec("learn", save(tmp_path / name / "front.jpg", product(seed)).parent, *HERE)
    assert Recognizer("objects").names == ["cereal", "tea"]


def test_another_picture_under_a_known_name_is_not_skipped(objrec, tmp_path):
    save(tmp_path / "products" / "tea.png", product(1))
    objrec("learn", "products", *HERE)
    save(tmp_path / "products" / "tea.png", product(2))
    assert "known from another picture" in objrec("learn", "products", *HERE, code=3).out
    objrec("learn", "products", "--replace", *HERE)
    assert "1 known already" in objrec("learn", "products", *HERE).out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("tea.png", "--width", "19", *HERE), "add its unit"),
        (("tea.png", "--width", "-1", *HERE), "not a length"),
        (("tea.png", "--corners", "1,2,3", *HERE), "four corners"),
        (("tea.png", "--depth", "tea.png", *HERE), "needs --camera"),
        ((".", "--camera", "tea.png"), "needs --library"),
        ((".", "--name", "tea", *HERE), "not a folder"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(objrec, tmp_path, arguments, cause):
    save(tmp_path / "tea.png", PRODUCTS["tea"])
    assert cause in objrec("learn", *arguments, code=2).err
    assert not (tmp_path / "objects").exists()


def test_export_and_import_move_all_but_a_damaged_file(objrec, shop, tmp_path):
    shutil.copytree(shop, tmp_path / "objects")
    (damaged,) = (tmp_path / "objects").glob("tea-*")
    damaged.write_bytes(damaged.read_bytes()[:-9] + bytes(9))
    assert damaged.name in objrec("list", *HERE, code=3).err
    assert damaged.name in objrec("export", "most.zip", *HERE, code=3).err
    objrec("import", "most.zip", "--library", "robot")
    assert Recognizer("robot").names == sorted(set(PRODUCTS) - {"tea"})
    objrec("export", "tea.zip", "tea", "--library", shop)
    assert "nothing was imported" in objrec("import", "tea.zip", *HERE, code=1).err
    objrec("import", "tea.zip", "--replace", *HERE)
    assert len(objrec("list", "--json", *HERE).lines) == len(PRODUCTS)
