"""Sliding a window over a block of an image, with no padded copy."""

from minigrad.ops.windows import Slide


def overlap(
    slide: Slide, tap: int, windows: slice | None = None, pixels: slice | None = None
) -> tuple[slice, slice]:
    """Which of `windows` read one of `pixels` at a tap, and the pixels that they read.

    Both default to all, and both results count from the image's start.
    """
    windows, pixels = windows or slice(0, slide.out), pixels or slice(0, slide.size)
    offset = tap * slide.dilation - slide.padding
    start = max(windows.start, -((offset - pixels.start) // slide.stride))
    stop = min(windows.stop, (pixels.stop - 1 - offset) // slide.stride + 1)
    if stop <= start:
        return slice(windows.start, windows.start), slice(pixels.start, pixels.start)
    read = slice(start * slide.stride + offset, (stop - 1) * slide.stride + offset + 1, slide.stride)
    return slice(start, stop), read


def shifted(run: slice, origin: int) -> slice:
    """The same run, counted from `origin`."""
    return slice(run.start - origin, run.stop - origin, run.step)
