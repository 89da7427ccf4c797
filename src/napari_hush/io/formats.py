"""Telling formats apart, by their names."""

from pathlib import Path

TIFF, ZARR, PNG, MRC, HDF5 = "tif", "zarr", "png", "mrc", "h5"

#: What a file of standard errors has after the name of its result.
ERROR_ENDING = "_error"
PLAIN_TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf2", ".tf8")
MRC_SUFFIXES = (".mrc", ".mrcs")
HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
_WRITTEN = {
    **dict.fromkeys(PLAIN_TIFF_SUFFIXES, TIFF),
    **dict.fromkeys(MRC_SUFFIXES, MRC),
    **dict.fromkeys(HDF5_SUFFIXES, HDF5),
    ".zarr": ZARR,
    ".png": PNG,
}

#: Hush cannot read these three kinds. It knows them so that none is passed over in silence.
VENDOR_SUFFIXES = (
    *(".zvi", ".xlef", ".lei", ".vsi", ".oib", ".oif", ".oir"),
    *(".ims", ".sld", ".sldy", ".mvd2", ".flex", ".ics", ".pic", ".obf", ".msr"),
    *(".mrxs", ".vms", ".isyntax", ".dm3", ".dm4", ".ser", ".emd", ".eer", ".spe", ".sif"),
    *(".dcimg", ".cxd", ".sdt", ".ptu"),
)
OTHER_SUFFIXES = (
    *(".dcm", ".dicom", ".nii", ".nii.gz", ".nrrd"),
    *(".mha", ".mhd", ".fits", ".fit", ".fts", ".n5", ".klb", ".ozx", ".zarr.zip"),
    *(".jp2", ".j2k", ".jpx", ".jxl", ".jxr", ".avif", ".heic", ".heif", ".psd", ".exr", ".tga"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pcx", ".dng", ".cr2", ".cr3", ".nef", ".arw"),
    *(".avi", ".mov", ".mp4", ".tif.gz", ".tiff.gz", ".mrc.gz", ".map.gz", ".fits.gz"),
)
BARE_SUFFIXES = (".npy", ".npz", ".raw")
UNREAD_SUFFIXES = (*VENDOR_SUFFIXES, *OTHER_SUFFIXES, *BARE_SUFFIXES)


def is_named(path: Path, suffixes: tuple[str, ...]) -> bool:
    """A suffix may have two parts, such as .nii.gz."""
    return path.name.lower().endswith(suffixes)


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def visible_in(folder: Path) -> list[Path]:
    # Names that start with a dot are the system's own, such as macOS's ._ companions.
    return sorted(folder.glob("[!.]*"))


def written_format(path: Path) -> str | None:
    return _WRITTEN.get(path.suffix.lower())
