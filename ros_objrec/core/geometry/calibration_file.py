"""Calibration files as ROS's camera_calibration, `ros2 topic echo` and OpenCV write them."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..api.errors import ObjrecError

_MAX_BYTES = 4_000_000  # OpenCV's sample may add every detected corner; that is some 100 kB
_OPENCVS = re.compile(r"\A(%YAML:|\s*[<{])|opencv-matrix")
# What people call each part, in lower case and without separators.
_KEYS = {
    "k": r"(cam(era)?|intrinsics?)(matrix|mtx|mat)|k|mtx",
    "d": r"dist(ortions?)?(coef+s?|coef+icients|params|parameters|matrix|vector)?|d",
    "r": r"rectificationmatrix",
    "p": r"projectionmatrix|p",
    "model": r"dist(ortion)?(model|type)|(camera|lens)?model(type)?",
    "fisheye": r"(is|use)?fisheye(model)?",
    "width": r"(image|img)?width",
    "height": r"(image|img)?height",
    "size": r"(image|img)size|(camera|image)?resolution|dim",
}
_MAY_DISTORT = re.compile(r".*(dist(?!ance)|coef).*|[kpd]\d")
_TERM_COUNTS = (4, 5, 8, 12, 14)
_MODELS = {"fisheye": "equidistant", "kannala_brandt": "equidistant", "radtan": "plumb_bob"}
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def read_calibration(path: str | Path) -> dict[str, Any]:
    """The file's contents as arguments of `Camera.from_info`."""
    import yaml  # only here, to keep it out of every start-up

    try:
        if not Path(path).is_file() or Path(path).stat().st_size > _MAX_BYTES:
            raise OSError(f"it is not a file of at most {_MAX_BYTES // 10**6} MB")
        text = Path(path).read_text("utf-8-sig")
        if _OPENCVS.search(text):
            storage = cv2.FileStorage(
                text.lstrip(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY
            )
            return _arguments(_plain(storage.root()))
        return _arguments(next(yaml.load_all(text, yaml.BaseLoader), {}))
    except (OSError, ValueError, yaml.YAMLError) as error:
        cause = str(error)
    except (cv2.error, SystemError):  # the second wraps the first in a constructor
        cause = "OpenCV cannot parse it"
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        cause = "it has no camera_matrix with data, or one of its matrices is malformed"
    raise ObjrecError(
        f"Cannot read the calibration {path}: {cause}. "
        "Give a file as ROS's camera_calibration or OpenCV writes it."
    )


def _plain(node: cv2.FileNode) -> Any:
    """Dictionaries, lists and text, as YAML's base loader gives them."""
    if node.isMap():
        return {key: _plain(node.getNode(key)) for key in node.keys()}  # noqa: SIM118
    if node.isSeq():
        return [_plain(node.at(index)) for index in range(node.size())]
    return node.string() if node.isString() or node.isNone() else f"{node.real():.17g}"


def _arguments(fields: dict[str, Any]) -> dict[str, Any]:
    parts, others = _sorted_out(fields)
    matrix, terms = _numbers(parts["k"]), _numbers(parts.get("d", []))
    if len(matrix) != 9:
        raise ValueError("its camera_matrix is not 3x3")
    for key, value in () if "d" in parts else others.items():
        if _MAY_DISTORT.fullmatch(_bare(key)) or _count(value) in _TERM_COUNTS:
            raise ValueError(
                f"{key!r} may be the distortion; list its terms as distortion_coefficients, "
                "or give that as [] for a lens without any"
            )
    width, height = _numbers(parts.get("size") or [parts.get("width", 0), parts.get("height", 0)])
    roi = fields.get("roi", {})
    # Beside OpenCV's K and D, an R is where the camera stood; beside a P, it rectifies.
    turn = next((fields.get(r) for r, p in ("rp", "RP") if p in fields), None)
    return {
        "k": matrix,
        "d": terms,
        "r": _numbers(parts.get("r") or turn or [0] * 9),
        "p": _numbers(parts.get("p") or [0] * 12),
        "distortion_model": _model(parts, terms),
        "width": int(width),
        "height": int(height),
        "binning": tuple(int(fields.get(f"binning_{axis}", 0)) for axis in "xy"),
        "roi": tuple(int(roi.get(key, 0)) for key in ("x_offset", "y_offset", "width", "height")),
    }


def _sorted_out(fields: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values by their part in a calibration, and by their key those that have none."""
    parts: dict[str, Any] = {}
    keys, others = dict[str, str](), {}
    for key, value in fields.items():
        part = next((part for part in _KEYS if re.fullmatch(_KEYS[part], _bare(key))), None)
        if part is None:
            others[key] = value
        elif part == "model":
            parts.setdefault(part, []).append((key, str(value).lower()))
        elif parts.setdefault(part, value) != value:
            raise ValueError(f"it has both {keys[part]!r} and {key!r}; keep one of them")
        else:
            keys[part] = key
    return parts, others


def _model(parts: dict[str, Any], terms: list[float]) -> str:
    # A camera's model may be its make, or "pinhole", which says nothing of the distortion.
    named = {
        _MODELS.get(name, name)
        for key, name in parts.get("model", ())
        if name and (_bare(key).startswith("dist") or name in (*_MODELS, *_MODELS.values()))
    }
    fisheye = _FLAGS[parts["fisheye"].lower()] if "fisheye" in parts else None
    named |= {"equidistant"} if fisheye else set()
    if len(named) > 1:
        raise ValueError(f"it names the models {' and '.join(sorted(named))}; keep one of them")
    if not named and fisheye is None and len(terms) == 4 and any(terms):
        raise ValueError(
            "its four distortion terms could be a fisheye's or a plain lens's; "
            "add distortion_model, as equidistant or plumb_bob"
        )
    return named.pop() if named else ""


def _bare(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())


def _numbers(value: Any) -> list[float]:
    return np.array(value["data"] if isinstance(value, dict) else value, float).ravel().tolist()


def _count(value: Any) -> int:
    with suppress(LookupError, TypeError, ValueError):
        return len(_numbers(value))
    return 0
