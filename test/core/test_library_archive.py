import shutil
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from stored_objects import contents, entry

from ros_objrec.core.api.errors import ObjrecError
from ros_objrec.core.library import Library
from ros_objrec.core.library.archive import ImportReport, export_archive, import_archive


@pytest.fixture
def source(tmp_path):
    library = Library(tmp_path / "source")
    for name in "abc":
        library.save(entry(name, side=4))
    export_archive(library, "abc", tmp_path / "all.zip")
    return library


@pytest.fixture
def target(tmp_path):
    return Library(tmp_path / "deep" / "target")


def zipped(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as packed:
        for name, data in members.items():
            packed.writestr(name, data)
    return path


def test_objects_arrive_unchanged_and_a_repeat_is_harmless(tmp_path, source, target):
    assert import_archive(target, tmp_path / "all.zip") == ImportReport(["a", "b", "c"], [], [])
    assert contents(target.folder) == contents(source.folder)
    assert len(target.changes().loaded) == 3
    assert import_archive(target, tmp_path / "all.zip") == ImportReport([], ["a", "b", "c"], [])


def test_a_taken_name_stops_everything_unless_settled(tmp_path, source, target):
    target.save(entry("b", width=0.5))
    before = contents(target.folder)
    with pytest.raises(ObjrecError, match=r"'b'.*nothing was imported"):
        import_archive(target, tmp_path / "all.zip")
    assert contents(target.folder) == before
    assert import_archive(target, tmp_path / "all.zip", existing="keep").kept == ["b"]
    assert target.load("b").info.size.width == 0.5
    assert import_archive(target, tmp_path / "all.zip", existing="replace").imported == ["b"]
    assert contents(target.folder) == contents(source.folder)


def test_export_overwrites_only_on_request_and_never_by_half(tmp_path, source):
    before = contents(tmp_path)
    with pytest.raises(ObjrecError, match="exists"):
        export_archive(source, "a", tmp_path / "all.zip")
    with pytest.raises(ObjrecError, match="No object is named 'z'"):
        export_archive(source, "az", tmp_path / "all.zip", replace=True)
    assert contents(tmp_path) == before


def test_a_zipped_library_folder_imports(tmp_path, source, target):
    (source.folder / "._a.objrec").write_text("Finder's notes")
    shutil.make_archive(tmp_path / "by hand", "zip", tmp_path, "source")
    assert len(import_archive(target, tmp_path / "by hand.zip").imported) == 3


def test_paths_in_an_archive_are_never_followed(tmp_path, source, target):
    paths = {"../a.objrec": "a", f"{tmp_path}/deep/b.objrec": "b", "../script.sh": "c"}
    members = {path: source.read_bytes(name) for path, name in paths.items()}
    import_archive(target, zipped(tmp_path / "paths.zip", members))
    assert list((tmp_path / "deep").iterdir()) == [target.folder]
    assert set(contents(target.folder)) == {target.path(name).name for name in "ab"}


@pytest.mark.parametrize(
    ("second", "compression", "cause"),
    [
        (lambda good: good[:-1], zipfile.ZIP_STORED, "'2.objrec'.*damaged"),
        (lambda good: good, zipfile.ZIP_STORED, "twice"),
        (lambda good: bytes(5_000_000), zipfile.ZIP_DEFLATED, "limits"),
        (lambda good: good, zipfile.ZIP_BZIP2, "compression"),
        (lambda good: good[:8] + b"\7" + good[9:], zipfile.ZIP_STORED, "format 7"),
    ],
)
def test_one_bad_member_imports_nothing(tmp_path, source, target, second, compression, cause):
    good = source.read_bytes("a")
    members = {"1.objrec": good, "2.objrec": second(good)}
    with pytest.raises(ObjrecError, match=cause):
        import_archive(target, zipped(tmp_path / "bad.zip", members, compression))
    assert contents(target.folder) == {}


def test_fuzzed_archives_import_true_files_or_nothing(tmp_path, source, target):
    rng, whole, imported = np.random.default_rng(5), contents(source.folder), 0
    data = zipped(tmp_path / "fuzzed.zip", whole).read_bytes()
    for _ in range(300):
        fuzzed = bytearray(data)
        fuzzed[-rng.integers(1, rng.choice([250, len(data)]))] = rng.integers(256)
        (tmp_path / "fuzzed.zip").write_bytes(fuzzed)
        report = ImportReport([], [], [])
        with suppress(ObjrecError):
            report = import_archive(target, tmp_path / "fuzzed.zip")
            imported += 1
        expected = {target.path(name).name for name in report.imported}
        assert contents(target.folder) == {file: whole[file] for file in expected}
        shutil.rmtree(target.folder, ignore_errors=True)
    assert 0 < imported < 300
