"""What is kept of a plain picture. All places are in face coordinates."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from ..view import FaceShape


@dataclass(frozen=True, eq=False)
class LineModel:
    """The groups of lines that propose a place for a view, and the pixels that confirm it."""

    shape: FaceShape
    symmetries: np.ndarray  # Sx3x3 face-to-face turns that leave the picture as it is

    lines: np.ndarray  # Lx3
    invariant_keys: np.ndarray  # layout, polarities and cross ratio in one sortable number
    invariant_tolerances: np.ndarray
    invariant_lines: np.ndarray  # Nx5: the base, then the four lines that cross it
    chain_codes: np.ndarray
    chain_bases: np.ndarray  # Nx3x3: from the face to the projective basis of the four lines
    region_bases: np.ndarray  # Nx3x3: from the face to the whitened region
    region_signatures: np.ndarray

    edge_points: np.ndarray  # Nx2
    edge_normals: np.ndarray  # Nx2; they point outwards on the rim
    edge_colours: np.ndarray  # 2xNx3: behind the edge and ahead of it
    edge_clearance: np.ndarray  # N distances to the next edge along the normal
    edge_on_rim: np.ndarray  # N booleans
    edge_strokes: np.ndarray  # N labels: points of one segment or one quarter of a curve
    probe_points: np.ndarray  # Px2 places well inside flat areas
    probe_colours: np.ndarray  # Px3
    thumbnail: np.ndarray  # uint8 BGR
    thumbnail_clearance: np.ndarray  # each pixel's distance to an edge; negative off the object
    palette: np.ndarray  # Cx3 colours of the flat areas

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Everything but the shape."""
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], shape: FaceShape) -> LineModel:
        """The inverse of `to_arrays`."""
        return cls(shape, *(arrays[field.name] for field in fields(cls)[1:]))
