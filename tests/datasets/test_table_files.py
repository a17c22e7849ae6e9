from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from hybridsdk.datasets import as_dataset, cells, read_table
from hybridsdk.datasets.grid import read_delimited

HEADER = ["length", "price", "colour", "species"]
ROWS = [
    ["5.1", "1200.5", "red", "cat"],
    ["-4.9", "980.25", "blue", "bénin"],
    ["6.2", "15000", "red", "cat"],
    ["5.9", "12.5", "green", "bénin"],
    ["5", "2.5", "blue", "cat"],
    ["4.4", "77", "red", "bénin"],
]


def joined(rows=(HEADER, *ROWS), separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


CLEAN = joined()
GERMAN = joined(separator=";").replace(".", ",")


def dataset(text, *arguments, encoding="utf-8", table=None, **options):
    Path("data.csv").write_bytes(text.encode(encoding))
    return as_dataset(read_table("data.csv", **table or {}), *arguments, **options)


def assert_clean(data):
    assert data.X.to_numpy().tolist() == [[float(a), float(b), c] for a, b, c, _ in ROWS]
    assert data.y.tolist() == [row[-1] for row in ROWS]


SAME = {
    "clean": CLEAN,
    "crlf": joined(end="\r\n"),
    "cr": joined(end="\r"),
    "tabs": joined(separator="\t"),
    "pipes": joined(separator="|"),
    "spaces": joined(separator="  "),
    "spaces after commas": joined(separator=", "),
    "quoted": joined([[f'"{cell}"' for cell in row] for row in (HEADER, *ROWS)]),
    "decimal commas": GERMAN,
    "decimal commas, no header": GERMAN.partition("\n")[2],
    "thousands points": GERMAN.replace("1200,5", "1.200,5").replace("15000", "15.000"),
    "thousands spaces": GERMAN.replace("15000", "15\N{NO-BREAK SPACE}000"),
    "thousands commas": CLEAN.replace("15000", '"15,000"'),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "brackets": CLEAN.replace("-4.9", "(4.9)"),
    "units": joined([HEADER, *([f"{a} cm", f"${b}", c, d] for a, b, c, d in ROWS)]),
    "title": "Survey, spring 2024\n\n" + CLEAN,
    "title with commas": "Cats, dogs, birds, fish, and more\n" + CLEAN,
    "comment": "# by Ann, Bo, Cy, Di\n" + CLEAN,
    "numpy's header": "# " + joined(separator=" "),
    "details": "Exported by,lab\nRows,6\n\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "two headers": "size,size,kind,kind\n" + CLEAN,
    "row of units": joined([HEADER, ["cm", "$", "", ""], *ROWS]),
    "no header": joined(ROWS),
    "title, no header": "Survey\n" + joined(ROWS),
    "empty rows": CLEAN.replace("cat\n", "cat\n\n,,,\n  \n"),
    "trailing separators": joined(end=",\n"),
    "totals": CLEAN + "Total,17272.75,,\n",
    "footnote": CLEAN + "Source: our lab\n",
    "joined files": joined([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "decomposed accent": CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}", 1),
    "letter case": CLEAN.replace("cat", "Cat.", 1),
    "id": joined([["Sample ID", *HEADER], *([str(7 * i), *row] for i, row in enumerate(ROWS))]),
    "index": joined([["", *HEADER], *([str(i), *row] for i, row in enumerate(ROWS))]),
    "R's row names": joined([HEADER, *([f'"{i}"', *r] for i, r in enumerate(ROWS, 3))], " "),
    "shuffled index": joined([["", *HEADER], *([str(i * 5 % 7), *r] for i, r in enumerate(ROWS))]),
    "dates": joined([["at", *HEADER], *([f"2024-05-0{i}", *r] for i, r in enumerate(ROWS, 1))]),
    "unlabelled row": CLEAN + "1.5,2.5,red,\n",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_reads_as_the_clean_one(text):
    assert_clean(data := dataset(text))
    assert data.target in ("species", "column 4")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    assert_clean(dataset(CLEAN, "species", encoding=encoding))


@pytest.mark.parametrize("seed", range(5))
def test_text_without_quotes_is_split_as_the_csv_module_splits_it(seed):
    text = "".join(np.random.default_rng(seed).choice([*"1é ,,,\t\r\n", "\r\n"], 300))
    split, parsed = (read_delimited("t", text + end, ",") for end in ("", '\n""'))
    assert split.lines.tolist() == parsed.lines.tolist()
    assert all(split.row(line) == parsed.row(line) for line in parsed.lines)


def test_a_clean_file_needs_no_note():
    assert dataset(CLEAN.replace("é", "e"), "species").notes == ()


def test_another_encoding_is_taken_by_name():
    with pytest.raises(ValueError, match="needs an --encoding"):
        dataset(CLEAN.replace("é", "e"), encoding="utf-16-le")
    text = CLEAN.replace("cat", "кот")
    assert "Windows-1252" in dataset(text.replace("é", "e"), encoding="cp1251").notes[0]
    data = dataset(text.replace("é", "e"), encoding="cp1251", table={"encoding": "cp1251"})
    assert data.y[0] == "кот"


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("title", "Skipped line 1"),
        ("totals", "Skipped line 8"),
        ("id", "Dropped 'Sample ID'"),
        ("letter case", "read 'Cat.' as 'cat'"),
        ("unlabelled row", "Skipped line 8, with no 'species'"),
        ("units", "'length' as numbers in 'cm'"),
    ],
)
def test_what_was_done_is_stated(name, note):
    assert note in " ".join(dataset(SAME[name]).notes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,b,c\n", "no rows of data"),
        (CLEAN.replace("6.2", "about 6"), "line 4, column 'length': 'about 6' is not a number"),
        (CLEAN.replace("6.2", "inf"), "line 4.*not a finite number"),
        (CLEAN.replace("6.2", "1e200"), "line 4.*under 1e"),
        (CLEAN.replace("6.2", "6,2"), "line 4: 5 cells in a table of 4"),
        (CLEAN.replace("6.2", '"6,2"'), "line 4.*does not fit the decimal mark"),
        (CLEAN.replace("6.2", '"6.2'), "line 4: a quote"),
        (SAME["units"].replace("6.2 cm", "62 mm"), "line 4.*another unit"),
        (CLEAN.replace("price", "length"), "two columns are called 'length'"),
        ("a;y\n1,234;x\n2,500;z\n", "may mean 1234 or 1.234; say --decimal"),
        ("a;y\n1.234;x\n2.500;z\n", "may mean 1.234 or 1234; say --decimal"),
        ("a\n1\n2\n", "needs a target and a feature"),
    ],
)
def test_a_message_names_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        dataset(text)


