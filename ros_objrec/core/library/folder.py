"""A folder of object files that several processes read and write.

Writers take turns by a lock and publish by a rename, so readers never see half a file.
"""

from __future__ import annotations

import io
import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ..api.errors import MachineError, ObjrecError
from ..api.names import check_name
from ..model.view import View
from .durable import explaining, make_folder, new_file, sync_folder
from .lock import FileLock
from .object_file import (
    SUFFIX,
    Entry,
    Summary,
    encode,
    file_name,
    read_entry,
    read_summary,
    refuse_newer,
)

# Only the lock's holder uses the other three, so whatever it finds there is a dead writer's.
_LOCK, _DRAFT, _STAGED, _COMMITTED = ".lock", ".draft", ".staged", ".committed"
_READ_AGAIN = ()  # no file has this signature


@dataclass(frozen=True)
class Changes:
    """How the folder differs from what the caller knew. `loaded` has new and replaced objects."""

    loaded: list[Summary]
    removed: list[str]


class Library:
    """The objects in a folder, which the first write creates. Threads may share one instance."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._writer = threading.RLock()
        self._lock = FileLock(self.folder / _LOCK, [self.folder, self.folder / _STAGED])
        self._holds_lock = False
        self._bookkeeping = threading.Lock()  # guards the three below, each keyed by file name
        self._signatures: dict[str, tuple[int, ...]] = {}
        self._names: dict[str, str] = {}
        self._problems: dict[str, str] = {}

    @property
    def problems(self) -> list[str]:
        """A message for each file that was found damaged, unreadable or too new."""
        return [message for _, message in sorted(self._problems.copy().items())]

    def path(self, name: str) -> Path:
        return self.folder / file_name(name)

    def changes(self, *, check_pictures: bool = False) -> Changes:
        """What others changed since the last call; at the first call, everything.

        An object whose file goes bad is a problem but not removed: its loaded copy still serves.
        The file is tried again at each call, since the fault may pass.
        """
        if os.path.lexists(self.folder / _COMMITTED):
            with suppress(ObjrecError), self.locked():
                pass  # taking the lock completes an import; a read-only reader goes on without
        with self._bookkeeping:
            present, loaded = self._scan(), []
            for file in sorted(present):
                if present[file] != self._signatures.get(file):
                    try:
                        summary = self._read_summary(self.folder / file, check_pictures)
                    except ObjrecError as error:
                        self._problems[file], present[file] = str(error), _READ_AGAIN
                        if not os.path.lexists(self.folder / file):  # forgotten since the scan
                            del present[file], self._problems[file]
                    else:
                        self._note(file, summary.info.name)
                        loaded.append(summary)
            gone = set()
            for file in self._signatures.keys() - present.keys():
                if os.path.lexists(self.folder / file):  # a scan can miss a file as it is replaced
                    present[file] = _READ_AGAIN
                else:
                    gone.add(file)
            removed = sorted(self._names[file] for file in gone if file in self._names)
            for file in gone:
                self._drop(file)
            self._signatures = present
            return Changes(loaded, removed)

    def load(self, name: str) -> Entry:
        """The object with its pictures."""
        path = self._existing(name)
        try:
            with _opened(path) as stream:
                return read_entry(stream, str(path))
        except ObjrecError as error:
            with self._bookkeeping:
                self._problems[path.name] = str(error)
                if isinstance(error, MachineError) or isinstance(error.__cause__, OSError):
                    self._signatures[path.name] = _READ_AGAIN
            raise

    def views(self, name: str) -> tuple[View, ...]:
        """The object's pictures; none if there is no such object."""
        return self.load(name).views if os.path.lexists(self.path(name)) else ()

    def read_bytes(self, name: str) -> bytes:
        """The object's file, with every checksum checked."""
        path = self._existing(name)
        with _opened(path) as stream:
            read_summary(stream, str(path), check_pictures=True)
            stream.seek(0)
            return stream.read()

    def save(self, entry: Entry, replace: bool = False) -> None:
        """Store the object. It is on the disk when this returns."""
        path, data = self.path(entry.info.name), encode(entry)
        name = read_summary(io.BytesIO(data), "The new object").info.name  # write only what opens
        with self.locked(), explaining(f"save {name!r} in {self.folder}"):
            if os.path.lexists(path):
                if not replace:
                    self._read_summary(path, check_pictures=True)  # damage is the better message
                    raise ObjrecError(
                        f"{name!r} is known already; use replace, add_view or another name."
                    )
                _protect_newer(path)
            with new_file(self.folder / _DRAFT) as stream:
                stream.write(data)
            with self._bookkeeping:
                (self.folder / _DRAFT).replace(path)
                self._signatures[path.name] = _signature(path.lstat())
                self._note(path.name, name)
            sync_folder(self.folder)

    def save_together(self, files: Iterable[tuple[str, bytes]]) -> None:
        """Store (name, checked file) pairs over any of the same names: all of them, or none.

        The next `changes` reports them.
        """
        staged = self.folder / _STAGED
        with self.locked(), explaining(f"write to {self.folder}"):
            staged.mkdir()
            try:
                for name, data in files:
                    if os.path.lexists(path := self.path(name)):
                        _protect_newer(path)
                    with new_file(staged / path.name) as stream:
                        stream.write(data)
                sync_folder(staged)
                staged.rename(self.folder / _COMMITTED)  # from here on, any process completes it
                sync_folder(self.folder)
            finally:
                self._tidy()

    def remove(self, name: str) -> None:
        """Delete the object's file, even a damaged one."""
        with self.locked(), explaining(f"forget {name!r} in {self.folder}"):
            path = self._existing(name)
            _protect_newer(path)
            with self._bookkeeping:
                path.unlink()
                self._drop(path.name)
            sync_folder(self.folder)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out, in any process. Re-entrant; a holder's death releases it."""
        with self._writer:
            if self._holds_lock:
                yield
                return
            action = f"write to the library {self.folder}"
            with explaining(action):
                make_folder(self.folder)
                lock = self._lock.acquire()
            try:
                with explaining(action):
                    self._tidy()
                self._holds_lock = True
                yield
            finally:
                self._holds_lock = False
                os.close(lock)

    def _tidy(self) -> None:
        """Complete what a writer committed, and discard what it did not."""
        if (committed := self.folder / _COMMITTED).is_dir():
            for file in sorted(committed.iterdir()):
                file.replace(self.folder / file.name)
            sync_folder(self.folder)
            committed.rmdir()
        shutil.rmtree(self.folder / _STAGED, ignore_errors=True)
        (self.folder / _DRAFT).unlink(missing_ok=True)

    def _scan(self) -> dict[str, tuple[int, ...]]:
        present = {}
        with (
            explaining(f"read the library {self.folder}"),
            suppress(FileNotFoundError),
            os.scandir(self.folder) as files,
        ):
            for file in files:
                if file.name.endswith(SUFFIX) and not file.name.startswith("."):
                    with suppress(FileNotFoundError):  # forgotten this instant
                        present[file.name] = _signature(file.stat(follow_symlinks=False))
        return present

    def _existing(self, name: str) -> Path:
        if not os.path.lexists(path := self.path(name)):
            raise ObjrecError(f"No object is named {check_name(name)!r}; list shows the names.")
        return path

    def _read_summary(self, path: Path, check_pictures: bool) -> Summary:
        with _opened(path) as stream:
            summary = read_summary(stream, str(path), check_pictures=check_pictures)
        if path.name != (proper := file_name(summary.info.name)):
            raise ObjrecError(f"{path} holds {summary.info.name!r}; rename it to {proper}.")
        return summary

    def _note(self, file: str, name: str) -> None:
        self._names[file] = name
        self._problems.pop(file, None)

    def _drop(self, file: str) -> None:
        for table in (self._signatures, self._names, self._problems):
            table.pop(file, None)


def _signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode, status.st_uid


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with explaining(f"read {path}"):
        if not path.is_file():
            raise ObjrecError(f"{path} is not a regular file; move it out of the library.")
        with path.open("rb") as stream:
            yield stream


def _protect_newer(path: Path) -> None:
    with _opened(path) as stream:
        refuse_newer(stream, str(path))
