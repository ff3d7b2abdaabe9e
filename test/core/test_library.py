import json
import os
import shutil
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from stored_objects import contents, entry

from ros_objrec.core.api.errors import ObjrecError
from ros_objrec.core.library import Library


def names(changes):
    return sorted(summary.info.name for summary in changes.loaded)


def test_everything_comes_back_exactly(tmp_path):
    saved = entry()
    Library(tmp_path / "new" / "folder").save(saved)
    library = Library(tmp_path / "new" / "folder")
    loaded, (summary,) = library.load("cereal"), library.changes().loaded
    for found in (loaded, summary):
        assert (found.info, found.features_version) == (saved.info, "test 1")
        assert found.features.keys() == saved.features.keys()
        for key, array in saved.features.items():
            assert found.features[key].dtype == array.dtype
            assert np.array_equal(found.features[key], array)
    for view, shape, original in zip(loaded.views, summary.shapes, saved.views, strict=True):
        assert np.array_equal(view.picture, original.picture)
        assert (shape.face, shape.aspect) == (original.shape.face, 1.5)
        assert np.array_equal(shape.face_from_taught, original.shape.face_from_taught)


def test_a_name_is_overwritten_only_on_request(tmp_path):
    library = Library(tmp_path)
    library.save(entry(width=0.1))
    with pytest.raises(ObjrecError, match=r"'cereal'.*replace"):
        library.save(entry(width=0.2))
    assert library.load("cereal").info.size.width == 0.1
    library.save(entry(width=0.2), replace=True)
    assert library.load("cereal").info.size.width == 0.2


def test_changes_are_those_of_others_and_come_once(tmp_path):
    mine, other = Library(tmp_path / "shared"), Library(tmp_path / "shared")
    assert names(mine.changes()) == [] and not mine.folder.exists()
    for name in "ab":
        mine.save(entry(name))
    other.save(entry("c"))
    assert names(mine.changes()) == ["c"]
    other.save(entry("a"), replace=True)
    other.remove("b")
    mine.remove("c")
    changes = mine.changes()
    assert (names(changes), changes.removed) == (["a"], ["b"])
    changes = mine.changes()
    assert (changes.loaded, changes.removed, mine.problems) == ([], [], [])
    with pytest.raises(ObjrecError, match="No object is named 'b'"):
        mine.remove("b")


def test_names_stay_inside_the_folder_and_apart(tmp_path):
    awkward = ["../up", str(tmp_path / "absolute"), "..", ".lock", "A", "a", "茶", "水", "é" * 255]
    for name in awkward:
        Library(tmp_path / "library").save(entry(name))
    assert [path.name for path in tmp_path.iterdir()] == ["library"]
    assert names(Library(tmp_path / "library").changes()) == sorted(awkward)


@pytest.mark.parametrize(
    "damage",
    [lambda d: b"", lambda d: d[:-1], lambda d: d + b"x", lambda d: d.replace(b"0.875", b"0.975")],
    ids=["empty", "short", "long", "altered"],
)
def test_a_damaged_file_is_named_and_left_alone(tmp_path, damage):
    for name in ("bad", "good"):
        Library(tmp_path).save(entry(name))
    library = Library(tmp_path)
    path = library.path("bad")
    path.write_bytes(damage(path.read_bytes()))
    before = contents(tmp_path)
    assert names(library.changes()) == ["good"]
    assert [path.name in problem for problem in library.problems] == [True]
    with pytest.raises(ObjrecError, match="damaged"):
        library.save(entry("bad"))
    assert contents(tmp_path) == before
    library.save(entry("bad"), replace=True)
    assert library.problems == []


def test_opening_reads_no_picture_but_loading_finds_its_damage(tmp_path):
    Library(tmp_path).save(entry())
    library = Library(tmp_path)
    library.path("cereal").write_bytes(library.path("cereal").read_bytes()[:-50] + bytes(50))
    assert (names(library.changes()), library.problems) == (["cereal"], [])
    with pytest.raises(ObjrecError, match="checksum"):
        library.load("cereal")
    assert len(library.problems) == 1
    assert names(Library(tmp_path).changes(check_pictures=True)) == []


def test_a_newer_format_is_refused_by_name_and_never_touched(tmp_path):
    library = Library(tmp_path)
    library.path("cereal").write_bytes(b"\x89OBJREC\n" + struct.pack("<I", 4) + b"anything")
    before = contents(tmp_path)
    assert names(library.changes()) == []
    assert library.path("cereal").name + " has format 4" in library.problems[0]
    for attempt in (
        lambda: library.load("cereal"),
        lambda: library.remove("cereal"),
        lambda: library.save(entry(), replace=True),
        lambda: library.save_together([("cereal", b"")]),
    ):
        with pytest.raises(ObjrecError, match="update ros_objrec"):
            attempt()
    assert contents(tmp_path) == before


def test_strangers_in_the_folder_do_no_harm(tmp_path):
    library = Library(tmp_path)
    Library(tmp_path).save(entry())
    shutil.copy(library.path("cereal"), tmp_path / "copy.objrec")
    os.mkfifo(tmp_path / "pipe.objrec")
    (tmp_path / "folder.objrec").mkdir()
    for ignored in ("notes.txt", "._cereal.objrec"):
        (tmp_path / ignored).write_text("hello")
    assert names(library.changes()) == ["cereal"]
    assert len(library.problems) == 3


def test_what_could_not_be_read_back_is_not_written(tmp_path):
    pickled = entry()
    pickled.features["objects"] = np.array([object()])
    with pytest.raises(ObjrecError, match="not numbers"):
        Library(tmp_path).save(pickled)
    assert contents(tmp_path) == {}


def test_any_flipped_bit_is_noticed(tmp_path):
    library, rng = Library(tmp_path), np.random.default_rng(3)
    library.save(entry(side=4))
    data = library.path("cereal").read_bytes()
    for at in range(len(data)):
        flipped = bytes([data[at] ^ 1 << int(rng.integers(8))])
        library.path("cereal").write_bytes(data[:at] + flipped + data[at + 1 :])
        with pytest.raises(ObjrecError):
            library.load("cereal")


def test_fuzzed_headers_with_good_checksums_load_or_are_refused(tmp_path):
    library, rng, loaded = Library(tmp_path), np.random.default_rng(4), 0
    library.save(entry(side=4))
    data = library.path("cereal").read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    values = [None, -1, 0, 2**70, 1e999, "", "O", "../x", "f4,(", [], {}, [[]], [2**40, 0], True]
    for _ in range(1500):
        header = parent = json.loads(data[20:end])
        while True:
            keys = list(parent) if isinstance(parent, dict) else range(len(parent))
            key = keys[rng.integers(len(keys))]
            if not (parent[key] and isinstance(parent[key], (dict, list)) and rng.random() < 0.85):
                break
            parent = parent[key]
        parent[key] = values[rng.integers(len(values))]
        text = json.dumps(header).encode()
        preamble = data[:12] + struct.pack("<II", len(text), zlib.crc32(text))
        library.path("cereal").write_bytes(preamble + text + data[end:])
        with suppress(ObjrecError):
            assert len(library.load("cereal").views) == 2
            loaded += 1
    assert 0 < loaded < 1500
