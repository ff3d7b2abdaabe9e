"""The node's process: its limits, its loop and its end."""

from __future__ import annotations

import ctypes
import gc
import os
import signal
import sys
import traceback

from ..core.api import ending

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def prepare_process() -> None:
    """Must run before NumPy loads, which is when BLAS starts a thread for every core."""
    # The matrices are small. The `threads` parameter shares out the larger work.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Or glibc hands each frame's memory back to the kernel, and faults it in again for the next.
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 << 20)
    # While another thread learns, a frame waits this long for the interpreter after each call.
    sys.setswitchinterval(0.0002)


def main() -> int:
    # Ctrl-C under `ros2 launch` can come twice; a flag cannot interrupt a write or the clean-up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ending.announce())
    prepare_process()

    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from ..core import ObjrecError
    from .node import ObjrecNode

    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        print(f"objrec: check the arguments and the parameter file. {error}", file=sys.stderr)
        return 2
    try:
        node = ObjrecNode()
    except ObjrecError as error:
        print(f"objrec: {error}", file=sys.stderr)
        rclpy.shutdown()
        return 2

    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # a full collection would otherwise walk every imported module during a frame
    while not ending.announced or node.owes_replies:
        try:
            if ending.announced:
                node.stop()
            executor.spin_once()  # the node's timers bound the wait
        except Exception:
            node.health.report_crash(traceback.format_exc())
    node.close()
    rclpy.shutdown()
    return 0
