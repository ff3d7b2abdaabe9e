"""What a request brings along: its picture, and how the object is marked in it."""

from __future__ import annotations

from typing import Any

from geometry_msgs.msg import Pose
from std_msgs.msg import Header

from ros_objrec.srv import Learn

from ..core import ObjrecError
from ..core.io.camera_topics import Calibration, aligned_depth, camera_for
from ..core.io.encodings import decode_frame
from ..core.io.images import read_image
from ..core.teaching import LearnOptions
from .frames import Frame
from .wire import matrix_of


def source_of(request: Any) -> str:
    """The field that holds the request's picture or scan; empty for the camera."""
    given = {
        "image_path": request.image_path,
        "image": _is_set(request.image),
        "compressed": request.compressed.data or request.compressed.format,
    }
    if isinstance(request, Learn.Request):
        given |= {"mesh_path": request.mesh_path, "mesh": request.mesh or request.mesh_type}
    sources = [source for source, value in given.items() if value]
    if len(sources) > 1:
        raise ObjrecError(f"The request has {' and '.join(sources)}; give only one of them.")
    return "".join(sources)


def given_frame(request: Any, optical_frame: str) -> Frame:
    """The request's own picture, with the calibration and the depth that came with it."""
    if request.image_path:
        header, pixels = Header(), read_image(request.image_path)
    else:
        image = getattr(request, source_of(request))
        header, pixels = image.header, decode_frame(image)
    camera = camera_for(
        [Calibration.of(request.camera_info)],
        header.frame_id,
        (pixels.shape[1], pixels.shape[0]),
        rectified=request.rectified,
        optical_frame=optical_frame,
    )
    with_depth = _is_set(request.depth)
    depth = aligned_depth(request.depth, header.frame_id, pixels) if with_depth else None
    return Frame(header, pixels, camera, depth)


def learn_options(request: Learn.Request) -> LearnOptions:
    """What the request says, apart from its picture's calibration and depth."""
    pose = request.pose
    return LearnOptions(
        width=request.width or None,
        thickness=request.thickness or None,
        diameter=request.diameter or None,
        at=list(request.at) or None,
        corners=list(request.corners) or None,
        mask=decode_frame(request.mask) if _is_set(request.mask) else None,
        margins=request.margins or None,
        replace=request.replace,
        add_view=request.add_view,
        face=request.face or "front",
        pose=None if pose == Pose() else matrix_of(pose.position, pose.orientation),
    )


def _is_set(image: Any) -> bool:
    """An image that is described but has no data is a broken one, not a missing one."""
    return bool(image.data or image.encoding or image.width)
