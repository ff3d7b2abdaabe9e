"""Calibration files as ROS's camera_calibration and OpenCV's FileStorage write them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..errors import ObjrecError

_MAX_BYTES = 4_000_000  # OpenCV's sample may add every detected corner; that is some 100 kB


def read_calibration(path: str | Path) -> dict[str, Any]:
    """The file's contents as arguments of `Camera.from_info`."""
    import yaml  # only here, to keep it out of every start-up

    try:
        if not Path(path).is_file() or Path(path).stat().st_size > _MAX_BYTES:
            raise OSError(f"it is not a file of at most {_MAX_BYTES // 10**6} MB")
        # OpenCV's first line is not valid YAML. The base loader passes over its tags.
        text = Path(path).read_text("utf-8-sig").replace("%YAML:", "#", 1)
        fields = yaml.load(text, yaml.BaseLoader)

        def matrix(key: str, absent: list[float]) -> list[float]:
            return [float(value) for value in fields[key]["data"]] if key in fields else absent

        fisheye = fields.get("fisheye_model") == "1"
        return {
            "k": [float(value) for value in fields["camera_matrix"]["data"]],
            "d": matrix("distortion_coefficients", []),
            "r": matrix("rectification_matrix", [0.0] * 9),
            "p": matrix("projection_matrix", [0.0] * 12),
            "distortion_model": str(
                fields.get("distortion_model", "equidistant" if fisheye else "")
            ),
            "width": int(fields.get("image_width", 0)),
            "height": int(fields.get("image_height", 0)),
        }
    except (OSError, ValueError, yaml.YAMLError) as error:
        cause = str(error)
    except (KeyError, TypeError, AttributeError, RecursionError):
        cause = "it has no camera_matrix with data, or one of its matrices is malformed"
    raise ObjrecError(
        f"Cannot read the calibration {path}: {cause}. "
        "Give a YAML file as ROS's camera_calibration or OpenCV writes it."
    )
