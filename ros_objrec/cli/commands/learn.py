"""`objrec learn`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from . import options

# The options that each kind of source takes, beside those that all of them do.
_SHAPE = {"width", "thickness", "diameter", "margins", "add_view", "face"}
_MARKS = {"at", "corners", "mask"}
_TOPICS = {"topic", "camera_info_topic", "depth_topic", "depth_tolerance"}
_TAKES = {
    "one picture": {"name", "library", "sizes", "camera", "depth", "pose", *_SHAPE, *_MARKS},
    "a folder": {"library", "sizes", "camera", *_SHAPE},
    "a scan": {"name", "library", "unit"},
    "a walk-around": {"name", "library", "camera", "depth", "poses", *_MARKS},
    "a bag": {"name", "library", "camera", "poses", *_MARKS, *_TOPICS},
    "--live": {"name", "pose", *_SHAPE, *_MARKS},
    "--live --around": {"name", "at"},
}


@click.command(short_help="Teach an object from a picture, the camera, a scan or a walk-around.")
@click.argument("source", metavar="[SOURCE]", type=options.FILE_OR_FOLDER, required=False)
@click.option("--live", is_flag=True, help="Teach from the node's camera, in place of a SOURCE.")
@click.option(
    "--around",
    is_flag=True,
    help="The frames go once round one object: those of a folder, or of --live.",
)
@options.library(required=False, exists=False)
@options.node
@click.option("--name", help="The object's name. [default: the file's, without its suffix]")
@click.option(
    "--width",
    callback=options.length,
    metavar="LENGTH",
    help="The real width of the face: 0.19 (metres), 19cm, 190mm or 7.5in.",
)
@click.option(
    "--thickness", callback=options.length, metavar="LENGTH", help="Gives the object a 3D box."
)
@click.option(
    "--diameter",
    callback=options.length,
    metavar="LENGTH",
    help="Makes it a can or a bottle. With --width too, the picture is its flat label.",
)
@click.option(
    "--sizes",
    type=options.FILE,
    metavar="TABLE",
    help="A CSV or .xlsx table with the columns name (or file), and width, thickness or diameter. "
    "A title may carry a unit: width_mm.",
)
@click.option("--encoding", default="utf-8-sig", help="Of the table, if it is not UTF-8.")
@click.option("--at", callback=options.pixel, metavar="X,Y", help="Any pixel of the object.")
@click.option("--mask", type=options.FILE, help="A picture that is white on the object.")
@click.option(
    "--corners",
    callback=options.corners,
    metavar="PIXELS",
    help='Where the face is in a photo: "X,Y X,Y X,Y X,Y" from its top left corner round, '
    "or two opposite corners of a rectangle around the object. Both may be rough.",
)
@click.option(
    "--margins",
    type=click.Choice(["trim", "keep"]),
    help="Take white margins for background (trim), or take the picture or the corners exactly as "
    "they are (keep).",
)
@click.option("--replace", is_flag=True, help="Overwrite an object of the same name.")
@click.option("--add-view", is_flag=True, help="Add the picture to an object that is known.")
@click.option(
    "--face",
    help="The side of a box that the picture shows: front, back, left, right, top or bottom.",
)
@click.option(
    "--pose",
    callback=options.pose,
    metavar='"X Y Z QX QY QZ QW"',
    help="With --add-view: where a known solid is in this picture, in the camera's frame.",
)
@click.option(
    "--poses",
    type=options.FILE,
    help="The camera's pose in each frame of a walk-around, if an arm knows it: a line each.",
)
@click.option("--unit", type=click.Choice(["m", "cm", "mm", "in"]), help="Of a scan. [default: m]")
@options.camera
@options.rectified
@click.option(
    "--depth",
    type=options.FILE_OR_FOLDER,
    help="The photo's aligned depth image, which gives size and shape; or a walk-around's folder "
    "of them. It needs --camera.",
)
@options.depth_unit
@options.bag_topics
@click.option(
    "--save-picture",
    type=options.OUTPUT,
    help="Save a picture of what was taken: a new file, or a folder for a folder.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each picture.")
def learn(live: bool, around: bool, **given: Any) -> None:
    """Teach objects. SOURCE is a picture, a folder of them, a scan, a video or a bag.

    \b
      objrec learn cereal.jpg --width 19cm
      objrec learn --live --name book --at 320,240
      objrec learn soup.jpg --diameter 66mm
      objrec learn rgb.png --name drill --at 310,250 --depth depth.png --camera camera.yaml
      objrec learn side.jpg --name cereal --add-view --face left --width 6cm
      objrec learn drill.glb --unit mm
      objrec learn turn_bag/ --name drill --at 310,250 --library objects
      objrec learn products/ --sizes sizes.csv --library objects

    The object should fill a picture, unless --at, --corners, --mask, transparency or --margins trim
    marks it. Without a width or depth it is found with an outline but no pose. A video or a bag is
    a walk-around, which needs depth; its marks are for the first frame.

    A folder within the folder is one object. Its pictures are further views of the front, or the
    faces that their names say: back.jpg, left.jpg. Pictures that are taught already are skipped, so
    the same command resumes. It ends with a report of refused, weak, duplicate and look-alike ones.
    """
    if live == (given["source"] is not None):
        raise click.UsageError("Give a SOURCE to teach from, or --live for the node's camera.")
    from .. import learning, learning_one
    from ..learn_job import LearnJob

    kind = _kind(given["source"], around, given["depth"])
    _check_options(kind, given)
    ways = {
        "a scan": learning_one.scan,
        "a walk-around": learning_one.recorded_walk,
        "a bag": learning_one.recorded_walk,
        "--live": learning_one.live,
        "--live --around": learning_one.live_walk,
    }
    if kind in ways:
        learning_one.run(LearnJob(**given), ways[kind])
    else:
        learning.run(LearnJob(**given), given["source"])


def _kind(source: Path | None, around: bool, depth: Path | None) -> str:
    from ...core.teaching.solids.scans import SUFFIXES
    from ..bag_storage import is_bag
    from ..videos import VIDEO_SUFFIXES

    if source is None:
        return "--live --around" if around else "--live"
    if is_bag(source):
        return "a bag"
    if source.is_dir():
        return "a walk-around" if around else "a folder"
    if source.suffix.lower() in VIDEO_SUFFIXES:
        return "a walk-around"
    if around:
        raise click.UsageError("--around needs many frames: a folder, a video, a bag or --live.")
    if depth and depth.is_dir():
        raise click.UsageError("--depth of one picture is one depth image, not a folder.")
    return "a scan" if source.suffix.lower() in SUFFIXES else "one picture"


def _check_options(kind: str, given: dict[str, Any]) -> None:
    for name in sorted(set().union(*_TAKES.values()) - _TAKES[kind]):
        if given[name] is not None and given[name] is not False:
            fits = " or ".join(other for other, takes in _TAKES.items() if name in takes)
            hint = " A folder of frames needs --around." if kind == "a folder" else ""
            raise click.UsageError(f"--{name.replace('_', '-')} fits {fits}, not {kind}.{hint}")
    if kind.startswith("--live") and given["name"] is None:
        raise click.UsageError("--live needs --name.")
    if given["depth"] and not given["camera"]:
        raise click.UsageError("--depth needs --camera.")
    on_disk = kind in ("a walk-around", "a bag") or (kind == "a folder" and given["camera"])
    if on_disk and given["library"] is None:
        raise click.UsageError("This needs --library; a node takes up what is added to its folder.")
