"""Files read right, or say why not."""

import datetime
import os
import shutil

import numpy as np
import pyarrow as pa
import pytest
from rows import FORMATS, as_lists, flat, ids_of, read, write_files, write_table

from trimtab.data import DataError, Loader, _text


def test_paths_globs_and_folders(tmp_path):
    folder = write_files(tmp_path / "odd [name]", [2] * 12)
    for litter in ("_SUCCESS", ".part-0.parquet.crc", "README.md", "dataset_info.json"):
        (folder / litter).write_text("no rows")
    assert read(folder)["id"].tolist() == list(range(24))
    assert read(f"{tmp_path}/**/part-1?.parquet")["id"].tolist() == [20, 21, 22, 23]
    assert read([folder / "part-1.parquet", folder])["id"].tolist() == [2, 3, 0, 1, *range(4, 24)]
    assert list(read(folder, columns=["half"])) == ["half"]
    (folder / "more.csv.gz").touch()
    with pytest.warns(UserWarning, match=r"more\.csv\.gz is left out"):
        read(folder)
    (folder / "more.csv.gz").rename(tmp_path / "more.csv.gz")
    for wrong, why in {
        "none*.csv": "no file",
        "s3://bucket/rows": "only local",
        tmp_path / "more.csv.gz": "unpack",
    }.items():
        with pytest.raises(DataError, match=why):
            read(wrong)
    with pytest.raises(DataError, match="did you mean 'half'"):
        read(folder, columns=["hafl"])


@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_every_batch_has_the_same_types(tmp_path, form):
    table = pa.table(
        {
            "id": pa.array(range(4), pa.uint8()),
            "vector": pa.array([[each, -each] for each in range(4)], pa.list_(pa.float32(), 2)),
            "image": pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(24, dtype=np.int16).reshape(4, 2, 3)),
            "tokens": [[1], [], [2, 3], None],
            "late_gap": [1, 2, 3, None],
            "flag": [True, False, True, False],
            "maybe": [True, False, True, None],
            "kind": pa.array(["a", "b", "a", None]).dictionary_encode(),
            "day": [datetime.date(2020, 1, 1 + each) for each in range(4)],
            "a.b": [{"x": each} for each in range(4)],
        }
    )
    first, second = Loader(write_table(table, tmp_path / f"rows.{form}", group=2), 2, shuffle=False, window=1)
    for batch in (first, second):
        assert [str(values.dtype) for values in batch.values()] == (
            ["uint8", "float32", "int16", "object", "float64", "bool", "object", "object", "datetime64[D]", "object"]
        )
        assert all(values.flags.writeable for values in batch.values())
    assert second["vector"].tolist() == [[2, -2], [3, -3]]
    assert second["image"][1].tolist() == [[18, 19, 20], [21, 22, 23]]
    assert (second["tokens"][0].tolist(), second["tokens"][1]) == ([2, 3], None)
    assert np.isnan(second["late_gap"]).tolist() == [False, True]
    assert [second[name].tolist() for name in ("maybe", "kind", "a.b")] == [
        [True, None],
        ["a", None],
        [{"x": 2}, {"x": 3}],
    ]


@pytest.mark.parametrize("array", [np.arange(24.0).reshape(4, 3, 2), np.arange(12, dtype=">i4").reshape(3, 4).T])
def test_a_plain_array_is_one_column(tmp_path, array):
    np.save(tmp_path / "rows.npy", array)
    halves = [next(iter(Loader(tmp_path, 2, shuffle=False, rank=rank, world_size=2)))["data"] for rank in (0, 1)]
    assert np.array_equal(np.concatenate(halves), array)
    np.save(tmp_path / "rows.npy", np.array([{}]))
    with pytest.raises(DataError, match="pickled"):
        read(tmp_path)


@pytest.mark.parametrize("form", FORMATS)
def test_a_changed_cut_or_missing_file_is_named(tmp_path, form):
    path = write_files(tmp_path / "rows", [50, 50], form, text=True) / f"part-1.{form}"
    loader, content = Loader(path.parent, 10), path.read_bytes()
    path.write_bytes(content.replace(b"row", b"cow"))
    os.utime(path, ns=(0, 0))
    with pytest.raises(DataError, match=f"{path.name} has changed"):
        list(loader)
    path.write_bytes(content[:-14] if form != "csv" else content[:-4])
    with pytest.raises(DataError, match=f"{path.name} has changed"):
        list(loader)
    with pytest.raises(DataError, match=path.name):
        Loader(path.parent, 10)
    path.unlink()
    with pytest.raises(DataError, match=path.name):
        list(loader)


