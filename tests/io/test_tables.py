import gc
from decimal import Decimal

import numpy as np
import openpyxl
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

import pullback as pb
from pullback.core.errors import InputError, LimitError
from pullback.core.limits import Limit
from pullback.io.tables.read import read_table
from pullback.io.tables.table_columns import Table

VALUES = [[0.5, -1234.5], [1.25, 2.0], [-3.0, 0.125], [4.5, 7.0]]
CLEAN = "é,b\n0.5,-1234.5\n1.25,2\n-3,0.125\n4.5,7\n"
BODY = CLEAN.partition("\n")[2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "    "),
    "space after comma": CLEAN.replace(",", ", "),
    "tab after comma": CLEAN.replace(",", ",\t"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("-1234.5", '"-1,234.5"'),
    "thousands spaces": GERMAN.replace("1234", "1\xa0234"),
    "typographic minus": CLEAN.replace("-", "−"),
    "accounting": CLEAN.replace("-1234.5", "(1234.5)").replace("-3", "3-"),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quoted comma in a title": '"Run 7, again"\n' + CLEAN,
    "quoted after a space": CLEAN.replace(",b", ', "b"'),
    "a declared section sign": "sep=§\n" + CLEAN.replace(",", "§"),
    "wide spaces": CLEAN.replace(",", " \u3000"),
    "no last line end": CLEAN.strip(),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Run 7, second try\n\n" + CLEAN,
    "settings": "Device,Phone\nRate,100\nGain,2\n" + CLEAN,
    "setting first": "Rate,100\n" + CLEAN,
    "comments": "# exported today\n" + CLEAN + "# end\n",
    "savetxt header": "# " + CLEAN,
    "units": "é,b\ns,m/s\n" + BODY,
    "dashes for units": "é,b\n-,-\n" + BODY,
    "group row": "Values,\n" + CLEAN,
    "empty rows": CLEAN.replace("2\n", "2\n\n,\n  \n") + ",\n,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in data": "é,b\n" + BODY.replace("\n", ",\n"),
    "footer": CLEAN + "Exported by Logger 2\n",
    "wordy title and spaces": "The log of Monday\n" + CLEAN.replace(",", " "),
    "total": CLEAN + "Total,-1225.375\n",
    "fenced": "```csv\n" + CLEAN + "```\n",
}


def table_of(tmp_path, text, encoding="utf-8", **options):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    return read_table(path, **options)


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_clean_table(tmp_path, way):
    table = table_of(tmp_path, SAVED[way])
    assert table.names == ("é", "b")
    assert table.numbers([0, 1]).tolist() == VALUES


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("word", ["é", "m/s²", "Müller", "niño", "°C µV €"])
def test_short_files_keep_their_accents(tmp_path, encoding, word):
    assert table_of(tmp_path, f"path,label\na,{word}\n", encoding).text(1).tolist() == [word]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_at_the_end_of_a_long_file(tmp_path, encoding):
    table = table_of(tmp_path, "x,label\n" + "1.5,a\n" * 60_000 + "2,é\n", encoding)
    assert table.text(1)[-1] == "é"


def test_what_is_skipped_is_noted(tmp_path):
    assert table_of(tmp_path, CLEAN).notes == ()
    assert "Run 7" in table_of(tmp_path, SAVED["title"]).notes[0]
    assert "Total" in table_of(tmp_path, SAVED["total"]).notes[0]
    assert "3 empty rows" in table_of(tmp_path, SAVED["empty rows"]).notes[0]


@pytest.mark.parametrize("cell", ["", "NA", "n/a", "NaN", "#DIV/0!", "?"])
@pytest.mark.parametrize("row", [0, 2])
@pytest.mark.parametrize("column", [0, 1])
def test_missing_values(tmp_path, cell, row, column):
    cells = [list(map(str, each)) for each in VALUES]
    cells[row][column] = cell
    expected = np.array(VALUES)
    expected[row, column] = np.nan
    table = table_of(tmp_path, "a,b\n" + "\n".join(map(",".join, cells)))
    np.testing.assert_array_equal(table.numbers([0, 1]), expected)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x\n1,5\n2,25\n", [[1.5], [2.25]]),
        ("1,5\n2,05\n", [[1.5], [2.05]]),
        ("x,y\n1,5\n2,25\n", [[1, 5], [2, 25]]),
        ("120,45\n121,47\n", [[120, 45], [121, 47]]),
        ('Report\n""\nx\nn/a\n2\n', [[np.nan], [2]]),
        ("a;b\n1,234;5,678\n", [[1.234, 5.678]]),
        ("a\tb\n1,234\t0.5\n", [[1234, 0.5]]),
        ('x\n1.5\n""\n2\n', [[1.5], [np.nan], [2]]),
    ],
)
def test_commas(tmp_path, text, values):
    table = table_of(tmp_path, text)
    np.testing.assert_array_equal(table.numbers(range(len(table.names))), values)


