import numpy as np
import pytest
from PIL import Image

from minigrad.data import load
from tests.data.files import (
    TRAIN,
    picture,
    picture_files,
    write,
)

pytestmark = pytest.mark.filterwarnings("ignore:there is no test part")
GREY = TRAIN.images[0, 0, 2:26]  # 24 high and 28 wide


def loaded(tmp_path, content, **options):
    """The picture, read as one of a folder."""
    return load(
        write(tmp_path, {"a/1.png": content, "b/1.png": picture(GREY)}), test=0, **options
    ).train.images[0]


@pytest.mark.parametrize(
    ("mode", "channels"), [("L", 1), ("LA", 1), ("P", 1), ("RGB", 3), ("RGBA", 3), ("CMYK", 3)]
)
def test_mixed_modes_keep_their_brightness(mode, channels, tmp_path):
    np.testing.assert_array_equal(loaded(tmp_path, picture(GREY, "TIFF", mode)), [GREY] * channels)


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    np.testing.assert_array_equal(loaded(tmp_path, picture(GREY.astype(np.uint16) * 257))[0], GREY)


def test_what_is_transparent_becomes_white(tmp_path):
    ink = np.dstack([np.zeros_like(GREY), GREY])
    np.testing.assert_array_equal(loaded(tmp_path, picture(ink))[0], 255 - GREY)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown turned clockwise
    np.testing.assert_array_equal(loaded(tmp_path, picture(np.rot90(GREY).copy(), exif=exif))[0], GREY)


def test_mixed_sizes_name_the_odd_file_until_they_are_resized(tmp_path):
    write(
        tmp_path, picture_files() | {"train/0/000-big.jpg": picture(np.zeros((50, 70, 3), np.uint8), "JPEG")}
    )
    with pytest.raises(
        ValueError, match="000-big.jpg: is 70 wide and 50 high, but the others are 28 by 28.*data.resize"
    ):
        load(tmp_path)
    assert load(tmp_path, resize=(12, 16)).train.images.shape == (41, 3, 12, 16)


def test_a_class_missing_from_the_test_part_does_not_shift_the_labels(tmp_path):
    names = ["train/Cat", "train/dog", "train/train", "test/TRAIN", "val/cat"]
    data = load(write(tmp_path, {f"{name}/1.png": picture(GREY) for name in names}))
    assert data.classes == ["Cat", "dog", "train"]
    assert (data.test.labels.tolist(), data.validation.labels.tolist()) == ([2], [0])


def test_unlabelled_test_pictures_are_noted_and_left_out(tmp_path):
    write(
        tmp_path, {f"{name}.png": picture(GREY) for name in ["train/a/1", "train/a/2", "train/b/1", "test/1"]}
    )
    with pytest.warns(UserWarning, match="in no class's folder.*test/1.png".replace("/", ".")):
        assert sum(map(len, load(tmp_path).parts().values())) == 3


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["train/a/1", "train/b/1", "test/c/1"], "class 'c', which the training part lacks"),
        (["train/1", "test/1"], "one folder per class"),
        (["docs/figure", "data/a/1", "data/b/1"], "too deep"),
    ],
)
def test_a_layout_that_could_be_misread_is_refused(names, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        load(write(tmp_path, {f"{name}.png": picture(GREY) for name in names}))


@pytest.mark.parametrize(
    "content", [b"", b"<html>404</html>", picture(GREY)[:90], picture(GREY, "JPEG")[:-80]], ids=range(4)
)
def test_a_broken_picture_is_named(content, tmp_path):
    with pytest.raises(ValueError, match=r"a.1\.png: "):
        loaded(tmp_path, content)