@pytest.mark.parametrize("form", FORMATS)
def test_a_differently_typed_file_is_named(tmp_path, form):
    write_files(tmp_path, [5, 5], form)
    write_table(pa.table({"id": ["x"], "half": [0.5]}), tmp_path / f"part-2.{form}")
    with pytest.raises(DataError, match=rf"part-2\.{form} has 'id' as .*part-0\.{form} has it as int64"):
        read(tmp_path)
    assert len(read(tmp_path, columns="half")["half"]) == 11
    write_table(pa.table({"id": [1]}), tmp_path / f"part-2.{form}")
    with pytest.raises(DataError, match=rf"part-2\.{form} has no column 'half'"):
        read(tmp_path)


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize(
    "text",
    [
        'x,note\n1,"two\nlines"\n2.5,5" disk\n',
        '\ufeffx,note\r\n1,"two\nlines"\r\n2.5,"5"" disk"',
        'x;note\r\n1;"two\nlines"\r\n2,5;5" disk\r\n;\r\n;\r\n',
        'sep=|\n"x"|"note"\n"1"|"two\nlines"\n"2.5"|5" disk\n',
        '\n\nx \t note\n\n1\t"two\nlines"\n  \n2.5\t5" disk\n\n\n',
        'x,note\r1,"two\nlines"\r2.5,5" disk\r',
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    (tmp_path / "rows.csv").write_bytes(text.encode())
    assert as_lists(read(tmp_path)) == {"x": [1, 2.5], "note": ["two\nlines", '5" disk']}


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("rows.csv", b"a,b\n1,2\n3,4\n5\n", "line 4: a row has 1 field"),
        ("rows.csv", b'a,b\n1,2\n3,"x\n5,6\n', "line 3: a quote is never closed"),
        ("rows.csv", "a,b\n1,é\n".encode("latin-1"), "line 2: it is not in UTF-8"),
        ("rows.csv", "a,b\n1,2\n".encode("utf-16-le"), "UTF-16 without a byte order mark.*save it as UTF-8"),
        ("rows.csv", "a,b\n1,2\n".encode("utf-16")[:-1], "marked as UTF-16, but is damaged"),
        ("rows.csv", "a,b\n1,2\n".encode("utf-32"), "UTF-32"),
        ("rows.csv", "é,b\n1,2\n".encode("cp1252"), "not in UTF-8.*0xE9.*CSV UTF-8"),
        ("rows.csv", b"1.5,2\n3,4\n", "must name the columns"),
        ("rows.csv", b"Report\na;b\n1;2\n", "line 2: a row has 2 fields, but the header has 1"),
        ("rows.csv", b"Report,,\na,b,c\n1,2,3\n", "holds only 'Report', but must name the columns"),
        ("rows.csv", b"a,a\n1,2\n", "two columns named 'a'"),
        ("rows.csv", b"a,b\n", "no rows"),
        ("rows.csv", b"", "no rows"),
        ("rows.jsonl", b'{"a": 1}\n\n[2]\n', "line 3: each line must be one JSON object"),
        ("rows.jsonl", b'{"a": 1}\n{"a": "x"}\n', "string"),
        ("rows.parquet", b"a,b\n1,2\n", "arquet"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, why):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=why) as refusal:
        read(tmp_path / name)
    assert name in str(refusal.value)


@pytest.mark.usefixtures("any_block_size")
def test_the_types_of_text_come_from_the_whole_dataset(tmp_path):
    (tmp_path / "a.csv").write_text("n,code,late\n1,10,\n2,11,\n3,x7,\n")
    (tmp_path / "b.jsonl").write_text('{"n": 4.5, "code": "2020-01-01"}\n{"n": 5, "code": "y", "late": 7}\n')
    with pytest.warns(UserWarning, match="'code' is mostly numbers, but is read as text because of 'x7'"):
        batch = read(tmp_path)
    assert batch["n"].tolist() == [1, 2, 3, 4.5, 5]
    assert batch["code"].tolist() == ["10", "11", "x7", "2020-01-01", "y"]
    assert np.array_equal(batch["late"], [np.nan] * 4 + [7], equal_nan=True)


def test_columns_that_disagree_on_the_decimal_mark_are_named(tmp_path):
    (tmp_path / "rows.csv").write_text("share;count\n0,5;1.200\n1,5;3\n")
    with pytest.warns(UserWarning, match="'share' have commas and those in 'count' have points"):
        read(tmp_path)


def test_an_index_is_built_once_for_the_same_content(tmp_path, monkeypatch):
    scans = []
    scan = _text.TextFile._scan
    monkeypatch.setattr(_text.TextFile, "_scan", lambda file, *rest: scans.append(file.path) or scan(file, *rest))
    path = write_files(tmp_path / "rows", [10], "csv") / "part-0.csv"
    for same in (path, path, shutil.copy(path, tmp_path / "copy.csv")):
        assert len(Loader(same, 1)) == 10
    assert len(scans) == 1

    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"0,0.5\n1,1.5\n", b"0,0.5000000\n"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert len(Loader(path, 1)) == 9
    for entry in (tmp_path / ".cache").rglob("csv-*"):
        entry.write_bytes(entry.read_bytes().replace(b"[9]", b"[8]"))
    assert len(flat(ids_of(Loader(path, 1)))) == 9
    monkeypatch.setenv("XDG_CACHE_HOME", str(path))
    assert len(Loader(path, 1)) == 9
