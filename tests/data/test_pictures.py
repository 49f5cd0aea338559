import io
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from minigrad.data import load
from tests.data.files import (
    TRAIN,
    picture,
    picture_files,
    write,
)

pytestmark = pytest.mark.filterwarnings("ignore:there is no test part")
GREY = TRAIN.images[0, 0, 2:26]  # 24 high and 28 wide
COLOUR = np.dstack([GREY, 255 - GREY, GREY // 2])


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


def test_signed_numbers_count_as_sixteen_bits(tmp_path):
    shows(tmp_path, picture(GREY.astype(np.int32) * 257, "TIFF"), GREY)
    for factor in (-257, 2**20):
        with pytest.raises(ValueError, match="65,535"):
            loaded(tmp_path, picture(GREY.astype(np.int32) * factor, "TIFF"))


def test_what_is_transparent_becomes_white(tmp_path):
    ink = np.dstack([np.zeros_like(GREY), GREY])
    np.testing.assert_array_equal(loaded(tmp_path, picture(ink))[0], 255 - GREY)


def exif(*tags):
    """A block of tags, each with a number, a type, a count and four bytes."""
    entries = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)


def turn(orientation):
    return 274, 3, 1, bytes([orientation])


def tiff(samples, **options):
    tifffile.imwrite(buffer := io.BytesIO(), samples, **options)
    return buffer.getvalue()


def shows(tmp_path, content, pixels, within=0):
    expected = np.atleast_3d(pixels).transpose(2, 0, 1)
    np.testing.assert_allclose(loaded(tmp_path, content).astype(int), expected, rtol=0, atol=within)


@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation_is_applied_once(orientation, tmp_path):
    turned = [GREY[:, ::-1], GREY[::-1, ::-1], GREY[::-1], GREY.T, GREY.T[::-1], GREY.T[::-1, ::-1]]
    stored = [GREY, GREY, *turned, GREY.T[:, ::-1], GREY][orientation].copy()
    block, tag = exif(turn(orientation)), (274, "H", 1, orientation)
    shows(tmp_path, picture(stored, exif=block), GREY)
    shows(tmp_path, picture(stored, "JPEG", exif=block, quality=100), GREY, within=2)
    shows(tmp_path, picture(stored, "TIFF", "P", tiffinfo={274: orientation}), GREY)
    shows(tmp_path, tiff(stored * np.uint16(257), extratags=[tag]), GREY)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("block", "turns"),
    [
        (b"Exif\0\0no tags here", 0),
        (exif(turn(6))[:12], 0),
        (exif((282, 2, 2, b"7"), (296, 3, 1, b"\2")), 0),  # the resolution is text
        (exif(turn(6), (282, 2, 3, b"72"), (296, 3, 1, b"\2")), 1),
        (exif((271, 11, 1, b"1234"), turn(6), (34665, 4, 1, b"\xff\xff")), 1),  # a pointer to nowhere
    ],
    ids=range(5),
)
def test_a_broken_tag_spoils_neither_the_picture_nor_its_orientation(kind, block, turns, tmp_path):
    shows(tmp_path, picture(np.rot90(GREY, turns).copy(), kind, exif=block, quality=100), GREY, within=2)


@pytest.mark.parametrize("block", [b"\xedPhotoshop 3.0\08BIM\4\4", b"\xe2MPF\0II*\0"])
def test_other_broken_blocks_of_a_jpeg_are_passed_over(block, tmp_path):
    sound = picture(GREY, "JPEG", quality=100)
    head = b"\xff" + block[:1] + (len(block) + 1).to_bytes(2)
    shows(tmp_path, sound[:2] + head + block[1:] + sound[2:], GREY, within=2)


def test_the_main_picture_is_read_of_several(tmp_path):
    more = {"save_all": True, "append_images": [Image.new("L", (4, 4))], "quality": 100}
    shows(tmp_path, picture(np.rot90(GREY).copy(), "MPO", exif=exif(turn(6)), **more), GREY, within=2)
    with tifffile.TiffWriter(buffer := io.BytesIO()) as pages:
        pages.write(GREY[::4, ::4], subfiletype=1)  # a thumbnail
        pages.write(GREY)
    shows(tmp_path, buffer.getvalue(), GREY)


@pytest.mark.parametrize(("order", "compression"), [("<", None), (">", "lzw")])
@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("u4", 2**32 - 1), ("f4", 1)])
def test_a_tiff_of_any_depth_and_layout(dtype, white, order, compression, tmp_path):
    def stored(pixels, **options):
        samples = (pixels.astype(float) * white / 255).astype(dtype)
        return tiff(samples, byteorder=order, compression=compression, **options)

    shows(tmp_path, stored(255 - GREY, photometric="miniswhite"), GREY)
    shows(tmp_path, stored(COLOUR.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"), COLOUR)
    shows(tmp_path, stored(np.dstack([255 - COLOUR, 0 * GREY]), photometric="separated"), COLOUR)
    white_at_half = np.dstack([GREY // 2, np.full_like(GREY, 128)])
    shows(tmp_path, stored(white_at_half, extrasamples=["assocalpha"]), 127 + GREY // 2, within=1)
    shows(tmp_path, stored(white_at_half, extrasamples=["unassalpha"]), 127 + GREY // 4, within=1)
    shows(tmp_path, stored(white_at_half, extrasamples=["unspecified"], planarconfig="contig"), GREY // 2)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [4, 10, 12, 14])
def test_white_follows_the_bits_of_a_packed_tiff(bits, order, tmp_path):
    samples = np.rint(GREY / 255 * (2**bits - 1)).astype(int)
    packed = np.packbits(samples[..., None] >> np.arange(bits)[::-1] & 1).tobytes()
    tags = {256: 28, 257: 24, 258: bits, 262: 1, 273: 8, 278: 24, 279: len(packed)}
    head = {"<": b"II", ">": b"MM"}[order] + struct.pack(f"{order}HI", 42, 8 + len(packed))
    entries = b"".join(struct.pack(f"{order}HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    content = head + packed + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)
    shows(tmp_path, content, GREY, within=255 // 2**bits)


def test_a_transparent_value_of_sixteen_bits_becomes_white(tmp_path):
    shows(tmp_path, picture(GREY * np.uint16(257), transparency=0), np.where(GREY, GREY, 255))


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_colour_profile_is_applied_unless_it_is_broken(kind, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    shows(tmp_path, picture(COLOUR, kind, icc_profile=swapped), COLOUR[..., ::-1], within=1)
    shows(tmp_path, picture(COLOUR, kind, icc_profile=srgb), COLOUR)
    shows(tmp_path, picture(COLOUR, kind, icc_profile=srgb[:100]), COLOUR)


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
    "content",
    [b"", b"<html>404</html>", picture(GREY)[:90], picture(GREY, "JPEG")[:-80], tiff(GREY)[:-80], b"II*\0"],
    ids=range(6),
)
def test_a_broken_picture_is_named(content, tmp_path):
    with pytest.raises(ValueError, match=r"a.1\.png: "):
        loaded(tmp_path, content)
