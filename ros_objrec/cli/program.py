"""The commands under one name, and how their failures end."""

from __future__ import annotations

import sys
from typing import Any

import click

from .commands import detect, learn, manage, ui
from .console import Exit, say


class Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            say("Interrupted.", err=True)
            sys.exit(Exit.INTERRUPTED)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            from ..core.api.errors import ObjrecError

            if not isinstance(error, (ObjrecError, OSError)):
                raise
            say(f"Error: {error}", err=True)
            sys.exit(Exit.REFUSED)


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
def objrec() -> None:
    """Learn an object from one picture, and find it in pictures, video and ROS 2 bags.

    \b
      objrec learn cereal.jpg --width 19cm --library objects
      objrec detect shelf.jpg --library objects --annotate found.jpg

    A library is a folder of learned objects; the node's `library` parameter names the same kind of
    folder. Without --library, learn, ui, list and forget talk to a running node.

    \b
    Exit codes:
        0  done
        1  refused; the message gives the cause and the remedy
        2  a mistake in the command line
        3  done, but for inputs or objects that were reported
        4  nothing was found, with detect --require
      130  interrupted
    """


for command in (
    learn.learn,
    detect.detect,
    ui.ui,
    manage.list_objects,
    manage.forget,
    manage.export,
    manage.import_objects,
    manage.upgrade,
):
    objrec.add_command(command)
