"""OpenCV's usual recipe: keypoints, a ratio test against one index, and a homography."""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np

from ros_objrec.core.geometry.homography import area, outline, transform
from ros_objrec.core.imaging.pyramid import to_grey

RATIO = 0.8
MIN_INLIERS = 10


class Found(NamedTuple):
    name: str
    corners: np.ndarray


class Baseline:
    """Learns and detects like a Recognizer. Finds one instance of each object, best first."""

    def __init__(self, extractor: Any, index_parameters: dict[str, int]) -> None:
        self.extractor = extractor
        self.matcher = cv2.FlannBasedMatcher(index_parameters, {"checks": 32})
        self._objects: list[tuple[str, np.ndarray, np.ndarray]] = []

    def learn(self, name: str, picture: np.ndarray, *_: Any, **__: Any) -> None:
        keypoints, descriptors = self.extractor.detectAndCompute(to_grey(picture), None)
        if len(keypoints) >= MIN_INLIERS:
            self.matcher.add([descriptors])
            border = outline(*picture.shape[1::-1])
            self._objects.append((name, border, cv2.KeyPoint_convert(keypoints)))

    def matches(self, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each that passes the ratio test: the taught picture, its keypoint, and the pixel."""
        keypoints, descriptors = self.extractor.detectAndCompute(to_grey(frame), None)
        pairs = self.matcher.knnMatch(descriptors, 2) if len(keypoints) >= MIN_INLIERS else ()
        good = [p[0] for p in pairs if len(p) == 2 and p[0].distance < RATIO * p[1].distance]
        owners, known = (
            np.array([(each.imgIdx, each.trainIdx) for each in good], int).reshape(-1, 2).T
        )
        return owners, known, np.array([keypoints[each.queryIdx].pt for each in good], np.float32)

    def detect(self, frame: np.ndarray, *_: Any) -> list[Found]:
        owners, known, pixels = self.matches(frame)
        votes, found = np.bincount(owners), []
        for owner in np.argsort(-votes)[: np.count_nonzero(votes >= MIN_INLIERS)]:
            name, border, points = self._objects[owner]
            source, target = points[known[owners == owner]], pixels[owners == owner]
            homography, inliers = cv2.findHomography(source, target, cv2.USAC_MAGSAC, 3.0)
            if homography is not None and inliers.sum() >= MIN_INLIERS:
                corners = transform(homography, border)
                if cv2.isContourConvex(corners.astype(np.float32)) and area(corners) > 400:
                    found.append(Found(name, corners))
        return found


def sift() -> Baseline:
    return Baseline(cv2.SIFT_create(), {"algorithm": 1, "trees": 4})


def orb() -> Baseline:
    return Baseline(
        cv2.ORB_create(1000),
        {"algorithm": 6, "table_number": 6, "key_size": 16, "multi_probe_level": 1},
    )
