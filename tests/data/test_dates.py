"""Dates in a table: how they are read, how they split its rows, and what of them becomes an input."""

from datetime import datetime, timedelta

import numpy as np
import pytest

import minigrad as mg
from minigrad.data.tables.table import Table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
START = datetime(2021, 1, 4)  # a Monday


def series(count=200, hours=24, form="%Y-%m-%d", **more):
    rng = np.random.default_rng(0)
    days = [(START + timedelta(hours=hours * i)).strftime(form) for i in range(count)]
    return {"day": days, "x": rng.normal(size=count), "y": np.arange(count) + 0.5, **more}


def load(table, **options):
    return mg.data.load_table(table, "y", **options)


def answers(data):
    return [part.source.answers[part.numbers] for part in data.parts().values()]


def seconds(cells, given=None, known=""):
    table = Table.of("t", {"day": cells})
    table.settle_order(["day"], given, known)
    return table.seconds("day")


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d. %m. %Y", "%m/%d/%Y", "%d/%m/%y", "%m-%d-%y"),
        *("%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%a %d %B %Y", "%A, %d.%m.%Y", "%Y年%m月%d日"),
        *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S.000Z", "%Y-%m-%d %H:%M:%S+02:00", "%Y-%m-%d %H:%M UTC"),
        *("%m/%d/%Y %I:%M %p", "%d.%m.%Y, %H:%M", "%a %b %d %H:%M:%S %Y", "%Y%m%dT%H%M%S"),
    ],
)
def test_each_spelling_gives_the_same_moments(form):
    moments = [START + timedelta(hours=17 * i if ":" in form or "T" in form else 72 * i) for i in range(150)]
    expected = [(moment - datetime(1970, 1, 1)).total_seconds() for moment in moments]
    assert seconds([moment.strftime(form) for moment in moments]).tolist() == expected
    assert load(series(form=form)).columns.split == "day"


def test_months_and_german_names_are_dates_too():
    found = seconds(
        [
            "2021-03",
            "March 2021",
            "1. März 2021",
            "01 Mrz 2021",
            "1st Mar 2021",
            "03/2021",
            "Mar-21",
            "",
            "NA",
        ]
    )
    assert (found[:7] == seconds(["2021-03-01"])).all() and np.isnan(found[7:]).all()


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M"])
def test_a_day_and_a_month_that_cannot_be_told_apart_need_the_flag(form):
    table = series(36, hours=4, form=form)
    with pytest.raises(ValueError, match="day and month cannot be told apart.*--dates dmy or --dates mdy"):
        load(table)
    data = load(table, dates="dmy" if form.startswith("%d") else "mdy")
    assert data.train.source.times[0] == seconds(["2021-01-04"])


def test_a_short_year_in_front_is_not_taken_for_a_day():
    with pytest.raises(ValueError, match="--dates ymd"):
        load(series(form="%y-%m-%d"))
    assert load(series(form="%y-%m-%d"), dates="ymd").fingerprint() == load(series()).fingerprint()


def test_a_files_own_order_comes_before_that_of_training():
    assert seconds(["01/02/2021"], known="mdy") == seconds(["2021-01-02"])
    assert seconds(["01/02/2021", "13/02/2021"], known="mdy")[0] == seconds(["2021-02-01"])
    with pytest.raises(ValueError, match="cannot be in the order mdy"):
        seconds(["13/02/2021"], "mdy")


@pytest.mark.parametrize("bad", ["soon", "2021-02-31", "2021-03-01 25:61"])
def test_a_cell_that_is_no_date_is_named(bad):
    table = series()
    table["day"][7] = bad
    with pytest.raises(ValueError, match=f"row 7 has '{bad}' in the column 'day', which is read as dates"):
        load(table)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1), np.arange(200) * 77 % 200])
def test_the_latest_rows_are_held_out_in_whatever_order_they_stand(order):
    train, validation, test = answers(load({k: np.array(v)[order] for k, v in series().items()}))
    assert train.max() < validation.min() and validation.max() < test.min() and len(test) == 40


def test_equal_dates_stay_together_and_rows_without_one_train():
    table = series(hours=2)
    table["day"][-3:] = [None] * 3
    train, validation, test = answers(load(table))
    assert (test.min(), len(test), validation.min()) == (156.5, 41, 144.5) and 199.5 in train


def test_of_several_columns_the_one_that_the_rows_follow_splits_them():
    days = series()["day"]
    rare = [day if i % 3 == 0 else None for i, day in enumerate(days)]
    table = {"born": np.random.default_rng(0).permutation(days), "left": rare, **series()}
    assert load(table).columns.split == "day"
    assert load(table, ignore="day,born").columns.split is None


def test_the_split_can_be_chosen():
    table = series(rank=[f"group {i % 10}" for i in range(200)])
    assert answers(load(table, split="random"))[2].min() < 50
    assert (answers(load(table, split="RANK", ignore="rank"))[2] % 10 > 8).all()
    by_x = load(table, split="x")
    assert by_x.train.inputs[:, -11].max() < by_x.test.inputs[:, -11].min()
    with pytest.raises(ValueError, match="too many rows have the same 'one'"):
        load(series(one=np.ones(200)), split="one")


def test_another_table_can_hold_the_test_rows():
    other = {"Y": [1.0, None, 3.0], "x": [0.0, 1.0, 9.0], "day": ["2022-01-01"] * 3}
    data = load(series(), test=other, validation=0)
    assert (len(data.train), answers(data)[2].tolist(), data.columns.split) == (200, [1, 3], None)
    assert any("'x' is beyond its range" in note for note in data.notes)
    with pytest.raises(ValueError, match="--split has none to choose"):
        load(series(), test=other, split="day")
    with pytest.raises(ValueError, match="row 0 has 'c', a class that the training table lacks"):
        load(series(y=["a", "b"] * 100), test=other | {"Y": ["c", "a", "a"]})


@pytest.mark.parametrize(
    ("count", "hours", "cycles"),
    [
        (100, 1, ["hour"]),
        (400, 1, ["hour", "day of the week"]),
        (200, 24, ["day of the week"]),
        (200, 7 * 24, ["time of year"]),
        (500, 31, ["hour", "day of the week", "time of year"]),
    ],
)
def test_what_comes_round_again_in_the_dates_is_an_input(count, hours, cycles):
    assert list(load(series(count, hours, "%Y-%m-%d %H:%M")).columns.inputs[0].cycles) == cycles


@pytest.mark.parametrize(
    ("form", "held"),
    [("%H", "hour"), ("%A", "day of the week"), ("%m", "time of year"), ("%j", "time of year")],
)
def test_unless_a_column_holds_it(form, held):
    table = series(500, 31, "%Y-%m-%d %H:%M", own=series(500, 31, form)["day"])
    cycles = load(table).columns.inputs[0].cycles
    assert held not in cycles and len(cycles) == 2 and held in load(table, use="day").columns.inputs[0].cycles


def test_the_cycles_are_those_of_the_calendar():
    columns = load(series(500, 31, "%Y-%m-%d %H:%M")).columns
    rows = Table.of("t", {"day": ["2024-03-01 17:30", "1969-12-31 00:00"], "x": [0, 0]})
    hour, weekday, of_year, _ = columns.read(rows).T
    assert hour.tolist() == [17.5, 0] and [columns.features[1].categories[int(i)] for i in weekday] == [
        "Fri",
        "Wed",
    ]
    assert of_year == pytest.approx([60.7, 364], abs=1)
