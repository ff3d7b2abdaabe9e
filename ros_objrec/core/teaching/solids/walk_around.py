"""A walk-around: the camera goes round the object, or the object turns before it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import Any

import cv2
import numpy as np

from ...api.errors import ObjrecError
from ...api.records import ObjectInfo, Progress
from ...geometry.camera import Camera
from ...geometry.depth import readings_at
from ...geometry.transforms import apply, checked_pose, inverse, unit
from ...geometry.warp import Rigid
from ...imaging.scene import Scene
from ...io.images import check_depth, check_image
from ...model.depth_map import ALONE, IN_A_RING
from ...model.picture import Picture
from ...model.solid import TOP_LEVEL
from ...model.view import View
from ...model.view_template import ViewTemplate
from ...refine.alignment import Level, align
from ...refine.coarse_to_fine import CLEAR_PATCHES, GATES, PARTIAL
from ...refine.optimiser import Term
from ...search import Scope, search
from ...search.catalog import Catalog
from ..capture import Capture
from ..features import build_arrays
from ..features_cache import summary_of
from ..marking.marks import mark
from ..marking.standing import standing_at
from .corners import Corners
from .measuring import measured, seen_view
from .pose_graph import Edge, adjusted
from .shapes import fused
from .views import depth_map_of

SPACING = math.radians(24)  # between key frames
OVERLAP = math.radians(58)  # key frames that are nearer to each other are aligned with each other
CLOSED = math.radians(10)  # the widest gap in a loop
MAX_KEY_FRAMES = 48
KEY_FRAME_FACES = 1000
DRIFT = 3.0  # times a surface's own error, with that of its place among the others
ARM_ERROR = 0.005  # radians and face units, of a pose that the caller knows
LOST = "The object is lost. Go back to a side that has been seen, and move more slowly."


@dataclass(frozen=True, eq=False)
class _KeyFrame:
    scene: Scene
    view: View  # whose object frame is this frame's lens frame
    pose: np.ndarray  # lens_from_first

    @cached_property
    def template(self) -> ViewTemplate:
        return ViewTemplate(Picture.of(self.view), TOP_LEVEL + 1)

    @cached_property
    def points(self) -> np.ndarray:
        return depth_map_of(self.view).cloud(240)[0]

    def warp(self, scene: Scene, pose: np.ndarray) -> Rigid:
        """Its surface in another frame, whose lens_from_first is this."""
        middle, span = self.points.mean(axis=0), depth_map_of(self.view).span
        return Rigid(scene.camera, pose @ inverse(self.pose), middle, span)

    def aligned(
        self, scene: Scene, warp: Rigid, slack: float, further: Sequence[Term] = ()
    ) -> tuple[Rigid, np.ndarray, float] | None:
        """The warp refined, its information and its score; None if nothing holds it there."""
        template = self.template
        if not (stretch := template.stretch(warp)).plausible:
            return None
        finest = max(0, (round(2 * math.log2(stretch.size)) - template.top_level + 1) // 2)
        coarsest = max(finest, min(round(math.log2(slack)), int(math.log2(stretch.size / 24))))
        for octave in range(coarsest, finest - 1, -1):
            level = Level.of(scene, template, warp, stretch, octave, further)
            fit = align(level, warp, level.shown[:CLEAR_PATCHES], 4, False)
            assert isinstance(fit.warp, Rigid)
            warp = fit.warp
        by_print = fit.score > PARTIAL and fit.evidence > GATES[-1]
        held = by_print or (fit.depth is not None and fit.depth.agreement > PARTIAL)
        return (warp, fit.hessian, fit.score) if held else None


def walked(
    frames: Iterable[tuple[Any, ...]],
    camera: Camera,
    marks: dict[str, Any],
    progress: Callable[[Progress], object] | None,
) -> Capture:
    """`marks` are arguments of `mark`, for the first frame."""
    walk = None
    for frame in frames:
        scene, known = _checked(frame, camera)
        if walk is None:
            mask = mark(scene.image, camera=camera, depth=scene.depth, **marks).mask
            walk = _Walk(scene, mask, known)
        step = walk.advance(scene, known)
        if progress is not None:
            progress(step)
        if step.coverage == 1 and known is None:
            break
    if walk is None:
        raise ObjrecError("The walk-around has no frames.")
    return walk.finished()


def _checked(frame: tuple[Any, ...], camera: Camera) -> tuple[Scene, np.ndarray | None]:
    """The frame, and its lens_from_world if that was given."""
    if not isinstance(frame, (tuple, list)) or len(frame) not in (2, 3) or frame[1] is None:
        raise ObjrecError("Each frame of a walk-around must be an image and its depth, as a pair.")
    image = check_image(frame[0])
    camera.check_image_size(*image.shape[1::-1])
    scene = Scene.of(image, camera, check_depth(frame[1], image))
    if len(frame) == 2 or frame[2] is None:
        return scene, None
    optical = np.eye(4) if camera.optical_from_lens is None else camera.optical_from_lens
    return scene, inverse(checked_pose(frame[2]) @ optical)


class _Walk:
    """Poses are lens_from_first. Each frame is aligned with the key frame that is most like it."""

    def __init__(self, scene: Scene, mask: np.ndarray, known: np.ndarray | None) -> None:
        self._keys, self._edges = list[_KeyFrame](), list[Edge]()
        self._pose, self._velocity, self._known = np.eye(4), np.eye(4), known
        if not self._add(scene, mask):
            raise ObjrecError(
                "Depth shows too little of the object. Start from further away, or nearer."
            )
        self._reference, self._corners = 0, Corners(scene, self._pose, mask, True)
        self._centre = self._keys[0].points.mean(axis=0)
        self._eyes, self._axis = [np.zeros(3)], np.zeros(3)
        self._catalog, self._lost = Catalog(), False

    def advance(self, scene: Scene, known: np.ndarray | None) -> Progress:
        before = self._pose
        edge: Edge | None
        if known is not None and self._known is not None:
            edge = self._told(scene, known @ inverse(self._known) @ before)
        else:
            edge = self._followed(scene, self._velocity @ before) or self._recognised(scene)
        was_lost, self._lost, self._known = self._lost, edge is None, edge and known
        if edge is None:
            self._velocity = np.eye(4)
            return Progress(self._coverage(), True, np.empty((0, 2)), LOST)
        # Each pose is predicted from the last two, which would multiply their rounding errors.
        self._pose = checked_pose(edge.warp.pose @ self._keys[edge.source].pose)
        self._velocity = np.eye(4) if was_lost else self._pose @ inverse(before)
        self._eyes.append(inverse(self._pose)[:3, 3])
        self._axis += cv2.Rodrigues(self._pose[:3, :3].T @ before[:3, :3])[0][:, 0]

        outline = cv2.convexHull(
            edge.warp.project(self._keys[edge.source].points).astype(np.float32)
        )
        angles = self._angles(self._pose)
        if angles.min() > SPACING and len(self._keys) < MAX_KEY_FRAMES:
            self._extend(scene, edge)
        elif was_lost or angles[self._reference] > max(angles.min() + SPACING / 3, SPACING):
            mask = cv2.fillConvexPoly(
                np.zeros(scene.image.shape[:2], np.uint8), outline.astype(int), 1
            )
            self._begin(scene, int(angles.argmin()), mask > 0)
        coverage = self._coverage()
        return Progress(
            coverage, False, outline[:, 0].astype(float), f"{coverage:.0%} of the way round."
        )

    def _angles(self, pose: np.ndarray) -> np.ndarray:
        """Between the direction of a camera and that of each key frame, as the object sees them."""
        eyes = np.array(
            [inverse(each)[:3, 3] for each in (pose, *(key.pose for key in self._keys))]
        )
        directions = unit(eyes - self._centre)
        return np.arccos(np.clip(directions[1:] @ directions[0], -1, 1))

    def _coverage(self) -> float:
        """The share of a full turn, about the axis that the camera has mostly turned about."""
        axes = np.linalg.svd(self._axis[None])[2][1:]
        turns = np.sort(np.arctan2(*(axes @ (np.array(self._eyes) - self._centre).T)))
        gap = float(np.diff(turns, append=turns[0] + 2 * np.pi).max())
        few = len(self._keys) * SPACING < np.pi  # the camera has only wandered about the axis
        return (
            1.0
            if gap < CLOSED and not few
            else min(1 - gap / (2 * np.pi), len(self._keys) * SPACING / np.pi)
        )

    def _told(self, scene: Scene, pose: np.ndarray) -> Edge:
        warp = self._keys[self._reference].warp(scene, pose)
        return Edge(self._reference, len(self._keys), warp, np.eye(6) / ARM_ERROR**2)

    def _followed(self, scene: Scene, expected: np.ndarray) -> Edge | None:
        key = self._keys[self._reference]
        warp = key.warp(scene, expected)
        if corners := None if self._lost else self._corners.follow(scene, warp, key.pose):
            found = key.aligned(scene, corners[0], 2.0, corners[1:])
        else:
            found = key.aligned(scene, warp, 8.0)
        if found is None or (self._lost and found[2] < PARTIAL):
            return None
        return Edge(self._reference, len(self._keys), *found[:2])

    def _recognised(self, scene: Scene) -> Edge | None:
        """The way on from any side that has been seen."""
        for number in range(len(self._catalog.infos), len(self._keys)):
            info, key = ObjectInfo(str(number), None, "none", 0, "", ()), self._keys[number]
            mesh = fused([depth_map_of(key.view)], KEY_FRAME_FACES)
            summary = summary_of(info, [key.view], [build_arrays(key.view)], mesh)
            self._catalog = self._catalog.changed([summary])
        findings = search(scene, self._catalog, Scope()).findings
        for finding in sorted(findings, key=lambda each: -each.score)[:1]:
            assert isinstance(finding.warp, Rigid)
            self._lost = True
            key = self._keys[source := int(finding.name)]
            found = key.aligned(scene, key.warp(scene, finding.warp.pose @ key.pose), 2.0)
            return found and Edge(source, len(self._keys), *found[:2])
        return None

    def _extend(self, scene: Scene, edge: Edge) -> None:
        """Make a key frame of this one. The object is what depth connects to its known surface."""
        assert scene.depth is not None
        warp, points = edge.warp, self._keys[edge.source].points
        pixels = warp.project(points)
        gaps = readings_at(scene.depth, pixels) - apply(warp.pose, points)[:, 2]
        on_it = np.abs(gaps) < 0.05 * warp.span
        if not on_it.any():  # a known pose may have jumped to the far side
            on_it = (gaps < 0) & (gaps > -2 * warp.span) & scene.holds(pixels)
        if on_it.any():
            pixels = pixels[on_it]
            at = pixels[np.argmin(np.linalg.norm(pixels - pixels.mean(axis=0), axis=1))]
            mask = standing_at(scene.image, at, scene.camera, scene.depth)
            if mask is not None and self._add(scene, mask):
                self._edges.append(edge)
                self._begin(scene, len(self._keys) - 1, mask)

    def _add(self, scene: Scene, mask: np.ndarray) -> bool:
        assert scene.depth is not None
        view = seen_view(scene.image, scene.depth, mask, scene.camera, IN_A_RING)
        if view is not None:
            kept = Scene.of(
                scene.image.copy(), scene.camera, scene.depth.copy()
            )  # drivers reuse theirs
            self._keys.append(_KeyFrame(kept, view, self._pose))
            clouds = [apply(inverse(key.pose), key.points) for key in self._keys]
            self._centre = np.percentile(np.vstack(clouds), (2, 98), axis=0).mean(axis=0)
        return view is not None

    def _begin(self, scene: Scene, reference: int, mask: np.ndarray) -> None:
        self._reference = reference
        self._corners = Corners(scene, self._pose, mask, self._corners.together)

    def finished(self) -> Capture:
        keys, edges, coverage = self._keys, list(self._edges), self._coverage()
        for source, target in permutations(range(len(keys)), 2):
            if self._angles(keys[source].pose)[target] < OVERLAP:
                slack = (
                    3.0 if abs(source - target) < 3 else 12.0
                )  # a loop's ends have drifted apart
                key, scene = keys[source], keys[target].scene
                if found := key.aligned(scene, key.warp(scene, keys[target].pose), slack):
                    edges.append(Edge(source, target, *found[:2]))
        poses = adjusted([key.pose for key in keys], edges) if edges else [np.eye(4)]
        views = []
        for key, pose in zip(keys, poses):
            alone = coverage < 0.9 and key in (keys[0], keys[-1])  # nothing lies beyond the ends
            seen = depth_map_of(key.view).moved(inverse(pose))
            seen = replace(seen, error=DRIFT * seen.error, reach=ALONE if alone else IN_A_RING)
            views.append(View(replace(key.view.shape, depth_map=seen), key.view.picture))
        notes = [f"{len(views)} views cover {coverage:.0%} of the way round."]
        if self._lost:
            notes.append("It was lost before the end; teach it again, more slowly, for the rest.")
        return replace(measured(views), notes=tuple(notes), coverage=coverage)
