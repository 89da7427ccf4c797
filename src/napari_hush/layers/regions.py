"""Labels and Shapes layers as the regions of an image, and found regions as a layer.

Layers count where the viewer shows them. Shapes may overlap, hold for all frames and channels in
their own Z, and are named by their feature `name`.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer, Shapes
from skimage.draw import line_nd, polygon

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.image.arrays import as_array
from napari_hush.image.image import Image
from napari_hush.layers.snapshot import Snapshot
from napari_hush.quality.regions.outlines import (
    SURROUNDINGS,
    Outlines,
    RegionMask,
    time_axis,
    whole,
)

#: In a found layer's metadata, it holds the identity of the layer that the regions belong to.
FOUND_FOR = "hush regions of"
_PLACING = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
_ELLIPSE_CORNERS = 64


def outlines_of(regions: Layer, layer: ImageLayer | None, image: Image) -> Outlines:
    """Where the viewer shows them on the image's layer, or else pixel for pixel.

    Only the main thread may call it.
    """
    if isinstance(regions, Shapes):
        patches = list(_shapes(regions, _to_pixels(regions, layer), image))
        names = regions.features.get("name", [])
        return Outlines(
            patches, {n: name for n, name in enumerate(names, 1) if name and isinstance(name, str)}
        )
    if not isinstance(regions, Labels):
        raise HushError(f"{regions.name!r} is neither a Labels nor a Shapes layer. Choose one.")
    labels = as_array(regions.data[0] if regions.multiscale else regions.data)
    if layer is None:
        return Outlines.of_array(labels, image)
    matrix = _to_pixels(regions, layer)
    count = len(matrix) - 1
    steps = np.diag(matrix)[:-1]
    if not np.allclose(matrix[:-1, :-1], np.diag(steps), atol=1e-6 * np.abs(steps).max()):
        raise HushError(f"{regions.name!r} is turned against the image. Give it the same rotation.")
    # napari gives a new layer the axes of all layers, of which the image may lack some.
    while labels.ndim > count:
        labels = labels.max(0)
    first, window = layer.ndim - count, list(whole(image))
    for axis, (step, shift) in enumerate(zip(steps, matrix[:-1, -1], strict=True)):
        nearest = np.floor((np.arange(image.shape[first + axis]) - shift) / step + 0.5).astype(int)
        covered = np.flatnonzero((nearest >= 0) & (nearest < labels.shape[axis]))
        if not len(covered):
            return Outlines([])
        window[first + axis] = slice(int(covered[0]), int(covered[-1]) + 1)
        picks = nearest[covered]
        is_run = (np.diff(picks) == 1).all()
        labels = labels[*[slice(None)] * axis, slice(picks[0], picks[-1] + 1) if is_run else picks]
    labels = labels[*[None] * first, ..., *[None] * image.rgb]
    return Outlines.of_patch(RegionMask(labels, tuple(window)), image)


def labels_layer(source: Snapshot, found: Array, axes: str) -> Labels:
    """In the place of the source, on all its frames and channels, for the memory of one."""
    shape = source.image.shape[: len(source.state["scale"])]
    spread = found[*(slice(None) if name in "ZYX" else None for name in axes[: len(shape)])]
    layer = Labels(
        np.broadcast_to(spread, shape),
        name=f"{source.name} (regions)",
        metadata={FOUND_FOR: source.identity},
        **{name: source.state[name] for name in _PLACING},
    )
    layer.editable = False
    return layer


def _to_pixels(regions: Layer, layer: ImageLayer | None) -> Array:
    """The affine matrix from one's pixels to the other's, for the last axes, which both have."""
    if layer is None:
        return np.eye(regions.ndim + 1)
    count = min(regions.ndim, layer.ndim)
    units = zip(regions.units[-count:], layer.units[-count:], strict=True)
    factors = [
        (1 * own).m_as(other) if own.is_compatible_with(other) else 1 for own, other in units
    ]
    own, other = (_to_world(one)[-count - 1 :, -count - 1 :] for one in (regions, layer))
    return np.linalg.solve(other, np.diag([*factors, 1]) @ own)


def _to_world(layer: Layer) -> Array:
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1, -1] = layer.data_to_world(np.zeros(layer.ndim))
    for axis, step in enumerate(np.eye(layer.ndim)):
        matrix[:-1, axis] = layer.data_to_world(step) - matrix[:-1, -1]
    return matrix


def _shapes(shapes: Shapes, matrix: Array, image: Image) -> Iterator[RegionMask]:
    """A shape holds for all frames and channels, and for the Z in which it was drawn."""
    last = len(image.axes) - image.rgb
    count = min(len(matrix) - 1, last)
    plane = [image.axes.index(name) for name in "YX"]
    for number, (corners, kind) in enumerate(zip(shapes.data, shapes.shape_type, strict=True), 1):
        placed = corners[:, 1 - len(matrix) :] @ matrix[:-1, :-1].T + matrix[:-1, -1]
        along = dict(zip(range(last - count, last), placed.T[-count:], strict=True))
        if any(axis not in along for axis in plane) or any(
            np.ptp(places) > 0.5 for axis, places in along.items() if axis not in plane
        ):
            raise HushError(
                f"Shape {number} of {shapes.name!r} does not lie in the image's Y and X."
            )
        window = list(whole(image))
        for axis, places in along.items():
            if axis not in (*plane, time_axis(image)) and image.axes[axis] != "C":
                window[axis] = slice(round(places[0]), round(places[0]) + 1)
        sides = sorted(plane)
        pixels = _pixels(
            np.array([along[axis] for axis in sides]).T, kind, [image.shape[a] for a in sides]
        )
        if not pixels.size:
            continue
        low, high = pixels.min(1) - SURROUNDINGS, pixels.max(1) + SURROUNDINGS + 1
        labels = np.zeros(high - low, np.uint32)
        labels[*(pixels - low[:, None])] = number
        for axis, start, stop in zip(sides, low.tolist(), high.tolist(), strict=True):
            window[axis] = slice(start, stop)
        others = [axis for axis in range(len(window)) if axis not in plane]
        patch = RegionMask(np.expand_dims(labels, others), tuple(window))
        if inside := patch.overlap(whole(image)):
            yield RegionMask(patch.within(inside), inside)


def _pixels(corners: Array, kind: str, shape: list[int]) -> Array:
    """The rows and the columns of a shape's pixels."""
    if kind in ("line", "path"):
        pixels = np.hstack([line_nd(*ends, endpoint=True) for ends in pairwise(corners)])
        return pixels[:, ((pixels.T >= 0) & (shape > pixels.T)).all(1)]
    if kind == "ellipse":
        angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
        radii = (corners[[1, 3]] - corners[0]) / 2
        corners = corners.mean(0) + np.stack([np.cos(angles), np.sin(angles)], 1) @ radii
    return np.array(polygon(corners[:, 0], corners[:, 1], shape))
