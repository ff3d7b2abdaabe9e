"""Lengths as people write them: 0.19, 0,19, 19 cm or 7.5in."""

from __future__ import annotations

import re

from ..core.api.errors import ObjrecError

METRES_PER_UNIT = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("cm", "centimetre", "centimetres", "centimeter", "centimeters"), 0.01),
    **dict.fromkeys(("mm", "millimetre", "millimetres", "millimeter", "millimeters"), 0.001),
    **dict.fromkeys(("in", "inch", "inches", '"'), 0.0254),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
}
_MAX_BARE_METRES = 5  # a larger number without a unit is far more often centimetres
_LENGTH = re.compile(r"(\+?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?)\s*(\D*?)\.?")
_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")


def stated_unit(text: str) -> str | None:
    """The unit that a length carries itself."""
    found = _LENGTH.fullmatch(text.strip().lower())
    return found[2] if found and found[2] in METRES_PER_UNIT else None


def parse_length(text: str, unit: str | None = None) -> float:
    """Metres. `unit` applies to a bare number, which is otherwise in metres."""
    found = _LENGTH.fullmatch(text.strip().lower())
    if not found or (found[2] and found[2] not in METRES_PER_UNIT):
        raise ObjrecError(f"{text!r} is not a length; write a positive one such as 0.19 or 19 cm.")
    number, unit = float(found[1].replace(",", ".")), found[2] or unit
    if unit is None and number > _MAX_BARE_METRES:
        raise ObjrecError(f"{text!r} would be {number:g} metres; add its unit: m, cm, mm or in.")
    scale = METRES_PER_UNIT[unit or "m"]
    if scale == METRES_PER_UNIT["mm"] and _THOUSANDS.fullmatch(found[1]):
        raise ObjrecError(f"{text!r} could be thousands or a decimal; write whole millimetres.")
    return round(number * scale, 9)
