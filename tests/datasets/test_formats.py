import bz2
import gzip
import pickle
import sqlite3
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from hybridsdk.datasets import ColumnEncoder, as_dataset, cells, read_system, read_table

ARFF = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute y {no,yes}\n@data\n"


def read(text, name="data.txt", target=None, **options):
    Path(name).write_text(text, encoding="utf-8")
    return as_dataset(read_table(name, **options), target)


def write_arff(frame, name, sparse):
    header = [f"@attribute {column} real" for column in frame.columns[:-1]]
    header += ["@attribute y {0,1,2}", "@data"]
    rows = [
        "{" + ",".join(f"{i} {value!r}" for i, value in enumerate(row) if value) + "}"
        if sparse
        else ",".join(map(repr, row))
        for row in frame.itertuples(index=False)
    ]
    Path(name).write_text("\n".join(["% made up", "@RELATION 'a test'", *header, *rows]))


@pytest.mark.parametrize("seed", range(3))
def test_the_same_data_reads_alike_from_every_format(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 4)).round(4) * (rng.random((30, 4)) < 0.6)
    y = rng.permutation(30) % 3
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=y)
    frame.to_csv("t.csv", index=False)
    frame.to_excel("t.xlsx", index=False)
    frame.to_parquet("t.parquet")
    frame.astype({"a": "float32", "y": "category"}).to_parquet("narrow.parquet")
    frame.set_axis(rng.permutation(30)).to_parquet("indexed.parquet")
    write_arff(frame, "dense.arff", sparse=False)
    write_arff(frame, "sparse.arff", sparse=True)
    dump_svmlight_file(X, y, "zero.libsvm", comment="from zero")
    dump_svmlight_file(X, y, "one.libsvm", zero_based=False, query_id=np.arange(30))
    for path in list(Path().glob("*.*")):
        # The name says nothing: the content decides.
        data = as_dataset(read_table(path.rename("data")))
        np.testing.assert_array_equal(data.X, X, err_msg=path.name)
        assert (data.y.tolist(), data.regression) == (y.tolist(), False), path.name


@pytest.mark.parametrize(
    ("name", "classes"),
    [("dense.libsvm", {-1, 1}), ("sparse.libsvm", {-1, 1}), ("small.arff", {"no", "yes"})],
)
def test_a_small_file_of_each_kind(name, classes):
    rows = [(1 + 4 * (i % 2) + i / 10, i % 3, i % 2) for i in range(24)]
    lines = {
        "dense.libsvm": [f"{2 * y - 1:+} 1:{a} 2:{b}" for a, b, y in rows],
        "sparse.libsvm": [f"{2 * y - 1:+} 1:{a} 2:{b}".removesuffix(" 2:0") for a, b, y in rows],
        "small.arff": [ARFF, *(f"{a},{b},{'yes' if y else 'no'}" for a, b, y in rows)],
    }
    data = read("\n".join(lines[name]), name)
    assert (data.X.to_numpy().tolist(), set(data.y)) == ([[a, b] for a, b, _ in rows], classes)


def test_libsvm_keeps_rows_of_zeros_and_needs_no_room_for_unused_indices():
    data = read("1 7:2.5 # a remark\n\n0\n1 900000000:1\n")
    assert data.X.to_numpy().tolist() == [[2.5, 0], [0, 0], [0, 1]]
    assert data.X.index.tolist() == [1, 3, 4]


def test_arff_as_weka_writes_it():
    data = read(
        "@relation\tweather report\n"
        "@attribute 'day of visit' date \"yyyy-MM-dd\"\n"
        "@ATTRIBUTE\tcount INTEGER % whole in name only\n"
        "@attribute zone{1, 2, 3}\n"
        "@attribute 'the sky' {'a bit, wet', \"100% dry\"}\n"
        "@data\n"
        "2024-01-02, 1.5, 1, 'a bit, wet' % first\n"
        '2024-01-01,?,3,"100% dry"\n'
        "2024-01-03,4,2,?\n"
    )
    np.testing.assert_array_equal(data.X["count"], [1.5, np.nan])
    assert data.X["zone"].tolist() == ["1", "3"]
    assert data.y.tolist() == ["a bit, wet", "100% dry"]
    assert "Skipped line 9" in " ".join(data.notes)


