"""Picture files as arrays, as a viewer shows them: upright, in grey or sRGB, and of one size.

Pixels must be sound. A tag that cannot be read is passed over.
"""

import functools
import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.data.sources import MAX_TOTAL_BYTES, BadData, File
from minigrad.guards.arguments import UsageError

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_FAINT = 32  # a difference in brightness, of 255, below which a picture shows next to nothing
_ORIENTATION = 274  # the tag's number, in EXIF and TIFF alike
_TIFF_MODES = {0: "L", 1: "L", 2: "RGB", 5: "CMYK"}  # by the tag PhotometricInterpretation
_TIFF_JPEG = (6, 7)  # values of the tag Compression


def is_colour(file: File) -> bool:
    """The header tells, except that a picture with a palette may use only its greys."""
    with _opened(file) as image:
        mode = image.mode
    if mode in ("P", "PA"):
        return len(decode(file)) == 3
    return mode not in ("1", "L", "LA", "F") and not mode.startswith("I")


def decode(file: File, size: Sequence[int] | None = None, channels: int | None = None) -> Array:
    """uint8 (C, H, W), turned as its EXIF tag says. What is transparent becomes white."""
    from PIL import ImageOps

    with _opened(file) as image:
        image.load()
        with suppress(Exception):  # broken tags. In place, it turns the pixels before it rewrites the tags
            ImageOps.exif_transpose(image, in_place=True)
        image = _in_srgb(_without_depth_or_alpha(image, file), image.info.get("icc_profile"))
    if channels is not None:
        image = image.convert("L" if channels == 1 else "RGB")
    pixels = np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)
    return pixels if size is None else resized(pixels, size)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    """The picture. Pillow decodes its pixels at their first use."""
    from PIL import Image

    if file.kind != "picture":
        raise file.not_what_it_should_be(f"a picture ({', '.join(_FORMATS)})")
    content = file.read()
    try:
        with warnings.catch_warnings(action="ignore"):  # about damaged tags; Pillow refuses huge sizes itself
            if content.startswith((b"II", b"MM")):
                yield _tiff(content, file)
            elif content.startswith(b"\xff\xd8"):
                yield _jpeg(content)
            else:
                yield Image.open(io.BytesIO(content), formats=_FORMATS)
    except BadData:
        raise
    except Exception as error:  # a decoder may raise anything on a damaged file
        cause = "no picture can be read from it" if isinstance(error, Image.UnidentifiedImageError) else error
        raise file.error(f"is cut short, damaged or too large ({cause})") from error


def _jpeg(content: bytes) -> Any:
    """Pillow would parse the blocks of tags as it opens the file, and give up on an odd one."""
    from PIL import Image

    kept, exif, start = [content[:2]], b"", 2
    while b"\xff\xc0" <= content[start : start + 2] < b"\xff\xff" and content[start + 1] != 0xDA:  # pixels
        end = start + 2 + int.from_bytes(content[start + 2 : start + 4])  # a marker, a length, and the block
        if content.startswith(b"Exif\0", start + 4):
            exif = exif or content[start + 4 : end]
        elif not content.startswith((b"MPF\0", b"Photoshop"), start + 4):
            kept.append(content[start:end])
        start = end
    image = Image.open(io.BytesIO(b"".join([*kept, content[start:]])), formats=["JPEG"])
    image.info["exif"] = exif
    return image


def _tiff(content: bytes, file: File) -> Any:
    """The first page that is no thumbnail. tifffile reads plain samples, since Pillow knows few depths."""
    import tifffile
    from PIL import Image

    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        pages = (page.aspage() for page in tiff.pages)
        page = next((page for page in pages if not page.is_reduced), tiff.pages.first)
        mode = _TIFF_MODES.get(page.photometric)
        if not mode or page.bitspersample == 1 or page.compression in _TIFF_JPEG:  # a palette, a fax, YCbCr
            opened = Image.open(io.BytesIO(content), formats=["TIFF"])
            opened.seek(page.index)
            return opened
        if math.prod(page.shaped) > 8 * (Image.MAX_IMAGE_PIXELS or math.inf):  # Pillow's limit, for 4 samples
            raise UsageError(f"it has {math.prod(page.shaped):,} samples")
        samples = np.dstack(list(page.asarray(squeeze=False)[:, 0]))  # (planes, H, W, C) -> (H, W, all)
        tags = {number: page.tags.valueof(number) for number in (262, _ORIENTATION)}
        profile = page.iccprofile
    white = 2 ** min(page.bitspersample, 16 if samples.dtype.kind == "i" else 64) - 1
    bands = _eight_bits(samples[..., : len(mode)], white, file)
    if tags[262] == 0:  # white is zero
        bands = 255 - bands
    if samples.shape[2] > len(mode) and mode != "CMYK" and page.extrasamples[:1] != (0,):
        bands = np.dstack([bands, _eight_bits(samples[..., len(mode), None], white, file)])
        mode += "a" if page.extrasamples[:1] == (1,) else "A"  # "a": the colours are multiplied by it
    image = Image.frombytes(mode, bands.shape[1::-1], bands.tobytes()).convert(mode.upper())
    image.getexif()[_ORIENTATION], image.info["icc_profile"] = tags[_ORIENTATION], profile
    return image


