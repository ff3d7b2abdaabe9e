"""The writers' lock. A writer waits for one that is at work, but not for one that is stopped."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..api import ending
from ..api.errors import ObjrecError

PATIENCE = 10.0  # seconds that a holder may show no progress; the largest lesson takes a few
_POLL = 0.005  # seconds; short enough to get in between two lessons of another process


class LockedError(ObjrecError):
    """No change can be made while another process keeps the lock."""


class FileLock:
    """An flock on a file. The holder is at work while it or any of `signs` is being modified."""

    def __init__(self, path: Path, signs: Sequence[Path]) -> None:
        self._path, self._signs = path, (path, *signs)
        self._last_sign: list[int] = []
        self._still_since = 0.0

    def acquire(self) -> int:
        """A descriptor that holds the lock until it is closed."""
        descriptor = self._open()
        least = time.monotonic() + PATIENCE / 10  # a stalled holder may just have been resumed
        try:
            while not _try_lock(descriptor):
                if (self._is_stalled() and time.monotonic() > least) or ending.announced:
                    holder = os.pread(descriptor, 20, 0).decode(errors="replace").strip()
                    raise LockedError(
                        f"Process {holder or '?'} holds the lock of {self._path.parent} and does "
                        "not go on. Resume it (fg) or end it, and try again."
                    )
                time.sleep(_POLL)
            self._last_sign = []
            with suppress(OSError):  # a full disk, or another user's file
                os.pwrite(descriptor, b"%-10d" % os.getpid(), 0)
            return descriptor
        except BaseException:
            os.close(descriptor)
            raise

    def _is_stalled(self) -> bool:
        """Remembered from call to call, so that a queue of changes waits in full only once."""
        sign = []
        for path in self._signs:
            with suppress(OSError):
                sign.append(path.stat().st_mtime_ns)
        if sign != self._last_sign:
            self._last_sign, self._still_since = sign, time.monotonic()
        return time.monotonic() - self._still_since > PATIENCE

    def _open(self) -> int:
        try:
            # NFS locks only files that are open to write.
            return os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except PermissionError:
            if not self._path.exists():
                raise
            return os.open(self._path, os.O_RDONLY)  # another user's, in a folder for both


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