def test_parquet_with_text_gaps_and_truth_values_reads_as_its_csv():
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 7, 3], "Int64"),
            "at": pd.to_datetime(["2024-03-01", None, "2024-01-01", "2024-02-01"]),
            "coat": ["long", None, "short", "long"],
            "ill": [True, False, True, False],
        }
    )
    frame.to_parquet("t.parquet")
    ours, theirs = as_dataset(read_table("t.parquet")), read(frame.to_csv(index=False))
    assert list(ours.X) == ["n", "coat"]
    np.testing.assert_array_equal(*(ColumnEncoder().fit_transform(one.X) for one in (ours, theirs)))
    assert ours.y.tolist() == theirs.y.tolist()


def test_parquet_with_lists_and_with_text_as_bytes():
    columns = {"v": [[1.0], [2.0]], "x": [1.5, 2.5], "y": [b"cat", "bénin".encode()]}
    pd.DataFrame(columns).to_parquet("t.parquet")
    data = as_dataset(read_table("t.parquet"))
    assert (list(data.X), data.y.tolist()) == (["x"], ["cat", "bénin"])
    assert "Skipped the column 'v'" in data.notes[0]


def test_digits_with_underscores_are_no_numbers():
    assert read("plot,y\n1_1,a\n1_2,b\n11_2,a\n").X["plot"].tolist() == ["1_1", "1_2", "11_2"]


def test_a_long_file_keeps_its_line_numbers_past_cells_of_several_lines():
    rows = ['1.5,"two\nlines",a', "", *["2.5,plain,b"] * 30_000, "oops,plain,a"]
    with pytest.raises(ValueError, match="line 30005, column 'x'"):
        read("\n".join(["x,remark,y", *rows]))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (
            "a",
            "1 1:1 2:2\n0 1:3 2:1\n1 2:1 1:2\n0 1:1\n",
            "line 3: '1 2:1 1:2' is not a LIBSVM row",
        ),
        ("a", "1 1:1 2:2\n0 1:3,5 2:1\n1 1:2\n", "line 2.*not a LIBSVM row"),
        ("a", "1,2 1:1 2:2\n0 1:3 2:1\n", "line 1.*one number"),
        ("a.libsvm", "# a remark", "no rows"),
        ("a", ARFF, "no rows"),
        ("a", ARFF + "1,2,no\n1,2,maybe\n", "line 7: a value is not among"),
        ("a", ARFF + "1,2,no\n1,no\n", "line 7: the row does not have one value"),
        ("a", ARFF + "1,x,no\n", "line 6: a numeric attribute"),
        ("a", ARFF.replace("b numeric", "b relational"), "line 3: 'relational' is not"),
        ("a", ARFF.replace("yes}", "x," * 60 + "not yet}"), "line 4.*list of categories"),
        ("a.parquet", "a,b\n1,2\n", "cannot be read as Parquet"),
    ],
)
def test_a_damaged_file_names_its_line(name, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, name)


def test_a_sparse_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 100)
    with pytest.raises(ValueError, match="limit of 100 cells"):
        read("".join(f"1 {i}:1\n" for i in range(1, 20)))


def write_zip(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("t.csv", frame.to_csv())


def write_sqlite(frame, path):
    frame.to_sql("t", connection := sqlite3.connect(path))
    connection.close()


def write_npy(frame, path):
    with path.open("wb") as file:
        np.save(file, frame.to_numpy())


WRITERS = {
    "JSON": lambda frame, path: frame.to_json(path, indent=1),
    "JSON,": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "is JSON": lambda frame, path: frame.to_json(path, orient="values"),
    "XML": lambda frame, path: frame.to_xml(path, parser="etree"),
    "HTML": lambda frame, path: frame.to_html(path),
    "LaTeX": lambda frame, path: frame.to_latex(path),
    "Stata": lambda frame, path: frame.to_stata(path),
    "Feather": lambda frame, path: frame.to_feather(path),
    "pickle": lambda frame, path: path.write_bytes(pickle.dumps(frame)),
    "gzip": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode())),
    "bzip2": lambda frame, path: path.write_bytes(bz2.compress(frame.to_csv().encode())),
    "zip archive": write_zip,
    "SQLite": write_sqlite,
    "NumPy": write_npy,
    "MATLAB": lambda frame, path: savemat(path, {"t": frame.to_numpy()}),
    "Matrix Market": lambda _, path: path.write_text("%%MatrixMarket matrix array real general\n"),
    "pairs": lambda _, path: path.write_text("1:0.5 2:3\n1:1.5 2:4\n"),
    "value pairs": lambda _, path: path.write_text("1,1:0.5,2:3\n0,1:1.5,2:4\n"),
    "key:value": lambda _, path: path.write_text("1 age:41 kg:70.5\n0 age:35 kg:81\n"),
    "Orange": lambda _, path: path.write_text("a\ty\nc\td\n\tclass\n1.5\tyes\n2.5\tno\n"),
    "Vowpal": lambda _, path: path.write_text("1 | a:1 b:2\n0 | a:2 b:1\n"),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_format_that_is_not_read_is_named_whatever_the_file_is_called(kind):
    WRITERS[kind](pd.DataFrame({"a": [1.5, 2.5, 3.5], "y": [0, 1, 0]}), Path("data.csv"))
    with pytest.raises(ValueError, match=kind):
        read_table("data.csv")