def _without_depth_or_alpha(image: Any, file: File) -> Any:
    """In grey, RGB or CMYK, with 8 bits each."""
    from PIL import Image

    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would round floats, and clip at 255
        samples = np.atleast_3d(np.asarray(image))
        clear = samples == image.info.get("transparency", np.nan)
        return Image.fromarray(np.where(clear, np.uint8(255), _eight_bits(samples, 65535, file))[..., 0])
    grey, indexed = image.mode in ("1", "L", "LA"), image.mode in ("P", "PA")
    if image.has_transparency_data:
        drawn = image.convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), drawn)
        if np.min(image) > 255 - _FAINT and np.ptp(drawn, axis=(0, 1)).max() >= _FAINT:
            raise file.error("is blank once its transparent ground becomes white; save it on a dark ground")
    image = image.convert("L" if grey else "CMYK" if image.mode == "CMYK" else "RGB")
    return image.convert("L") if indexed and not np.ptp(np.asarray(image), axis=2).any() else image


def _eight_bits(samples: Array, white: int, file: File) -> Array:
    """(H, W, C) whole numbers from 0 to `white`, or floats, as uint8."""
    if samples.dtype.kind == "f":
        return as_pixels(samples.astype(np.float64), file, [])
    low, high = int(samples.min()), int(samples.max())
    if low < 0 or high > white or (samples.shape[2] == 1 and 0 < 257 * high <= white):
        raise file.error(f"holds pixels from {low} to {high}, but white is {white:,}; save it with 8 bits")
    return samples.astype(np.uint8) if white == 255 else np.rint(samples * (255 / white)).astype(np.uint8)


def _in_srgb(image: Any, profile: Any) -> Any:
    """In grey or RGB. An ICC profile says which colours the numbers stand for."""
    mode = "L" if image.mode == "L" else "RGB"
    with suppress(Exception):  # the profile is broken, or for another kind of picture
        if profile and (transform := _to_srgb(profile, image.mode)):
            image = transform.apply(image)
    return image.convert(mode)


@functools.lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """None for a profile that is sRGB itself, where a transform would only add rounding."""
    from PIL import ImageCms

    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    if ImageCms.getProfileDescription(source).startswith("sRGB"):
        return None
    return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")


def as_pixels(array: Array, file: File, notes: list[str]) -> Array:
    """uint8 from numbers that run from 0 to 255, or from 0 to 1, give or take their rounding."""
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise file.error("holds pixels that are not numbers")
    low, high = float(array.min()), float(array.max())
    scale = 255.0 if 0 < 255 * high < 255.5 else 1.0
    lost_by_rounding = scale == 1 and high < _FAINT and (array % 1).any()
    if low * scale < -0.5 or high >= 255.5 or lost_by_rounding:
        raise file.error(
            f"holds pixels from {low:g} to {high:g}, but they must be 0 to 255, or 0 to 1. "
            "For other numbers use minigrad.data.from_arrays"
        )
    if scale > 1:
        notes.append(f"{file.label}: pixels from 0 to 1 were scaled to 0 to 255")
        array = array * scale
    return np.rint(array).astype(np.uint8)


def notes_on_brightness(images: Array, file: File) -> list[str]:
    if (high := images.max()) >= _FAINT:
        return []
    return [f"{file.label}: looks nearly black, since the brightest pixel is {high} and white is 255"]


def resized(pixels: Array, size: Sequence[int]) -> Array:
    """(C, H, W) stretched to `size`, (height, width), with the pixels averaged when it shrinks."""
    from PIL import Image

    if pixels.shape[1:] == tuple(size):
        return pixels
    planes = [Image.fromarray(p).resize((size[1], size[0]), Image.Resampling.BILINEAR) for p in pixels]
    return np.array(planes)


def check_room(label: str, count: int, shape: Sequence[int]) -> None:
    if count * int(np.prod(shape, dtype=object)) > MAX_TOTAL_BYTES:
        raise BadData(
            f"{label}: {count:,} images of {'x'.join(map(str, shape))} are over the limit of "
            f"{MAX_TOTAL_BYTES:,} bytes; make them smaller with data.resize"
        )