@pytest.mark.parametrize(("mark", "value"), [(",", 1.234), (".", 1234)])
def test_the_decimal_mark_can_be_given(mark, value):
    assert dataset("a;y\n1,234;x\n2,500;z\n", table={"decimal": mark}).X["a"].iloc[0] == value


@pytest.mark.parametrize("seed", range(5))
def test_what_pandas_writes_comes_back_exactly(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(30, 4)) * 10.0 ** rng.integers(-9, 9, (30, 4)))
    frame = frame.mask(rng.random(frame.shape) < 0.1).assign(label=rng.choice(["a", "b"], 30))
    for options in ({}, {"sep": ";", "decimal": ","}, {"sep": "\t", "na_rep": "NA"}):
        for layout in ({}, {"index": False}, {"index": False, "header": False}):
            data = dataset(frame.to_csv(**options, **layout))
            np.testing.assert_array_equal(data.X, frame.iloc[:, :4], err_msg=f"{options} {layout}")


def test_a_table_of_text_alone():
    rows = [["red", "big", "yes"], ["blue", "big", "no"], ["red", "small", "yes"]] * 2
    assert len(dataset(joined(rows)).y) == 6
    assert dataset(joined([["colour", "size", "ripe"], *rows])).X.shape == (6, 2)


def test_data_that_only_looks_like_an_id_or_a_total_is_kept():
    data = dataset("grade,NO,y\ngood,0.5,a\nbad,1.25,b\ngood,2,a\naverage,3,b\n")
    assert data.X.shape == (4, 2)


