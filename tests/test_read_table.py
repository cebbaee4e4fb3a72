import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from harness.core.errors import InputError
from harness.formats import data as table_module
from harness.formats.data import read_table


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="data.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / name)

    return write_and_read


SPELLINGS = {
    "plain": "y,E\n3,1.5\n0,2.125\n",
    "bom and crlf": "\ufeffy,E\r\n3,1.5\r\n0,2.125\r\n",
    "bare cr": "y,E\r3,1.5\r0,2.125",
    "decimal commas": "y;E\n3;1,5\n0;2,125\n",
    "quoted decimal commas": 'y,E\n3,"1,5"\n0,"2,125"\n',
    "tabs": "y\tE\n3\t1.5\n0\t2.125\n",
    "spaces": "\n\n y   E \n 3 1.5  \n0\t2.125 \n\n",
    "spaces and decimal commas": "y E\n3 1,5\n0 2,125\n",
    "padded header": " Y , e \n3 , 1.5\n0, 2.125\n",
    "empty rows": "y,E\n,\n3,1.5\n\n0,2.125\n,\n",
    "title": "Deaths\n\ny,E\n3,1.5\n0,2.125\n",
    "padded title": "Deaths,\n,\ny,E\n3,1.5\n0,2.125\n",
    "title as wide as the table": "Table 5\ny E\n3 1.5\n0 2.125\n",
    "title with a comma": "Deaths, by area\ny;E\n3;1,5\n0;2,125\n",
    "comments": "# by area\ny,E\n3,1.5\n# checked\n0,2.125\n",
    "write.csv": '"","y","E"\n"1",3,1.5\n"2",0,2.125\n',
    "write.table": '"y" "E"\n"1" 3 1.5\n"2" 0 2.125\n',
    "write.table with commas": '"y","E"\n"1",3,1.5\n"2",0,2.125\n',
    "write.table unquoted": "y\tE\n1\t3\t1.5\n2\t0\t2.125\n",
    "sep line": "sep=;\ny;E\n3;1,5\n0;2,125\n",
    "trailing columns": "y,E,,\n3,1.5,,\n0,2.125,,\n",
    "trailing delimiter": "y,E\n3,1.5,\n0,2.125,\n",
    "exponents": "y,E\n3.0,15e-1\n0,2.125E+00\n",
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_resaved_files_read_the_same(read, text):
    table = read(text)
    assert [name.lower() for name in table.names] == ["y", "e"]
    assert table.rows == 2
    assert table.counts("y").tolist() == [3, 0]
    assert table.counts("y").dtype == np.int64
    assert table.positives("E").tolist() == [1.5, 2.125]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("y,n\n", "no rows"),
        ("0 20\n1 20\n", "Add a header"),
        ("y,y\n1,2\n", "'y' appears twice"),
        ("y,n\n1,2\n3,4\n5", "Line 4 has 1 cells"),
        ("y,n\n1,2,5\n3,4,5\n", "Line 2 has 3 cells"),
        ("y;n\n3;20;7\n0;19;8\n", "Line 2 has 3 cells"),
        ("y\n1,5\n2,5\n", "Line 2 has 2 cells"),
        ('y,n\n1,2\n3,"4\n5,6\n', "Line 3 has an unclosed"),
        ("y,n\n1,2\ny,n\n3,4\n", "line 3, column 'y': 'y' is not a number"),
        ("a,y\nA,1\nB,2\nTotal,3\n", "Line 4 looks like a row of totals"),
        ("y;n\n1.234;2,5\n", "line 2, column 'y': '1.234' could be a decimal"),
        ("y;n\n1.234;2\n", "could be a decimal"),
        ("y\tn\n1,234\t2\n", "could be a decimal"),
        ('y,n\n"1,234",2\n', "could be a decimal"),
        ('y,n\n"1,234.5",2\n', "has a thousands separator"),
        ("y,n\n1_0,2\n", "not a number"),
        ("\ny,n\n\n1,2\n,3\n", "line 5, column 'y': The cell is blank"),
        ("y,n\n1e999,2\n", "not finite"),
        ("yy,n\n1,2\n", "no column 'y'. Did you mean 'yy'"),
        ("y,n\n1,2\n".encode("utf-16-le"), "Save it again as UTF-8"),
    ],
)
def test_refusals_name_the_file_and_cause(read, text, message):
    with pytest.raises(InputError, match=rf"data\.csv.*{message}"):
        read(text).numbers("y")


def test_checks_on_counts_and_positives(read):
    table = read("a,b,c,n\n1,1,1,1\n-1,0.5,3,2\n0,0,0,0\n")
    for check, message in [
        (lambda: table.counts("a"), "line 3, column 'a': '-1' is negative"),
        (lambda: table.counts("b"), "line 3, column 'b': '0.5' is not a whole"),
        (lambda: table.counts("c", at_most="N"), "line 3, column 'c': '3' is more than its 'n'"),
        (lambda: table.positives("n"), "line 4, column 'n': '0' is not above zero"),
    ]:
        with pytest.raises(InputError, match=message):
            check()


def test_missing_values_on_request(read):
    table = read("y,n\nNA,2\n,3\n1,4\n")
    np.testing.assert_equal(table.counts("y", at_most="n", missing=True), [np.nan, np.nan, 1])


