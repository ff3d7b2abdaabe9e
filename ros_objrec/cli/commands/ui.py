"""`objrec ui`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..console import Problems
from . import options

if TYPE_CHECKING:
    from ...ui.backend import Backend, Shot
    from ..frames import Calibration

_WITHOUT_ROS = ("webcam", "video", "camera", "rectified", "depth")


@click.command(cls=options.CommandWithSettings, short_help="Watch and teach in a web page.")
@options.node
@options.library(required=False, exists=False)
@click.option(
    "--webcam", type=click.IntRange(0, 999), metavar="N", help="With --library. [default: 0]"
)
@click.option(
    "--video",
    type=options.FILE_OR_FOLDER,
    help="A video or a folder of frames, to play in a loop instead of a webcam.",
)
@options.camera
@click.option("--rectified", is_flag=True, default=None, help="Lens distortion is removed already.")
@click.option(
    "--depth",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Aligned depth images, named like the frames in the folder of --video.",
)
@options.depth_unit
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    show_default=True,
    help="Where to listen. Any address but loopback needs a token, which is printed.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8340,
    metavar="N",
    show_default=True,
    help="0 takes any free one.",
)
@click.option(
    "--allow-host",
    multiple=True,
    metavar="NAME",
    help="A further DNS name under which browsers reach this machine; repeatable.",
)
@click.option("--open", "open_browser", is_flag=True, help="Open the page in a browser here.")
def ui(host: str, port: int, allow_host: tuple[str, ...], open_browser: bool, **given: Any) -> None:
    """Serve a page with the live picture, teaching by a click, and the library.

    \b
      objrec ui                                    # on the running node
      objrec ui --host 0.0.0.0                     # for a tablet, too
      objrec ui --library objects --webcam 0       # without ROS

    OBJREC_UI_TOKEN in the environment sets a token that outlasts restarts.
    """
    import asyncio

    from ...ui.access import Access
    from ...ui.server import serve

    def announce(address: str) -> None:
        click.echo(f"The page is at {address}")
        if open_browser:
            click.launch(address)

    access = Access.for_address(host, allow_host, os.environ.get("OBJREC_UI_TOKEN") or None)
    with closing(_on_library(given) if given["library"] else _on_node(given)) as backend:
        asyncio.run(serve(backend, access, host, port, announce))


def _on_node(given: dict[str, Any]) -> Backend:
    from ...core.api.settings import Settings

    own = [name for name in _WITHOUT_ROS if given[name] is not None]
    own += [each.name for each in fields(Settings) if given[each.name] != each.default]
    if own:
        option = own[0].replace("_", "-")
        raise click.UsageError(f"--{option} goes with --library; a node has its own parameters.")
    from ...ui.on_node import NodeBackend

    return NodeBackend(given["node"])


def _on_library(given: dict[str, Any]) -> Backend:
    import cv2

    from ...core import Camera, Recognizer, Settings
    from ...ui.cameras import paced, webcam
    from ...ui.on_library import LibraryBackend
    from ..frames import calibration_from
    from ..videos import VIDEO_SUFFIXES

    video, number = given["video"], given["webcam"]
    if video and number is not None:
        raise click.UsageError("Give --video or --webcam, not both.")
    if video and not (video.is_dir() or video.suffix.lower() in VIDEO_SUFFIXES):
        raise click.UsageError(f"{video} is no video; give one such as MP4, or a folder of frames.")
    if given["depth"] and not (video and video.is_dir()):
        raise click.UsageError("--depth goes with a folder of frames as --video.")
    if given["camera"]:
        Camera.from_yaml(given["camera"])  # a broken file is refused now, not at the first frame
    settings = Settings(**{each.name: given[each.name] for each in fields(Settings)})
    cv2.setNumThreads(settings.threads)
    recognizer = Recognizer(given["library"], settings)
    calibration = calibration_from(given["camera"], bool(given["rectified"]))
    if video:
        depth, unit = given["depth"], given["depth_unit"]
        played = partial(_recorded, video, calibration, depth, unit, Problems())
        return LibraryBackend(recognizer, lambda: paced(played()), video.absolute().name)
    number = number or 0
    return LibraryBackend(recognizer, partial(webcam, number, calibration), f"webcam {number}")


def _recorded(
    path: Path, calibration: Calibration, depth: Path | None, depth_unit: float, problems: Problems
) -> Iterator[Shot]:
    from ...ui.backend import Shot
    from ..folders import contents_of
    from ..frames import list_pictures, picture_footage
    from ..videos import video_footage

    if path.is_dir():  # list_pictures would name the other files in every round
        pictures = contents_of(path)[0] or list_pictures(path)
        footage = picture_footage(pictures, calibration, depth, depth_unit)
    else:
        footage = video_footage(path, calibration)
    for frame in footage.frames:
        for problem in frame.problems:
            problems.add(problem)
        if frame.image is not None:
            yield Shot(frame.image, frame.camera, frame.depth, frame.stamp)
