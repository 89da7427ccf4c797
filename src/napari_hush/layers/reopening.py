"""Making proper channel layers of a stack that napari opened grey and without its calibration."""

import uuid
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer

from napari_hush.io.samples import is_grey_with_alpha
from napari_hush.layers.channels import Channel, channels_of
from napari_hush.layers.origin import Scene, made_by, made_from, scene_of
from napari_hush.layers.snapshot import Snapshot

#: What a user can set on a layer, and its channels do not take over.
_LOOKS = (
    *("contrast_limits", "colormap", "gamma", "opacity", "blending", "rendering", "depiction"),
    *("interpolation2d", "interpolation3d", "projection_mode", "experimental_clipping_planes"),
)


def shortcoming(layer: ImageLayer, source: Snapshot) -> str:
    """What napari left out when it opened this layer, in a sentence. It is empty if nothing."""
    image, of_file = source.image, source.origin.described
    is_from_napari = layer.source.reader_plugin == "napari" and layer.source.path
    if not is_from_napari or made_by(layer) or scene_of(layer) or is_grey_with_alpha(image):
        return ""
    is_bare = bool(np.all(layer.scale == 1)) and bool(of_file.calibration.units)
    if (count := image.length("C")) > 1 and not layer.rgb:
        more = ", without their calibration" if is_bare else ""
        return f"napari opened this file's {count} channels as one grey stack{more}."
    if is_bare and layer.ndim > 2:
        return "napari opened this stack without its calibration."
    return ""


def reopened(source: Snapshot) -> list[Channel]:
    """Of the layer's own pixels, place and metadata, so that the user's edits come along."""
    file = str(next(iter(source.image.paths), source.identity))
    scene = Scene(uuid.uuid4().hex, file, "")
    origin = replace(source.origin, described=source.image, scene=scene, corner=())
    name = source.name.removesuffix(".ome")
    return [
        replace(
            one, state=one.state | {"metadata": source.state["metadata"] | one.state["metadata"]}
        )
        for one in channels_of(origin, source.coarse_levels, name, {})
    ]


def reason_to_keep(layer: ImageLayer, layers: Sequence[Layer]) -> str:
    """Why removing the layer would lose something. It is empty if it would not."""
    if any(str(layer.unique_id) in made_from(other) for other in layers):
        return "it has results"
    if not all(isinstance(other, ImageLayer) for other in layers):
        return "other layers may be drawn on it"
    untouched = ImageLayer(layer.data, rgb=layer.rgb, multiscale=layer.multiscale)
    # A viewer gives this to each image that it opens.
    untouched.blending = "translucent_no_depth"
    if any(getattr(layer, name) != getattr(untouched, name) for name in _LOOKS):
        return "its display was changed"
    return "it is locked" if layer.locked else ""
