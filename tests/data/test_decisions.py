"""A table is decided on once. Where two readings are plausible, a flag settles it."""

import tracemalloc

import numpy as np
import pytest

import minigrad as mg
from minigrad.data.tables.fitting import NO_CYCLE

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, Y = (np.random.default_rng(0).choice(range(100, 900), (2, 60), replace=False) / 100).tolist()


def cycle(*values):
    return [values[i % len(values)] for i in range(60)]


@pytest.fixture
def load(tmp_path):
    """Takes text, or columns beside which x and the target y stand."""

    def loaded(table, target="y", separator=",", **options):
        if isinstance(table, dict):
            rows = zip(*([name, *cells] for name, cells in ({"x": X, "y": Y} | table).items()), strict=True)
            table = "".join(separator.join(map(str, row)) + "\n" for row in rows)
        (tmp_path / "t.csv").write_text(table, "utf-8")
        return mg.data.load_table(tmp_path / "t.csv", target, **options)

    return loaded


def rows_in(data):
    return sum(map(len, data.parts().values()))


@pytest.mark.parametrize("others", ["a", "3", ""])
@pytest.mark.parametrize("x", [X, cycle(1, 2, 3)], ids=["fractions", "whole"])
def test_one_comma_in_another_column_does_not_decide_the_mark(others, x, load):
    data = load({"tags": ['"1,2"', *[others] * 59], "x": x, "y": [f"{y + 0.003:.3f}" for y in Y]})
    assert 4 < data.columns.target.mean < 6


@pytest.mark.parametrize("separator", [";", ",", "\t"])
def test_points_that_may_part_thousands_need_the_flag(separator, load):
    table = {"x": range(30, 90), "y": [f"{price:,}".replace(",", ".") for price in range(800, 1400, 10)]}
    with pytest.raises(ValueError, match="line 22 has '1.000' in the column 'y'.*--decimal"):
        load(table, separator=separator)
    assert load(table, separator=separator, decimal="comma").columns.target.mean == pytest.approx(
        1100, abs=50
    )
    assert load(table, separator=separator, decimal="point").columns.target.mean < 400


def test_an_ignored_column_has_no_vote(load):
    table = {"x": cycle(1, 2, 3), "code": cycle('"1,2"', '"3,4"'), "y": [f"{y:.3f}" for y in Y]}
    for options in ({"ignore": "code"}, {"categories": ["code"]}):
        assert 4 < load(table, **options).columns.target.mean < 6


@pytest.mark.parametrize("area", ["{}.0", "{}", "flat {}"])
def test_a_header_that_is_one_name_short_is_refused(area, load):
    with pytest.raises(ValueError, match="line 2 has 4 values, but the header names 3"):
        load("area,rooms,y\n" + "".join(f"{area.format(50 + i)},1,{5000 + i},0\n" for i in range(30)))


def test_also_where_every_cell_is_quoted(load):
    with pytest.raises(ValueError, match="line 2 has 3 values, but the header names 2"):
        load('"x","y"\n' + "".join(f'"{X[i]}","{Y[i]}","0"\n' for i in range(60)))


def test_but_r_may_name_its_rows(load):
    text = '"x","y"\n' + "".join(f'"car {i}",{X[i]},{Y[i]}\n' for i in range(60))
    assert load(text).fingerprint() == load({}).fingerprint()


@pytest.mark.parametrize(
    ("row", "target"),
    [
        ("{x},{y},{word}", "cat"),
        ("{x},{y},{word}", "dog"),
        ("{x},{y},{word}", "kind"),
        ("0,{x},{bit}", "0"),
        ("{word},a{third},b", "cat"),
    ],
)
def test_a_missing_header_is_named(row, target, load):
    lines = (
        row.format(x=X[i], y=Y[i], word=["cat", "dog"][i % 2], bit=i % 2, third=i % 3) for i in range(60)
    )
    with pytest.raises(ValueError, match="has no header"):
        load("\n".join(lines), target)


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021", "400,402,protein", "x,z,y"])
def test_but_names_may_be_numbers_or_classes(header, load):
    lines = (f"{X[i]},{Y[i]},{'yn'[i % 2]}" for i in range(60))
    assert rows_in(load("\n".join([header, *lines]), header.split(",")[-1])) == 60


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("average,3,4", 61),
        ("average,,4", 61),
        ("Total Wine,3,4", 61),
        ("Total,,4", 60),
        (f"Total,{sum(X):.2f},{sum(Y):.2f}", 60),
        (f"Average,{np.mean(X):.3f},{np.mean(Y):.3f}", 60),
        ("Source: the town hall", 60),
    ],
)
def test_a_last_row_is_skipped_only_if_it_can_be_no_example(last, rows, load):
    lines = (f"{['good', 'poor'][i % 2]},{X[i]},{Y[i]}" for i in range(60))
    data = load("\n".join(["state,x,y", *lines, last]))
    assert rows_in(data) == rows and any("line 62" in note for note in data.notes) == (rows == 60)


