import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uhdseg.errors import InputError
from uhdseg.tables import plain_cell, read_table, safe_cell


def table(tmp_path, text, required=("name", "x")):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode())
    return read_table(path, required, aliases={"label": "name"})


@pytest.mark.parametrize("required", [(), ("name", "x")])
@pytest.mark.parametrize(
    "text",
    [
        "name,x\nfox,1.5\nhen,1200\n",
        "\ufeffName;X\r\nfox;1,5\r\nhen;1 200\r\n",
        "Farm, spring\n\nLABEL\tx\n\t\nfox\t1.5\nhen\t1200.0",
        'sep=,\n, name , x,\n,fox , "1,5",\n,,,\n, name , x,\n,hen,"1,200.00",\n',
        "x|name\n1.5|fox\n1.2e3|hen\n",
    ],
)
def test_ordinary_files_read_like_a_clean_one(tmp_path, text, required):
    rows = table(tmp_path, text, required).rows
    assert [(row.text("name"), row.number("x")) for row in rows] == [("fox", 1.5), ("hen", 1200)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name,x\nfox,"1,200"', r"line 2: x '1,200' could mean 1200 or 1.2"),
        ("name;x\nfox;1.200\nhen;1,5", r"line 2: x '1.200' could mean"),
        ("name,x\n\nfox,nan", r"line 3: x 'nan' is not a number"),
        ("name,x\nfox,1,5", "line 2 has 3 values"),
        ("fox,1", "no header row with the columns name, x"),
        ("name,label,x\n", "mean the same"),
    ],
)
def test_doubt_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        [row.number("x") for row in table(tmp_path, text).rows]


@settings(derandomize=True, max_examples=60)
@given(st.text("'=+-@a1", max_size=4))
def test_text_is_never_a_formula_and_comes_back(text):
    assert not safe_cell(text).startswith(tuple("=+-@"))
    assert plain_cell(safe_cell(text)) == text


def test_a_column_of_whole_numbers_suggests_a_whole_number(tmp_path):
    (tmp_path / "a.csv").write_text("frame,x\nsoon,1")
    with pytest.raises(InputError, match=r"not a whole number\. Write one such as 1200"):
        read_table(tmp_path / "a.csv", ["frame"]).rows[0].integer("frame")
