"""Where a frame shows something new: what neither an earlier frame nor a found object explains."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from ..imaging.odometry import followed, similarity
from ..imaging.scene import Scene
from ..propose.copies import rendering
from ..propose.jets.features import Region
from ..resolve import History
from ..verify.finding import Finding

WINDOW = (5, 5)  # pixels of the reduced frame that are compared together
NOISE = 1.0  # squared grey levels of detail that noise may account for
ALIKE = 0.6  # the correlation below which a window has changed
MIN_CHANGED = 20  # windows; the smallest object that can be found changes some fifty
# Every pan brings a strip of the unknown, which matters once it is wide enough for an object.
RIM = 24  # pixels of the frame
MAX_ZOOM = 1.1  # what has come nearer than this may have become recognisable
_REACH = np.ones((7, 7), np.uint8)  # a corner's descriptor sees a change from this far
_PROBES = np.dstack(np.meshgrid(np.linspace(0.1, 0.9, 4), np.linspace(0.12, 0.88, 4)))


class Backdrop:
    """A reduced copy of a frame that has been searched in full."""

    def __init__(self, scene: Scene) -> None:
        self._octave = 2 if scene.pyramid.columns * scene.pyramid.rows < 1 << 20 else 3
        self._image = scene.pyramid[self._octave]
        self._detail = _detail(self._image)

    def changed(
        self, scene: Scene, found: Sequence[Finding], lost: Sequence[History] = ()
    ) -> Region | None:
        """The part of this later frame that needs a search, or None. It takes in the `lost`."""
        image = scene.pyramid[self._octave]
        motion, size = _motion(self._detail, _detail(image)), image.shape[::-1]
        expected = cv2.warpAffine(self._image, motion, size, borderMode=cv2.BORDER_REPLICATE)
        seen, expected = image.astype(np.float32), expected.astype(np.float32)
        changed = _differing(seen, expected)
        if found and np.count_nonzero(changed) >= MIN_CHANGED:
            for finding in found:
                self._draw(finding, scene, expected)
            changed &= _differing(
                seen, expected
            )  # a near match is more like its past than its picture
        for history in lost:
            corners = history.predicted.project(history.finding.fit.template.corners)
            corners /= 2**self._octave
            cv2.fillConvexPoly(changed, corners.clip(-1e4, 1e4).astype(np.int32), 1)
        rim = RIM >> self._octave
        if np.count_nonzero(changed[rim:-rim, rim:-rim]) < MIN_CHANGED:
            return None
        return Region(cv2.dilate(changed, _REACH).view(bool), self._octave)

    def _draw(self, finding: Finding, scene: Scene, canvas: np.ndarray) -> None:
        """Put the object's picture where it is, as bright as it is."""
        template, size = finding.fit.template, finding.fit.stretch.size
        if drawn := rendering(scene, template, finding.warp, size, self._octave):
            seen = drawn.part(scene.pyramid[self._octave])
            gain = cv2.mean(seen, drawn.inside)[0] / (cv2.mean(drawn.picture, drawn.inside)[0] + 1)
            np.copyto(drawn.part(canvas), gain * drawn.picture, where=drawn.inside.view(bool))


def _differing(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """1 where the detail is unlike that expected, or much stronger, as when a blur has ended."""
    seen, expected = (each - cv2.blur(each, WINDOW) for each in (seen, expected))
    shared, own, other = (
        cv2.blur(a * b, WINDOW) + NOISE
        for a, b in ((seen, expected), (seen, seen), (expected, expected))
    )
    return (shared < ALIKE * np.sqrt(own * np.maximum(own, other))).view(np.uint8)


def _detail(image: np.ndarray) -> np.ndarray:
    """The image without its shading, which optical flow would mistake for motion."""
    return cv2.addWeighted(image, 2, cv2.blur(image, (15, 15)), -2, 128)


def _motion(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The 2x3 map that most of the picture has followed. A wrong one only costs time."""
    starts = (_PROBES * before.shape[::-1]).reshape(-1, 2).astype(np.float32)
    ends, held = followed(before, now, starts, starts)
    mapping = similarity(starts[held], ends[held], 0.4)[0]
    return np.eye(2, 3) if mapping is None or np.hypot(*mapping[0, :2]) > MAX_ZOOM else mapping[:2]
