"""Averaging repeated frames of one scene into a clean image."""

import numpy as np
from scipy.ndimage import gaussian_filter

from napari_hush.image.axes import UNNAMED, planar
from napari_hush.image.image import Image
from napari_hush.image.missing import is_known
from napari_hush.tiling.scheduling import read_now

_COMPARED_EDGE = 512


def frame_axis(image: Image) -> int | None:
    """The axis that would hold repeats. ImageJ saves them as Z unless it is told otherwise."""
    candidates = (
        axis
        for name in ("T", UNNAMED, "Z")
        for axis, found in enumerate(image.axes)
        if found == name and image.data.shape[axis] > 1
    )
    return next(candidates, None)


def compared_part(length: int) -> slice:
    """The middle of a plane's axis, which is enough to tell frames apart."""
    return slice(max((length - _COMPARED_EDGE) // 2, 0), (length + _COMPARED_EDGE) // 2)


def averaged(image: Image) -> Image | None:
    """The mean of the frames, or None if they do not show the same scene."""
    axis = frame_axis(image)
    if axis is None:
        return image
    kept = image.axes[:axis] + image.axes[axis + 1 :]
    # As a C that comes before all other axes, the frames stay first.
    frames = planar(np.moveaxis(image.data, axis, 0), "C" + kept)
    middle = (
        *(length // 2 for length in frames.shape[1:-3]),
        *map(compared_part, frames.shape[-3:-1]),
    )
    pieces = read_now(*(frames[index][middle] for index in (0, len(frames) // 2, -1)))
    first, *later = (np.where(is_known(piece), piece, 0).astype(float) for piece in pieces)
    scene = np.ptp(gaussian_filter(first, (3, 3, 0)))
    for frame in later:
        # A blur removes most of any noise, but little of a change in the scene.
        change = gaussian_filter(frame - first, (3, 3, 0)).std()
        if change > max(0.35 * (frame - first).std(), 0.01 * scene):
            return None
    return Image(image.data.mean(axis, dtype=np.float64), kept)
