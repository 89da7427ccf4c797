"""Telling formats apart, by their names."""

from pathlib import Path

TIFF, ZARR, PNG = "tif", "zarr", "png"
#: A result under way lies in a folder with this after the result's name.
PARTIAL = ".partial"
TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")
VENDOR_SUFFIXES = (".czi", ".nd2", ".lif")
SUFFIXES = (*TIFF_SUFFIXES, *PICTURE_SUFFIXES, ".zarr")


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def is_image(path: Path) -> bool:
    """Whether it is meant as an image, so that failing to read it is worth a message."""
    if path.is_dir():
        return is_zarr(path) or path.suffix.lower() == ".zarr"
    return path.suffix.lower() in (*SUFFIXES, *VENDOR_SUFFIXES)


def images_in(folder: Path) -> list[Path]:
    # Names that start with a dot are the system's own, such as macOS's ._ companions.
    return [path for path in sorted(folder.glob("[!.]*")) if is_image(path)]


def written_format(path: Path) -> str | None:
    suffix = path.suffix.lower()
    return TIFF if suffix in TIFF_SUFFIXES else {".zarr": ZARR, ".png": PNG}.get(suffix)
