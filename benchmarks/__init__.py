"""Measurements that are run by hand, from the checkout: python3 -m benchmarks.NAME"""

import os

# Figures are for one core. NumPy and OpenCV read these when they load.
for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ.setdefault(_variable, "1")
