"""What a command says beside its results: progress, problems and the exit code."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import TypeVar

import click

Item = TypeVar("Item")


class Exit(IntEnum):
    """Exit codes beside 0. Click uses 2 for a mistake in the command line."""

    REFUSED = 1
    PARTLY_DONE = 3
    NOTHING_FOUND = 4
    INTERRUPTED = 130


def progress(items: Iterable[Item], unit: str, total: int | None = None) -> Iterable[Item]:
    """The items, with a bar on a terminal once they take more than a moment."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, unit=unit, leave=False, delay=0.5, dynamic_ncols=True)


@contextmanager
def share_bar(title: str) -> Iterator[Callable[[float], object]]:
    """Something to call with a share from 0 to 1. On a terminal it moves a bar."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from tqdm import tqdm

    with tqdm(desc=title, total=100, bar_format="{l_bar}{bar}|", leave=False) as bar:
        yield lambda share: bar.update(round(100 * share) - bar.n)


def say(text: str, *, err: bool = False) -> None:
    """Print a line above any progress bar. Results go to stdout, and all else to stderr."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.write(text, file=sys.stderr if err else sys.stdout)
    else:
        click.echo(text, err=err)


def listing(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


class Problems:
    """Trouble that a command works around. Each message is said once, and sets the exit code."""

    def __init__(self, messages: Iterable[str] = ()) -> None:
        self._said: set[str] = set()
        for message in messages:
            self.add(message)

    def add(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(f"Warning: {message}", err=True)

    def exit_if_any(self) -> None:
        if self._said:
            sys.exit(Exit.PARTLY_DONE)
