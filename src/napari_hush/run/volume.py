"""Along which axis a job uses neighbouring planes, and how far apart those are."""

from napari_hush.denoisers.method import Method, Volume
from napari_hush.errors import HushError
from napari_hush.image.image import Image
from napari_hush.parameters import Options
from napari_hush.recipes.settings import checked_spacing


def chosen_volume(
    image: Image, method: Method, settings: Options
) -> tuple[Volume | None, list[float] | None]:
    """The volume, and the voxel's size from which its step follows."""
    if not settings.get("volume"):
        return None, None
    axis = next((axis for axis in method.volume_axes if axis in image.axes), None)
    if axis is None:
        raise HushError(
            "A volume needs a Z axis or a T axis, and an unnamed axis might be channels. Name the "
            "axes, for example 'ZYX'."
        )
    # Time has no length, so a frame counts as one pixel away.
    calibrated = image.calibration.spacing if axis == "Z" else None
    spacing = checked_spacing(settings.get("spacing") or calibrated or (1, 1, 1))
    # No method reaches further across planes than within one.
    return Volume(axis, max(2 * spacing[0] / sum(spacing[1:]), 1)), spacing
