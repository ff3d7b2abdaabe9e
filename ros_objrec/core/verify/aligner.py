"""One Gauss-Newton aligner. Patches, edges, silhouettes and depth add to the same equations."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry.rigid_warp import RigidWarp
from ..geometry.warp import Warp
from ..imaging.scene import Scene
from ..model.edges import Edges
from ..model.patches import Patches
from .depth_term import DepthReading
from .edge_term import EdgeReading, relit
from .patch_term import PatchReading
from .silhouette_term import SilhouetteReading

SETTLED = 0.5  # pixels of the level; a smaller step is the last
EDGE_TOLERANCES = (3.0, 1.5, 0.7)  # pixels; edge points that found another step fall away in turn


@dataclass(frozen=True, eq=False)
class Fit:
    """The state of an alignment on one octave of the frame."""

    warp: Warp  # after the last step; all else is from before it
    octave: int
    patches: PatchReading
    edges: EdgeReading | None
    depth: DepthReading | None
    normal: np.ndarray  # the matrix of the normal equations
    settled: bool

    @cached_property
    def evidence(self) -> float:
        """About how many separate, distinctive patches and strokes agree."""
        return self.patches.evidence + (self.edges.evidence if self.edges else 0.0)

    @cached_property
    def score(self) -> float:
        """The share of those in the frame that agree."""
        possible = self.patches.possible + (self.edges.possible if self.edges else 0.0)
        return min(self.evidence / (possible + 1e-9), 1.0)

    def proves(self, needed: float) -> bool:
        """Whether the unrepeated evidence reaches this; mostly a few patches are enough."""
        rest = needed - (self.edges.evidence if self.edges else 0.0)
        return self.evidence >= needed and any(
            self.patches.unrepeated_evidence(most) >= rest for most in (32, 96)
        )

    @cached_property
    def support(self) -> np.ndarray:
        """The face points (N, 2) that were compared, and agree."""
        return self._places(True)

    @cached_property
    def doubted(self) -> np.ndarray:
        """And those that do not."""
        return self._places(False)

    def _places(self, agreeing: bool) -> np.ndarray:
        places, edges = self.patches.patches.centres[self.patches.agreeing == agreeing], self.edges
        if edges is None:
            return places
        return np.vstack(
            [places, edges.edges.points[edges.expected & (edges.agreeing == agreeing)]]
        )


def align(
    scene: Scene,
    patches: Patches,
    edges: Edges | None,
    warp: Warp,
    octave: int,
    steps: int,
    trust: np.ndarray | float = 1.0,
    silhouette: SilhouetteReading | None = None,
) -> Fit:
    """At most `steps` steps on one level, by the edges and the patches that have `trust`."""
    lit = relit(scene, edges, warp) if edges else None
    steepest = warp.steepest(patches.steepest, patches.centres)
    for _ in range(steps):
        reading, outline = PatchReading.of(scene, patches, warp, octave, trust), None
        (normal, pull), (restraint, prior) = reading.equations(steepest), warp.restraint()
        normal, pull, depth = normal + restraint, pull + prior, None
        if scene.depth is not None and isinstance(warp, RigidWarp):
            depth = DepthReading.of(scene, warp)
        if depth is not None:
            more, further = depth.equations()
            normal, pull = normal + more, pull + further
        if silhouette is not None and isinstance(warp, RigidWarp):
            more, further = silhouette.equations(warp)
            normal, pull = normal + more, pull + further
        if edges is None or lit is None:
            step = _solved(normal, pull)
        else:
            outline = EdgeReading.of(scene, edges, warp, octave, lit)
            step = np.zeros(8)
            for tolerance in EDGE_TOLERANCES:
                more, further = outline.equations(outline.weights(step, tolerance))
                step = _solved(normal + more, pull + further)
            normal += more
        warp = warp.updated(step)
        if settled := max(map(abs, step.tolist())) * patches.size < SETTLED:
            break
    return Fit(warp, octave, reading, outline, depth, normal, settled)


def _solved(normal: np.ndarray, pull: np.ndarray) -> np.ndarray:
    return cv2.solve(normal, pull[:, None], flags=cv2.DECOMP_CHOLESKY)[1][:, 0]
