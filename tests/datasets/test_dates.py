import numpy as np
import pandas as pd
import pytest

from hybridsdk.datasets import as_dataset, read_table

DAYS = pd.date_range("2023-12-20", periods=80)


def dataset(when, name="when", **options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: when, "x": rng.normal(size=80), "y": rng.normal(size=80)})
    frame.to_csv("t.csv", index=False)
    return as_dataset(read_table("t.csv"), **options)


def held_out(data):
    return data.split(0.25, seed=0)[1].tolist()


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y-%m-%dT%H:%M:%S+01:00",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y",
        "%d-%b-%y",
        "%B %d, %Y",
    ],
)
def test_the_latest_rows_are_held_out_however_dates_are_written(form):
    data = dataset(DAYS.strftime(form))
    assert (held_out(data), list(data.X)) == (list(range(60, 80)), ["x"])
    assert "--shuffle overrules" in " ".join(data.notes)
    assert held_out(dataset(DAYS[::-1].strftime(form))) == list(range(20))


MONTHS = pd.date_range("2001-01-01", periods=80, freq="MS")


@pytest.mark.parametrize(
    ("name", "when"),
    [
        ("when", MONTHS.strftime("%Y-%m")),
        ("when", MONTHS.strftime("%b-%y")),
        ("when", MONTHS.strftime("%d/%m/%Y")),
        ("when", pd.period_range("2001Q1", periods=80, freq="Q").astype(str)),
        ("sale_date", DAYS.strftime("%Y%m%d")),
        ("timestamp", 1_700_000_000 + 7 * np.arange(80)),
        ("Year", 1990 + np.arange(80) // 4),
        ("Year", 2020 - np.repeat([3, 2, 1, 0], 20)),
        ("day", np.arange(80)),
        ("time (s)", np.arange(80) / 10),
        ("Time", pd.date_range("2024-01-01 09:30", periods=80, freq="7s").strftime("%H:%M:%S")),
        ("dt", DAYS.strftime("%Y%m%d")),
        ("created_at", 1_700_000_000_000 + np.arange(80) ** 2),
        ("when", np.repeat(DAYS[:4], 20)),
        ("when", DAYS.astype(str).where(np.arange(80) % 25 != 4, "unknown")),
        ("when", DAYS.where(np.arange(80) != 30)),
    ],
)
def test_other_columns_that_tell_the_time(name, when):
    assert held_out(dataset(when, name)) == list(range(60, 80))


def test_a_date_in_three_columns():
    parts = {"Day": DAYS.day, "Month": DAYS.month, "Year": DAYS.year, "y": np.arange(80) / 2}
    pd.DataFrame(parts).to_csv("t.csv", index=False)
    assert held_out(as_dataset(read_table("t.csv"))) == list(range(60, 80))


def test_an_id_that_repeats_keeps_its_rows_together():
    patients = np.random.default_rng(0).permutation(80) // 4
    train, test = dataset(patients, "patient_id").split(0.25, seed=0)
    assert not set(patients[train]) & set(patients[test])
    assert dataset(patients, "patient_id", shuffle=True).groups is None
    assert dataset(patients % 3, "site_id").groups is None


def test_an_id_of_the_class_is_not_a_group():
    kinds = np.arange(120) % 12
    frame = pd.DataFrame({"kind_id": kinds, "x": np.arange(120) / 7, "kind": kinds})
    frame.to_csv("t.csv", index=False)
    assert as_dataset(read_table("t.csv")).groups is None


def test_a_class_that_only_the_latest_rows_have_is_named_as_the_trouble():
    pd.DataFrame({"when": DAYS, "x": DAYS.day, "y": np.arange(80) > 70}).to_csv("t.csv")
    with pytest.raises(ValueError, match=r"earlier rows all have the same 'y'.*--shuffle"):
        held_out(as_dataset(read_table("t.csv")))


def test_stacked_series_are_cut_at_one_date():
    assert held_out(dataset([*DAYS[:40], *DAYS[:40]])) == [*range(30, 40), *range(70, 80)]


def test_a_sorted_measurement_or_shuffled_dates_are_no_time_order():
    assert dataset(np.arange(80) ** 2, "dose").times is None
    assert dataset(np.arange(80) ** 2, "time").times is None
    assert "cpu_time" in dataset(10**8 * np.arange(1, 81) ** 2, "cpu_time").X
    assert dataset(np.arange(80) % 24, "hour").times is None
    assert dataset(np.repeat([0, 10, 20, 30], 20), "time").times is None
    assert dataset(np.random.default_rng(0).permutation(DAYS)).times is None


def test_options_name_the_column_or_overrule():
    assert dataset(DAYS, shuffle=True).times is None
    order = np.random.default_rng(0).permutation(80)
    for when in (DAYS[order].strftime("%d/%m/%Y"), order / 2):
        data = dataset(when, time="when")
        assert (held_out(data), list(data.X)) == (np.flatnonzero(order >= 60).tolist(), ["x"])
    with pytest.raises(ValueError, match="with the day or with the month"):
        dataset([f"{1 + i % 11}/{1 + i % 7}/2024" for i in order], time="when")
    with pytest.raises(ValueError, match=r"line 2.*'soon' is not a date"):
        dataset(["soon", *DAYS[order][1:]], time="when")
    with pytest.raises(ValueError, match="cannot go with"):
        dataset(DAYS, time="when", shuffle=True)
