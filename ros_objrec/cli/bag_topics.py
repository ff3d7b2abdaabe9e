"""Which of a bag's topics are the images, their calibration and their depth."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..core.api.errors import ObjrecError
from ..core.io.camera_topics import TRANSPORTS, base_topic, info_topic_beside
from ..core.io.encodings import encoding_of

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"


class Topics(NamedTuple):
    image: str | None = None
    info: str | None = None
    depth: str | None = None


def choose_topics(images: Mapping[str, Any], infos: Collection[str], asked: Topics) -> Topics:
    """Fill in what was not asked for. `images` has each image topic's first message."""
    streams = _best_transports(images)
    colour = [t for t in streams if not _is_depth(t, images[t]) and "debug_image" not in t]
    if asked.image is None and not streams and images:
        raise ObjrecError(
            f"The bag declares images on {', '.join(images)}, but none can be read; copy it again."
        )
    if asked.image is None and len(colour) != 1:
        raise ObjrecError(
            f"The bag has {len(colour)} camera topics; choose one with --topic. "
            f"Its image topics are: {', '.join(images) or 'none'}."
        )
    image = _find(asked.image, images) if asked.image else colour[0]

    beside = info_topic_beside(image)
    info = _find(asked.info, infos) if asked.info else beside if beside in infos else None

    if asked.depth:
        return Topics(image, info, None if asked.depth == "none" else _find(asked.depth, images))
    # Depth from another viewpoint would spoil the poses; aligned depth has the images' frame.
    frame_id = images[image] and images[image].header.frame_id
    aligned = [
        topic
        for topic in streams
        if topic != image and _is_depth(topic, images[topic])
        if frame_id and images[topic].header.frame_id == frame_id
    ]
    return Topics(image, info, aligned[0] if len(aligned) == 1 else None)


def _best_transports(images: Mapping[str, Any]) -> list[str]:
    """One topic for each stream. A transport that does not suit it sends empty messages."""
    filled = {topic for topic, message in images.items() if message and len(message.data)}
    return [
        next(base + suffix for suffix in TRANSPORTS if base + suffix in filled)
        for base in sorted(set(map(base_topic, filled)))
    ]


def _is_depth(topic: str, message: Any) -> bool:
    try:
        kind = encoding_of(message)
    except ObjrecError:  # reported with its frame, if this topic is chosen
        return False
    return kind.startswith(("16UC1", "32FC1")) or (kind.startswith("mono16") and "depth" in topic)


def _find(topic: str, present: Collection[str]) -> str:
    for suffix in TRANSPORTS:
        if (spelt := "/" + topic.strip("/") + suffix) in present:
            return spelt
    raise ObjrecError(
        f"The bag has no such messages on {topic}; it has {', '.join(present) or 'none'}."
    )
