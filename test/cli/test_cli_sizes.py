from pathlib import Path

import pytest

from ros_objrec.cli.lengths import parse_length
from ros_objrec.cli.sizes import match_rows, read_sizes
from ros_objrec.core import ObjrecError


def table(tmp_path, text, encoding="utf-8"):
    (tmp_path / "sizes.csv").write_bytes(text.encode(encoding))
    return tmp_path / "sizes.csv"


@pytest.mark.parametrize(
    "text",
    [
        "name,width,thickness\ncafé,0.195,0.06\n007,1.2,\n",
        "\ufeffNAME;Width;Thickness\r\n;;\r\ncafé;0,195;0,06\r\n\r\n007;1,2;0\r\n;;\r\n",
        'sep=,\n"Name","Width (cm)","Depth [cm]"\n"café","19,5","6"\n"007","120",""',
        "Stock, by size\n\nprice\twidth_mm\tproduct\tthickness in mm\n"
        "3\t195\tcafe\u0301\t60\n4\t1200\t007",
        "name, width, thickness\r café , 19.5 cm, 60mm\rname, width, thickness\r007, 1.2E0 m,\r",
    ],
)
def test_spreadsheets_all_say_the_same(tmp_path, text):
    rows = [(row.key, row.width, row.thickness) for row in read_sizes(table(tmp_path, text))]
    assert rows == [("café", 0.195, 0.06), ("007", 1.2, None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,width\na,0.1\nb,190", "line 3: '190' would be 190 metres"),
        ("name;width_mm\na;1.200", "line 2.*thousands"),
        ("name,width\na,1,2", "line 2.*more cells"),
        ("name,width\na,-0.2", "line 2.*not a length"),
        ("name,width\na,nan", "line 2.*not a length"),
        ("name,width\na,0", "line 2.*is 0"),
        ("name,width_cm,width_in\na,1,2", "both 'width_cm' and 'width_in'"),
        ("name,width_px\na,100", "no header"),
        ("", "no header"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_place(tmp_path, text, cause):
    with pytest.raises(ObjrecError, match=cause):
        read_sizes(table(tmp_path, text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    path = table(tmp_path, "name;width\ncafé;0,2", encoding)
    with pytest.raises(ObjrecError, match="--encoding"):
        read_sizes(path)
    assert read_sizes(path, encoding)[0].key == "café"


def test_rows_meet_their_pictures(tmp_path):
    pictures = [Path(name) for name in ("A.png", "a.png", "Cafe\u0301.JPG", "unlisted.png")]
    rows = read_sizes(table(tmp_path, "file,width\nA,1\na.png,2\ncafé.jpg,3\nTotal,4"))
    matched, spare = match_rows(rows, pictures)
    assert [matched[picture].width for picture in pictures[:3]] == [1, 2, 3]
    assert (len(matched), [row.key for row in spare]) == (3, ["Total"])
    with pytest.raises(ObjrecError, match="Lines 2 and 3"):
        match_rows(read_sizes(table(tmp_path, "name,width\nA,1\nA.png,2")), pictures)


def test_lengths_in_any_unit():
    assert {parse_length(text) for text in ("0.254", ",254", "25,4 CM", "254mm", "10in")} == {0.254}
    assert parse_length("6 m") == 6
