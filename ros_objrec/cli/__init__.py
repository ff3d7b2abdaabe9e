"""The `objrec` command. Each command imports NumPy, OpenCV and ROS only once it runs."""

from __future__ import annotations

import os
import signal
import sys


def main() -> None:
    # BLAS reads these as it loads. Its matrices are small here, and --threads shares out a frame.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    # Leave through the usual exits, which close a half-written video and print the report.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]

    from .program import objrec

    objrec(prog_name="objrec")