def test_a_row_of_units_is_skipped_with_a_note(load):
    data = load({"x": ["m²", *X], "y": ["$", *Y]})
    assert data.fingerprint() == load({}).fingerprint() and "line 2, 'm² $'" in data.notes[0]


@pytest.mark.parametrize(
    "classes",
    [
        ["AA", "Aa", "aa"],
        ["AA", "Aa", "aa", "BB"],
        ["A", "a", "b"],
        ["mM", "MM", "none"],
        ["AaBb", "AAbb", "aaBB"],
        ["01", "1", "2"],
        ["A", "a", "b", "c"],
    ],
)
def test_classes_that_may_be_the_same_need_the_flag(classes, load):
    with pytest.raises(ValueError, match="--categories y"):
        load({"y": cycle(*classes)})
    assert sorted(load({"y": cycle(*classes)}, categories="y").classes) == sorted(classes)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["yes", "Yes", "YES", "no", "NA"], ["no", "yes"]),
        (["Y", "y", "N", "n"], ["N", "Y"]),
        (["YES", "NO", "NA"], ["NO", "YES"]),
        (["EU", "NA", "APAC"], ["APAC", "EU", "NA"]),
    ],
)
def test_there_are_as_many_classes_as_were_meant(cells, classes, load):
    assert load({"y": cycle(*cells)}).classes == classes


def test_a_class_that_looks_empty_is_named_with_the_flag(load):
    table = {"y": cycle("Europe", "NA", "Asia")}
    assert "If 'NA' is a class, say --categories y" in load(table).notes[0]
    assert load(table, categories="y").classes == ["Asia", "Europe", "NA"]


@pytest.mark.parametrize(
    ("cells", "options", "categories"),
    [
        (cycle(0, 1, 2, 0, 1, 2, 0, 1, 2, "3+"), {}, ["0", "1", "2", "3+"]),
        (cycle(1, ""), {}, ["", "1"]),
        (cycle("01067", 10115, "1067"), {"categories": "C"}, ["01067", "10115", "1067"]),
        (cycle("AA", "Aa", "aa"), {"categories": "c"}, ["AA", "Aa", "aa"]),
        (cycle("2021-03-03", "2021-03-04"), {"categories": "c"}, ["2021-03-03", "2021-03-04"]),
        (range(1961, 2021), {}, ()),
        (range(1, 61), {"use": "c"}, ()),
    ],
)
def test_a_column_is_used(cells, options, categories, load):
    data = load({"c": cells}, **options)
    assert data.columns.inputs[1].categories == categories and data.train.inputs[:, 1:].std(0).all()


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (range(1, 61), "counts the rows"),
        (range(60), "counts the rows"),
        (["aBc", "abC", *(f"key {i}" for i in range(58))], "has another text in most rows"),
        (cycle("03-Mar-2021", "04-Mar-2021"), NO_CYCLE),
    ],
)
def test_a_column_is_left_out(cells, reason, load):
    data = load({"instant": cells}, split="random")
    assert data.columns.left_out == {"instant": reason} and data.fingerprint() == load({}).fingerprint()


@pytest.mark.parametrize("numbered", [False, True])
def test_equal_rows_fall_on_one_side_of_the_split(numbered, load):
    data = load({"x": X[:30] * 3, "y": Y[:30] * 3} | ({"id": range(90)} if numbered else {}))
    parts = [set(part.inputs[:, 0]) for part in data.parts().values()]
    assert len(data.test) == 18 and sum(map(len, parts)) == 30 and "60 rows repeat" in data.notes[0]


