"""The work of `objrec detect`: frames in, through the recognizer, results out."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2

from ..core import Detection, ObjrecError, Recognizer, Settings, Tracker
from ..core.api.names import check_name
from ..core.io.camera_topics import DEPTH_TOLERANCE
from .bag_storage import Bag, is_bag
from .bag_topics import Topics
from .bags import BagOptions, bag_footage
from .console import Exit, Problems, listing, plural, progress, say
from .counts import Tally
from .describing import detection_fields, detection_text, table
from .frames import Footage, Frame, calibration_from, list_pictures, picture_footage
from .outputs import Output, annotated_frames, detections_table
from .videos import VIDEO_SUFFIXES, video_footage


@dataclass(frozen=True)
class DetectJob:
    """The command's arguments; commands/detect.py describes them."""

    inputs: tuple[Path, ...]
    library: Path
    settings: Settings
    only: tuple[str, ...]
    as_json: bool
    csv: Path | None
    annotate: Path | None
    counts: Path | None
    overwrite: bool
    why: bool
    require: bool
    track: bool | None
    camera: Path | None
    rectified: bool | None
    depth: Path | None
    depth_unit: float
    topic: str | None
    camera_info_topic: str | None
    depth_topic: str | None
    depth_tolerance: float | None
    optical_frame: str


def run(job: DetectJob) -> None:
    cv2.setNumThreads(job.settings.threads)
    _check_outputs(job)
    with ExitStack() as stack:
        footage = _open_inputs(job, stack)
        recognizer = Recognizer(job.library, job.settings)
        problems = Problems(recognizer.problems)
        names = _names_sought(job, recognizer)
        outputs: list[Output] = []
        if job.annotate:
            outputs.append(stack.enter_context(annotated_frames(job.annotate, footage)))
        if job.csv:
            outputs.append(stack.enter_context(detections_table(job.csv)))
        tally = Tally(footage.continuous or bool(job.track), keep_crops=job.counts is not None)
        frames, last_reason = 0, None
        search = partial(recognizer.detect, names=names, near=True)
        for frame, detections in _detections(job, footage, recognizer, problems):
            new = tally.add(frame, detections, search if _tracks(job, footage) else None)
            reason = None
            if frame.image is not None:
                frames += 1
                for write in outputs:
                    write(frame, detections)
                if job.why and (not detections or any(found.near for found in new)):
                    reason = recognizer.explain(frame.image, frame.camera, frame.depth, names)
            if job.as_json:
                say(_json_line(frame, detections, reason))
            elif footage.continuous:
                lines = [*map(detection_text, new), *{reason} - {None, last_reason}]
                for line in lines:
                    say(f"frame {frame.index}: {line}")
            elif frame.image is not None:
                lines = [*map(detection_text, detections), *filter(None, [reason])]
                for line in lines or ["nothing found"]:
                    say(f"{frame.source}: {line}")
            last_reason = reason
    doubts = tally.finish()
    if job.counts:
        tally.write(job.counts, names)
    _summarise(job, tally, frames)
    for cause in sorted({each.cause for each in doubts}):
        doubted = [each for each in doubts if each.cause == cause]
        warning = (
            f"The count of {listing([each.name for each in doubted])} is in doubt from frame "
            f"{min(each.frame for each in doubted)} on: {cause}."
        )
        if job.counts:
            problems.add(f"{warning} Check it in {job.counts / 'shelf.jpg'}.")
        else:
            say(warning, err=True)
    problems.exit_if_any()
    if job.require and not tally.counts():
        sys.exit(Exit.NOTHING_FOUND)


def _tracks(job: DetectJob, footage: Footage) -> bool:
    return footage.continuous if job.track is None else job.track


def _detections(
    job: DetectJob, footage: Footage, recognizer: Recognizer, problems: Problems
) -> Iterator[tuple[Frame, list[Detection]]]:
    tracker = Tracker(recognizer) if _tracks(job, footage) else None
    names = [check_name(name) for name in job.only] or None
    for frame in progress(footage.frames, "frame", footage.count):
        for problem in frame.problems:
            problems.add(problem)
        image, camera, depth = frame.image, frame.camera, frame.depth
        if image is None:
            yield frame, []
        elif tracker:
            yield frame, tracker.update(image, frame.stamp, camera, depth, names, near=True)
        else:
            yield frame, recognizer.detect(image, camera, depth, names, near=True)


