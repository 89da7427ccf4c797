"""The samples of a pixel: colour, alpha and extra data, and the axes that stand for them.

The engine knows S, whose fourth sample passes through, and C, whose channels are all denoised. So
RGB with extra data is read as C, and grey with alpha as RGBA whose colours are equal.
"""

from dataclasses import replace
from typing import Any

from napari_hush.image.arrays import as_blocks
from napari_hush.image.axes import UNNAMED
from napari_hush.image.image import Image

#: TIFF's codes for extra samples.
DATA, PREMULTIPLIED_ALPHA, ALPHA = 0, 1, 2
_CHANNELS = {
    "grey": [{"label": "grey", "color": "FFFFFF"}],
    "rgb": [
        {"label": "red", "color": "FF0000"},
        {"label": "green", "color": "00FF00"},
        {"label": "blue", "color": "0000FF"},
    ],
}


def with_values(image: Image, **changes: Any) -> Image:
    """With these entries of `Calibration.values` set, or taken out if they are None."""
    merged = image.calibration.values | changes
    values = {name: value for name, value in merged.items() if value is not None}
    return replace(image, calibration=replace(image.calibration, values=values))


def is_grey_with_alpha(image: Image) -> bool:
    stated = image.calibration.values.get("samples", {})
    return bool(stated.get("colour") == "grey")


def are_more_than_colour(image: Image) -> bool:
    """Whether its stored samples are anything but RGB or RGBA."""
    stated = image.calibration.values.get("samples", {})
    return is_grey_with_alpha(image) or DATA in stated.get("extras", ())


def grey_as_rgba(image: Image, axis: int) -> Image:
    """`axis` holds grey and alpha."""
    data = as_blocks(image.data, image.data.shape)[*[slice(None)] * axis, [0, 0, 0, 1]]
    axes = f"{image.axes[:axis]}S{image.axes[axis + 1 :]}"
    return replace(image, data=data.rechunk({axis: -1}), axes=axes)


def as_stored(image: Image) -> Image:
    """With the samples that its file had, along S however many they are."""
    if not (stated := image.calibration.values.get("samples")):
        return image
    count = len(_CHANNELS[stated["colour"]]) + len(stated["extras"])
    if is_grey_with_alpha(image) and image.length("S") == 4:
        return replace(image, data=image.data[*[slice(None)] * image.axes.index("S"), ::3])
    if image.length("S") == count:
        return image
    # Samples come after the plane, or else just before it.
    axis = len(image.axes) - 1 if image.axes[-1] != "X" else image.axes.index("Y") - 1
    fits = axis >= 0 and image.axes[axis] in ("C", UNNAMED) and image.data.shape[axis] == count
    if fits and "S" not in image.axes and not image.channels:
        return replace(image, axes=f"{image.axes[:axis]}S{image.axes[axis + 1 :]}")
    return with_values(image, samples=None)


def as_channels(image: Image) -> Image:
    """For files that cannot hold these samples. Each channel is named for what it was."""
    if "S" not in image.axes:
        return image
    stated = image.calibration.values.get("samples", {"colour": "rgb", "extras": [ALPHA]})
    extras = [
        {"label": "extra" if code == DATA else "alpha", "color": "FFFFFF"}
        for code in stated["extras"]
    ]
    named = [*_CHANNELS[stated["colour"]], *extras][: image.length("S")]
    # As independent channels, the colours of several images have no one name each.
    channels = named if image.length("C") == 1 else []
    image = with_values(image.samples_as_channels(f"{UNNAMED}TZCYX"), samples=None)
    return replace(image, calibration=replace(image.calibration, channels=channels))
