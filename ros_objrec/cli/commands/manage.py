"""`objrec list`, `forget`, `export`, `import` and `upgrade`."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path

import click

from ..console import Problems, plural, progress, say
from . import options


@click.command("list", short_help="Show the learned objects.")
@options.library(required=False)
@options.node
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each object.")
def list_objects(library: Path | None, node: str, as_json: bool) -> None:
    """Show each object's quality, size, shape, method and faces, and name any damaged file.

    Quality is the share of simulated views in which the object found itself.
    """
    from ..describing import object_fields, object_table
    from ..stores import open_store

    with open_store(library, node) as store:
        objects, problems = store.inspect()
    if as_json:
        for info in objects:
            say(json.dumps(object_fields(info)))
    elif objects:
        say(object_table(objects))
    else:
        say("There are no objects; teach one with objrec learn.", err=True)
    Problems(problems).exit_if_any()


@click.command(short_help="Delete objects.")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@options.library(required=False)
@options.node
def forget(names: tuple[str, ...], library: Path | None, node: str) -> None:
    """Delete objects and their pictures for good. `objrec export` makes a copy to keep."""
    from ...core.api.errors import ObjrecError
    from ..stores import open_store

    problems = Problems()
    with open_store(library, node) as store:
        for name in dict.fromkeys(names):
            try:
                store.forget(name)
            except ObjrecError as error:
                if len(names) == 1:
                    raise
                problems.add(str(error))
            else:
                say(f"Forgot {name!r}.")
    problems.exit_if_any()


@click.command(short_help="Pack objects into one archive.")
@click.argument("archive", type=options.NEW_FILE)
@click.argument("names", metavar="[NAME]...", nargs=-1)
@options.library(required=True)
@click.option("--replace", is_flag=True, help="Overwrite the archive if it exists.")
def export(archive: Path, names: tuple[str, ...], library: Path, replace: bool) -> None:
    """Pack the named objects, or all, into a ZIP archive for another robot or as a backup.

    \b
      objrec export shop.zip --library objects
    """
    from ...core.api.errors import ObjrecError
    from ...core.library import Library
    from ...core.library.archive import export_archive

    stored = Library(library)
    chosen = set(names) or {
        summary.info.name for summary in stored.changes(check_pictures=True).loaded
    }
    problems = Problems(stored.problems)
    if not chosen:
        raise ObjrecError(f"{library} has no objects to export; teach one with objrec learn.")
    export_archive(
        stored, sorted(chosen), archive, replace=replace, progress=partial(progress, unit="object")
    )
    say(f"Exported {plural(len(chosen), 'object')} to {archive}.")
    problems.exit_if_any()


@click.command("import", short_help="Add the objects of an archive.")
@click.argument("archive", type=options.FILE)
@options.library(required=True, exists=False)
@click.option("--replace", is_flag=True, help="Where a name is taken, use the archive's object.")
@click.option("--keep", is_flag=True, help="Where a name is taken, keep the library's object.")
def import_objects(archive: Path, library: Path, replace: bool, keep: bool) -> None:
    """Add the objects of an archive to a library: all of them, or none.

    \b
      objrec import shop.zip --library objects

    A node that uses the folder finds them without a restart. For a folder of pictures, such as
    find_object_2d's, use `objrec learn`.
    """
    if replace and keep:
        raise click.UsageError("Choose either --replace or --keep.")
    from ...core.library import Library
    from ...core.library.archive import import_archive

    report = import_archive(
        Library(library),
        archive,
        existing="replace" if replace else "keep" if keep else "refuse",
        progress=partial(progress, unit="object"),
    )
    say(
        f"Imported {plural(len(report.imported), 'object')}."
        + (f" Already there: {len(report.identical)}." if report.identical else "")
        + (f" Kept the library's own: {', '.join(report.kept)}." if report.kept else "")
    )


@click.command(short_help="Store old objects in today's form.")
@options.library(required=True)
def upgrade(library: Path) -> None:
    """Store anew the objects that an earlier release taught, so that they open quickly.

    They work without this, but are prepared again at every start. Earlier releases may not read
    them afterwards; `objrec export` makes a copy to keep.
    """
    from ...core.library import Library
    from ...core.teaching import features_cache

    stored = Library(library)
    names = features_cache.upgrade(stored, partial(progress, unit="object"))
    say(f"Upgraded {plural(len(names), 'object')}.")
    Problems(stored.problems).exit_if_any()
