"""Picture files as arrays: upright, in grey or RGB, and of one size."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.data.sources import DAMAGE, MAX_TOTAL_BYTES, BadData, File

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_FAINT = 32  # a difference in brightness, of 255, below which a picture shows next to nothing


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    """The picture, of which only the header is decoded so far."""
    from PIL import Image

    if file.kind != "picture":
        raise file.not_what_it_should_be(f"a picture ({', '.join(_FORMATS)})")
    content = file.read()
    try:
        with warnings.catch_warnings(action="ignore"):  # about damaged tags; Pillow refuses huge sizes itself
            yield Image.open(io.BytesIO(content), formats=_FORMATS)
    except BadData:
        raise
    except (*DAMAGE, SyntaxError, TypeError, Image.DecompressionBombError) as error:
        cause = "no picture can be read from it" if isinstance(error, Image.UnidentifiedImageError) else error
        raise file.error(f"is cut short, damaged or too large ({cause})") from error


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
        image = _grey_or_rgb(ImageOps.exif_transpose(image), file)
    if channels is not None:
        image = image.convert("L" if channels == 1 else "RGB")
    pixels = np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)
    return pixels if size is None else resized(pixels, size)


def _grey_or_rgb(image: Any, file: File) -> Any:
    from PIL import Image

    if image.mode == "F":  # Pillow's own conversion would round floats, and clip 16 bits at 255
        return Image.fromarray(as_pixels(np.asarray(image, np.float64), file, []))
    if image.mode.startswith("I"):
        low, high = np.min(image), np.max(image)
        if low < 0 or high > 65535 or 0 < high <= 255:
            raise file.error(f"holds pixels from {low} to {high}, but white is 65,535; save it with 8 bits")
        return Image.fromarray(np.rint(np.asarray(image) * (255 / 65535)).astype(np.uint8))
    grey, indexed = image.mode in ("1", "L", "LA"), image.mode in ("P", "PA")
    if ("A" in image.getbands() and image.mode != "LAB") or "transparency" in image.info:
        drawn = image.convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), drawn)
        if np.min(image) > 255 - _FAINT and np.ptp(drawn, axis=(0, 1)).max() >= _FAINT:
            raise file.error("is blank once its transparent ground becomes white; save it on a dark ground")
    image = image.convert("L" if grey else "RGB")
    return image.convert("L") if indexed and not np.ptp(np.asarray(image), axis=2).any() else image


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