def test_but_not_where_few_rows_are_possible(load):
    data = load({"x": cycle(*"abcdef"), "y": ["no"] * 30 + ["yes"] * 30})
    assert data.train.inputs.shape[1] == 6 and not data.columns.copies


@pytest.mark.parametrize(
    ("copy", "target"),
    [(cycle("no", "yes"), cycle(0, 1)), (cycle(5, 7), cycle("a", "b")), ([3 - y for y in Y], Y)],
)
def test_a_copy_of_the_target_is_refused(copy, target, load):
    with pytest.raises(ValueError, match="'alive' gives away 'y'.*--ignore alive.*--use alive"):
        load({"alive": copy, "y": target})
    data = load({"alive": copy, "y": target}, use="alive")
    assert load({"alive": copy, "y": target}, stored=data.columns).fingerprint() == data.fingerprint()
    assert len(load({"alive": copy, "y": target}, ignore="x").columns.inputs) == 1  # then it is a curve's x


def test_but_not_where_so_few_rows_could_agree_by_chance(load):
    rare = ["yes"] * 2 + ["no"] * 58
    assert len(load({"flag": rare, "y": rare}, test=0, validation=0).columns.inputs) == 2


@pytest.mark.parametrize("separator", [",", "\t"])
def test_addresses_are_text_and_say_nothing_of_the_decimal_mark(separator, load):
    table = {"ip": cycle("192.168.100.101", "192.168.100.102"), "x": range(100, 160)}
    data = load(table | {"y": [f"{1 + 0.137 * (i % 17):.3f}" for i in range(60)]}, separator=separator)
    assert data.columns.inputs[1].categories == ["192.168.100.101", "192.168.100.102"]
    assert data.columns.target.high == 3.192


def test_another_code_with_points_leaves_the_mark_in_doubt(load):
    table = {"phone": cycle("555.123.456", "555.987.654"), "x": range(100, 160), "y": [f"{y:.3f}" for y in Y]}
    with pytest.raises(ValueError, match="--decimal"):
        load(table)
    assert load(table, separator=";").columns.target.mean > 1000


@pytest.mark.parametrize(
    ("decimal", "good", "bad"),
    [("comma", "21.301", "21.37"), ("comma", "2", "1,234.5"), ("point", "1.5", "21,37")],
)
def test_a_cell_against_the_given_mark_is_refused(decimal, good, bad, load):
    table = {"x": [good, "7", bad, *range(57)], "y": range(100, 160)}
    with pytest.raises(ValueError, match=f"line 4 has '{bad}'.*no number with a decimal {decimal}"):
        load(table, separator=";", decimal=decimal)


def test_names_that_differ_only_in_case_are_two_columns(load):
    data = load({"t": X[::-1], "T": Y[::-1], "Y": cycle(1, 5, 2)})
    assert [column.name for column in data.columns.inputs] == ["x", "t", "T", "Y"]
    assert "T" in load({"t": X[::-1], "T": Y[::-1]}, ignore="T").columns.left_out
    with pytest.raises(ValueError, match="has 2 columns named 'aB'"):
        load({"ab": X[::-1], "AB": Y[::-1]}, ignore="aB")


def test_stored_decisions_give_the_same_data_again(load):
    table = {"n": range(60), "zip": cycle("01", "1"), "z": X[::-1], "y": [f"{y:.3f}" for y in Y]}
    data = load(table, use="n", categories="zip", ignore="z,x", decimal="comma")
    assert load(table, stored=data.columns).fingerprint() == data.fingerprint() != load(table).fingerprint()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "z"}, "has no column 'z'"),
        ({"ignore": "x", "use": "X"}, "'x' cannot be both ignored and used"),
        ({"ignore": "y"}, "'y' cannot be both"),
        ({"decimal": ","}, "must be point or comma"),
    ],
)
def test_a_wrong_option_is_named(options, message, load):
    with pytest.raises(ValueError, match=message):
        load({}, **options)


def test_one_long_cell_takes_no_room_in_the_other_rows(load):
    tracemalloc.start()
    try:
        load({"x": X * 20, "y": range(1200), "remark": ["a" * 20_000, *["b", "c"] * 599, "d"]})
        assert tracemalloc.get_traced_memory()[1] < 30e6  # rows times the longest cell would be 96e6
    finally:
        tracemalloc.stop()
