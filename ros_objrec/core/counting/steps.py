"""The camera's step from one frame to the next, where copies allow several."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry.homography import transform
from .registration import SIDE, Fit, Picture, align, likely_shifts, shift_matrix

# Costs are in units of log likelihood.
_MISMATCH = 0.05  # the share of detail in disagreement that costs 1
_OTHER_NAME = 2.0  # the cost of an object that has changed its name
_JERK = SIDE / 20  # pixels by which a step commonly differs from the expected one
_CLEAR = 1.0  # by which the best step must beat any other
# The mismatch up to which a step is believed. A passer-by causes much, but so does a cut to a
# shelf that is only similar; and that comes with an abrupt step.
_TOLERATED, _TOLERATED_IF_ABRUPT = 0.5, 0.12
_OVERLAP_IF_ABRUPT = 0.4  # of a frame; a smaller part may look the same anywhere
_WITNESSES = 2  # objects that vouch for a smooth step, whatever the rest of the picture does
_SAME = 6.0  # pixels within which two steps are one
_FROZEN = 3  # grey levels by which a repeated frame may differ after compression

Outlines = Mapping[str, Sequence[np.ndarray]]  # for each name, the corners of its copies


@dataclass(frozen=True, eq=False)
class Step:
    last_from_picture: np.ndarray  # 3x3
    abrupt: bool = False  # far from what the speed so far suggests
    guessed: bool = False  # another step is nearly as likely


@dataclass(frozen=True, eq=False)
class _Candidate:
    fit: Fit
    shift: np.ndarray  # of the picture's centre
    overlap: float  # the share of the picture that the last one showed
    jerk: float  # pixels from the expected shift
    same: int  # objects that lie on one of their own name
    renamed: int  # and on one of another; look-alikes differ in little else

    @property
    def abrupt(self) -> bool:
        return self.jerk > 2 * _JERK

    @property
    def cost(self) -> float:
        renamed = self.renamed / math.sqrt(1 + self.same / 4)  # among many, one may be misread
        jerk = math.log1p((self.jerk / _JERK) ** 2)
        return self.fit.mismatch / _MISMATCH + jerk + _OTHER_NAME * renamed

    @property
    def believable(self) -> bool:
        if self.abrupt:
            agrees = self.fit.mismatch < _TOLERATED_IF_ABRUPT and self.renamed <= self.same / 4
            return agrees and self.overlap > _OVERLAP_IF_ABRUPT
        return self.fit.mismatch < _TOLERATED or self.same >= _WITNESSES + 4 * self.renamed


class Stepper:
    def __init__(self, picture: Picture, stamp: float, outlines: Outlines) -> None:
        self._last, self._outlines = picture, outlines
        self._stamp = self._changed = stamp  # of the last frame, and of the last that differed
        self._velocity = np.zeros(2)

    def step(self, picture: Picture, stamp: float, outlines: Outlines) -> Step | None:
        """None if the two frames have no link."""
        if picture.size != self._last.size:
            return None
        if cv2.norm(picture.pixels, self._last.pixels, cv2.NORM_INF) <= _FROZEN:
            self._stamp = stamp
            return Step(np.eye(3))
        # Either the camera stood still for the repeated frames, or only its picture did.
        expected = [self._velocity * (stamp - since) for since in (self._changed, self._stamp)]
        candidates = self._candidates(picture, outlines, expected)
        believable = [each for each in candidates if each.believable]
        believable = believable or self._by_objects_alone(outlines, expected[0])
        if not believable:
            return None
        best = min(believable, key=lambda each: each.cost)
        shift = best.shift
        rivals = [each.cost for each in candidates if math.dist(each.shift, shift) > 2 * _SAME]
        # After a stall, the speed is measured over the time that explains the step.
        stalled = math.dist(shift, expected[0]) <= math.dist(shift, expected[1])
        if (elapsed := stamp - (self._changed if stalled else self._stamp)) > 0:
            self._velocity = shift / elapsed
        self._last, self._outlines, self._stamp, self._changed = picture, outlines, stamp, stamp
        guessed = min(rivals, default=math.inf) < best.cost + _CLEAR
        return Step(best.fit.reference_from_picture, best.abrupt, guessed)

    def _candidates(
        self, picture: Picture, outlines: Outlines, expected: Sequence[np.ndarray]
    ) -> list[_Candidate]:
        candidates: list[_Candidate] = []

        def weigh(guess: np.ndarray) -> None:
            if (fit := align(self._last, picture, guess)) is not None:
                shift = (transform(fit.reference_from_picture, picture.centre) - picture.centre)[0]
                jerk = min(math.dist(shift, each) for each in expected)
                overlap = float(np.prod((1 - np.abs(shift) / picture.size).clip(0)))
                objects = self._coinciding(fit, outlines)
                candidates.append(_Candidate(fit, shift, overlap, jerk, *objects))

        weigh(shift_matrix(*expected[0]))
        if candidates and candidates[0].cost < _CLEAR / 2 and math.dist(*expected) < _JERK:
            return candidates  # any other would pay more than this for its jerk alone
        for guess in likely_shifts(self._last, picture):
            if all(math.dist(guess[:2, 2], each.shift) > _SAME for each in candidates):
                weigh(guess)
        if not any(each.believable for each in candidates):  # it may have turned, or come nearer
            for guess in self._by_objects(outlines):
                weigh(guess)
        return candidates

    def _coinciding(self, fit: Fit, outlines: Outlines) -> tuple[int, int]:
        """How many objects would lie on one of their own name, and how many on another."""
        before = [(name, each) for name, copies in self._outlines.items() for each in copies]
        if not before:
            return 0, 0
        centres, alike = np.mean([each for _, each in before], axis=1), []
        for name, copies in outlines.items():
            for corners in copies:
                there = transform(fit.reference_from_picture, corners)
                distances = np.linalg.norm(centres - there.mean(axis=0), axis=1)
                if distances.min() < np.ptp(there, axis=0).min() / 4:
                    alike.append(before[distances.argmin()][0] == name)
        return alike.count(True), alike.count(False)

    def _by_objects_alone(self, outlines: Outlines, expected: np.ndarray) -> list[_Candidate]:
        """For a hidden or damaged picture, whose objects are still where they are expected."""
        offsets = [
            then.mean(axis=0) - now.mean(axis=0)
            for name, copies in outlines.items()
            for now in copies
            for then in self._outlines.get(name, ())
        ]
        close = [each for each in offsets if math.dist(each, expected) < _JERK]
        if 2 * len(close) <= sum(map(len, outlines.values())):
            return []
        shift = np.median(close, axis=0)
        fit = Fit(shift_matrix(*shift), 0.0)
        same, renamed = self._coinciding(fit, outlines)
        return [] if renamed else [_Candidate(fit, shift, 1.0, 0.0, same, renamed)]

    def _by_objects(self, outlines: Outlines) -> list[np.ndarray]:
        """The steps that lay the rarest object of both frames on each of its earlier copies."""
        common = [name for name in outlines if name in self._outlines]
        if not common:
            return []
        name = min(common, key=lambda name: len(self._outlines[name]))
        now = outlines[name][0].astype(np.float32)
        fits = [
            cv2.estimateAffinePartial2D(now, then.astype(np.float32), ransacReprojThreshold=SIDE)[0]
            for then in self._outlines[name]
        ]
        return [np.vstack([each, (0, 0, 1)]) for each in fits if each is not None]
