"""What other programs will not find in a written file, though Hush's own note keeps it."""

from napari_hush.io.image_file import ImageFile


def not_kept(image: ImageFile, kind: str) -> list[str]:
    """Plain sentences, or none. `image` is arranged for the format `kind`: tif, zarr or png."""
    if image.calibration.is_oblique:
        return ["Other programs will not find the image's rotation or shear in this file."]
    return []
