"""The work of `objrec learn` without a picture: the node's camera, a scan or a walk-around."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

import cv2

from ..core import LearnReport, ObjrecError, Progress, Recognizer, Settings
from ..core.io.camera_topics import DEPTH_TOLERANCE, check_depth_size
from .bag_storage import Bag, is_bag
from .bag_topics import Topics
from .bags import BagOptions, bag_footage
from .console import Problems, say, share_bar
from .frames import Frame, calibration_from, list_pictures, picture_footage, read_depth
from .learn_job import LearnJob, check_new_picture, save_picture
from .outcomes import Outcome
from .poses import read_poses
from .stores import open_node, open_store
from .videos import video_footage

Way = Callable[[LearnJob, str, Problems], LearnReport]


def run(job: LearnJob, way: Way) -> None:
    if job.save_picture:
        check_new_picture(job.save_picture)
    source = job.source.resolve() if job.source else Path(job.node)
    name = job.name if job.name is not None else source.name if source.is_dir() else source.stem
    problems = Problems()
    report = way(job, name, problems)
    if job.save_picture:
        save_picture(job.save_picture, report.picture)
    outcome = Outcome.learned(job.source or source, name, report)
    say(outcome.json_line() if job.as_json else outcome.message)
    problems.exit_if_any()


def live(job: LearnJob, name: str, problems: Problems) -> LearnReport:
    with open_node(job.node) as client:
        return client.learn(
            name,
            None,
            width=job.width,
            thickness=job.thickness,
            diameter=job.diameter,
            margins=job.margins,
            replace=job.replace,
            add_view=job.add_view,
            face=job.face or "front",
            pose=job.pose,
            **job.marks,
        )


def live_walk(job: LearnJob, name: str, problems: Problems) -> LearnReport:
    with open_node(job.node) as client, _shown() as show:
        say("Go once round the object, or turn it, slowly. Ctrl-C abandons it.", err=True)
        return client.learn_around(name, at=job.at, replace=job.replace, progress=show)


def scan(job: LearnJob, name: str, problems: Problems) -> LearnReport:
    assert job.source is not None
    with open_store(job.library, job.node) as store:
        return store.learn_mesh(name, job.source, unit=job.unit or "m", replace=job.replace)


def recorded_walk(job: LearnJob, name: str, problems: Problems) -> LearnReport:
    poses = read_poses(job.poses) if job.poses else None
    with ExitStack() as stack:
        frames = _usable(_recording(job, stack, len(poses or ())), problems)
        if (first := next(frames, None)) is None or first.camera is None:
            raise ObjrecError(
                f"{job.source} has no frame with both depth and a calibration. A walk-around needs "
                "them: give --depth and --camera, or for a bag --depth-topic."
            )
        steps = (
            (each.image, each.depth, poses[each.index] if poses else None)
            for each in chain([first], frames)
        )
        cv2.setNumThreads(Settings().threads)
        return Recognizer(job.library).learn_around(
            name,
            steps,
            camera=first.camera,
            replace=job.replace,
            progress=stack.enter_context(_shown()),
            **job.marks,
        )


def _recording(job: LearnJob, stack: ExitStack, pose_count: int) -> Iterator[Frame]:
    """The frames of a bag, of a video with its depth images, or of a folder with them."""
    source, calibration = job.source, calibration_from(job.camera, bool(job.rectified))
    assert source is not None
    if is_bag(source):
        topics = Topics(job.topic, job.camera_info_topic, job.depth_topic)
        tolerance = DEPTH_TOLERANCE if job.depth_tolerance is None else job.depth_tolerance
        options = BagOptions(topics, job.camera, job.rectified, job.optical_frame, tolerance)
        footage = bag_footage(Bag(source, stack), options)
        frames, count = footage.frames, footage.count
    elif not (job.depth and job.depth.is_dir() and job.camera):
        raise ObjrecError(
            "A walk-around needs --camera, and --depth with a folder of one depth image a frame."
        )
    elif source.is_dir():
        footage = picture_footage(list_pictures(source), calibration, job.depth, job.depth_unit)
        frames, count = footage.frames, footage.count
    else:
        footage, depths = video_footage(source, calibration), list_pictures(job.depth)
        frames, count = _with_depth(footage.frames, depths, job.depth_unit), len(depths)
        if footage.count and footage.count != count:
            raise ObjrecError(
                f"{source} has {footage.count} frames and {job.depth} {count} depth images; "
                "give one for each frame."
            )
    if job.poses and pose_count != count:
        raise ObjrecError(
            f"{job.poses} has {pose_count} poses for {count} frames; give one line for each."
        )
    return frames


def _with_depth(frames: Iterator[Frame], depths: list[Path], unit: float) -> Iterator[Frame]:
    for frame, path in zip(frames, depths):
        if frame.problems or frame.image is None:
            # After a gap in the video, the depth images would belong to other frames.
            yield replace(frame, image=None)
            return
        try:
            yield replace(frame, depth=check_depth_size(read_depth(path, unit), frame.image))
        except ObjrecError as error:
            yield replace(frame, problems=(str(error),))


def _usable(frames: Iterator[Frame], problems: Problems) -> Iterator[Frame]:
    for frame in frames:
        for problem in frame.problems:
            problems.add(problem)
        if frame.image is not None and frame.depth is not None:
            yield frame


@contextmanager
def _shown() -> Iterator[Callable[[Progress], None]]:
    """Shows the share of the way round, and says each time that the object is lost."""
    was_lost = False
    with share_bar("Covered") as move:

        def show(step: Progress) -> None:
            nonlocal was_lost
            if step.lost and not was_lost:
                say(f"At {step.coverage:.0%} of the way round: {step.message}", err=True)
            was_lost = step.lost
            move(step.coverage)

        yield show
