"""The exceptions that the core raises on purpose."""

from __future__ import annotations

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class ObjrecError(Exception):
    """A refusal. The message names the cause and the remedy."""


class MachineError(ObjrecError):
    """A file could not be read for a cause that lies outside it."""


@contextmanager
def decoding(source: str, damage: Callable[[Exception], str]) -> Iterator[None]:
    """Refuse a file on which a decoder fails, with the message that `damage` makes of the error.

    Decoders raise whatever a damaged file leads them into, so only the machine's faults are listed.
    """
    try:
        yield
    except ObjrecError:
        raise
    except Exception as error:
        if fault := _machine_fault(error):
            raise MachineError(f"Cannot read {source}: {fault}.") from error
        raise ObjrecError(damage(error)) from error


def _machine_fault(error: BaseException | None) -> str | None:
    while error is not None:
        if isinstance(error, ImportError):
            return f"a library does not load ({error}); repair its installation"
        if isinstance(error, MemoryError) or "Insufficient memory" in str(error):  # OpenCV's
            return "it needs more memory than is free"
        # A damaged offset makes a seek fail with EINVAL.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            return f"the system reports '{error}'"
        error = error.__cause__
    return None
