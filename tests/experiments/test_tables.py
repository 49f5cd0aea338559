"""Training on a table, and predicting from one."""

import json
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad import cli
from minigrad.experiments.table_prediction import answers_by_line, as_text

pytestmark = pytest.mark.filterwarnings("ignore:predict. in . of the rows")


def write(path, columns):
    rows = zip(*([name, *values] for name, values in columns.items()), strict=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return str(path)


@pytest.fixture(scope="module")
def flats(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("flats")
    area, town = rng.uniform(20, 200, 300), rng.choice(["north", "south"], 300)
    price = 3000 * area + 200_000 * (town == "south")
    columns = {"area": area, "town": town, "noise": rng.normal(size=300) * 1e-9}
    for target, values in {"price": price, "band": np.where(price > 450_000, "dear", "cheap")}.items():
        table = write(folder / f"{target}.csv", {**columns, target: values})
        flags = ["--data", table, "--target", target, "--out", str(folder / target), "--epochs", "25,5"]
        assert cli.main(["train", *flags, "--quiet"]) == 0
    return folder


def test_a_regression_answers_in_the_targets_units_and_matches_columns_by_name(flats, tmp_path, capsys):
    new = write(
        tmp_path / "new.csv", {"TOWN": ["South", "north"], "extra": "ab", "noise": [0, ""], "Area": [100, 50]}
    )
    assert cli.main(["predict", str(flats / "price"), new, "--target", "price"]) == 0
    assert list(map(float, capsys.readouterr().out.split()[1::2])) == pytest.approx(
        [500_000, 150_000], abs=15_000
    )


def test_the_reported_error_is_the_rmse_in_those_units(flats):
    run, data = (
        mg.train.load_run(flats / "price"),
        mg.data.load_table(flats / "price.csv", "price", validation=0.2),
    )
    truth = data.test.targets[:, 0] * data.columns.target.spread + data.columns.target.mean
    rmse = np.sqrt(np.mean((run.predict(data.test) - truth) ** 2))
    assert run.metrics["test_error"] == pytest.approx(rmse, rel=1e-3) and 1 < rmse < 15_000
    assert len(run.metrics["stages"]) == 2 and mg.nn.activation_parameters(run.model)


def test_classes_get_a_line_each_and_an_unknown_category_a_note(flats, tmp_path, capsys):
    new = write(tmp_path / "new.csv", {"area": [190, 25], "town": ["south", "east"], "noise": [0, 0]})
    assert cli.main(["predict", str(flats / "band"), new]) == 0
    out, err = capsys.readouterr()
    assert [line.split("\t")[1] for line in out.splitlines()] == ["dear", "cheap"] and "'east'" in err


def test_an_empty_row_and_a_far_number_get_a_note(flats, tmp_path, capsys):
    new = write(
        tmp_path / "new.csv", {"area": [50, "", 9000], "town": ["south", "", "south"], "noise": [0, "", 0]}
    )
    assert len(mg.experiments.predict_table(flats / "price", new)) == 3
    assert "from line 3 on" in (notes := capsys.readouterr().err) and "line 4 has '9000'" in notes


def test_one_row_to_predict_is_read_with_the_decimal_mark_of_training(tmp_path):
    def german(name, *lines):
        (tmp_path / name).write_text("\n".join(["area;price", *lines]).translate(str.maketrans(".,", ",.")))
        return tmp_path / name

    table = german("all.csv", *(f"{area:,};{area / 7:.1f}" for area in range(500, 2000, 5)))
    mg.experiments.train(data=table, target="price", out=tmp_path / "run", progress=False)
    (answer,) = mg.experiments.predict_table(tmp_path / "run", german("one.csv", "1,400;"))
    assert answer == pytest.approx(200, abs=5)


def test_a_run_says_how_it_used_the_columns_and_resumes(flats, capsys):
    before = (flats / "price" / "metrics.json").read_bytes()
    flags = ["--data", str(flats / "price.csv"), "--out", str(flats / "price")]
    assert cli.main(["train", *flags, "--resume"]) == 0
    out = capsys.readouterr().out
    assert "area, noise" in out and "town (2)" in out and "RMSE" in out
    assert (flats / "price" / "metrics.json").read_bytes() == before
    assert json.loads(before)["data"]["columns"]["target"]["name"] == "price"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --data {}/price.csv", "Its columns are 'area', 'town', 'noise', 'price'"),
        ("compare --data {}/price.csv", "Its columns are 'area', 'town', 'noise', 'price'"),
        ("train --data {}/price.csv --target cost", "Its columns are 'area', 'town', 'noise', 'price'"),
        ("train --target price", "--target needs --data"),
        (
            "train default --data {}/price.csv --target price",
            "a table cannot use model.channels or data.crop",
        ),
        ("predict {0}/price {0}/band.csv --target band", "has learned the column 'price'"),
        ("predict {0}/price {0}/price/training.png", "should be a table saved as CSV"),
    ],
)
def test_a_mistake_is_one_line(command, message, flats, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cli.main(command.format(flats).split()) == 2
    assert message in (error := capsys.readouterr().err) and error.count("\n") == 1


def test_a_stored_run_of_format_2_gives_its_answers():
    stored = Path(__file__).parents[1] / "fixtures" / "format-2"
    answers = mg.experiments.predict_table(stored / "table-run", stored / "table.csv")
    assert answers[:3] == pytest.approx([357.971, 278.42, 283.195], abs=0.01)


class Frame:
    """What `predict` needs of a DataFrame."""

    def __init__(self, columns):
        self.columns, self.arrays = list(columns), {k: np.array(v, object) for k, v in columns.items()}

    def __getitem__(self, name):
        return self.arrays[name]


@pytest.mark.parametrize("target", ["price", "band"])
def test_python_takes_raw_values_and_answers_as_the_command_does(target, flats, tmp_path):
    cells = {"area": [50.125, "", 80], "town": ["South", "north", ""], "noise": [0, 0, 0]}
    expected = mg.experiments.predict_table(flats / target, write(tmp_path / "new.csv", cells))
    columns = {
        "Town": ["South", "north", None],
        "other": "abc",
        "noise": np.zeros(3),
        "area": [50.125, np.nan, 80],
    }
    rows = [[50.125, "South", 0], [None, "north", 0], ["80", np.nan, 0]]
    records = [dict(zip(cells, row, strict=True)) for row in rows]
    run = mg.train.load_run(flats / target)
    for given in (columns, Frame({**columns, "other": [1, 2, 3]}), rows, np.array(rows, object), records):
        answers = run.predict(given)
        assert (
            answers.tolist() == expected
            if target == "price"
            else answers.max(1).tolist() == [p for _, p in expected]
        )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"area": [1], "town": ["north"]}, "has no column 'noise'"),
        ({"area": [1, 2], "town": ["north"], "noise": [0]}, "of one length"),
        ([[50, "north"]], "rows of the 3 values area, town, noise"),
        ([["large", "north", 0]], "row 0 has 'large' in the column 'area'"),
        ([[np.inf, "north", 0]], "row 0 has 'inf'"),
    ],
)
def test_raw_values_that_do_not_fit_are_named(given, message, flats):
    with pytest.raises(ValueError, match=message):
        mg.train.load_run(flats / "price").predict(given)


