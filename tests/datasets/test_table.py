import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdeloom.datasets import read_table, read_text, write_table
from pdeloom.errors import InputError

SAME_TABLE = {
    "plain": "x,u\n0.5,-1.25\n2,3e-4\n",
    "bom and crlf": "\ufeffx,u\r\n0.5,-1.25\r\n2,3e-4",
    "decimal commas": "x;u\n0,5;-1,25\n2;3,0E-04\n",
    "semicolons with points": "x;u\n0.5;-1.25\n2;3e-4\n",
    "quoted decimal commas": 'x,u\n"0,5","-1,25"\n2,"0,0003"\n',
    "tabs": "x\tu\n0.5\t-1.25\n2\t3e-4\n",
    "aligning tabs": "x\t\tu\n0.5\t\t-1.25\n2.0000000\t3e-4\n",
    "spaces and units": "  x (m)  u [W/(m K)]\n  0.5   -1.25\n  2 3e-4\n",
    "spaces and decimal commas": "x u\n0,5 -1,25\n2 0,0003\n",
    "quotes and padding": '"x", "u"\n"0.5", "-1.25"\n "2", "3e-4"\n',
    "case": "X,U\n0.5,-1.25\n2,3e-4\n",
    "empty rows": "\nx,u\n\n0.5,-1.25\n,\n  \n2,3e-4\n,\n",
    "title": "Run 3, on Monday\nNodes,2\n\nx,u\n0.5,-1.25\n2,3e-4\n",
    "row of units": "x,u\n(m),[K]\n0.5,-1.25\n2,3e-4\n",
    "row of bare units": "x,u\nmm,m/s\n0.5,-1.25\n2,3e-4\n",
    "comments": "# made by hand\nx,u\n0.5,-1.25\n# 1,1\n2,3e-4\n",
    "savetxt header": "# x,u\n0.5 -1.25\n2 3e-4\n",
    "reordered with remarks": 'note,u,x\n"a, b\nc",-1.25,0.5\n,3e-4,2\n',
    "remarks left out": "x,u,note\n0.5,-1.25\n2,3e-4,late\n",
    "index column": ",x,u\n0,0.5,-1.25\n1,2,3e-4\n",
    "trailing delimiter": "x,u,\n0.5,-1.25,\n2,3e-4,\n",
    "pasted minus and fortran": "x,u\n+.5,−1.25\n2.,3.0D-4\n",
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_every_way_of_saving_gives_the_same_numbers(text):
    table = read_table(text, "a.csv")
    assert table.column("x").tolist() == [0.5, 2]
    assert table.column("u").tolist() == [-1.25, 3e-4]


@pytest.mark.parametrize(
    "text",
    ["0,0\n1,0.5\n", "0, 0\n1, 0.5\n", "My outline\n\n0;0\n1;0,5\n", "0 0\n1 0.5", "0\t0\n1\t0,5"],
)
def test_without_a_header_no_row_is_lost(text):
    columns = read_table(text, "a.csv").columns
    assert np.column_stack(list(columns.values())).tolist() == [[0, 0], [1, 0.5]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u\n0,5\n1,25\n", [0.5, 1.25]),
        ("x;u\n0,5;1,234\n", [1.234]),
        ('x,u\n1,"1,234.5"\n', [1234.5]),
        ("x;u\n1;1.234,5\n2;2\u00a0345,5\n", [1234.5, 2345.5]),
        ("x,u\n1,1.234\n", [1.234]),
        ("x;u\n" + "1;1\n" * 300 + "1;2,5\n", [1] * 300 + [2.5]),
    ],
)
def test_the_decimal_mark_comes_from_the_evidence(text, expected):
    assert read_table(text, "a.csv").column("u").tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;u\n1;2\n2;1,234\n", r"line 3, column 'u': '1,234' could be 1234 or 1\.234"),
        ('x,u\n0.5,"1,234"\n', r"line 2.*'1,234' could be"),
        ("x;u\n0,5;1.234\n", r"line 2.*'1\.234' could be"),
        ("x,u\n1,0.l\n2,3\n3,4\n", r"line 2, column 'u': '0\.l' is not a number"),
        ("x,u\n1,2\n2,1_0\n", r"line 3.*'1_0' is not a number"),
        ("x,u\n1,2\n\n2,\n", "line 4, column 'u': the cell is empty"),
        ("u,x\n1,2\n#DIV/0!,3\n", "line 3.*#DIV/0!"),
        ("x,u\n1,2\n2,inf\n", "line 3.*not a finite real number"),
        ("x,u\n1,2\n2,3\n3,4,5\n", "line 4: expected 2 cells but found 3"),
        ("x u v\n1 2 3\n2 3 4\n3 4\n", "line 4: expected 3 cells but found 2"),
        ("x,u\n0,5,1,5\n1,5,2,5\n", "4 columns"),
        ("id,x,u\na,1,2\nb,2,3\nTotal,3,5\n", "'Total', is not data"),
        ("x,uu\n1,2\n", "Did you mean 'uu'"),
        ("u,x,u\n1,2,3\n", "no column 'u'"),
        ("x,u\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_a_doubtful_cell_is_named_and_never_guessed(text, message):
    with pytest.raises(InputError, match=message):
        read_table(text, "a.csv").column("u")


def test_an_exact_name_wins_over_another_case():
    table = read_table("T,t\n300,1\n", "a.csv")
    assert (table.column("t")[0], table.column("T")[0]) == (1, 300)


def test_values_may_be_missing_or_complex():
    table = read_table("x,u,h\n0,,1-2i\n1,NaN,(3+4j)\n2,5,6\n", "a.csv")
    np.testing.assert_array_equal(table.values("u"), [np.nan, np.nan, 5])
    assert table.values("h").tolist() == [1 - 2j, 3 + 4j, 6]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text(alphabet='01,;.\t\n "#%-ex(', max_size=30))
def test_any_text_gives_numbers_or_a_message(text):
    try:
        table = read_table(text, "a.csv")
        assert len({len(cells) for cells in table.cells().values()}) == 1
        assert all(np.isfinite(table.column(name)).all() for name in table.columns)
    except InputError as error:
        assert "a.csv" in str(error)


def test_read_text_explains_what_it_cannot_read(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        read_text(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text("x,u\n", encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        read_text(tmp_path / "a.csv")


def written_rows(path, columns):
    write_table(path, columns)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_written_floats_come_back_bit_for_bit(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=70_000) * 10.0 ** rng.integers(-300, 300, 70_000)
    write_table(tmp_path / "a.csv", {"x": x, "h": x[::-1] * 1j})
    table = read_table(read_text(tmp_path / "a.csv"), "a.csv")
    assert list(table.columns) == ["x", "h.re", "h.im"]
    assert np.array_equal(table.column("x"), x)
    assert np.array_equal(table.column("h.im"), x[::-1])


def test_copied_columns_keep_their_text(tmp_path):
    table = read_table('id;x (m);note\n007;-0,50;"a, ""b"""\n008;2;\n', "a.csv")
    rows = written_rows(tmp_path / "b.csv", table.cells() | {"u": np.array([0.1, np.nan])})
    assert rows == [
        ["id", "x (m)", "note", "u"],
        ["007", "-0.50", 'a, "b"', "0.1"],
        ["008", "2", "", "nan"],
    ]


def test_text_never_becomes_a_formula(tmp_path):
    rows = written_rows(tmp_path / "a.csv", {"=A1": ["=1+1", "-2+3", "@SUM(A1)", "+A1", "-2"]})
    assert [row[0] for row in rows] == ["'=A1", "'=1+1", "'-2+3", "'@SUM(A1)", "'+A1", "-2"]
