"""Telling formats apart, by their names."""

from pathlib import Path

TIFF, ZARR, PNG = "tif", "zarr", "png"

_PLAIN_TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf2", ".tf8")
#: Microscopes and slide scanners write TIFFs under names of their own.
TIFF_SUFFIXES = (
    *_PLAIN_TIFF_SUFFIXES,
    *(".lsm", ".stk", ".svs", ".ndpi", ".qptiff", ".scn", ".bif", ".ptif", ".ptiff", ".gel"),
)
#: An OME-TIFF set's companion, which tells how its files make up images.
OME_XML_SUFFIXES = (".ome", ".ome.xml")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp")
SUFFIXES = (*TIFF_SUFFIXES, *OME_XML_SUFFIXES, *PICTURE_SUFFIXES, ".zarr")

#: Hush cannot read these two kinds. It knows them so that none is passed over in silence.
VENDOR_SUFFIXES = (
    *(".czi", ".zvi", ".nd2", ".lif", ".lof", ".xlef", ".lei", ".vsi", ".oib", ".oif", ".oir"),
    *(".ims", ".dv", ".r3d", ".sld", ".sldy", ".mvd2", ".flex", ".ics", ".pic", ".obf", ".msr"),
    *(".mrxs", ".vms", ".isyntax", ".dm3", ".dm4", ".ser", ".emd", ".eer", ".spe", ".sif"),
    *(".dcimg", ".cxd", ".sdt", ".ptu"),
)
_OTHER_SUFFIXES = (
    *(".mrc", ".mrcs", ".map", ".st", ".rec", ".dcm", ".dicom", ".nii", ".nii.gz", ".nrrd"),
    *(".mha", ".mhd", ".fits", ".fit", ".fts", ".h5", ".hdf5", ".n5", ".klb", ".ozx", ".zarr.zip"),
    *(".jp2", ".j2k", ".jpx", ".jxl", ".jxr", ".avif", ".heic", ".heif", ".psd", ".exr", ".tga"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pcx", ".dng", ".cr2", ".cr3", ".nef", ".arw"),
    *(".avi", ".mov", ".mp4"),
)
_IMAGE_SUFFIXES = (*SUFFIXES, *VENDOR_SUFFIXES, *_OTHER_SUFFIXES)


def is_named(path: Path, suffixes: tuple[str, ...]) -> bool:
    """A suffix may have two parts, such as .nii.gz."""
    return path.name.lower().endswith(suffixes)


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def is_image(path: Path) -> bool:
    """Whether it is meant as an image, so that failing to read it is worth a message."""
    if path.is_dir():
        return is_zarr(path) or is_named(path, (".zarr", ".n5"))
    return is_named(path, _IMAGE_SUFFIXES)


def images_in(folder: Path) -> list[Path]:
    # Names that start with a dot are the system's own, such as macOS's ._ companions.
    return [path for path in sorted(folder.glob("[!.]*")) if is_image(path)]


def written_format(path: Path) -> str | None:
    suffix = path.suffix.lower()
    return TIFF if suffix in _PLAIN_TIFF_SUFFIXES else {".zarr": ZARR, ".png": PNG}.get(suffix)
