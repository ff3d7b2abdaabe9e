import re

import pytest

from ros_objrec.core.api.errors import ObjrecError
from ros_objrec.core.api.names import MAX_NAME_LENGTH, check_name, file_stem, frame_token

AWKWARD = [
    *("cereal", "Cereal", "a b", "a_b", "a-b", "a__b", "_a", "a/b", "../../etc/passwd", "/", ".."),
    *("café", "cafe", "茶", "水", "=1+1", "CON", "007", "x" * 255, "x" * 254, "é" * 255),
]


@pytest.mark.parametrize("name", AWKWARD)
def test_any_plain_text_is_a_name(name):
    assert check_name(name) == name


def test_two_spellings_of_a_name_are_one():
    assert check_name(" cafe\u0301 ") == "caf\u00e9"


@pytest.mark.parametrize(
    "name", ["", "  ", None, 7, "a\0b", "a\nb", "\x1b[2J", "\udce9", "x" * (MAX_NAME_LENGTH + 1)]
)
def test_what_is_no_name_is_refused(name):
    with pytest.raises(ObjrecError, match="name"):
        check_name(name)


def test_frame_tokens_are_valid_and_distinct():
    names = [*AWKWARD, frame_token("a b")]
    tokens = [frame_token(name) for name in names]
    assert all(re.fullmatch(r"\w+", token, re.ASCII) for token in tokens)
    assert len(set(tokens)) == len(names)
    assert frame_token("corn_flakes2") == "corn_flakes2"


def test_file_stems_are_short_pathless_and_distinct_in_any_case():
    stems = [file_stem(name) for name in AWKWARD]
    assert all(re.fullmatch(r"[a-z0-9_]{1,48}-[0-9a-f]{12}", stem) for stem in stems)
    assert len(set(stems)) == len(AWKWARD)
