"""Hot loops that no library has. Cython compiles these files; as plain Python they are not used.

They check no bounds, so only the modules that allocate their arrays call them.
"""

from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import ros_objrec

# A checkout may come first on the path, and hide the compiled modules that were installed from it.
__path__ = [
    str(folder)
    for folder in (Path(root, "core", "kernels") for root in ros_objrec.__path__)
    if any((folder / f"raster{suffix}").exists() for suffix in EXTENSION_SUFFIXES)
]
if not __path__:
    raise ImportError(
        "ros_objrec's kernels have not been compiled for this Python. Install the package with "
        "`pip install .` or `colcon build`, which need a C compiler and Python's headers."
    )
