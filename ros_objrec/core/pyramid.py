"""An image at successive halvings, shared by corner search, description and verification."""

from __future__ import annotations

import cv2
import numpy as np

# Freeing one large block teaches glibc to keep such blocks. Otherwise it hands each frame's arrays
# back to the kernel, and faulting them in again takes a quarter of the next frame.
np.empty(30_000_000, np.uint8)


def to_grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def resample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The image at a grid of float32 points (rows, columns, 2). Its edge goes on outside."""
    return cv2.remap(image, points, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


class Pyramid:
    """Octave k holds every 2**k-th pixel of the smoothed image. Octaves are built on demand."""

    def __init__(self, grey: np.ndarray) -> None:
        self.rows, self.columns = grey.shape
        self._octaves = {0: grey}

    def __getitem__(self, octave: int) -> np.ndarray:
        if octave not in self._octaves:
            if octave > 0:
                self._octaves[octave] = cv2.pyrDown(self[octave - 1])
            else:
                finer = np.array([[2.0, 0, 0], [0, 2.0, 0]])
                rows, columns = self[octave + 1].shape
                size = (2 * columns - 1, 2 * rows - 1)
                self._octaves[octave] = cv2.warpAffine(
                    self[octave + 1], finer, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
                )
        return self._octaves[octave]

    def sample(self, octave: int, points: np.ndarray) -> np.ndarray:
        """Grey values (N, S) at float32 points (N, S, 2), given in the octave's own pixels."""
        return resample(self[octave], points)
