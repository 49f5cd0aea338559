"""Tables of named columns."""

import csv
import io

import numpy as np
import pytest

import minigrad as mg
from minigrad.data.tables.judging import holds_numbers
from minigrad.data.tables.table import Table

HEADER = ["id", "area", "town", "rooms", "price"]


def houses(count=60):
    rng = np.random.default_rng(0)
    towns = ["Bonn", "Köln, Deutz", "=Ulm"]
    return [
        [
            str(i),
            f"{(area := rng.uniform(30, 1500)):.2f}",
            towns[i % 3],
            str(1 + i % 4) * (i % 7 > 0),
            f"{2 * area + 50 * (i % 3):.1f}",
        ]
        for i in range(count)
    ]


def as_csv(rows, **options):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n", **options}).writerows(rows)
    return buffer.getvalue()


def load(tmp_path, text, target="price", encoding="utf-8", **options):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return mg.data.load_table(tmp_path / "t.csv", target, **options)


def changed(change, columns=(1, 4)):
    return [[change(cell) if i in columns else cell for i, cell in enumerate(row)] for row in houses()]


CLEAN = as_csv([HEADER, *houses()])
GERMAN = str.maketrans(".,", ",.")
SAVED = {
    "semicolons and decimal commas": as_csv([HEADER, *changed(lambda c: c.replace(".", ","))], delimiter=";"),
    "quoted decimal commas": as_csv([HEADER, *changed(lambda c: c.replace(".", ","))]),
    "thousands": as_csv([HEADER, *changed(lambda c: f"{float(c):,.2f}")]),
    "points between thousands": as_csv([HEADER, *changed(lambda c: f"{float(c):,.2f} €".translate(GERMAN))]),
    "tabs": as_csv([HEADER, *houses()], delimiter="\t"),
    "all quoted": as_csv([HEADER, *houses()], quoting=csv.QUOTE_ALL, lineterminator="\r\n"),
    "a title": "House prices, 2024\n\n" + CLEAN,
    "a padded title that names the target": "price,,,,\n,,,,\n" + CLEAN,
    "comments": "# id, area, town, rooms, price\n" + CLEAN + "# the end\n",
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "letter case": CLEAN.upper(),
    "other marks for empty": as_csv([HEADER, *changed(lambda c: c or "N/A", [3])]),
    "a line break in a cell": CLEAN.replace("Köln, Deutz", "Köln,\nDeutz"),
    "a total": CLEAN + "Total,1000,,5,2000\n",
    "the header twice": as_csv([HEADER, *houses()[:30], HEADER, *houses()[30:]]),
    "R's row names": as_csv([HEADER[1:], *houses()]),
    "pandas' index": as_csv([["", *HEADER[1:]], *houses()]),
    "a separator at each end": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.filterwarnings("ignore:.*was skipped")
@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_same_data(form, tmp_path):
    assert load(tmp_path, SAVED[form]).fingerprint() == load(tmp_path, CLEAN).fingerprint()


@pytest.mark.filterwarnings("ignore:.*is not UTF")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_and_in_each_encoding(encoding, tmp_path):
    assert load(tmp_path, CLEAN, encoding=encoding).columns == load(tmp_path, CLEAN).columns


def test_each_column_is_treated_in_the_usual_way(tmp_path):
    data = load(tmp_path, CLEAN)
    area, town, rooms = data.columns.inputs
    assert data.columns.left_out == {"id": "names the rows"} and not data.classes
    assert town.categories == ["=Ulm", "Bonn", "Köln, Deutz"] and (data.test.inputs[:, 1:4].sum(1) == 1).all()
    for column in (data.train.inputs[:, 0], data.train.targets):
        assert (column.mean(), column.std()) == pytest.approx((0, 1), abs=1e-6)
    assert data.columns.target.spread == pytest.approx(2 * area.spread, rel=0.03)
    assert sum((part.inputs[:, 4] == 0).sum() for part in data.parts().values()) == 9 and rooms.mean % 1


def test_held_out_rows_do_not_reach_the_preprocessing(tmp_path):
    data = load(tmp_path, CLEAN)
    area, rows = data.columns.inputs[0], houses()
    held_out = (
        np.concatenate([data.test.inputs[:, 0], data.validation.inputs[:, 0]]) * area.spread + area.mean
    )
    for row in rows:
        if np.isclose(float(row[1]), held_out, atol=1e-3, rtol=0).any():
            row[1:] = ["1e9", "Paris", "99", "5e9"]
    assert sum(row[2] == "Paris" for row in rows) == len(held_out)
    assert load(tmp_path, as_csv([HEADER, *rows])).columns == data.columns


def test_small_steps_on_a_large_number_survive(tmp_path):
    data = load(tmp_path, as_csv([["time", "price"], *([1_700_000_000_000 + i, i / 2] for i in range(40))]))
    assert data.train.inputs == pytest.approx(data.train.targets, abs=1e-5)


@pytest.mark.parametrize(
    ("values", "kind", "classes"),
    [
        (["yes", "No", "YES", "yes"], None, ["No", "yes"]),
        (["3", "10", "-1", "3.0"], None, ["-1", "3", "10"]),
        (["3", "10", "-1", "3"], "number", []),
        (["0.5", "1.5"], None, []),
        (["0.5", "1.5"], "classes", ["0.5", "1.5"]),
        (["None", "Mild"], None, ["Mild", "None"]),
    ],
)
def test_the_target_is_classes_or_a_number(values, kind, classes, tmp_path):
    rows = [[i, values[i % len(values)]] for i in range(40)]
    assert load(tmp_path, as_csv([["x", "y"], *rows]), "y", kind=kind).classes == classes


def test_rows_without_a_target_are_skipped_with_a_note(tmp_path):
    with pytest.warns(UserWarning, match="rows with no 'price' were skipped: 2, from line 62"):
        data = load(tmp_path, CLEAN + "60,1,Bonn,1,\n61,1,Bonn,1,NA\n")
    assert data.fingerprint() == load(tmp_path, CLEAN).fingerprint()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("price", "cost"),
            "has no column 'price'. Its columns are 'id', 'area', 'town', 'rooms'",
        ),
        (CLEAN.replace("rooms", "area"), "2 columns named 'area'"),
        (CLEAN + "60,large,Bonn,1,5\n", "line 62 has 'large' in the column 'area'"),
        (CLEAN + "60,1e999,Bonn,1,5\n", "line 62 has '1e999'"),
        (CLEAN + "60,1,Bonn\n", "line 62 has 3 values, but the header names 5"),
        (CLEAN + "60,1,5,Bonn,1,5\n", "line 62 has 6 values"),
        (CLEAN + '60,1,"Bonn,1,5\n', "line 62 has a quotation mark that is not closed"),
        ("x,price\n" + "".join(f'{i},"1,{i:03}"\n' for i in range(20)), "could mark decimals or thousands"),
        ("x,price\n" + "".join(f"{i},house {i}\n" for i in range(20)), "20 different values in 20 rows"),
        ("x,price\n" + "".join(f"7,{i}\n" for i in range(20)), "'x' is the same in all training rows"),
        ("x,price\n1,2\n", "has 1 rows"),
        ("x,price\n", "no rows below its header"),
        ("", "should be a table saved as CSV"),
    ],
)
def test_a_bad_table_gets_a_message_with_the_cause(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize("cell", ["1_000", "inf", "e", "1-2", "1.2.3", "٣"])
def test_what_only_looks_like_a_number_is_text(cell, tmp_path):
    (tmp_path / "t.csv").write_text("code,size\n" + f"{cell},1\n" * 20, "utf-8")
    assert not holds_numbers(Table.read(tmp_path / "t.csv", ["size"]), "code")


@pytest.mark.parametrize("mark", ["NA", "?", "-"])
def test_a_mark_for_empty_may_be_typed_at_full_width(mark, tmp_path):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in mark)
    (tmp_path / "t.csv").write_text(f"area,size\n7,1\n{wide},2\n", "utf-8")
    np.testing.assert_array_equal(Table.read(tmp_path / "t.csv", ["size"]).numbers("area"), [7, np.nan])


def test_separators_inside_text_do_not_mislead(tmp_path):
    (tmp_path / "t.csv").write_text("tags,size\n" + "a;b|c,1\n" * 20)
    assert Table.read(tmp_path / "t.csv", ["size"]).texts("tags") == ["a;b|c"] * 20