def test_an_ambiguous_comma_needs_the_option(tmp_path):
    text = "a\tb\n1,234\t5,678\n"
    with pytest.raises(InputError, match=r"1,234 may mark decimals or thousands.*decimal option"):
        table_of(tmp_path, text).numbers([0])
    assert table_of(tmp_path, text, decimal=",").numbers([0]) == 1.234
    assert table_of(tmp_path, text, decimal=".").numbers([0]) == 1234


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows of data"),
        (CLEAN.replace("1.25", "about 1"), "line 3: 'about 1' in é is not a number"),
        (CLEAN.replace("0.5", "about 1"), "line 2: 'about 1' in é is not a number"),
        ("a\nabout 1.5\n2.5\n3.5\n", "line 2: 'about 1.5'"),
        ("about 1.5,2.5\n1,2\n3,4\n", "line 1: 'about 1.5'"),
        ("a\n1\n2\nthree\n4\n5\n6\n", "line 4: 'three'"),
        ("1\n2\nthree\n4\n5\n6\n", "line 3: 'three'"),
        (CLEAN.replace(".", ","), "line 2: 4 cells under 2 column names"),
        (GERMAN.replace("1,25", "1.25"), "line 3: .* with ',' as decimal mark"),
        (CLEAN.replace("1.25", '"1.25'), "line 3: a quote is never closed"),
        (CLEAN + CLEAN, "line 6: 'é'"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"table\.csv.*{cause}"):
        table = table_of(tmp_path, text)
        table.numbers(range(len(table.names)))


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("Time (s)  Acc X  Acc Y", ("Time (s)", "Acc X", "Acc Y")),
        ("t (s) x (m) y", ("t (s)", "x (m)", "y")),
        ("My first try\nt v a", ("t", "v", "a")),
        ("t x y\nsec furlong smoot", ("t", "x", "y")),
        ('"x" "y"', ("column 1", "x", "y")),
        ("2", ("column 1", "column 2", "column 3")),
    ],
)
def test_names_above_columns_that_spaces_separate(tmp_path, top, names):
    table = table_of(tmp_path, f"{top}\n1 0.5 2.5\n2 1.5 3.5\n3 0.5 0.5\n")
    assert (table.names, len(table)) == (names, 3)


def test_text_is_kept_as_written(tmp_path):
    table = table_of(tmp_path, 'path,label\na,x\nb,01\nc,NA\nd,"p, ""q"""\n#e,1.0\nf,2\ng,3\n')
    assert table.text(1).tolist() == ["x", "01", "NA", 'p, "q"', "1.0", "2", "3"]


@given(
    arrays(float, (5, 3), elements=st.floats(allow_nan=False, allow_infinity=False)),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), (" ", "."), (";", ".")]),
)
def test_any_numbers_come_back_exactly(tmp_path_factory, values, marks):
    separator, decimal = marks
    lines = [separator.join(map(repr, row)).replace(".", decimal) for row in values.tolist()]
    table = table_of(tmp_path_factory.mktemp("any"), "\n".join([separator.join("abc"), *lines]))
    np.testing.assert_array_equal(table.numbers([0, 1, 2]), values)


def spellings(rng, count):
    """Numbers of every length and size, and ones at or next to the midpoint of two floats."""
    values = rng.normal(size=count) * 10.0 ** rng.integers(-320, 308, count)
    near = rng.normal(size=count) * 10.0 ** rng.integers(-8, 25, count)
    for value, digits in zip([*values, *near], rng.integers(0, 22, 2 * count), strict=True):
        yield f"{value:.{digits}e}"
        yield f"{value:+.{digits}f}"[:40]
        yield f"{(Decimal(value) + Decimal(np.nextafter(value, 0))) / 2:.18E}"
    yield from (
        str(2**power + 2 ** (power - 53) * odd) for power in range(53, 66) for odd in (1, 3)
    )
    yield from ["-0.0", ".5", "5.", "007", "1e+0005", "1e-999", "0e999", "1e23", "9" * 19, "9" * 20]