@pytest.mark.parametrize("header", ["PAR1,y", "[kg],y", "<10 mm>,y", "{x},y", "BZh,y"])
def test_a_header_that_only_resembles_a_format(header):
    assert read(f"{header}\n1.5,a\n2.5,b\n").X.shape == (2, 1)


def test_times_of_day_and_ratios_are_not_pairs():
    assert read("10:30,11:45,1.5,a\n09:15,12:00,2.5,b\n").y.tolist() == ["a", "b"]
    assert read("mix,gear,y\n1:2,3:1,a\n1:3,4:1,b\n").X["mix"].tolist() == ["1:2", "1:3"]


def test_formulas_with_no_stored_value_are_named():
    book = openpyxl.Workbook()
    for row in [["a", "b", "y"], [1, "=A2*2", "x"], [2, "=A3*2", "z"], [3, 6, "x"]]:
        book.active.append(row)
    book.save("book.xlsx")
    with pytest.raises(ValueError, match=r"cells 'B2', 'B3'; open the file .* and save it"):
        read_table("book.xlsx")


def test_a_formula_in_a_row_of_totals_does_no_harm():
    book = openpyxl.Workbook()
    for row in [["y", "a", "b"], ["x", 1, 2], ["z", 2, 5], ["x", 3, 6], ["Total", "=SUM(B2:B4)"]]:
        book.active.append(row)
    book.save("book.xlsx")
    assert read_table("book.xlsx").numbers("a").tolist() == [1, 2, 3]


def test_codes_with_letters_and_digits_are_text():
    rows = (f"{i % 2},{f'PC {i}' if i % 4 == 0 else 3000 + i * i},{i % 7}\n" for i in range(24))
    data = read("Survived,Ticket,Fare\n" + "".join(rows), target="Survived")
    encoder = ColumnEncoder().fit(data.X)
    assert encoder.get_feature_names_out().tolist() == ["Fare"]
    assert "Dropped 'Ticket'" in encoder.notes_[0]


@pytest.mark.parametrize("marks", [1, 30])
def test_cells_that_are_no_number_come_in_one_message_and_can_be_read_as_missing(marks):
    rows = [f"{i / 8},{i / 4},{i % 2}" for i in range(20)]
    text = "\n".join(["lead,zinc,y", *rows, "n.d.,1,0", *["1,<0.9,1"] * marks])
    with pytest.raises(ValueError, match=r"line 22.*'n\.d\.'.*line 23.*'<0\.9'.*--bad-as-missing"):
        read(text)
    data = read(text, bad_as_missing=True)
    assert data.X.isna().sum().tolist() == [1, marks]
    assert "In 'zinc', read '<0.9' as missing" in data.notes


def market(text):
    Path("A.mtx").write_text(f"%%MatrixMarket matrix coordinate {text}\n")
    Path("b.csv").write_text("1\n2\n")
    return read_system("A.mtx", "b.csv")[0].toarray()


def test_matrix_market_with_plus_signs():
    assert market("real general\n2 2 2\n1 1 +1.5\n+2 2 +2e+1").tolist() == [[1.5, 0], [0, 20]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("integer general\n2 2 1\n1 1 1.5", "line 3"),
        ("unsigned-integer general\n2 2 1\n1 1 1.5", "line 3"),
        ("real skew-symmetric\n2 2 1\n1 1 1.5", "nothing on its diagonal"),
        ("complex hermitian\n2 2 1\n1 1 1 2", "diagonal must be real"),
        ("real symmetric\n2 3 1\n2 1 1", "must be square"),
    ],
)
def test_matrix_market_that_contradicts_its_banner(text, cause):
    with pytest.raises(ValueError, match=cause):
        market(text)
