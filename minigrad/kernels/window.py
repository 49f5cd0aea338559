"""The geometry of a window that slides over an image, shared by convolution and pooling."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Slide:
    """How a window moves along one axis of `size` pixels."""

    size: int
    kernel: int
    stride: int = 1
    padding: int = 0
    dilation: int = 1
    ceil_mode: bool = False

    @property
    def span(self) -> int:
        """The pixels from a window's first tap to its last."""
        return self.dilation * (self.kernel - 1) + 1

    @property
    def out(self) -> int:
        """The number of windows. `ceil_mode` adds a partial one, if that starts inside the image."""
        room = self.size + 2 * self.padding - self.span
        if not self.ceil_mode:
            return room // self.stride + 1
        return min(-(-room // self.stride), (self.size + self.padding - 1) // self.stride) + 1

    @property
    def margins(self) -> tuple[int, int]:
        """The padding before and after the image that makes every window whole."""
        return self.padding, max(
            self.padding, (self.out - 1) * self.stride + self.span - self.size - self.padding
        )

    def tap(self, tap: int) -> slice:
        """The pixels of the *padded* image that all windows read at one tap."""
        first = tap * self.dilation
        return slice(first, first + (self.out - 1) * self.stride + 1, self.stride)

    def overlap(
        self, tap: int, windows: slice | None = None, pixels: slice | None = None
    ) -> tuple[slice, slice]:
        """Which of `windows` read one of `pixels` at a tap, and the pixels that they read.

        This needs no padded copy. Both default to all, and both results count from the image's start.
        """
        windows, pixels = windows or slice(0, self.out), pixels or slice(0, self.size)
        offset = tap * self.dilation - self.padding
        start = max(windows.start, -((offset - pixels.start) // self.stride))
        stop = min(windows.stop, (pixels.stop - 1 - offset) // self.stride + 1)
        if stop <= start:
            return slice(windows.start, windows.start), slice(pixels.start, pixels.start)
        read = slice(start * self.stride + offset, (stop - 1) * self.stride + offset + 1, self.stride)
        return slice(start, stop), read


def shifted(run: slice, origin: int) -> slice:
    """The same run, counted from `origin`."""
    return slice(run.start - origin, run.stop - origin, run.step)
