"""A file that is not UTF is read in one named code page, and whatever is said of it names that page."""

import pytest

import minigrad as mg
from minigrad.experiments import predict_table


def write(path, header, towns, page):
    rows = "".join(f"{towns[i % len(towns)]},{100 * (i % len(towns)) + i % 7 / 8}\n" for i in range(60))
    path.write_bytes(f"{header}\n{rows}".encode(page))
    return path


@pytest.mark.parametrize(
    ("page", "header", "town"),
    [("gbk", "水果,重量", "苹果"), ("cp1251", "город,цена", "Тверь"), ("cp1250", "obec,měr", "Brno")],
)
def test_a_garbled_name_is_blamed_on_the_encoding(page, header, town, tmp_path):
    file, target = write(tmp_path / "t.csv", header, [town, "x"], page), header.split(",")[1]
    with pytest.raises(ValueError, match="read as cp1252.*--encoding"):
        mg.data.load_table(file, target)
    data = mg.data.load_table(file, target, encoding=page)
    assert town in data.columns.inputs[0].categories and not data.notes


def test_a_file_that_works_still_shows_a_word_as_it_was_read(tmp_path):
    with pytest.warns(UserWarning, match="read as cp1252, which gives 'Plzeò'.*--encoding"):
        mg.data.load_table(write(tmp_path / "t.csv", "town,y", ["Brno", "Plzeň"], "cp1250"), "y")


def test_bytes_that_the_page_lacks_are_refused(tmp_path):
    file = write(tmp_path / "t.csv", "town,y", ["Brno", "Kroměříž ť"], "cp1250")
    with pytest.raises(ValueError, match="bytes that are no text.*cp1252.*--encoding"):
        mg.data.load_table(file, "y")
    for wrong in ("klingon", "hex"):
        with pytest.raises(ValueError, match="--encoding must name one"):
            mg.data.load_table(file, "y", encoding=wrong)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("given", [None, "cp1250"])
def test_predict_reads_as_training_did(given, tmp_path):
    file = write(tmp_path / "t.csv", "town,y", ["Brno", "Plzeň", "#Zlín"], "cp1250")
    options = {"target": "y", "encoding": given, "epochs": [15], "progress": False}
    mg.experiments.train(data=file, out=tmp_path / "run", **options)
    for page in ["cp1250", "utf-8", "utf-16"][: 3 if given else 1]:
        (tmp_path / "new.csv").write_bytes("town\n#Zlín\nPlzeň\n#Zlín\n".encode(page))
        assert predict_table(tmp_path / "run", tmp_path / "new.csv") == pytest.approx([200, 100, 200], abs=15)
