"""Following regions through both images, and looking into a movie's dark frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from napari_hush.aliases import Array, Index, Progress
from napari_hush.errors import HushError
from napari_hush.quality.dark_frames import ghosts
from napari_hush.quality.regions.blocks import ImagePair
from napari_hush.quality.regions.finding import Noises, find_outlines, searched_box
from napari_hush.quality.regions.means import means_of
from napari_hush.quality.regions.outlines import FEWEST_FRAMES, Outlines
from napari_hush.quality.regions.traces import Region, named_first, traces_of
from napari_hush.tiling.scheduling import map_in_threads


@dataclass(frozen=True)
class Tracing:
    regions: tuple[Region, ...] = ()
    #: For a group and a sample: why the result is not true, or nothing.
    reasons: Mapping[tuple[Index, int], str] = field(default_factory=dict)
    #: The labels of regions that Hush found itself, and whether it searched only a part.
    found: Array | None = None
    is_partial: bool = False

    @property
    def sentence(self) -> str:
        if not (count := len({region.label for region in self.regions})):
            return ""
        what = "1 region" if count == 1 else f"{count} regions"
        if self.found is None:
            return f"The check compared {what}."
        where = " in a part of the movie" if self.is_partial else ""
        return f"The check found and compared {what}{where}."


def trace(
    pair: ImagePair,
    channels: Mapping[Index, Sequence[str]],
    outlines: Outlines | None,
    noises: Noises,
    progress: Progress,
) -> Tracing:
    """`channels` has the names of each group's samples. Without outlines, a movie's are sought."""
    groups, is_given = list(channels), outlines is not None
    reasons: dict[tuple[Index, int], str] = {}
    regions, is_partial = list[Region](), False
    if groups and pair.noisy.length("T") >= FEWEST_FRAMES:
        box = searched_box(pair, groups[0])
        is_partial = tuple(span.stop - span.start for span in box) != pair.noisy.shape_in_group
        shown = map_in_threads(lambda group: list(ghosts(pair, group, box)), groups, progress)
        for group, samples in zip(groups, shown, strict=True):
            reasons |= {(group, sample): reason for sample, reason in enumerate(samples)}
        outlines = outlines or find_outlines(pair, groups, box, noises, progress)
    if outlines and outlines.patches:
        for group, names in channels.items():
            for sample, means in enumerate(
                means_of(pair, group, outlines, noises(group), progress)
            ):
                has_noise = bool(noises(group)[sample].line.typical)
                found = traces_of(means, outlines, names[sample], has_noise=has_noise)
                regions += found.regions
                reasons[group, sample] = found.reason or reasons.get((group, sample), "")
    if is_given and not regions:
        raise HushError("No region lies on known pixels of the image. Draw or move some onto it.")
    return Tracing(named_first(regions), reasons, outlines.found if outlines else None, is_partial)
