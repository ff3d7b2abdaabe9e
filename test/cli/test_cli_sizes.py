import csv
import datetime
import io
import random
from pathlib import Path

import openpyxl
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
        "Product Name,Product Width (cm),Height,Depth\ncafé,19.5,30,6\n007,120,9,",
        "SKU|Width|Height (cm)|Depth\ncafé|19.5|30|6\n007|120||",
        "Item,width,depth,unit\ncafé,195,60,mm\n007,1.2,,m",
        'Image File;"Width,\ncm";Box depth\ncafé;19,5;6\n007;120;',
        "All sizes in millimetres, as of dd/mm/yyyy\nname,width,depth\ncafé,195,60\n007,1200,",
        "name,width,depth\ncafé,19.5,6\n007,120,\n\nNote: sizes are in cm.",
        "name,width,depth\n,[cm],[mm]\ncafé,19.5,60\n007,120,",
        "name,width (cm),depth\ncafé,19.5,6\n\nwidth (mm),name\n1200,007",
        "12 inch records,,\nname,width,depth,Box width\ncafé,0.195,0.06,9\n007,1.2,,9",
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
        ("name,width,depth\na,20 cm,0.5", "line 2: the thickness '0.5' has no unit"),
        ("name,width\na,20 cm\nb,4.5", "line 3: the width '4.5' has no unit"),
        ("name,width (cm),unit\na,4.5,in", "line 2.*could be in cm or in"),
        ("Sizes in inches\nname,width (cm),depth\na,20,2", "line 3.*could be in cm or inches"),
        ("name,width,unit\na,4.5,cubits", "line 2: 'cubits' is not a unit"),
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
    callings = {picture: (picture.name, picture.stem) for picture in pictures}
    rows = read_sizes(table(tmp_path, "file,width\nA,1\na.png,2\ncafé.jpg,3\nTotal,4"))
    matched, spare = match_rows(rows, callings)
    assert [matched[picture].width for picture in pictures[:3]] == [1, 2, 3]
    assert (len(matched), [row.key for row in spare]) == (3, ["Total"])
    with pytest.raises(ObjrecError, match="line 2 and line 3"):
        match_rows(read_sizes(table(tmp_path, "name,width\nA,1\nA.png,2")), callings)


@pytest.mark.parametrize(
    "text",
    [
        "name,width,unit\na,4.5,in",
        "All sizes in inches\nname,width\na,4.5",
        "Sizes (in)\nname,width\na,4.5",
        "Unit:,inch\nname,width\na,4.5",
        'name,"Width ("")"\na,4.5',
        "name,width\na,4.5 in.",
    ],
)
def test_inches_wherever_they_are_stated(tmp_path, text):
    assert read_sizes(table(tmp_path, text))[0].width == 0.1143


def test_a_picture_is_found_by_its_sku_or_its_name(tmp_path):
    rows = read_sizes(table(tmp_path, "SKU,Product Name,Width (cm)\nA-1,Tea,10\nA-2,Rice,20"))
    matched, _ = match_rows(rows, {Path("A-1.jpg"): ["A-1"], Path("rice.jpg"): ["rice"]})
    assert [(row.name, row.width) for row in matched.values()] == [("Tea", 0.1), (None, 0.2)]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Sizes (cm)")
    for row in (["Stock"], [], ["Item", "Width", "Depth"], ["café", 19.5, 6], [7, 4.5]):
        sheet.append(row)
    sheet["A5"].number_format, sheet["B5"].number_format = "000", '0.0" in"'
    book.create_sheet("More").append(["SKU", "Width (mm)"])
    book["More"].append([4006381333931, 80])
    book.save(tmp_path / "sizes.xlsx")
    rows = [(row.key, row.width, row.thickness) for row in read_sizes(tmp_path / "sizes.xlsx")]
    assert rows == [("café", 0.195, 0.06), ("007", 0.1143, None), ("4006381333931", 0.08, None)]
    sheet["B4"] = datetime.date(2020, 5, 19)
    book.save(tmp_path / "sizes.xlsx")
    with pytest.raises(ObjrecError, match=r"row 4 of 'Sizes \(cm\)'.*not a length"):
        read_sizes(tmp_path / "sizes.xlsx")


@pytest.mark.parametrize(
    ("suffix", "cause"), [(".xlsx", "not a readable workbook"), (".ods", "as .xlsx")]
)
def test_other_workbooks_are_refused(tmp_path, suffix, cause):
    (tmp_path / f"sizes{suffix}").write_bytes(b"PK\3\4")
    with pytest.raises(ObjrecError, match=cause):
        read_sizes(tmp_path / f"sizes{suffix}")


@pytest.mark.parametrize("seed", range(60))
def test_any_layout_gives_the_same_sizes(tmp_path, seed):
    rng = random.Random(seed)
    unit, step = rng.choice([("cm", 0.01), ("mm", 0.001), ("inches", 0.0254)])
    where, delimiter = rng.choice(["title", "note", "column", "cell"]), rng.choice(",;\t|")
    sizes = {f'a, "b"; {n}': (rng.randint(4, 400) / 2, rng.randint(1, 9) / 2) for n in range(5)}
    columns = {
        rng.choice(["name", "Item", "SKU", "Image File"]): list(sizes),
        "Width" + f" ({unit})" * (where == "title"): [size[0] for size in sizes.values()],
        "Depth": [size[1] for size in sizes.values()],
        "Unit" if where == "column" else "Remark": [unit] * 5,
    }
    for title in list(columns)[1:3]:
        point = rng.choice(".,")
        columns[title] = [
            f"{x:g}".replace(".", point) + unit * (where == "cell") for x in columns[title]
        ]
    shuffled = rng.sample([[title, *cells] for title, cells in columns.items()], 4)
    above = [[f"Stock, sizes in {unit}"]] * (where == "note") + [[]] * rng.randrange(80)
    stream, quoting = io.StringIO(), rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(stream, delimiter=delimiter, quoting=quoting).writerows([*above, *zip(*shuffled)])
    rows = read_sizes(table(tmp_path, stream.getvalue()))
    assert [row.key for row in rows] == list(sizes)
    found = [length / step for row in rows for length in (row.width, row.thickness)]
    assert found == pytest.approx([length for size in sizes.values() for length in size])


def test_lengths_in_any_unit():
    assert {parse_length(text) for text in ("0.254", ",254", "25,4 CM", "254mm", "10in")} == {0.254}
    assert parse_length("6 m") == 6
