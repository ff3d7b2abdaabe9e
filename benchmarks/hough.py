"""Walker and Okuma's own extraction of lines: a Hough transform whose peaks are clustered."""

import numpy as np

from ros_objrec.core.imaging.segments import Segments, perpendicular
from ros_objrec.core.propose.lines.extraction import EdgePixels, Extraction

BINS = 360  # of distance and of angle, as in the paper
CLUSTERS = 25  # as in the paper
MIN_VOTES = 12  # low on purpose: clustering, not this threshold, thins out the lines
SPREAD = np.arange(-4, 5)  # an edge pixel votes only for angle bins this close to its gradient
ON_LINE = 1.0  # pixels
MAX_GAP = 7.0  # pixels without an edge that end a segment
MIN_LENGTH = 14.0  # pixels; arcs look straight over shorter runs


def hough_lines(edges: EdgePixels) -> tuple[int, int, Extraction]:
    """The number of peaks, that of the lines that their bundles give, and those lines' segments."""
    points = edges.points - np.array(edges.image.shape[::-1]) / 2
    radius = np.hypot(*edges.image.shape) / 2
    # Angles go all the way round, so the two sides of a thin stripe lie far apart.
    step = 2 * np.pi / BINS
    gradient = np.arctan2(edges.normals[:, 1], edges.normals[:, 0])
    angles = (np.rint(gradient / step).astype(int)[:, None] + SPREAD) % BINS
    distances = points[:, :1] * np.cos(angles * step) + points[:, 1:] * np.sin(angles * step)
    ballots = angles * BINS + ((distances / radius + 1) * BINS / 2).astype(int)
    votes = np.bincount(ballots.ravel(), minlength=BINS**2)
    cells = np.flatnonzero(votes >= MIN_VOTES)
    angle, distance = cells // BINS * step, ((cells % BINS + 0.5) * 2 / BINS - 1) * radius
    space = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), distance])
    labels = _cluster(space, votes[cells])

    free, owner = np.ones(len(points), bool), np.full(len(points), -1)
    ends: list[np.ndarray] = []
    lines = 0
    # The paper takes each cluster's mean, which for two close parallel lines is a line that is
    # not there. Here a cluster yields its strongest line, fitted to the pixels that voted for it;
    # those pixels withdraw their votes, and a cluster that still has a peak yields another.
    bundles = [cells[labels == label] for label in np.unique(labels)]
    while bundles:
        bundles.sort(key=lambda bundle: votes[bundle].max())
        peak = bundles[-1][votes[bundles[-1]].argmax()]
        if votes[peak] < MIN_VOTES:
            break
        voters = free & (ballots == peak).any(1)
        members = _fit_members(edges, voters, free)
        runs = _runs(edges, members)
        for run, run_ends in runs:
            owner[run] = len(ends)
            ends.append(run_ends)
        lines += bool(runs)
        spent = voters | members
        votes -= np.bincount(ballots[spent].ravel(), minlength=BINS**2)
        free &= ~spent
    segments = Segments.between(np.array(ends, np.float32).reshape(-1, 2, 2))
    return len(cells), lines, Extraction(segments, owner)


def _cluster(space: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """K-means weighted by votes, begun from an even split of the sorted cells."""
    labels = np.arange(len(space)) * CLUSTERS // max(len(space), 1)
    for _ in range(50 if len(space) else 0):
        labels = np.unique(labels, return_inverse=True)[1]  # drops the empty clusters
        sums = np.column_stack([np.bincount(labels, votes * axis) for axis in space.T])
        centres = sums / np.bincount(labels, votes)[:, None]
        previous, labels = labels, ((centres**2).sum(1) - 2 * space @ centres.T).argmin(1)
        if (labels == previous).all():
            break
    return labels


def _axis(edges: EdgePixels, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle and the normal of the line that fits these pixels best."""
    points = edges.points[members]
    normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    return points.mean(0), normal * np.copysign(1, edges.normals[members].sum(0) @ normal)


def _fit_members(edges: EdgePixels, members: np.ndarray, free: np.ndarray) -> np.ndarray:
    for _ in range(2):
        if members.sum() < 2:
            break
        middle, normal = _axis(edges, members)
        near = np.abs((edges.points - middle) @ normal) < ON_LINE
        members = free & near & (edges.normals @ normal > 0.96)
    return members


def _runs(edges: EdgePixels, members: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The pixels and the ends of each unbroken, straight stretch of a line."""
    if members.sum() < MIN_VOTES:
        return []
    middle, normal = _axis(edges, members)
    direction, pixels = -perpendicular(normal), np.flatnonzero(members)
    along = (edges.points - middle) @ direction
    pixels = pixels[np.argsort(along[pixels])]
    runs = []
    for run in np.split(pixels, np.flatnonzero(np.diff(along[pixels]) > MAX_GAP) + 1):
        if np.ptp(along[run]) >= MIN_LENGTH:
            turning = np.polyfit(along[run], edges.normals[run] @ direction, 1)[0]
            if abs(turning) * np.ptp(along[run]) < 0.25:  # radians; more is an arc
                runs.append((run, middle + along[run[[0, -1]], None] * direction))
    return runs
