"""Each region's raw and denoised trace, what was found in it, and their table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_hush.aliases import Array
from napari_hush.errors import HushError
from napari_hush.io.spreadsheet import Cells, csv_bytes
from napari_hush.quality.regions import events, light
from napari_hush.quality.regions.means import Means
from napari_hush.quality.regions.outlines import FEWEST_FRAMES, Outlines
from napari_hush.quality.regions.proof import APPEARED, SHRANK, Fault

COLUMNS = ("region", "name", "channel", "finding", "frame", "pixels", "raw", "denoised")
_MOST_NAMED = 5
#: Of regions times frames, so many are judged together. Each takes about 500 bytes meanwhile.
_BATCH = 2**20


@dataclass(frozen=True, eq=False)
class Region:
    """One region in one channel."""

    label: int
    #: A shape's own name, or else its label.
    name: str
    #: It is empty for an image's only channel.
    channel: str
    #: "shrank" or "appeared" if the raw data prove that of this region alone, and else empty.
    finding: str
    #: For each frame: the known pixels, and their means, which are NaN if there are none.
    pixels: Array = field(repr=False)
    raw: Array = field(repr=False)
    denoised: Array = field(repr=False)


class Traces(NamedTuple):
    """Of one channel."""

    regions: Sequence[Region] = ()
    #: Why the result is not true to them, if it is not.
    reason: str = ""


def traces_of(means: Means, outlines: Outlines, channel: str, *, has_noise: bool) -> Traces:
    is_there = means.pixels.any(1)
    own, around = (means.of_rows(is_there & (sign * means.labels > 0)) for sign in (1, -1))
    faults: list[Fault] = []
    if has_noise and len(own.labels):
        if own.raw.shape[1] == 1:
            faults = light.faults(own, around)
        elif own.raw.shape[1] >= FEWEST_FRAMES // 2:
            faults = list(_in_batches(own, np.isin(own.labels, outlines.flattered)))
    names = [outlines.names.get(label, str(label)) for label in own.labels.tolist()]
    findings, reasons = [""] * len(names), []
    for finding in (SHRANK, APPEARED):
        if alike := [fault for fault in faults if fault.finding == finding]:
            # A response that is smeared out also shows where it should not.
            rows = sorted({row for fault in alike for row in fault.rows if not findings[row]})
            for row in rows:
                findings[row] = finding
            if rows or not all(len(fault.rows) for fault in alike):
                surest = max(alike, key=lambda fault: fault.certainty)
                reasons.append(f"{surest.words} ({_listed([names[row] for row in rows])})")
    columns = own.labels.tolist(), names, findings, own.pixels, own.raw, own.denoised
    regions = [Region(n, name, channel, *rest) for n, name, *rest in zip(*columns, strict=True)]
    return Traces(regions, ", and ".join(reasons))


def _in_batches(means: Means, are_flattered: Array) -> Iterator[Fault]:
    count = min(-(-means.raw.size // _BATCH), len(means.labels))
    for rows in (np.arange(first, len(means.labels), count) for first in range(count)):
        for fault in events.faults(means.of_rows(rows), are_flattered[rows]):
            yield fault._replace(rows=rows[fault.rows])


def _listed(names: Sequence[str]) -> str:
    if not names:
        return "in the regions together"
    more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    return f"region{'s' * (len(names) > 1)} {', '.join(names[:_MOST_NAMED])}{more}"


def named_first(regions: Iterable[Region]) -> tuple[Region, ...]:
    return tuple(sorted(regions, key=lambda region: not region.finding))


def table(regions: Iterable[Region]) -> Iterator[Cells]:
    """A row for each frame in which a region has pixels."""
    yield COLUMNS
    for one in sorted(regions, key=lambda region: region.label):
        for frame in np.flatnonzero(one.pixels).tolist():
            numbers = int(one.pixels[frame]), float(one.raw[frame]), float(one.denoised[frame])
            yield one.label, one.name, one.channel, one.finding, frame, *numbers


def require_replaceable(path: Path, *, overwrite: bool) -> None:
    """Traces take the place of earlier traces, and of nothing else."""
    if path.suffix.lower() != ".csv":
        raise HushError(f"Traces are a table, so their name must end in .csv, unlike {path}.")
    if not path.is_file():
        return
    with path.open("rb") as file:
        if file.readline(1024) != csv_bytes([COLUMNS]):
            raise HushError(f"{path} exists, and holds no traces of Hush's. Choose another name.")
    if not overwrite:
        raise HushError(f"{path} exists. Choose another name, or switch on overwrite.")