def test_an_exact_name_wins(read):
    table = read("n,N,Rate,RATE\n1,2,3,4\n")
    assert (table.find("N"), table.find("x", "n"), table.find("rate")) == ("N", "n", None)


def test_text_columns_and_numbers_as_names(read):
    table = read('name,2001,2002\n"Bristol, City of ",1,1\nBath,2,2O\nYork,3,3\n')
    assert table.labels("name") == ["Bristol, City of", "Bath", "York"]
    assert [table.is_text(name) for name in table.names] == [True, False, False]


def test_rows_match_by_key(read):
    table = read("code,y\nA,1\nB,2\nC,3\n")
    assert table.matching(read("CODE,E\nC,3\nA,1\nB,2\n", "other.csv"), "code") == [1, 2, 0]
    for codes, message in [
        ("AB", r"data\.csv, line 4.*'C' has no match"),
        ("ABCD", r"other\.csv, line 5.*'D' has no match"),
        ("ABA", "line 4.*'A' is a duplicate of line 2"),
        ("AB ", "line 4.*blank"),
    ]:
        other = read("code,E\n" + "".join(f"{code},1\n" for code in codes), "other.csv")
        with pytest.raises(InputError, match=message):
            table.matching(other, "code")


def test_json_plain_and_zipped(read, tmp_path):
    text = json.dumps({"N": 2, "x": [[1, 2.125], [3, 4]], "y": [None, "NA", 0], "id": ["a", "b"]})
    with zipfile.ZipFile(tmp_path / "data.json.zip", "w") as archive:
        archive.writestr("data.json", text)
    for table in read(text, "data.json"), read_table(tmp_path / "data.json.zip"):
        assert table.rows is None
        assert (table.counts("N").shape, table.counts("N")) == ((), 2)
        assert table.numbers("x").tolist() == [[1, 2.125], [3, 4]]
        np.testing.assert_equal(table.numbers("y", missing=True), [np.nan, np.nan, 0])
        assert table.keys("id") == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"y": [[1, 2], [3]]}', "ragged"),
        ('{"y": [[1, 2], [3, null]]}', "element 2,2 of 'y'.*blank"),
        ('{"y": Infinity}', "entry 'y'.*not finite"),
        ('{"y": ["yes"]}', "not a number"),
        ('{"y": 1, "y": 2}', "appears twice"),
        ('{"y": {"a": 1}}', "holds an object"),
        ('{"y": [1,', "cut off at line 1"),
        ("[1]", "should be an object"),
    ],
)
def test_json_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, "data.json").numbers("y")


def test_absent_and_oversized_files(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")
    monkeypatch.setattr(table_module, "MAX_BYTES", 5)
    with pytest.raises(InputError, match="the limit is"):
        read("y,n\n1,2\n")


def test_import_is_light():
    code = "import sys, harness.formats.data, harness.formats.stan; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "xarray", "scipy"} & set(loaded)


@pytest.mark.skipif("HARNESS_SHARED" not in os.environ, reason="HARNESS_SHARED is not set")
def test_the_books_files():
    folder = Path(os.environ["HARNESS_SHARED"], "book-data")
    observed = read_table(folder / "copd/copdmortalityobserved.csv")
    expected = read_table(folder / "copd/copdmortalityexpected.csv")
    assert len(observed.matching(expected, "code")) == 324
    assert observed.counts("Y2010").mean() == pytest.approx(68.81, abs=0.005)
    assert expected.positives("E2010").mean() == pytest.approx(68.901, abs=0.0005)
    wards = read_table(folder / "DataExample53.csv")
    assert wards.rows == 393
    assert wards.positives("exp_lungc65pls").mean() == pytest.approx(18.4, abs=0.05)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["é", "Nîmes", "Müller’s £5", "Ærø–Å", "ñ°µ"])
def test_text_as_excel_saves_it(read, encoding, name):
    for filler in "", "plain\t1\r\n" * 5000:
        table = read(f"name\ty\r\n{filler}{name}\t2\r\n".encode(encoding))
        assert (table.names, table.labels("name")[-1]) == (["name", "y"], name)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Deaths"],
        [],
        ["town", "y", "E", "ok"],
        ["a,\nb", 3, 1.5, True],
        ["c", 0, 2, False],
    ):
        book.active.append(row)
    book.create_sheet("Empty")
    book.save(tmp_path / "d.xlsx")
    table = read_table(tmp_path / "d.xlsx")
    assert (table.labels("town"), table.numbers("y").dtype) == (["a, b", "c"], np.int64)
    assert (table.numbers("E").tolist(), table.numbers("ok").tolist()) == ([1.5, 2], [True, False])
    with pytest.raises(InputError, match="row 5, column 'y'"):
        table.positives("y")

    book.create_sheet("Read me").append(["Counts of deaths"])
    book.save(tmp_path / "d.xlsx")
    assert read_table(tmp_path / "d.xlsx").rows == 2
    book.create_sheet("Notes").append([1])
    book.save(tmp_path / "d.xlsx")
    assert read_table(tmp_path / "d.xlsx:Sheet").rows == 2
    (tmp_path / "cut.xlsx").write_bytes((tmp_path / "d.xlsx").read_bytes()[:900])
    for name, cause in [
        ("d.xlsx", "as in d.xlsx:Sheet"),
        ("d.xlsx:note", "Did you mean 'Notes'"),
        ("cut.xlsx", "damaged"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_table(tmp_path / name)