@pytest.fixture(scope="module")
def loads(tmp_path_factory):
    """A run on numbers alone, whose file has marks between thousands beside decimal points."""
    folder = tmp_path_factory.mktemp("loads")
    lines = [f'x,"{load:,}",{1.5 + load % 3},{load / 100 + load % 3}' for load in range(900, 1200, 5)]
    (folder / "t.csv").write_text("\n".join(["tags,load,age,secs", *lines]))
    mg.experiments.train(
        data=folder / "t.csv", target="secs", out=folder / "run", epochs=(1, 0), progress=False
    )
    return folder


def test_rows_that_may_be_standardised_already_are_never_taken_for_raw(loads):
    run, data = mg.train.load_run(loads / "run"), mg.data.load_table(loads / "t.csv", "secs", validation=0.2)
    raw = data.test.inputs * [c.spread for c in data.columns.inputs] + [c.mean for c in data.columns.inputs]
    for rows in (raw, raw.tolist(), np.float32(raw)):
        assert run.predict(rows) == pytest.approx(run.predict(data.test), rel=1e-4)
    with pytest.raises(ValueError, match=r"predict\(data.test\)"):
        run.predict(data.test.inputs)


def answers(loads, text, decimal=None):
    (loads / "new.csv").write_text(text)
    return answers_by_line(loads / "run", loads / "new.csv", "cpu", target=None, decimal=decimal)


@pytest.mark.parametrize(
    "text",
    [
        'load,age\n"1,000",2\n',
        'tags,load,age\n"1,2","1,000",2\n',
        "load;age\n1.000;2,0\n",
        "load\tage\n1,000\t2.0\n",
        "tags,load,age,secs\naverage,1000,2,\n",
    ],
)
def test_one_row_in_any_dialect_gets_the_same_answer(text, loads):
    assert answers(loads, text) == answers(loads, "load,age\n1000,2\n")


@pytest.mark.parametrize("text", ["load;age\n1.000;2\n", 'load,age\n1.000,"2,0"\n'])
def test_or_else_a_message_that_names_the_flag(text, loads):
    with pytest.raises(ValueError, match="line 2 has '1.000'.*--decimal"):
        answers(loads, text)
    assert answers(loads, text, "comma") == answers(loads, "load,age\n1000,2\n")


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        (",,\nx,1000,2\n,,\n\nx,950,3\n,,\n", [2, 3, 4, 6]),
        ('"\nx",1000,2\ny,950,3\n', [2, 4]),
        (",-,$\nx,1000,2\n", [3]),
        ("x,NA,NA\nx,1000,2\naverage,950,3\n", [2, 3, 4]),
    ],
)
def test_each_row_gets_an_answer_under_its_line(rows, lines, loads):
    assert list(answers(loads, "tags,load,age\n" + rows)) == lines


def test_a_class_is_never_written_as_a_formula():
    assert list(map(as_text, ["=1+1", "@a", "+a", "-", "-1", "a=b"])) == [
        "'=1+1",
        "'@a",
        "'+a",
        "'-",
        "-1",
        "a=b",
    ]
