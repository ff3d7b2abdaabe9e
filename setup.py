"""Installs the core and the `objrec` command with pip, and compiles the kernels for every build.

colcon builds the ROS package with CMake, which calls `build_ext` here, as the scripts do.
"""

from pathlib import Path
from xml.etree import ElementTree

from Cython import __version__ as cython_version
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

manifest = ElementTree.parse("package.xml")
DIRECTIVES = {"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True}
if not cython_version.startswith("0."):  # Humble's takes powers as C does without being told
    DIRECTIVES["cpow"] = True
# Sums may be reordered, so that they vectorise. Not -ffast-math: the kernels' guards rely on NaN.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fno-signed-zeros"]
FLAGS += ["-fassociative-math", "-freciprocal-math"]


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        for kernel in self.extensions:  # one by one, as Cython is not safe in threads
            kernel.sources = [kernel.name.replace(".", "/") + ".py"]
            kernel.sources = cythonize(
                [kernel], build_dir=self.build_temp, compiler_directives=DIRECTIVES, quiet=True
            )[0].sources
        try:
            super().build_extensions()
        except (BaseError, CCompilerError) as error:
            raise SystemExit(
                f"ros_objrec needs a C compiler and Python's headers to build ({error}). "
                "On Debian or Ubuntu: sudo apt-get install gcc python3-dev"
            ) from error


setup(
    name="ros_objrec",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    packages=find_packages(include=["ros_objrec", "ros_objrec.*"]),
    package_data={"": ["*.npz"], "ros_objrec.ui": ["static/*"]},
    # Without sources, which Humble's Cython would translate at once, and without the directives.
    ext_modules=[
        Extension(".".join(path.with_suffix("").parts), [], extra_compile_args=FLAGS)
        for path in sorted(Path("ros_objrec/core/kernels").glob("[a-z]*.py"))
    ],
    cmdclass={"build_ext": BuildKernels},
    python_requires=">=3.10",
    install_requires=[
        "aiohttp>=3.8.1",
        "click>=8.0",
        "numpy>=1.21",
        "opencv-python-headless>=4.5.4",
        "openpyxl>=3.0",
        "Pillow>=11.3",  # the first whose wheels read AVIF; apt's 9.0 serves for the rest
        "pillow-heif>=1.0",
        "PyYAML>=5.4",
        "scipy>=1.8",
        "tqdm>=4.57",
    ],
    extras_require={"bags": ["rosbags>=0.11.11"], "meshes": ["trimesh>=4"]},
    entry_points={"console_scripts": ["objrec = ros_objrec.cli:main"]},
)
