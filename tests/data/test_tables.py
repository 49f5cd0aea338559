import numpy as np
import pytest

from minigrad.data import Split, load
from tests.data.files import (
    TEST,
    TRAIN,
    csv,
    same,
    write,
)


def lines(change):
    return lambda part: "".join(change(i, line) + "\n" for i, line in enumerate(csv(part).splitlines()))


SAVED_AS = {
    "no header": lambda part: csv(part, header=False),
    "label last": lambda part: csv(part, last=True),
    "label last, no header": lambda part: csv(part, last=True, header=False),
    "semicolons": lambda part: csv(part, ";"),
    "tabs": lambda part: csv(part, "\t"),
    "spaces": lambda part: csv(part, "  ", header=False),
    "comma and space": lambda part: csv(part, ", "),
    "floats": lambda part: csv(part, form="{:.18e}".format),
    "decimal commas": lambda part: csv(part, ";", form="{},0".format),
    "quotes": lambda part: csv(part, form='"{}"'.format),
    "crlf": lambda part: csv(part).replace("\n", "\r\n"),
    "cr": lambda part: csv(part).replace("\n", "\r"),
    "bom": lambda part: "\ufeff" + csv(part, header=False),
    "utf-16": lambda part: csv(part, "\t").encode("utf-16"),
    "title": lambda part: "MNIST, exported 2024\n\n" + csv(part),
    "title, no header": lambda part: "Digits" + "," * 784 + "\n" + csv(part, header=False),
    "excel's separator line": lambda part: "sep=;\n" + csv(part, ";"),
    "empty rows": lambda part: csv(part).replace("\n", "\n\n" + "," * 784 + "\n"),
    "upper case": lambda part: csv(part).upper(),
    "no last newline": lambda part: csv(part).rstrip(),
    "trailing separator": lines(lambda i, line: line + ","),
    "pandas' index": lines(lambda i, line: f"{i - 1 if i else ''},{line}"),
    "pandas' numbered header": lambda part: ",".join(map(str, range(785))) + "\n" + csv(part, header=False),
    "another name for the label": lambda part: csv(part, last=True).replace("label", "ziffer"),
    "columns in another order": lines(lambda i, line: ",".join(line.split(",")[::-1])),
    "a column of remarks": lines(lambda i, line: line + (",checked" if i else ",remark")),
    "a row of units": lambda part: csv(part).replace("\n", "\ndigit" + ",grey" * 784 + "\n", 1),
    "comments": lambda part: "```\n" + csv(part) + "# the end\n```\n",
    "header twice": lambda part: csv(part[:5]) + csv(part[5:]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", SAVED_AS)
def test_a_table_as_people_save_it_equals_the_idx_files(way, tmp_path):
    texts = {"train.csv": SAVED_AS[way](TRAIN), "test.csv": SAVED_AS[way](TEST)}
    same(
        load(write(tmp_path, {name: t if isinstance(t, bytes) else t.encode() for name, t in texts.items()}))
    )


def test_kaggles_test_file_has_no_labels_so_a_part_is_split_off(tmp_path):
    unlabelled = "".join(line.partition(",")[2] + "\n" for line in csv(TEST).splitlines())
    write(
        tmp_path,
        {
            "train.csv": csv(TRAIN).encode(),
            "test.csv": unlabelled.encode(),
            "sample_submission.csv": b"ImageId,Label\n1,0\n",
        },
    )
    with pytest.warns(UserWarning) as caught:
        same(load(tmp_path), *TRAIN.divide(0.2))
    assert "test.csv: has no labels" in str(caught[0].message)


@pytest.mark.filterwarnings("ignore:there is no test part")
def test_labels_may_be_names(tmp_path):
    named = Split(TRAIN.images, np.array(["café", "T shirt"])[TRAIN.labels % 2])
    data = load(write(tmp_path, {"a.csv": csv(named, header=False, last=True).encode("cp1252")}), test=0)
    assert data.classes == ["café", "T shirt"] and (data.train.labels == TRAIN.labels % 2).all()


@pytest.mark.filterwarnings("ignore:there is no test part")
@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_the_order_of_colours_is_found(axes, tmp_path):
    images = np.concatenate([TRAIN.images, 255 - TRAIN.images, TRAIN.images // 2], axis=1)
    write(tmp_path, {"a.csv": csv(Split(images.transpose(axes), TRAIN.labels)).encode()})
    with pytest.warns(UserWarning, match="colours were read"):
        np.testing.assert_array_equal(load(tmp_path, test=0).train.images, images)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (csv(TRAIN)[:-700], "line 41 has .* cut short"),
        (csv(TRAIN).replace("\n", "\n1,2,3,4,5\n", 1), "line 2 has 5 values"),
        (csv(TRAIN).replace(",0,", ",,", 1), "line 2, column 2 holds ''"),
        (csv(TRAIN).replace(",0,", ",nan,", 1), "line 2, column 2 holds 'nan'"),
        (csv(TRAIN).replace(",0,", ",300,", 1), "pixels from 0 to 300"),
        (csv(TRAIN).replace("\n7,", "\n-7,", 1), "the label -7"),
        (csv(TRAIN).replace("\n7,", "\n,", 1), "has no label"),
        (csv(TRAIN).replace("\n7,", "\nseven,", 1), "holds 'seven'"),
        (csv(TRAIN).replace("\n7,", "\n#DIV/0!,", 1), "holds '#DIV/0!'"),
        (csv(TRAIN).replace("\n7,", '\n"a\nb",', 1), "holds 'a b'"),
        (csv(TRAIN).replace("\n7,", '\n"a,', 1), "quotation mark"),
        (csv(TRAIN).splitlines()[0], "no rows of numbers"),
        (
            csv(
                Split(0 * TRAIN.images + TRAIN.labels[::-1, None, None, None], TRAIN.labels),
                header=False,
            ),
            "first or the last",
        ),
        (csv(Split(TRAIN.images[..., :20], TRAIN.labels)), "561 columns"),
        ("01" * 50_000 + "x", "no rows of numbers"),
    ],
    ids=range(15),
)
def test_what_is_wrong_or_ambiguous_is_named(text, cause, tmp_path):
    with pytest.raises(ValueError, match=f"a.csv: .*{cause}"):
        load(write(tmp_path, {"a.csv": text.encode()}) / "a.csv")
