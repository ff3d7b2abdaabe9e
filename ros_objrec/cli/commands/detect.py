"""`objrec detect`."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from . import options


@click.command(
    cls=options.CommandWithSettings, short_help="Find objects in pictures, a video or a bag."
)
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=options.FILE_OR_FOLDER)
@options.library(required=True)
@click.option(
    "--only", multiple=True, metavar="NAME", help="Look for this object only; repeatable."
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each frame.")
@click.option("--csv", type=options.NEW_FILE, help="Write a row for each detection.")
@click.option(
    "--annotate",
    type=options.OUTPUT,
    help="Draw the results into a picture (.jpg, .png), a video (.mp4, .avi) or a folder.",
)
@click.option(
    "--counts",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write how many of each object there were, with crops and a stitched picture.",
)
@click.option("--overwrite", is_flag=True, help="Write over earlier outputs.")
@click.option(
    "--why", is_flag=True, help="Say why nothing is found, and where near matches differ."
)
@click.option("--require", is_flag=True, help="Exit with 4 if nothing is found at all.")
@click.option(
    "--track/--no-track",
    default=None,
    help="Follow objects from frame to frame. [default: in video and bags]",
)
@options.camera
@options.rectified
@click.option(
    "--depth",
    type=options.FILE_OR_FOLDER,
    help="The picture's aligned depth image, or a folder of them named like the pictures.",
)
@options.depth_unit
@options.bag_topics
def detect(**given: Any) -> None:
    """Find learned objects in pictures, a folder of them, a video, or a ROS bag.

    \b
      objrec detect shelf.jpg --library objects --annotate found.jpg
      objrec detect dock.mp4 --library objects --camera camera.yaml --json
      objrec detect aisle_bag/ --library objects --counts stock

    Every frame is processed, and the same input gives the same answer. A pose needs the object's
    width and a calibration: --camera, or a bag's CameraInfo.
    """
    from ...core.api.settings import Settings
    from ..detecting import DetectJob, run

    settings = Settings(**{setting.name: given.pop(setting.name) for setting in fields(Settings)})
    run(DetectJob(settings=settings, **given))
