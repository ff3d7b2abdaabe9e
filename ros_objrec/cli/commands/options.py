"""Options and value types that several commands share."""

from __future__ import annotations

import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
OUTPUT = click.Path(path_type=Path)


def library(*, required: bool, exists: bool = True) -> Any:
    return click.option(
        "--library",
        type=click.Path(exists=exists, file_okay=False, path_type=Path),
        required=required,
        metavar="DIR",
        help="The folder of learned objects." + ("" if required else " [default: a running node]"),
    )


def length(ctx: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    from ...core.api.errors import ObjrecError
    from ..lengths import parse_length

    try:
        return parse_length(text)
    except ObjrecError as error:
        raise click.BadParameter(str(error)) from None


def corners(
    ctx: click.Context, option: click.Parameter, text: str | None
) -> list[list[float]] | None:
    if text is None:
        return None
    if len(numbers := _numbers(text)) not in (4, 8):
        raise click.BadParameter('give four corners, "X,Y X,Y X,Y X,Y", or two opposite ones.')
    return [numbers[at : at + 2] for at in range(0, len(numbers), 2)]


def pixel(ctx: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    if text is not None and len(_numbers(text)) != 2:
        raise click.BadParameter("give one pixel, as X,Y.")
    return None if text is None else _numbers(text)


def pose(ctx: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    from ...core.api.errors import ObjrecError
    from ..poses import parse_pose

    try:
        return parse_pose(text)
    except ObjrecError as error:
        raise click.BadParameter(str(error)) from None


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in re.findall(r"[^\s,;()\[\]]+", text)]
    except ValueError:
        return []


node = click.option(
    "--node", default="/objrec", metavar="NAME", show_default=True, help="The running node."
)
camera = click.option(
    "--camera", type=FILE, metavar="FILE", help="The calibration, as ROS or OpenCV saves it."
)
depth_unit = click.option(
    "--depth-unit",
    default="1mm",
    callback=length,
    metavar="LENGTH",
    show_default=True,
    help="One step of a 16-bit depth file.",
)
rectified = click.option(
    "--rectified/--raw",
    default=None,
    help="Whether lens distortion is removed already. [default: by a bag's topic name, else raw]",
)
_BAG_TOPICS = (
    click.option("--topic", help="The bag's image topic. [default: the only one]"),
    click.option(
        "--camera-info-topic", metavar="TOPIC", help="[default: the one beside the images]"
    ),
    click.option(
        "--depth-topic",
        metavar="TOPIC",
        help="Aligned depth, or 'none'. [default: the only one in the images' frame]",
    ),
    click.option(
        "--depth-tolerance",
        type=click.FloatRange(0, 1),
        metavar="SECONDS",
        help="How far the stamps of a bag's depth and colour may differ. [default: as the node's]",
    ),
    click.option(
        "--optical-frame",
        type=click.Choice(["auto", "own", "left"]),
        default="auto",
        help="Whose frame a bag's images carry: their camera's own, or the left camera's of their "
        "stereo pair. [default: by the names]",
    ),
)


def bag_topics(command: Any) -> Any:
    for option in reversed(_BAG_TOPICS):
        command = option(command)
    return command


class CommandWithSettings(click.Command):
    """A command with an option for each of the recognizer's settings."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        from ...core.api.settings import Settings

        for setting in fields(Settings):
            if all(option.name != setting.name for option in self.params):
                whole = isinstance(setting.default, int)
                self.params.append(
                    click.Option(
                        ["--" + setting.name.replace("_", "-")],
                        type=(click.IntRange if whole else click.FloatRange)(
                            *setting.metadata["limits"]
                        ),
                        default=setting.default,
                        show_default=True,
                        metavar="N",
                        help=setting.metadata["description"],
                    )
                )
        return super().parse_args(ctx, args)