def test_numbers_are_rounded_as_python_rounds_them(tmp_path, rng):
    cells = list(spellings(rng, 5000))
    found = table_of(tmp_path, "x\n" + "\n".join(cells), decimal=".").numbers([0])[:, 0]
    assert [value.hex() for value in found] == [float(cell).hex() for cell in cells]


@pytest.mark.parametrize("separator", [",", " "])
def test_ids_as_written_beside_missing_cells(tmp_path, rng, separator):
    ids = np.repeat(["1", "01", "1.0", "1", "ab", "ac"], 50).tolist()
    values = rng.normal(size=(300, 2))
    cells = [[name, *map(repr, row)] for name, row in zip(ids, values.tolist(), strict=True)]
    cells[70][1], cells[200] = "?", cells[200][:2]
    values[70, 0] = values[200, 1] = np.nan
    table = table_of(tmp_path, "\n".join(map(separator.join, [["id", "a", "b"], *cells])))
    np.testing.assert_array_equal(table.numbers([2, 1]), values[:, ::-1])
    assert table.text(0).tolist() == ids
    assert "1 rows have fewer than 3 cells, first line 202" in table.notes[0]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, cells in sheets.items():
        sheet = book.create_sheet(title)
        for row in cells:
            sheet.append(row)
    book.save(path)
    return path


def test_workbook_with_a_title_a_margin_and_a_sheet_of_metadata(tmp_path):
    cells = [[None, *row] for row in [["Trial"], [], ["é", "b"], *VALUES]]
    table = read_table(workbook(tmp_path / "a.xlsx", Metadata=[["by", "me"]], Data=cells))
    assert table.numbers([table.find("É"), table.find("b")]).tolist() == VALUES
    assert "skipped sheet 'Metadata'" in table.notes


def test_two_sheets_of_data_need_the_option(tmp_path):
    path = workbook(tmp_path / "a.xlsx", left=[[1, 2]], right=VALUES)
    with pytest.raises(InputError, match="left, right; choose one with the sheet option"):
        read_table(path)
    assert read_table(path, sheet="Right").numbers([0, 1]).tolist() == VALUES


def test_a_workbook_is_refused_by_its_unpacked_size(tmp_path, monkeypatch):
    path = workbook(tmp_path / "a.xlsx", data=[[0] * 50] * 200)
    monkeypatch.setattr(
        "pullback.io.tables.xlsx.TEXT_BYTES", Limit(2 * path.stat().st_size, "bytes", "")
    )
    with pytest.raises(LimitError, match=r"a\.xlsx"):
        read_table(path)


@pytest.mark.parametrize("tags", ["walk;fast", "walk|fast"])
def test_other_separators_inside_the_cells_of_a_comma_table(tmp_path, tags):
    (tmp_path / "tags.csv").write_text("path,tags\n" + f"a.csv,{tags}\n" * 6)
    table = read_table(tmp_path / "tags.csv")
    assert (list(table.names), table.text(1)[0]) == (["path", "tags"], tags)


@pytest.mark.parametrize("blank", ["\n", " ", "\t"])
def test_a_quoted_blank_cell_is_a_missing_value(tmp_path, blank):
    (tmp_path / "x.csv").write_text(f'x\n0.5\n"{blank}"\n1.5\n2.5\n')
    values = read_table(tmp_path / "x.csv").numbers([0])[:, 0]
    np.testing.assert_array_equal(values, [0.5, np.nan, 1.5, 2.5])


def test_a_table_is_freed_as_soon_as_it_is_read(tmp_path):
    (tmp_path / "a.csv").write_text("time,x\n0,1\n0.5,3\n1,2\n")
    gc.collect()
    gc.disable()
    try:
        kept = pb.read_recordings(tmp_path / "a.csv")
        sources = [each.source for each in gc.get_objects() if type(each) is Table]
    finally:
        gc.enable()
    assert kept.rate == 2
    assert str(tmp_path / "a.csv") not in sources
