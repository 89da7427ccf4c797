"""From what the user typed to input paths, and to the names of their results."""

import glob
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from napari_hush.io import formats


def expand(given: Path) -> list[Path]:
    """The images that a file, a folder or a pattern stands for."""
    if given.is_dir() and not formats.is_image(given):
        if not (paths := formats.images_in(given)):
            raise ValueError(
                f"{given} holds no images ({', '.join(formats.SUFFIXES)}). For those in its "
                f"subfolders, give '{given / '**' / '*.tif'}'."
            )
        return paths
    if given.exists():
        return [given]
    # Windows' shells leave patterns to the program. Path.glob takes no absolute ones.
    matches = list(map(Path, sorted(glob.glob(str(given), recursive=True))))  # noqa: PTH207
    if "**" in given.parts:
        matches = [path for path in matches if not any(map(_holds_chunks, path.parents))]
    images = [path for path in matches if formats.is_image(path)]
    return images or [path for match in matches for path in formats.images_in(match)] or [given]


def _holds_chunks(folder: Path) -> bool:
    return folder.suffix == formats.PARTIAL or formats.is_zarr(folder)


def target_of(path: Path, output: Path, kind: str | None) -> Path:
    """`kind` is the format in a folder of results."""
    named = formats.written_format(output)
    # The end of sigma_0.5 is no file's type.
    if named == formats.ZARR or ((named or output.suffix[1:].isalpha()) and not output.is_dir()):
        if kind not in (None, named):
            raise ValueError(
                f"The output {output.name} is not in the format {kind}. Give only one."
            )
        return output
    if output.is_file():
        raise ValueError(f"{output} is a file, not a folder. Choose another output.")
    stem = path.stem or path.resolve().stem
    kind = kind or (formats.ZARR if path.is_dir() else formats.TIFF)
    if kind == formats.TIFF:
        return output / f"{stem}.tif"
    return output / f"{stem.removesuffix('.ome')}.{'ome.zarr' if kind == formats.ZARR else kind}"


def with_part(target: Path, part: str) -> Path:
    stem = target.stem.removesuffix(".ome")
    return target.with_name(f"{stem}_{part}{target.name[len(stem) :]}") if part else target


def refuse_shared(pairs: Iterable[tuple[Path, Path]]) -> None:
    """Of inputs and their targets."""
    taken: dict[str, Path] = {}
    for path, target in pairs:
        # macOS and Windows take names that differ like this for one.
        name = unicodedata.normalize("NFC", str(target)).casefold()
        if name in taken:
            raise ValueError(
                f"Several inputs, {taken[name]} and {path}, would be written to {target}. Give a "
                "folder as the output, and the inputs different names."
            )
        taken[name] = path
