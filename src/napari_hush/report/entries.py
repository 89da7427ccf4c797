"""What a report says of one image, and the order in which images are listed."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from napari_hush.quality.verdict import DETAIL_REMOVED, LOOKS_RIGHT, NOISE_REMAINS
from napari_hush.report.pictures import thumbnails
from napari_hush.run.assessment import ChannelAssessment

FAILED, MISFIT, NOT_CHECKED = "failed", "noise does not fit", "not checked"
NOT_DONE = "not done"
#: From what needs a look most to what needs it least.
STATUSES = (FAILED, MISFIT, DETAIL_REMOVED, NOISE_REMAINS, NOT_CHECKED, NOT_DONE, LOOKS_RIGHT)
#: Controls but for tabs and line feeds, those that turn the writing direction, and surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
#: Python holds a byte of a file's name that is not UTF-8 as a surrogate in this range.
_RAW_BYTES = range(0xDC80, 0xDD00)


@dataclass(frozen=True)
class ChannelRow:
    """One channel's assessment, with its pictures ready for the page."""

    channel: str
    noise: str
    sigma: float
    saturated: float
    verdict: str
    sentence: str
    faint_limit: float | None
    faint_sentence: str
    #: Before, after and the residual, as JPEG in base 64. A very long report has none for some.
    pictures: tuple[str, ...] = ()
    height: int = 0
    width: int = 0


@dataclass(frozen=True)
class Entry:
    name: str
    #: The name of the result's file, if there is one.
    result: str = ""
    rows: tuple[ChannelRow, ...] = ()
    misfit: str = ""
    methods: str = ""
    #: For an image without rows: FAILED, NOT_CHECKED or NOT_DONE, and why.
    state: str = NOT_CHECKED
    reason: str = ""
    #: It changes with the image, its result and the settings. While it holds, so do the rows.
    key: str = ""
    #: What speaks against taking its files for one stack, such as a gap in their numbering.
    remark: str = ""

    @property
    def status(self) -> str:
        found = [row.verdict for row in self.rows] or [self.state]
        if self.misfit:
            found.append(MISFIT)
        return worst(found)


def worst(statuses: Iterable[str]) -> str:
    return min(statuses, key=STATUSES.index)


def worst_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (STATUSES.index(entry.status), entry.name))


def rows_of(
    assessments: Sequence[ChannelAssessment], image_count: int = 1
) -> tuple[ChannelRow, ...]:
    """`image_count` is that of the whole report, whose pictures share a budget."""
    return tuple(_row(one, image_count * len(assessments)) for one in assessments)


def _row(found: ChannelAssessment, row_count: int) -> ChannelRow:
    return ChannelRow(
        found.channel,
        found.noise,
        float(found.sigma),
        float(found.saturated),
        found.verdict,
        found.sentence,
        None if found.faint_limit is None else float(found.faint_limit),
        found.faint_sentence,
        *thumbnails(found, row_count),
    )


def legible(text: str) -> str:
    """With escapes, such as \\xff, for what no font shows or no file can hold."""
    return _UNPRINTABLE.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code & 0xFF:02x}" if code in _RAW_BYTES else ascii(match[0])[1:-1]
