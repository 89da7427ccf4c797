"""Structured noise: offsets of rows and columns, electrical ripple, and a raw colour mosaic."""

from napari_hush.noise.patterns.finding import find_patterns
from napari_hush.noise.patterns.model import EACH_LINE, WIDEST_REACH, Patterns
from napari_hush.noise.patterns.mosaic import is_mosaic, share_of_room
from napari_hush.noise.patterns.removal import without_patterns

__all__ = [
    "EACH_LINE",
    "WIDEST_REACH",
    "Patterns",
    "find_patterns",
    "is_mosaic",
    "share_of_room",
    "without_patterns",
]
