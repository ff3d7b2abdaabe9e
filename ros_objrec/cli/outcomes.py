"""What became of each picture that `learn` was given, and the report at the end of a folder."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..core.api.records import Alternative, LearnReport, ObjectInfo
from ..core.io.plain_values import alternative_records
from ..core.teaching.study import WEAK
from .console import listing, plural
from .describing import object_fields, shortened


@dataclass(frozen=True)
class Outcome:
    picture: Path
    label: str  # its path within the folder that is taught
    name: str
    status: Literal["learned", "known", "refused"]
    message: str
    info: ObjectInfo | None = None
    look_alikes: tuple[Alternative, ...] = ()
    outline: list[list[float]] | None = None
    pose: list[list[float]] | None = None
    coverage: float | None = None

    @staticmethod
    def learned(picture: Path, label: str, report: LearnReport) -> Outcome:
        info, outline = report.info, report.outline.astype(float).round(2).tolist()
        pose = None if report.pose is None else report.pose.round(6).tolist()
        found = report.look_alikes, outline, pose, report.coverage
        return Outcome(picture, label, info.name, "learned", report.message, info, *found)

    def json_line(self) -> str:
        return json.dumps(
            {
                "picture": str(self.picture),
                "status": self.status,
                **(object_fields(self.info) if self.info else {"name": self.name}),
                "outline": self.outline,
                "pose": self.pose,
                "coverage": self.coverage,
                "look_alikes": shortened(alternative_records(self.look_alikes)),
                "message": self.message,
            }
        )


def closing_report(outcomes: Sequence[Outcome], total: int, passed_over: Sequence[str]) -> str:
    """The pictures that need a look, by kind, and then the totals."""
    latest = {each.info.name: each.info for each in outcomes if each.info}
    first = {each.info.name: each.label for each in reversed(outcomes) if each.info}
    infos = [(first[name], info) for name, info in latest.items()]
    alike = [(each.label, *other) for each in outcomes for other in each.look_alikes]
    pairs = [
        (score == 1, f"{file} and {name} ({score:.2f})")
        for file, name, score in sorted(alike, key=lambda pair: -pair[2])
    ]
    unsized = [file for file, info in infos if info.size is None]
    sections = {
        "Refused": _refusals(outcomes),
        "Weak; teach a sharper picture, or add a view": [
            f"{file}: quality {info.quality:.2f}" for file, info in infos if info.quality < WEAK
        ],
        "Duplicates; forget one of each pair": [text for same, text in pairs if same],
        "Look-alikes; told apart only where their differences show": [
            text for same, text in pairs if not same
        ],
        "Without a width, so found without a pose": (
            ["all of them; give --sizes"] if len(unsized) == len(infos) > 1 else unsized
        ),
        "Passed over, since they are no pictures": [listing(passed_over)] if passed_over else [],
    }
    lines = [
        "\n  ".join([f"{title}:", *entries]) + "\n"
        for title, entries in sections.items()
        if entries
    ]
    count = Counter(each.status for each in outcomes)
    left = total - len(outcomes)
    totals = (
        f"{plural(total, 'picture')}: {count['learned']} learned, {count['known']} known already, "
        f"{count['refused']} refused."
    )
    return "\n".join([*lines, totals + f" Run it again for the other {left}." * bool(left)])


def _refusals(outcomes: Sequence[Outcome]) -> list[str]:
    """Each cause once: a shop's pictures tend to share theirs, up to the numbers."""
    by_cause: dict[str, list[Outcome]] = {}
    for each in outcomes:
        if each.status == "refused":
            bare = each.message.replace(str(each.picture), "").replace(repr(each.name), "")
            by_cause.setdefault(re.sub(r"[-.\d]+", "", bare), []).append(each)
    lines = []
    for first, *others in by_cause.values():
        lines.append(f"{first.label}: {first.message}")
        if others:
            lines.append("  Likewise: " + ", ".join(each.label for each in others))
    return lines
