"""The playground: a page on this machine where the engine trains live. It needs the `play` extra."""

from minigrad.play.server import serve

__all__ = ["serve"]
