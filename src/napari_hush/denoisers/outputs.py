"""What a filter gives: its result, and at times further outputs such as each pixel's error."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from napari_hush.aliases import Array
from napari_hush.tiling.tile import Tile

Outputs = Mapping[str, Array]
#: Gives a tile's core, or if its method has further outputs, the core of each by name.
Filter = Callable[[Tile], Array | Outputs]


class Output(NamedTuple):
    name: str
    #: An intensity takes the image's gain, offset and type. A spread, such as an error, takes only
    #: the gain, and is never rounded.
    kind: Literal["intensity", "spread"]


RESULT, ERROR = Output("result", "intensity"), Output("error", "spread")


def by_name(found: Array | Outputs) -> Outputs:
    return found if isinstance(found, Mapping) else {RESULT.name: found}
