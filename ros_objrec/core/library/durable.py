"""Writes that a kill, a power cut or a full disk leaves either done or not done."""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..api.errors import ObjrecError


@contextmanager
def explaining(action: str) -> Iterator[None]:
    """Turn the system's errors into a refusal that says what could not be done."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space" if full else "Check the path and its permissions"
        raise ObjrecError(
            f"Cannot {action}: {error.strerror or error}. {remedy}, and try again."
        ) from error


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """A file that is on the disk when the block ends, or gone if the block fails."""
    path.unlink(missing_ok=True)
    try:
        with path.open("xb") as stream:
            yield stream
            stream.flush()
            # Readers tell versions apart by this time, and the kernel's own moves in coarse steps.
            os.utime(stream.fileno(), ns=(time.time_ns(),) * 2)
            os.fsync(stream.fileno())
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def sync_folder(folder: Path) -> None:
    """Put the folder's own changes, such as a rename, on the disk."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Create the folder and its parents, so that they outlast a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)
