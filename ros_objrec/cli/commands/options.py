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
    from ...core.errors import ObjrecError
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
    try:
        numbers = [float(part) for part in re.findall(r"[^\s,;()\[\]]+", text)]
    except ValueError:
        numbers = []
    if len(numbers) not in (4, 8):
        raise click.BadParameter('give four corners, "X,Y X,Y X,Y X,Y", or two opposite ones.')
    return [numbers[at : at + 2] for at in range(0, len(numbers), 2)]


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


class CommandWithSettings(click.Command):
    """A command with an option for each of the recognizer's settings."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        from ...core.settings import Settings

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
