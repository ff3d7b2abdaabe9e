"""Kills, a full disk, a read-only folder and rival writers, each in real processes."""

import errno
import os
import signal
import stat
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from stored_objects import contents, entry

from ros_objrec.core.api.errors import ObjrecError
from ros_objrec.core.library import Library, lock
from ros_objrec.core.library.archive import export_archive

HERE = Path(__file__).parent
PRELUDE = f"""
import os, resource, sys
from pathlib import Path
sys.path.insert(0, {str(HERE)!r})
from stored_objects import entry
from ros_objrec.core.api.errors import ObjrecError
from ros_objrec.core.library import Library
from ros_objrec.core.library.archive import import_archive
library = Library(sys.argv[1])
def attempt(action, *arguments, **options):
    try:
        action(*arguments, **options)
        print("done")
    except ObjrecError as error:
        print(error)
"""


def start(script, *arguments):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def finish(process, code=0):
    said = process.communicate(timeout=120)[0]
    assert process.returncode == code
    return said.splitlines()


@pytest.fixture
def library(tmp_path):
    source, library = Library(tmp_path / "source"), Library(tmp_path / "library")
    for name, side in (("a", 4), ("b", 200)):
        source.save(entry(name, side=side))
    export_archive(source, "ab", tmp_path / "ab.zip")
    library.save(entry())
    return library


def test_kills_lose_nothing(tmp_path):
    script = HERE.parents[1] / "benchmarks" / "storage_faults.py"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, script, "--kills", "20", "--folder", tmp_path]
    said = subprocess.check_output(command, env=environment, text=True, timeout=120)
    assert " 0  lost or partly done" in said and " 0  half written" in said


def test_a_reader_completes_an_import_that_was_killed_half_way(tmp_path, library):
    script = """
        move = Path.replace
        Path.replace = lambda *arguments: (move(*arguments), os.kill(os.getpid(), 9))
        import_archive(library, Path(sys.argv[2]))
    """
    finish(start(script, library.folder, tmp_path / "ab.zip"), code=-9)
    assert len(list(library.folder.glob("*.objrec"))) == 2
    assert [summary.info.name for summary in library.changes().loaded] == ["a", "b"]


def test_the_file_is_flushed_before_it_is_named_and_the_name_after(library, monkeypatch):
    flushes, flush = [], os.fsync

    def watch(descriptor):
        flushes.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), library.path("new").exists()))
        flush(descriptor)

    monkeypatch.setattr(os, "fsync", watch)
    library.save(entry("new"))
    library.remove("new")
    assert flushes == [(False, False), (True, True), (True, False)]


def test_a_full_disk_changes_nothing(tmp_path, library):
    before = contents(library.folder)
    script = """
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        attempt(library.save, entry("new", side=200))
        attempt(library.save, entry(side=200), replace=True)
        attempt(import_archive, library, Path(sys.argv[2]))
    """
    said = finish(start(script, library.folder, tmp_path / "ab.zip"))
    assert ["Free some space" in line for line in said] == [True] * 3
    assert contents(library.folder) == before


def test_a_read_only_folder_is_read_and_refuses_writes(library):
    before = contents(library.folder)
    library.folder.chmod(0o555)
    # Root may write anywhere, so it becomes nobody, who cannot cross pytest's private folders.
    script = """
        made = [entry("new"), entry()]
        os.chdir(library.folder)
        library.folder = Path()
        library.load("cereal")  # Pillow imports lazily, from folders that nobody may not read
        if os.geteuid() == 0:
            os.seteuid(65534)
        print(len(library.changes().loaded), library.load("cereal").info.name)
        attempt(library.save, made[0])
        attempt(library.save, made[1], replace=True)
        attempt(library.remove, "cereal")
    """
    read, *refusals = finish(start(script, library.folder))
    library.folder.chmod(0o755)
    assert read == "1 cereal"
    assert ["Permission denied" in line for line in refusals] == [True] * 3
    assert contents(library.folder) == before


@pytest.mark.parametrize(
    "fault, cause",
    [
        (ImportError("no module PIL._util"), "library does not load"),
        (MemoryError(), "more memory than is free"),
        (OSError(errno.EMFILE, "Too many open files"), "Too many open files"),
    ],
)
def test_a_sound_file_is_not_called_damaged_for_a_fault_elsewhere(
    library, monkeypatch, fault, cause
):
    def failing(*_, **__):
        raise fault

    with monkeypatch.context() as patched:
        patched.setattr("PIL.Image.open", failing)
        with pytest.raises(ObjrecError, match=cause) as refusal:
            library.load("cereal")
    assert "damaged" not in str(refusal.value)
    library.changes()
    assert library.problems == []


def test_two_writers_take_turns_while_a_reader_sees_only_whole_files(library):
    script = """
        print(flush=True)
        input()
        for number in range(50):
            attempt(library.save, entry(f"rival {number}"))
            with library.locked():
                library.save(entry(width=library.load("cereal").info.size.width + 1), replace=True)
    """
    writers = [start(script, library.folder) for _ in range(2)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    while any(writer.poll() is None for writer in writers):
        assert (library.changes().removed, library.problems) == ([], [])
    assert sum(finish(writer).count("done") for writer in writers) == 50
    assert library.load("cereal").info.size.width == pytest.approx(100.2)
    assert len(Library(library.folder).changes().loaded) == 51


def test_a_stopped_writer_is_named_and_its_successor_goes_on(library, monkeypatch):
    monkeypatch.setattr(lock, "PATIENCE", 0.05)
    holder = start("with library.locked(): print(flush=True); input()", library.folder)
    holder.stdout.readline()
    holder.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(ObjrecError, match=f"Process {holder.pid} holds the lock.*fg"):
            library.save(entry("new"))
        assert Library(library.folder).changes().loaded
    finally:
        holder.kill()
        holder.communicate()
    library.save(entry("new"))
    assert library.views("new")


@pytest.mark.parametrize("step", ["changes", "load"])
def test_a_passing_read_error_hides_nothing(library, monkeypatch, step):
    def failing(*_):
        raise OSError(errno.EIO, "Input/output error")

    reader, name = Library(library.folder), entry().info.name
    if step == "load":
        reader.changes()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", failing)
        if step == "load":
            with pytest.raises(ObjrecError):
                reader.load(name)
        else:
            assert not reader.changes().loaded
    assert "Input/output error" in reader.problems[0]
    assert [summary.info.name for summary in reader.changes().loaded] == [name]
    assert not reader.problems and not reader.changes().loaded
