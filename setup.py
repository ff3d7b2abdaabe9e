"""Installs the core and the `objrec` command with pip. colcon builds the ROS package with CMake."""

from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse("package.xml")

setup(
    name="ros_objrec",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    packages=find_packages(include=["ros_objrec", "ros_objrec.*"]),
    package_data={"": ["*.npz"], "ros_objrec.ui": ["static/*"]},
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
