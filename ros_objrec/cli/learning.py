"""The work of `objrec learn`: one picture, or a folder of them that can be resumed."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..core import ObjectInfo, ObjrecError
from ..core.api.names import check_name
from ..core.library.lock import LockedError
from .console import Exit, Problems, listing, plural, progress, say
from .describing import size_text
from .frames import calibration_from, read_depth
from .learn_job import LearnJob, check_new_picture, save_picture
from .outcomes import Outcome, closing_report
from .products import Product, read_tree
from .sizes import SizeRow, match_rows, read_sizes
from .stores import Store, open_store

_NO_ROW = SizeRow("", (), None, None, None, None)


@dataclass(frozen=True)
class Lesson:
    """One picture, with what the options and the table of sizes say of it."""

    picture: Path
    label: str  # its path within the folder that is taught
    name: str
    face: str
    width: float | None
    thickness: float | None
    diameter: float | None


def run(job: LearnJob, source: Path) -> None:
    tree = read_tree(source, job.own_paths)
    passed_over = [_label(source, path) for path in tree.passed_over if path != source]
    if not tree.products:
        rest = f" It holds {listing(passed_over)}." if passed_over else ""
        raise ObjrecError(" ".join([f"{source} has no pictures.{rest}", *tree.problems]))
    rows = read_sizes(job.sizes, job.encoding) if job.sizes else []
    matched, spare = match_rows(rows, tree.callings(source))
    if job.sizes and not matched:
        raise ObjrecError(
            f"No row of {job.sizes} names a picture or a folder of {source}; "
            f"use names such as {tree.products[0].name!r}."
        )
    courses = [_lessons(job, source, product, matched) for product in tree.products]
    _check_save_picture(job.save_picture, source)
    calibration = calibration_from(job.camera, bool(job.rectified)) if job.camera else None
    with open_store(job.library, job.node, calibration) as store:
        objects, damaged = store.known()
        problems, known = Problems([*damaged, *tree.problems]), {x.name: x for x in objects}
        if not source.is_dir():
            outcome = _teach_one(job, store, courses[0][0], known)
            say(outcome.json_line() if job.as_json else outcome.message)
            return
        if spare:
            first = listing([f"{row.key!r} ({row.place})" for row in spare], 5)
            say(f"No picture for {plural(len(spare), 'row')} of {job.sizes}: {first}.", err=True)
        outcomes = _FolderRun(job, store, known).teach(courses, passed_over)
    if any(outcome.status == "refused" for outcome in outcomes):
        sys.exit(Exit.PARTLY_DONE)
    problems.exit_if_any()


def _label(source: Path, path: Path) -> str:
    return str(path.relative_to(source)) if source.is_dir() else path.name


def _lessons(
    job: LearnJob, source: Path, product: Product, rows: Mapping[Path, SizeRow]
) -> list[Lesson]:
    """A picture's own row goes before its product's, which is its folder's or its front's."""
    common = next((rows[path] for path in (product.path, *product.faces) if path in rows), _NO_ROW)
    name = job.name if job.name is not None else common.name or product.name
    return [
        Lesson(
            picture,
            _label(source, picture),
            name,
            face or job.face or "front",
            *_sizes(job, rows.get(picture, common)),
        )
        for picture, face in product.faces.items()
    ]


def _sizes(job: LearnJob, row: SizeRow) -> tuple[float | None, float | None, float | None]:
    """Width, thickness and diameter. The options fill in only what a row of that shape lacks."""
    if row.diameter:
        return row.width, None, row.diameter
    return (
        row.width or job.width,
        row.thickness or job.thickness,
        None if row.width else job.diameter,
    )


def _teach_one(
    job: LearnJob, store: Store, lesson: Lesson, known: Mapping[str, ObjectInfo]
) -> Outcome:
    info = known.get(check_name(lesson.name))
    if info and lesson.face in info.faces and not (job.replace or job.add_view):
        raise ObjrecError(f"{info.name!r} exists already; use --replace, --add-view or --name.")
    return _teach(job, store, lesson, job.replace, job.add_view)


def _teach(job: LearnJob, store: Store, lesson: Lesson, replace: bool, add_view: bool) -> Outcome:
    report = store.learn(
        lesson.name,
        lesson.picture,
        width=lesson.width,
        thickness=lesson.thickness,
        diameter=lesson.diameter,
        margins=job.margins,
        replace=replace,
        add_view=add_view,
        face=lesson.face,
        pose=job.pose,
        depth=read_depth(job.depth, job.depth_unit) if job.depth else None,
        **job.marks,
    )
    if target := job.save_picture:
        is_one = lesson.picture == job.source
        save_picture(
            target if is_one else (target / lesson.label).with_suffix(".png"), report.picture
        )
    return Outcome.learned(lesson.picture, lesson.label, report)


class _FolderRun:
    """Teaches product after product, and skips the very pictures that are taught already."""

    def __init__(self, job: LearnJob, store: Store, known: Mapping[str, ObjectInfo]) -> None:
        self._job, self._store, self._known = job, store, known
        self._claimed: dict[str, str] = {}  # each name's first picture

    def teach(self, courses: list[list[Lesson]], passed_over: list[str]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        total = sum(map(len, courses))
        try:
            for outcome in progress(
                (x for c in courses for x in self._course(c)), "picture", total
            ):
                outcomes.append(outcome)
                if self._job.as_json:
                    say(outcome.json_line())
        finally:
            # Also after Ctrl-C: the next run skips these pictures, and so their look-alikes.
            say(closing_report(outcomes, total, passed_over), err=self._job.as_json)
        return outcomes

    def _course(self, lessons: list[Lesson]) -> Iterator[Outcome]:
        first, *others = lessons
        yield (opening := self._attempt(first, lambda: self._open(first, others)))
        for lesson in others:
            if opening.status == "refused":
                cause = "The object's first picture was refused, so this one was not tried."
                yield Outcome(lesson.picture, lesson.label, lesson.name, "refused", cause)
            else:
                yield self._attempt(lesson, partial(self._add, lesson))

    def _attempt(self, lesson: Lesson, step: Callable[[], Outcome]) -> Outcome:
        try:
            return step()
        except ObjrecError as error:
            # A full disk, a lock or a node that is gone would refuse every other picture as well.
            if isinstance(error, LockedError) or isinstance(error.__cause__, OSError):
                raise
            self._store.known()  # raises if the node no longer answers
            return Outcome(lesson.picture, lesson.label, lesson.name, "refused", str(error))

    def _open(self, lesson: Lesson, others: list[Lesson]) -> Outcome:
        """The first picture says whether a known name is this very object."""
        job, name = self._job, check_name(lesson.name)
        if (first := self._claimed.setdefault(name, lesson.label)) != lesson.label:
            if not job.add_view:
                raise ObjrecError(f"{first} has the name {name!r} too; rename one of them.")
        elif job.replace or name not in self._known:
            return _teach(job, self._store, lesson, job.replace, job.add_view)
        if not job.add_view:
            _check_size(lesson, self._known[name])
            if self._is_taught(lesson):
                return self._skipped(lesson)
            if not any(self._is_taught(other) for other in others if other.face == lesson.face):
                raise ObjrecError(
                    f"{name!r} is known from another picture. Rename this one, or teach it with "
                    "--replace if it is new packaging, or with --add-view."
                )
        return self._add(lesson)

    def _add(self, lesson: Lesson) -> Outcome:
        if self._is_taught(lesson):
            return self._skipped(lesson)
        return _teach(self._job, self._store, lesson, replace=False, add_view=True)

    def _is_taught(self, lesson: Lesson) -> bool:
        known = check_name(lesson.name) in self._known and not self._job.replace
        return known and self._store.is_taught(lesson.name, lesson.picture, lesson.face)

    def _skipped(self, lesson: Lesson) -> Outcome:
        info = self._known[check_name(lesson.name)]
        return Outcome(lesson.picture, lesson.label, info.name, "known", "Known already.", info)


def _check_size(lesson: Lesson, info: ObjectInfo) -> None:
    """Skipping a known picture must not pass over a corrected size."""
    width, _, thickness = info.size or (0.0, 0.0, 0.0)
    if bool(lesson.diameter) != (info.shape == "can") and (lesson.diameter or lesson.width):
        width = 0.0
    for asked, stored in ((lesson.diameter or lesson.width, width), (lesson.thickness, thickness)):
        if asked and not math.isclose(asked, stored, rel_tol=1e-3):
            raise ObjrecError(
                f"{info.name!r} is known with another size ({size_text(info.size)}); "
                "teach this picture with --replace."
            )


def _check_save_picture(target: Path | None, source: Path) -> None:
    if target and not source.is_dir():
        check_new_picture(target)
    elif target and target.resolve() == source.resolve():
        raise ObjrecError("Saving there would overwrite the pictures; choose another folder.")
    elif target:
        target.mkdir(parents=True, exist_ok=True)