def _open_inputs(job: DetectJob, stack: ExitStack) -> Footage:
    calibration = calibration_from(job.camera, bool(job.rectified))
    recordings = [p for p in job.inputs if is_bag(p) or p.suffix.lower() in VIDEO_SUFFIXES]
    topics = Topics(job.topic, job.camera_info_topic, job.depth_topic)
    if any(topics) and not any(map(is_bag, recordings)):
        raise ObjrecError("Only a bag has topics; give a bag, or leave out the topic options.")
    if not recordings:
        pictures = [file for p in job.inputs for file in (list_pictures(p) if p.is_dir() else [p])]
        return picture_footage(pictures, calibration, job.depth, job.depth_unit)
    if len(job.inputs) > 1:
        raise ObjrecError(f"{recordings[0]} is a video or a bag; give it a command of its own.")
    if job.depth:
        raise ObjrecError("--depth goes with pictures; for a bag use --depth-topic.")
    if is_bag(recordings[0]):
        tolerance = DEPTH_TOLERANCE if job.depth_tolerance is None else job.depth_tolerance
        options = BagOptions(topics, job.camera, job.rectified, job.optical_frame, tolerance)
        return bag_footage(Bag(recordings[0], stack), options)
    return video_footage(recordings[0], calibration)


def _check_outputs(job: DetectJob) -> None:
    """Refuse before the long work, rather than lose an input or an earlier result after it."""
    inputs = {path.resolve() for path in (*job.inputs, job.camera, job.depth) if path}
    for output in filter(None, (job.csv, job.annotate, job.counts)):
        place = output.resolve()
        among_inputs = place.exists() and any(
            p == place.parent or p.parent == place for p in inputs
        )
        if place in inputs or (output is job.annotate and among_inputs):
            raise ObjrecError(f"Writing to {output} could overwrite an input; choose another path.")
        if not job.overwrite and (any(place.iterdir()) if place.is_dir() else place.is_file()):
            raise ObjrecError(f"{output} exists; choose another name, or add --overwrite.")
    for folder in (job.csv and job.csv.parent, job.annotate and job.annotate.parent, job.counts):
        if folder:
            folder.mkdir(parents=True, exist_ok=True)


def _names_sought(job: DetectJob, recognizer: Recognizer) -> list[str]:
    known = recognizer.names
    if not known:
        raise ObjrecError(f"{job.library} has no objects; teach one with objrec learn.")
    chosen = sorted({check_name(name) for name in job.only})
    if unknown := [name for name in chosen if name not in known]:
        raise ObjrecError(f"No object is named {unknown[0]!r}; objrec list shows the names.")
    return chosen or known


def _json_line(frame: Frame, detections: Sequence[Detection], reason: str | None) -> str:
    return json.dumps(
        {
            "source": str(frame.source),
            "frame": frame.index,
            "stamp": round(frame.stamp, 6),
            "detections": [detection_fields(found) for found in detections if not found.near],
            "near_matches": [detection_fields(found) for found in detections if found.near],
            **({"why": reason} if reason else {}),
            **({"problems": frame.problems} if frame.problems else {}),
        }
    )


def _summarise(job: DetectJob, tally: Tally, frames: int) -> None:
    counts, near = tally.counts(), tally.counts(near=True)
    if frames > 1:
        if (counts or near) and not job.as_json:
            rows = [(str(counts[name]), str(near[name]), name) for name in sorted(counts | near)]
            say("\n" + table([("count", "near", "name"), *rows]))
        say(f"Found {plural(counts.total(), 'item')} in {frames} frames.", err=True)
    if near and not job.why:
        say("Near matches are not counted; --why says where they differ.", err=True)
    elif frames and not counts and not job.why:
        say("Nothing was found; --why says which stage rejected the best candidate.", err=True)
