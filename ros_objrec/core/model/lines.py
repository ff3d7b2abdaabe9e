"""The groups of lines by which a plain picture is looked up. Places are in face coordinates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class LineModel:
    lines: np.ndarray  # Lx3
    invariant_keys: np.ndarray  # layout, polarities and cross ratio in one sortable number
    invariant_tolerances: np.ndarray
    invariant_lines: np.ndarray  # Nx5: the base, then the four lines that cross it
    chain_codes: np.ndarray
    chain_bases: np.ndarray  # Nx3x3: from the face to the projective basis of the four lines
    region_bases: np.ndarray  # Nx3x3: from the face to the whitened region
    region_signatures: np.ndarray
