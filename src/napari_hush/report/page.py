"""A report as one HTML page. It holds its own data too, from which a later run goes on."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import datetime
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import Any

import jinja2

from napari_hush.recipes.derived import HUSH_VERSION
from napari_hush.report.entries import STATUSES, ChannelRow, Entry, legible
from napari_hush.report.pictures import RESIDUAL_RANGE

#: Every report's page starts like this, and goes on with its subject.
START = '<!DOCTYPE html>\n<html lang="en" data-hush-report="'
# Users' text is escaped wherever it stands, so it can match neither of these.
_PICTURE = re.compile('<img src="data:image/jpeg;base64,([^"]*)"')
_DATA = re.compile('<script type="application/json" id="data">(.*?)</script>')


def render(entries: Sequence[Entry], subject: str, table_name: str) -> str:
    counts = Counter(entry.status for entry in entries)
    methods = Counter(entry.methods for entry in entries if entry.methods)
    numbers = {text: number for number, (text, _) in enumerate(methods.most_common(), 1)}
    return START + _template().render(
        subject=subject,
        entries=entries,
        counts={status: counts[status] for status in STATUSES if counts[status]},
        methods=methods,
        numbers=numbers,
        table_name=table_name,
        residual_range=RESIDUAL_RANGE,
        version=HUSH_VERSION,
        date=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        data={"methods": ["", *numbers], "entries": [_stored(one, numbers) for one in entries]},
    )


def entries_in(page: str) -> list[Entry]:
    """There are none in a page that is damaged or laid out otherwise. They are then made anew."""
    if not (found := _DATA.search(page)):
        return []
    pictures = iter(_PICTURE.findall(page))

    def row(stored: dict[str, Any]) -> ChannelRow:
        own = tuple(islice(pictures, stored["pictures"]))
        if len(own) < stored["pictures"]:
            raise ValueError("A picture is missing.")
        return replace(ChannelRow(**stored), pictures=own)

    try:
        data = json.loads(found[1])
        return [
            replace(
                Entry(**stored),
                rows=tuple(map(row, stored["rows"])),
                methods=data["methods"][stored["methods"]],
            )
            for stored in data["entries"]
        ]
    except (ValueError, TypeError, LookupError):
        return []


def _stored(entry: Entry, numbers: dict[str, int]) -> dict[str, Any]:
    """Pictures and sentences of methods are long, so the page holds each only once."""
    rows = [asdict(row) | {"pictures": len(row.pictures)} for row in entry.rows]
    return vars(entry) | {"rows": rows, "methods": numbers.get(entry.methods, 0)}


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["legible"] = legible
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
