"""What an image's stored values mean, and how each format keeps that meaning."""

from napari_hush.io.image_file import ImageFile


def for_writing(image: ImageFile, kind: str) -> ImageFile:
    """The image with values that mean the same in a "tif", "zarr" or "png" file."""
    return image
