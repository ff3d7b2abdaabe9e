"""The work of `objrec learn`: one picture, or a folder that can be resumed."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core import LearnReport, ObjectInfo, ObjrecError
from ..core.names import check_name
from .console import Exit, Problems, plural, progress, say
from .describing import size_text
from .frames import calibration_from, list_pictures, read_depth
from .outcomes import Outcome, closing_report
from .outputs import write_picture
from .sizes import SizeRow, match_rows, read_sizes
from .stores import Store, open_store


@dataclass(frozen=True)
class LearnJob:
    """The command's arguments; commands/learn.py describes them."""

    source: Path
    library: Path | None
    node: str
    name: str | None
    width: float | None
    thickness: float | None
    sizes: Path | None
    encoding: str
    corners: list[list[float]] | None
    margins: str | None
    replace: bool
    add_view: bool
    face: str
    camera: Path | None
    rectified: bool
    depth: Path | None
    depth_unit: float
    save_picture: Path | None
    as_json: bool


@dataclass(frozen=True)
class Lesson:
    """One picture, with what the options and the table of sizes say of it."""

    picture: Path
    name: str
    width: float | None
    thickness: float | None


def run(job: LearnJob) -> None:
    is_folder = job.source.is_dir()
    pictures = list_pictures(job.source) if is_folder else [job.source]
    rows = read_sizes(job.sizes, job.encoding) if job.sizes else []
    matched, spare = match_rows(rows, pictures)
    if job.sizes and not matched:
        raise ObjrecError(
            f"No row of {job.sizes} names a picture of {job.source}; "
            f"use file names such as {pictures[0].name!r}, with or without the suffix."
        )
    lessons = [_lesson(job, picture, matched.get(picture)) for picture in pictures]
    _check_save_picture(job)
    with open_store(job.library, job.node, calibration_from(job.camera, job.rectified)) as store:
        objects, damaged = store.known()
        problems = Problems(damaged)
        if not is_folder:
            report = _teach(job, store, lessons[0])
            outcome = Outcome.learned(job.source, report)
            say(outcome.json_line() if job.as_json else report.message)
            return
        if spare:
            first = ", ".join(f"{row.key!r} (line {row.line})" for row in spare[:5])
            say(f"No picture for {plural(len(spare), 'row')} of {job.sizes}: {first}.", err=True)
        outcomes = _teach_folder(job, store, lessons, {info.name: info for info in objects})
    if any(outcome.status == "refused" for outcome in outcomes):
        sys.exit(Exit.PARTLY_DONE)
    problems.exit_if_any()


def _lesson(job: LearnJob, picture: Path, row: SizeRow | None) -> Lesson:
    row = row or SizeRow(0, "", None, None, None)
    name = job.name if job.name is not None else row.name or picture.stem
    return Lesson(picture, name, row.width or job.width, row.thickness or job.thickness)


def _teach(job: LearnJob, store: Store, lesson: Lesson) -> LearnReport:
    depth: dict[str, Any] = {"depth": read_depth(job.depth, job.depth_unit)} if job.depth else {}
    report = store.learn(
        lesson.name,
        lesson.picture,
        width=lesson.width,
        thickness=lesson.thickness,
        corners=job.corners,
        margins=job.margins,
        replace=job.replace,
        add_view=job.add_view,
        face=job.face,
        **depth,
    )
    if target := job.save_picture:
        inside = target / f"{lesson.picture.stem}.png"
        write_picture(inside if job.source.is_dir() else target, report.picture)
    return report


def _teach_folder(
    job: LearnJob, store: Store, lessons: list[Lesson], known: Mapping[str, ObjectInfo]
) -> list[Outcome]:
    outcomes: list[Outcome] = []
    claimed: dict[str, Path] = {}
    try:
        for lesson in progress(lessons, "picture"):
            try:
                name = check_name(lesson.name)
                first = claimed.setdefault(name, lesson.picture)
                if first != lesson.picture and not job.add_view:
                    raise ObjrecError(
                        f"{first.name} has the name {name!r} too; rename one of them."
                    )
                if name in known and not (job.replace or job.add_view):
                    outcome = _skip(lesson, known[name])
                else:
                    outcome = Outcome.learned(lesson.picture, _teach(job, store, lesson))
            except ObjrecError as error:
                # A full disk or a node that is gone would refuse every other picture as well.
                if isinstance(error.__cause__, OSError):
                    raise
                store.known()  # raises if the node no longer answers
                outcome = Outcome(lesson.picture, lesson.name, "refused", str(error))
            outcomes.append(outcome)
            if job.as_json:
                say(outcome.json_line())
    finally:
        # Also after Ctrl-C: the next run skips these pictures, and so their look-alikes.
        say(closing_report(outcomes, len(lessons)), err=job.as_json)
    return outcomes


def _skip(lesson: Lesson, info: ObjectInfo) -> Outcome:
    """A known name is skipped, unless that would pass over a corrected size."""
    width, _, thickness = info.size or (0.0, 0.0, 0.0)
    for asked, stored in ((lesson.width, width), (lesson.thickness, thickness)):
        if asked and not math.isclose(asked, stored, rel_tol=1e-3):
            raise ObjrecError(
                f"{info.name!r} is known with another size ({size_text(info.size)}); "
                "teach this picture with --replace."
            )
    return Outcome(lesson.picture, info.name, "known", "Known already.", info)


def _check_save_picture(job: LearnJob) -> None:
    if (target := job.save_picture) is None:
        return
    if not job.source.is_dir():
        if target.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
            raise ObjrecError(f"Cannot write {target}; end its name in .png or .jpg.")
        if target.exists():
            raise ObjrecError(f"{target} exists; give --save-picture a new name.")
    elif target.resolve() == job.source.resolve():
        raise ObjrecError("Saving there would overwrite the pictures; choose another folder.")
    (target if job.source.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
