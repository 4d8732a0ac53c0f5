"""Values arrive as they were written, and no row is taken for a header."""

import json
import math

import numpy as np
import pyarrow as pa
import pytest
from rows import as_lists, read, write_table

from trimtab.data import DataError, Loader, _utf16

pytestmark = pytest.mark.usefixtures("any_block_size")
LONG = 2**53 + 1


def write_parts(folder, suffix, lines, split, header=""):
    """As one file, or as one for each line."""
    for number, part in enumerate([[line] for line in lines] if split else [lines]):
        (folder / f"part-{number}.{suffix}").write_text(header + "".join(line + "\n" for line in part))
    return folder


def plain(value):
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list | np.ndarray) else value


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        *[(["417", "", odd], ["417", "", odd]) for odd in ("00417", "12e45", "1e999", "+4912345", "0x1F", "038.9")],
        (["1", str(LONG)], [1, LONG]),
        (["1", str(-LONG), "", "NA"], [1, -LONG, None, None]),
        (["1", str(2**63 + 1), str(10**40 + 1), ""], [1, 2**63 + 1, 10**40 + 1, None]),
        ([str(LONG), "0.5"], [LONG, 0.5]),
        (["+1", "-1", "0"], [1.0, -1.0, 0.0]),
        (["+250000", "-125000"], [250000.0, -125000.0]),
        (["1e5", "1e-05", "1E+20"], [1e5, 1e-5, 1e20]),
        (["12e3", "0.5"], [12e3, 0.5]),
        ([str(2**53), "0.5"], [2.0**53, 0.5]),
    ],
)
def test_csv_identifiers_and_numbers_are_kept(tmp_path, fields, expected, split):
    write_parts(tmp_path, "csv", [f"{field},1" for field in fields], split, "id,y\n")
    for _ in ("indexed", "cached"):
        assert repr(as_lists(read(tmp_path))) == repr({"id": expected, "y": [1] * len(fields)})


@pytest.mark.parametrize("form", ["parquet", "arrow", "arrows", "csv", "jsonl"])
def test_a_gap_in_another_file_rounds_no_number(tmp_path, form):
    write_table(pa.table({"id": [LONG, 1], "n": [1, 2]}), tmp_path / f"a.{form}")
    write_table(pa.table({"id": [None, 2], "n": [None, 3]}), tmp_path / f"b.{form}")
    batch = read(tmp_path)
    assert batch["id"].tolist() == [LONG, 1, None, 2]
    assert batch["n"].dtype == np.float64
    shuffled = [each for part in Loader(tmp_path, 3, seed=1, window=1) for each in part["id"]]
    assert sorted(shuffled, key=str) == [1, 2, LONG, None]


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        [1, 2.5, math.inf, -math.inf, 1e300],
        [1, None, LONG],
        [1, 2**63 + 1, -(10**400), None],
        [0.5, LONG],
        ["00417", "12e45", "2020-01-01", "é😀\u2028\0", None],
        ["whole", "half \ud83d", "other half \ude00"],
        [[], [1], [2.5], None],
        [[1], [LONG, None], [2**64]],
        [[1, "a"], ["b"], [2]],
        [[None, "a"], ["b"]],
        [[None, None], [None]],
        [{"id": 1}, {"id": 2**64 + 1}, None],
        [{"a": 1}, {"a": "x"}],
    ],
)
def test_json_lines_give_what_python_wrote(tmp_path, values, split):
    write_parts(tmp_path, "jsonl", [json.dumps({"x": value, "y": 1}) for value in values], split)
    batch = read(tmp_path)
    assert plain(batch["x"].tolist()) == values
    assert batch["y"].tolist() == read(tmp_path, columns=["y"])["y"].tolist() == [1] * len(values)


@pytest.mark.parametrize("split", [False, True])
def test_nan_and_infinity_leave_columns_their_types(tmp_path, split):
    nan, inf = math.nan, math.inf
    rows = [
        {"loss": 1, "note": "NaN", "id": LONG, "vector": [1, 2], "none": nan},
        {"loss": -inf, "note": nan, "id": nan, "vector": [nan, inf], "none": nan},
    ]
    batch = read(write_parts(tmp_path, "jsonl", map(json.dumps, rows), split))
    assert np.array_equal([batch["loss"], batch["none"]], [[1, -inf], [nan, nan]], equal_nan=True)
    assert np.array_equal(np.stack(batch["vector"]), [[1, 2], [nan, inf]], equal_nan=True)
    assert (batch["note"].tolist(), batch["id"].tolist()) == (["NaN", None], [LONG, None])


def test_nan_null_and_a_missing_key_are_gaps(tmp_path):
    write_parts(tmp_path, "jsonl", map(json.dumps, [{"a": 1}, {"a": math.nan}, {"a": None}, {}]), False)
    assert np.array_equal(read(tmp_path)["a"], [1, np.nan, np.nan, np.nan], equal_nan=True)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("rows.csv", "n\té\r\n1\t😀😀\r\n2\t€\r\n"), ("rows.jsonl", '{"n": 1, "é": "😀😀"}\n{"n": 2, "é": "€"}\n')],
)
def test_utf16_with_a_mark_is_read(tmp_path, monkeypatch, encoding, name, text):
    monkeypatch.setattr(_utf16, "STRIDE", 3)
    (tmp_path / name).write_bytes(("\ufeff" + text).encode(encoding))
    for _ in ("indexed", "cached"):
        assert as_lists(read(tmp_path)) == {"n": [1, 2], "é": ["😀😀", "€"]}


@pytest.mark.parametrize(
    "text",
    [
        "4.2,3.1,red 6.3,2.2,blue",
        "red;4,2 blue;6,3",
        "1,1,red 2,3,blue",
        "?,3.1,red 6.3,2.2,blue",
        "0,1,red 1,0,blue",
        "0,1,2,red 3,4,5,red",
        "ann,1,2,3 bob,4,5,6",
        "ann,1990,1995 bob,1985,1999",
        "2020-01-01,red 2020-01-02,blue",
        "img_1.png,cat img_2.png,dog",
        "red,small blue,large red,large",
        "1850,red 920,blue",
        "true,red false,blue",
        "4.2,3.1,red",
    ],
)
def test_csv_without_header_is_refused(tmp_path, text):
    (tmp_path / "rows.csv").write_text(text.replace(" ", "\n"))
    with pytest.raises(DataError, match=r"no header.*add a line of names"):
        read(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2 3,4,5 6,7,8",
        ",0,1 0,4,5 1,7,8",
        "0,1,label 0.5,1.5,red 2.5,3.5,blue",
        "0,1,target 5,1,0 2,3,1",
        "country,2019,2020 Peru,31,32 Chad,15,16",
        "2019,2020 1.5,2.5 3.5,4.5",
        "country,2020-01-01,2020-01-02 Peru,1,2 Chad,3,4",
        "id,400.5,401 1,0.1,0.2 2,0.3,0.4",
        "text,label good,yes bad,no",
        "x1,x2 1,2 3,4",
    ],
)
def test_a_real_header_is_taken(tmp_path, text):
    (tmp_path / "rows.csv").write_text(text.replace(" ", "\n"))
    loader = Loader(tmp_path, 1)
    assert (loader.rows, loader.columns[-1]) == (2, text.split()[0].split(",")[-1])
