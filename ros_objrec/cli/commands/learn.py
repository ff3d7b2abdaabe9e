"""`objrec learn`."""

from __future__ import annotations

from typing import Any

import click

from . import options

_ONE_PICTURE = ("name", "corners", "depth")
_NEED_LIBRARY = ("camera", "depth")


@click.command(short_help="Teach an object from a picture, or many from a folder.")
@click.argument("source", metavar="PICTURE_OR_FOLDER", type=options.FILE_OR_FOLDER)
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
    "--sizes",
    type=options.FILE,
    metavar="TABLE",
    help="A CSV or .xlsx table with the columns name (or file), width and, if you like, thickness. "
    "A title may carry a unit: width_mm.",
)
@click.option("--encoding", default="utf-8-sig", help="Of the table, if it is not UTF-8.")
@click.option(
    "--corners",
    callback=options.corners,
    metavar="PIXELS",
    help='Where the face is in a photo: "X,Y X,Y X,Y X,Y" from its top left corner round, '
    "or two opposite corners of a rectangle.",
)
@click.option(
    "--margins",
    type=click.Choice(["trim", "keep"]),
    help="Whether white margins are background (trim) or part of the object (keep).",
)
@click.option("--replace", is_flag=True, help="Overwrite an object of the same name.")
@click.option("--add-view", is_flag=True, help="Add the picture to an object that is known.")
@click.option(
    "--face",
    default="front",
    help="The side of a box that the picture shows: front, back, left, right, top or bottom.",
)
@options.camera
@click.option("--rectified", is_flag=True, help="The photo is rectified already.")
@click.option(
    "--depth",
    type=options.FILE,
    help="A depth image aligned to the photo. With --camera it measures the size.",
)
@options.depth_unit
@click.option(
    "--save-picture",
    type=options.OUTPUT,
    help="Save the straightened picture that was learned: a new file, or a folder for a folder.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each picture.")
def learn(**given: Any) -> None:
    """Teach an object from one picture of a flat face, or one for each picture in a folder.

    \b
      objrec learn cereal.jpg --width 19cm
      objrec learn desk.jpg --name book --corners "210,80 690,120 650,700 160,640"
      objrec learn side.jpg --name cereal --add-view --face left --width 6cm
      objrec learn products/ --sizes sizes.csv --library objects

    The object should fill the picture, unless --corners, transparency or --margins trim marks it.
    Without a width it is found with an outline but no pose.

    A folder within the folder is one object. Its pictures are further views of the front, or the
    faces that their names say: back.jpg, left.jpg. Pictures that are taught already are skipped, so
    the same command resumes. It ends with a report of refused, weak, duplicate and look-alike ones.
    """

    def refuse(names: tuple[str, ...], reason: str) -> None:
        for name in names:
            if given[name] is not None:
                raise click.UsageError(f"--{name.replace('_', '-')} {reason}.")

    if given["source"].is_dir():
        refuse(_ONE_PICTURE, "fits one picture, not a folder")
    if given["library"] is None:
        refuse(_NEED_LIBRARY, "needs --library; a node takes up what is added to its folder")
    if given["camera"] is None:
        refuse(("depth",), "needs --camera")

    from ..learning import LearnJob, run

    run(LearnJob(**given))
