"""Objects on their way between libraries: a ZIP file of object files."""

from __future__ import annotations

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from ..api.errors import ObjrecError
from .durable import explaining, new_file, sync_folder
from .folder import Library
from .object_file import MAX_OBJECT_BYTES, SUFFIX, file_name, read_entry

MAX_MEMBERS = 50_000
MAX_UNPACKED_BYTES = 100 * 10**9
MAX_EXPANSION = 100  # object files are mostly PNG and hardly shrink, so more than this is a bomb

Progress = Callable[[Sequence[Any]], Iterable[Any]]  # wraps the work's items, as tqdm does


@dataclass(frozen=True)
class ImportReport:
    """The names in an archive, by what became of them."""

    imported: list[str]
    identical: list[str]  # the library had the same file
    kept: list[str]  # the library had another, and kept it


def export_archive(
    library: Library,
    names: Sequence[str],
    archive: Path,
    *,
    replace: bool = False,
    progress: Progress = iter,
) -> None:
    """Write the named objects to an archive, which appears whole or not at all."""
    if os.path.lexists(archive) and not (replace and archive.is_file()):
        raise ObjrecError(f"{archive} exists; choose another name, or use --replace on a file.")
    if len(names) > MAX_MEMBERS:
        raise ObjrecError(f"An archive holds at most {MAX_MEMBERS} objects; export them in parts.")
    with explaining(f"write {archive}"):
        draft = archive.with_name(f".{archive.name[:100]}.{os.getpid()}.draft")
        with new_file(draft) as stream, zipfile.ZipFile(stream, "w") as packed:
            for file, name in progress(sorted({file_name(name): name for name in names}.items())):
                member = zipfile.ZipInfo(file)  # undated, so equal libraries give equal archives
                member.external_attr = 0o644 << 16
                packed.writestr(member, library.read_bytes(name))
        draft.replace(archive)
        sync_folder(archive.parent)


def import_archive(
    library: Library,
    archive: Path,
    *,
    existing: Literal["refuse", "replace", "keep"] = "refuse",
    progress: Progress = iter,
) -> ImportReport:
    """Add an archive's objects, all or none. `existing` settles names that are taken."""
    report = ImportReport([], [], [])

    def files_to_store(packed: zipfile.ZipFile) -> Iterator[tuple[str, bytes]]:
        seen = set()
        for member in progress(_object_members(packed, archive)):
            with packed.open(member) as stream:
                data = stream.read(member.file_size)
            # The stored name decides the path; a member's own path is never used.
            name = read_entry(io.BytesIO(data), f"{member.filename!r} in {archive}").info.name
            if name in seen:
                raise ObjrecError(f"{archive} holds {name!r} twice; export it again.")
            seen.add(name)
            path = library.path(name)
            if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
                report.identical.append(name)
            elif os.path.lexists(path) and existing != "replace":
                report.kept.append(name)
            else:
                report.imported.append(name)
                yield name, data
        if report.kept and existing == "refuse":
            raise ObjrecError(
                f"The library has other objects under {len(report.kept)} of the archive's names "
                f"({', '.join(map(repr, report.kept[:5]))}), so nothing was imported. "
                "Use --replace to overwrite them, or --keep to import the rest."
            )

    try:
        with explaining(f"read {archive}"), zipfile.ZipFile(archive) as packed:
            library.save_together(files_to_store(packed))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise ObjrecError(
            f"{archive} is damaged or is no archive, so nothing was imported; export it again."
        ) from error
    return report


def _object_members(packed: zipfile.ZipFile, archive: Path) -> list[zipfile.ZipInfo]:
    """The object files, as in an export or a library folder that somebody zipped."""
    members = [
        member
        for member in packed.infolist()
        if member.filename.endswith(SUFFIX)
        and not any(
            part[0] == "." and part != ".." for part in PurePosixPath(member.filename).parts
        )
    ]
    if not members:
        raise ObjrecError(f"{archive} holds no objects; make archives with objrec export.")
    sizes = [member.file_size for member in members]
    room = min(MAX_UNPACKED_BYTES, MAX_EXPANSION * archive.stat().st_size)
    if len(members) > MAX_MEMBERS or max(sizes) > MAX_OBJECT_BYTES or sum(sizes) > room:
        raise ObjrecError(
            f"{archive} is past the limits: {MAX_MEMBERS} objects, "
            f"{MAX_OBJECT_BYTES // 10**6} MB each, {MAX_UNPACKED_BYTES // 10**9} GB in all, and "
            f"{MAX_EXPANSION} times its own size. Export it again in parts."
        )
    # Python unpacks the other methods without a bound.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise ObjrecError(f"{archive} has an unusual compression; make it with objrec export.")
    return members
