"""What the names of topics and frames say."""

from __future__ import annotations

import re

TRANSPORTS = ("", "/compressedDepth", "/compressed", "/zstd")  # suffixes, the best first


def base_topic(topic: str) -> str:
    """The topic without the suffix that image_transport adds."""
    base, _, last = topic.rpartition("/")
    return base if base and f"/{last}" in TRANSPORTS else topic


def info_topic_beside(image_topic: str) -> str:
    return base_topic(image_topic).rpartition("/")[0] + "/camera_info"


def looks_rectified(topic: str, distorted: bool) -> bool:
    """Whether a topic is named as rectified images are, such as image_rect_color or left/rect.

    `distorted` tells whether its calibration has distortion terms. RealSense's driver calls all of
    a stereo module's images image_rect_raw, and the terms are those of the image as it is sent.
    """
    if distorted and base_topic(topic).endswith("rect_raw"):
        return False
    return not {"rect", "rectified"}.isdisjoint(words(topic))


def same_frame(first: str, second: str) -> bool:
    """An empty name contradicts none, and ROS 1 allowed a leading slash."""
    return not first or not second or first.lstrip("/") == second.lstrip("/")


def words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", name.lower())
