"""Files that could be taken for something else. Each is read right, refused, or read with a note."""

import pickle

import numpy as np
import pytest

from minigrad.data import Split, from_arrays, load, pictures
from minigrad.data.readers import parts
from tests.data.files import (
    COLOUR,
    TEST,
    TRAIN,
    cifar_files,
    csv,
    idx,
    idx_files,
    npy,
    npz,
    picture,
    same,
    write,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DIGIT = TRAIN.images[0, 0]
WORDS = [f"{a}_{b}" for a in ("length", "width", "mass", "age") for b in "abcdefghijklmnop"]


def notes(folder, files, **options):
    return "\n".join(load(write(folder, files), **options).notes)


def rows(values, labels, header=()):
    lines = [header] * bool(header) + [[*row, label] for row, label in zip(values, labels, strict=True)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines).encode()


def folders(*names):
    return {f"{name}/{i}.png": picture(DIGIT) for name in names for i in range(3)}


def measurements(count):
    return np.random.default_rng(0).uniform(0, 80, (30, count)).round(1)


def tables():
    species, numbers = ["setosa", "versicolor", "virginica"] * 10, np.arange(30) % 3
    for count in (2, 3, 4, 8, 9, 12, 13, 16, 36):
        x = measurements(count)
        yield {"a.csv": rows(x, species, [*WORDS[:count], "species"])}
        yield {"a.csv": rows(x, species)}
        yield {"a.npz": npz(x=x, y=numbers)}
    yield {"a.csv": rows(measurements(64), numbers, [*WORDS, "label"])}
    yield {"a.csv": rows(measurements(16).astype(int), numbers, [*WORDS[:16], "label"])}
    yield {"train-x-ubyte": idx(measurements(4)), "train-y-ubyte": idx(numbers)}


@pytest.mark.parametrize("files", list(tables()))
def test_a_table_of_measurements_is_never_read_as_pictures(files, tmp_path):
    with pytest.raises(ValueError, match="For tables use minigrad.data.from_arrays"):
        load(write(tmp_path, files))


def test_short_rows_of_whole_numbers_get_a_note_unless_they_are_named_as_pixels(tmp_path):
    small, tiny = (Split(TRAIN.images[:, :, 12:stop, 12:stop], TRAIN.labels) for stop in (16, 14))
    assert "may be a table" in notes(tmp_path, {"a.csv": csv(small, header=False).encode()})
    assert "may be a table" not in notes(tmp_path, {"a.csv": csv(tiny).encode()})
    np.testing.assert_array_equal(load(tmp_path, test=0).train.images, tiny.images)


def as_files(form, images):
    if form == "npz":
        return {"a.npz": npz(x=images, y=TRAIN.labels)}
    if form == "idx":
        header = b"\0\0\x0d" + idx(TRAIN.images[:, 0])[3:16]
        return {"x-ubyte": header + images.astype(">f4").tobytes(), "y-ubyte": idx(TRAIN.labels)}
    if form == "csv":
        return {"a.csv": csv(Split(images, TRAIN.labels)).encode()}
    return {f"{i // 20}/{i:02}.tif": picture(np.float32(image[0]), "TIFF") for i, image in enumerate(images)}


@pytest.mark.parametrize("form", ["npz", "idx", "csv", "pictures"])
class TestPixelsThatAreNotBytes:
    @pytest.mark.parametrize(("white", "black"), [(1.0000001, 0), (1.001, -1e-7), (255.0001, -0.001)])
    def test_rounding_errors_keep_the_full_range(self, form, white, black, tmp_path):
        files = as_files(form, np.float32(black + TRAIN.images / 255 * white))
        np.testing.assert_array_equal(load(write(tmp_path, files), test=0).train.images, TRAIN.images)

    def test_zeros_and_ones_are_black_and_white(self, form, tmp_path):
        ink = TRAIN.images > 127
        data = load(write(tmp_path, as_files(form, ink.astype(int))), test=0)
        np.testing.assert_array_equal(data.train.images, 255 * ink)

    @pytest.mark.parametrize("white", [1.05, 2, 10])
    def test_another_scale_is_refused(self, form, white, tmp_path):
        with pytest.raises(ValueError, match="must be 0 to 255, or 0 to 1"):
            load(write(tmp_path, as_files(form, TRAIN.images / 255 * white)))

    def test_small_whole_numbers_get_a_note(self, form, tmp_path):
        assert "brightest pixel is 15" in notes(tmp_path, as_files(form, TRAIN.images // 16))


def test_cifar_pickles_of_floats_are_scaled_with_a_note(tmp_path):
    batch = {"data": COLOUR.images[50:].reshape(10, -1) / 255 * 1.0000001, "labels": COLOUR.labels[50:]}
    assert "scaled" in notes(tmp_path, cifar_files(2) | {"test_batch": pickle.dumps(batch)})
    same(load(tmp_path), COLOUR[:50], COLOUR[50:])


def test_sixteen_bit_pictures_that_use_few_of_their_bits_are_never_dark_in_silence(tmp_path):
    twelve = {f"{name}/1.png": picture(DIGIT.astype(np.uint16) * 16) for name in "ab"}
    assert "nearly black" in notes(tmp_path, twelve)
    with pytest.raises(ValueError, match="1.png: holds pixels from 0 to 25.*8 bits"):
        load(write(tmp_path, {"a/1.png": picture(DIGIT.astype(np.uint16))}))


@pytest.mark.parametrize("count", [5, 20])
@pytest.mark.parametrize(
    ("name", "form"), [("Image Id", "{}"), ("Nr.", "{}"), ("sample", "10{}"), ("file", "{}.png")]
)
def test_the_ids_of_a_test_file_are_no_labels(name, form, count, tmp_path):
    ids = np.array([form.format(i + 1) for i in range(count)])
    test = csv(Split(TEST.images[:count], ids)).replace("label", name)
    assert "test.csv: has no labels" in notes(
        tmp_path, {"train.csv": csv(TRAIN).encode(), "test.csv": test.encode()}
    )
    same(load(tmp_path), *TRAIN.divide(0.2))


@pytest.mark.parametrize("header", [True, False])
def test_a_test_file_with_one_example_of_each_class_keeps_its_labels(header, tmp_path):
    test = Split(TEST.images[:10], np.arange(10))
    texts = {"train.csv": csv(TRAIN), "test.csv": csv(test, header=header)}
    files = {name: text.replace("label", "class_id").encode() for name, text in texts.items()}
    same(load(write(tmp_path, files)), TRAIN, test)


def test_an_array_of_ids_is_no_array_of_labels(tmp_path):
    arrays = {"x_train": TRAIN.images, "y_train": TRAIN.labels, "x_test": TEST.images[:9]}
    with pytest.raises(ValueError, match="x_test.npy: holds images, but no labels"):
        load(write(tmp_path, {"a.npz": npz(**arrays, test_ids=np.arange(9))}))


@pytest.mark.parametrize(
    ("labels", "note"),
    [
        (2019 + TRAIN.labels % 2, "2,019 of the 2,021 classes have no training example"),
        (1 + TRAIN.labels, "1 of the 11 classes have no training example, such as '0'"),
        (np.arange(40), "may be ids"),
        (np.array(["zero", "ZERO", "zero.", "one"] * 10), "nearly match.*'ZERO', 'zero', 'zero.'"),
        (np.array(["cat", "cats"] * 20), "nearly match"),
        (np.array(["T-shirt", "t shirt"] * 20), "nearly match"),
        (np.array(["café", "cafe"] * 20), "nearly match"),
    ],
)
@pytest.mark.parametrize("form", ["csv", "npz", "arrays"])
def test_suspect_labels_get_a_note(labels, note, form, tmp_path):
    files = {"csv": csv(Split(TRAIN.images, labels)).encode(), "npz": npz(x=TRAIN.images, y=labels)}
    with pytest.warns(UserWarning, match=note):
        if form == "arrays":
            from_arrays(TRAIN.images, labels, test=0)
        else:
            load(write(tmp_path, {f"a.{form}": files[form]}), test=0)


def test_folders_that_nearly_match_get_a_note_and_signs_do_not(tmp_path):
    assert "nearly match" in notes(tmp_path / "a", folders("t-shirt", "t_shirt"))
    assert "nearly match" not in notes(tmp_path / "b", folders("+", "-", "s"))


def test_a_test_part_with_dummy_labels_gets_a_note(tmp_path):
    files = idx_files() | {"t10k-labels-idx1-ubyte": idx(0 * TEST.labels)}
    assert "all of this test part has one label, '0'" in notes(tmp_path, files)


@pytest.mark.parametrize(
    "content",
    [
        picture(np.dstack([0 * DIGIT + 255, DIGIT])),
        picture(np.dstack([0 * DIGIT + 240] * 3 + [DIGIT])),
        picture(np.dstack([DIGIT, 0 * DIGIT])),
        picture(np.uint8(DIGIT > 127) * 255, transparency=0),
        picture(np.uint8(DIGIT > 127) * 255, mode="P", transparency=0),
    ],
    ids=range(5),
)
def test_a_picture_that_vanishes_on_white_is_refused(content, tmp_path):
    with pytest.raises(ValueError, match="1.png: is blank once its transparent ground becomes white"):
        load(write(tmp_path, folders("a", "b") | {"a/1.png": content}))


def test_an_empty_transparent_picture_is_white(tmp_path):
    files = folders("a", "b") | {"a/0.png": picture(np.zeros((28, 28, 2), np.uint8))}
    assert load(write(tmp_path, files), test=0).train.images[0].min() == 255


@pytest.mark.parametrize(
    "files", [idx_files(), {"train.csv": csv(TRAIN).encode(), "test.csv": csv(TEST).encode()}]
)
def test_emnist_is_read_upright_and_its_neighbours_as_stored(files, tmp_path):
    for prefix in ("simplemnist-", "mnist-or-emnist/"):
        same(load(write(tmp_path / prefix[0], {prefix + name: files[name] for name in files})), TRAIN, TEST)
    write(tmp_path / "e", {f"emnist-letters-{name}": content for name, content in files.items()})
    same(load(tmp_path / "e"), *(Split(part.images.swapaxes(2, 3), part.labels) for part in (TRAIN, TEST)))
    upright = pictures.resized(TRAIN.images[0].swapaxes(1, 2), (20, 10))
    np.testing.assert_array_equal(load(tmp_path / "e", resize=(20, 10)).train.images[0], upright)


@pytest.mark.parametrize("row", ["{0},{1},Training", '{0},"{1}",Training', '{0},"[{2}]",a', "{1};{0};a"])
def test_pixels_that_share_one_cell_are_refused_for_that(row, tmp_path):
    lines = ["emotion,pixels,Usage" if "," in row else "pixels;emotion;Usage"]
    for image, label in zip(TRAIN.images.reshape(40, -1).astype(str), TRAIN.labels, strict=True):
        lines.append(row.format(label, " ".join(image), ", ".join(image)))
    with pytest.raises(ValueError, match="fer2013.csv: has all the pixels of an image in one cell"):
        load(write(tmp_path, {"fer2013.csv": "\n".join(lines).encode()}))


@pytest.mark.parametrize("after_label", ["\t", ", "])
def test_a_label_set_apart_from_pixels_with_spaces_is_read(after_label, tmp_path):
    lines = [line.replace(" ", after_label, 1) for line in csv(TRAIN, " ", header=False).splitlines()]
    data = load(write(tmp_path, {"a.csv": "\n".join(lines).encode()}), test=0)
    same(data, TRAIN, TRAIN[:0])


@pytest.mark.parametrize(
    ("names", "classes", "tested"),
    [
        (["train/a/images", "train/b/images", "val/images", "test/images"], ["a", "b"], None),
        (["train/a/images", "train/b/images", "test/a/images", "test/b/images"], ["a", "b"], [0, 1]),
        (["train/a/images", "train/b/images", "test/b/images"], ["a", "b"], [1]),
        (["train/a", "train/b", "test/test"], ["a", "b"], None),
        (["train/a", "train/unknown", "test/unknown"], ["a", "unknown"], [1]),
        (["test tube", "trainers"], ["test tube", "trainers"], None),
        (["train/train/car", "train/train/train", "test/car", "test/train"], ["car", "train"], [0, 1]),
        (["test tube", "train"], ["test tube", "train"], None),
        (["train/test tube", "train/trainers", "test/trainers"], ["test tube", "trainers"], [1]),
        (["training data/train/a", "training data/train/b", "training data/my test/b"], ["a", "b"], [1]),
    ],
)
def test_folders_whose_names_mislead_are_read(names, classes, tested, tmp_path):
    data = load(write(tmp_path, folders(*names)))
    assert data.classes == classes
    if tested is None:
        assert len(data.train) + len(data.test) == 6 and "split off" in "".join(data.notes)
    else:
        assert np.unique(data.test.labels).tolist() == tested
        assert ["has one label" in note for note in data.notes] == [True] * (len(tested) == 1)


@pytest.mark.parametrize(
    "names",
    [
        ("train", "val"),
        ("seg_train", "seg_test"),
        ("Training Images", "test1"),
        ("train/train", "train/test"),
    ],
)
def test_parts_without_classes_are_not_taken_for_classes(names, tmp_path):
    with pytest.raises(ValueError, match="one folder per class"):
        load(write(tmp_path, folders(*names)))


@pytest.mark.parametrize("resize", [None, 28])
def test_too_many_colour_pictures_are_refused_from_their_headers(resize, tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_TOTAL_BYTES", 7 * 784 * 2)
    files = folders("a", "b") | {"a/1.png": picture(DIGIT)[:90], "b/9.png": picture(DIGIT, mode="RGB")[:90]}
    with pytest.raises(ValueError, match="7 images of 3x28x28 are over the limit"):
        load(write(tmp_path, files), resize=resize)


def test_the_limit_counts_all_the_parts_together(tmp_path, monkeypatch):
    files = {"x_train.npy": TRAIN.images, "y_train.npy": TRAIN.labels}
    files |= {"x_test.npy": TEST.images, "y_test.npy": TEST.labels}
    write(tmp_path, {name: npy(array) for name, array in files.items()})
    monkeypatch.setattr(pictures, "MAX_TOTAL_BYTES", 50 * 32 * 32)
    with pytest.raises(ValueError, match="60 images of 1x32x32 are over the limit"):
        load(tmp_path, resize=32)
    monkeypatch.setattr(parts, "MAX_TOTAL_BYTES", 50 * 784)
    with pytest.raises(ValueError, match="the files beside it are over the limit"):
        load(tmp_path)