def test_words_that_only_look_missing_are_kept():
    data = dataset("x,pain,region\n1.5,None,NA\n2.5,mild,EU\n3.5,NA,NA\n")
    assert data.y.tolist() == ["NA", "EU", "NA"]
    assert data.X["pain"].isna().tolist() == [False, False, True]


def test_columns_are_chosen_by_name_or_number():
    data = dataset(CLEAN, "COLOUR", group="4", drop=["price"], categorical=["length"])
    assert (data.target, data.groups[0], data.X["length"].iloc[4]) == ("colour", "cat", "5")
    assert list(dataset(CLEAN, features=["2", "length"]).X) == ["price", "length"]
    with pytest.raises(ValueError, match="did you mean 'species'"):
        dataset(CLEAN, "specie")
    with pytest.raises(ValueError, match="cannot also be a feature"):
        dataset(CLEAN, features=["species"])


@pytest.mark.parametrize(
    ("values", "asked", "regression"),
    [
        ([0, 1] * 10, None, False),
        ([1.0, 2.0, 3.0, 4.0] * 5, None, False),
        ([1, 2, 3, 4] * 5, True, True),
        (range(0, 60, 3), None, True),
        ([0.5, 1.5, 2.5, 3.5] * 5, None, True),
        ([0.5, 1.5, 2.5, 3.5] * 5, False, False),
    ],
)
def test_a_numeric_target_is_classes_or_a_quantity(values, asked, regression):
    text = "x,y\n" + "".join(f"{i / 7},{value}\n" for i, value in enumerate(values))
    data = dataset(text, regression=asked)
    assert data.regression is regression
    assert data.y.astype(float).tolist() == list(values)


def test_a_split_keeps_groups_whole_and_every_class_in_training():
    lines = (f"{i / 7},g{i // 3},{'rare' if i < 3 else i // 3 % 2}\n" for i in range(90))
    data = dataset("x,g,y\n" + "".join(lines), group="g", categorical=["y"])
    for seed in range(5):
        train, test = data.split(0.25, seed)
        assert sorted([*train, *test]) == list(range(90))
        assert not set(data.groups[train]) & set(data.groups[test])
        assert (set(data.y[train]), set(data.y[test])) == ({"0", "1", "rare"}, {"0", "1"})


def test_a_workbook_with_a_title_an_offset_and_a_sheet_of_notes():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Results")
    for row in [["Survey"], [], HEADER, *([float(a), float(b), c, d] for a, b, c, d in ROWS)]:
        sheet.append([None, *row])
    book.save("book.XLSX")
    assert_clean(data := as_dataset(read_table("book.XLSX")))
    assert "'Results'" in data.notes[0]
    with pytest.raises(ValueError, match="no sheet 'Other'"):
        read_table("book.XLSX", sheet="Other")


@pytest.mark.parametrize(
    ("name", "cause"), [("a.xlsx", "xlsx workbook"), ("a.xls", "save it as"), ("a.csv", "not text")]
)
def test_a_file_of_another_kind(tmp_path, name, cause):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(4000))
    with pytest.raises(ValueError, match=cause):
        read_table(tmp_path / name)


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(cells.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="larger than the limit"):
        read_table(tmp_path / "huge.csv")
    monkeypatch.setattr(cells, "MAX_CELLS", 20)
    with pytest.raises(ValueError, match="limit of 20 cells"):
        dataset(CLEAN)


def test_the_public_banknote_file(public_data):
    data = as_dataset(read_table(public_data / "banknote.csv"))
    expected = np.loadtxt(public_data / "banknote.csv", delimiter=",")
    np.testing.assert_array_equal(np.c_[data.X, data.y], expected)


def test_an_id_is_not_taken_as_the_target_unasked():
    rows = [[*row, str(900 - 7 * number)] for number, row in enumerate(ROWS)]
    Path("ids.csv").write_text(joined([[*HEADER, "pet_id"], *rows]), encoding="utf-8")
    with pytest.raises(ValueError, match="'pet_id', is an id; name the --target"):
        as_dataset(read_table("ids.csv"))
    assert as_dataset(read_table("ids.csv"), target="pet_id").target == "pet_id"
