"""Picture files as arrays: upright, in grey or RGB, and of one size."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad.backend import Array
from minigrad.data.sources import DAMAGE, MAX_TOTAL_BYTES, BadData, File

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")


def decode(file: File, size: Sequence[int] | None = None, channels: int | None = None) -> Array:
    """uint8 (C, H, W), turned as its EXIF tag says. What is transparent becomes white."""
    from PIL import Image, ImageOps

    if file.kind != "picture":
        raise file.not_what_it_should_be(f"a picture ({', '.join(_FORMATS)})")
    content = file.read()
    try:
        with warnings.catch_warnings(action="ignore"):  # about damaged tags; Pillow refuses huge sizes itself
            image = _grey_or_rgb(ImageOps.exif_transpose(Image.open(io.BytesIO(content), formats=_FORMATS)))
    except (*DAMAGE, SyntaxError, TypeError, Image.DecompressionBombError) as error:
        cause = "no picture can be read from it" if isinstance(error, Image.UnidentifiedImageError) else error
        raise file.error(f"is cut short, damaged or too large ({cause})") from error
    if channels is not None:
        image = image.convert("L" if channels == 1 else "RGB")
    pixels = np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)
    return pixels if size is None else resized(pixels, size)


def _grey_or_rgb(image: Any) -> Any:
    from PIL import Image

    if image.mode.startswith("I") or image.mode == "F":  # converting these would clip them at 255
        values = np.asarray(image, np.float64)
        white = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        if not 0 <= values.min() <= values.max() <= white:
            raise ValueError(f"its values run from {values.min():g} to {values.max():g}")
        return Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
    grey, indexed = image.mode in ("1", "L", "LA"), image.mode in ("P", "PA")
    if ("A" in image.getbands() and image.mode != "LAB") or "transparency" in image.info:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L" if grey else "RGB")
    return image.convert("L") if indexed and not np.ptp(np.asarray(image), axis=2).any() else image


def resized(pixels: Array, size: Sequence[int]) -> Array:
    """(C, H, W) stretched to `size`, (height, width), with the pixels averaged when it shrinks."""
    from PIL import Image

    if pixels.shape[1:] == tuple(size):
        return pixels
    planes = (
        Image.fromarray(plane).resize((size[1], size[0]), Image.Resampling.BILINEAR) for plane in pixels
    )
    return np.stack([np.asarray(plane) for plane in planes])


def check_room(label: str, count: int, shape: Sequence[int]) -> None:
    if count * int(np.prod(shape, dtype=object)) > MAX_TOTAL_BYTES:
        raise BadData(
            f"{label}: {count:,} images of {'x'.join(map(str, shape))} are over the limit of "
            f"{MAX_TOTAL_BYTES:,} bytes; make them smaller with data.resize"
        )
