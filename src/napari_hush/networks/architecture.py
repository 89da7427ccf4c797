"""A U-Net's architecture. A model file's header holds it, and every way of running one reads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from napari_hush.aliases import Index
from napari_hush.errors import HushError

#: The network works on squares of 2 × 2 pixels. A denoiser gives a value for each pixel.
SQUARE = 4
#: The fast forward pass takes channels in vectors of this many.
_CHANNEL_UNIT = 16


class Layer(NamedTuple):
    """A convolution without a bias, from one named feature map to another."""

    name: str
    #: "down" turns 2 × 2 cells into one, and "up" one into 2 × 2. "same" is 3 × 3.
    kind: Literal["same", "down", "up"]
    source: str
    target: str
    #: Whether the result replaces the target, does so after a ReLU, or is added to it.
    mode: Literal["set", "rectify", "add"]


class FeatureMap(NamedTuple):
    #: A cell's edge in pixels.
    cell: int
    channels: int


@dataclass(frozen=True)
class Architecture:
    inputs: int
    #: Channels at a half, a quarter, an eighth, ... of the image's size.
    widths: Index
    #: Residual blocks at the coarsest scale. Each other scale has one on each way.
    bottom_blocks: int
    #: The first of four inputs that are added to the output, if any are.
    shortcut: int | None = None
    outputs: int = SQUARE

    def __post_init__(self) -> None:
        if isinstance(self.widths, list):
            object.__setattr__(self, "widths", tuple(self.widths))
        if not (
            isinstance(self.widths, tuple)
            and all(type(n) is int for n in (self.inputs, self.bottom_blocks, *self.widths))
            and (self.shortcut is None or type(self.shortcut) is int)
            and 0 <= (self.shortcut or 0) <= self.inputs - SQUARE <= 256
            and type(self.outputs) is int
            and 1 <= self.outputs <= _CHANNEL_UNIT
            and 1 <= self.bottom_blocks <= 8
            and 1 <= len(self.widths) <= 4
            and all(0 < width <= 256 and width % _CHANNEL_UNIT == 0 for width in self.widths)
        ):
            raise HushError(f"its architecture is not one that Hush can run ({self})")

    @cached_property
    def maps(self) -> dict[str, FeatureMap]:
        maps = {"input": FeatureMap(2, self.inputs), "output": FeatureMap(2, self.outputs)}
        for scale, width in enumerate(self.widths):
            maps[f"scale{scale}"] = maps[f"hidden{scale}"] = FeatureMap(2 << scale, width)
        return maps

    @cached_property
    def layers(self) -> list[Layer]:
        """In the order in which they run."""
        bottom = len(self.widths) - 1
        layers = [Layer("head", "same", "input", "scale0", "set")]
        for n in range(bottom):
            layers += _block(f"in{n}", n)
            layers.append(Layer(f"down{n}", "down", f"scale{n}", f"scale{n + 1}", "set"))
        for n in range(self.bottom_blocks):
            layers += _block(f"bottom{n or ''}", bottom)
        for n in reversed(range(bottom)):
            layers.append(Layer(f"up{n}", "up", f"scale{n + 1}", f"scale{n}", "add"))
            layers += _block(f"out{n}", n)
        return [*layers, Layer("tail", "same", "scale0", "output", "set")]

    def kernel_shape(self, layer: Layer) -> Index:
        """Rows, columns, inputs and outputs."""
        inputs, outputs = self.maps[layer.source].channels, self.maps[layer.target].channels
        if layer.kind == "up":
            return 1, 1, inputs, 4 * outputs
        return (2, 2, inputs, outputs) if layer.kind == "down" else (3, 3, inputs, outputs)

    @cached_property
    def cell(self) -> int:
        """The coarsest cell's edge in pixels."""
        return 1 << len(self.widths)

    @cached_property
    def margins(self) -> dict[str, int]:
        """For each layer and for the input, the pixels around a result that later layers read."""
        maps, needed, margins = self.maps, {"output": 0}, {}
        for layer in reversed(self.layers):
            margin = needed[layer.target] if layer.mode == "add" else needed.pop(layer.target)
            cell = maps[layer.source].cell
            if layer.kind == "up":
                margin = -(-margin // cell) * cell
            margins[layer.name] = margin
            reads = margin + cell if layer.kind == "same" else margin
            needed[layer.source] = max(needed.get(layer.source, 0), reads)
        return margins | needed

    @cached_property
    def reach(self) -> int:
        """How many pixels beyond whole cells the result looks, in whole cells."""
        return -(-self.margins["input"] // self.cell) * self.cell


def _block(name: str, scale: int) -> Iterator[Layer]:
    yield Layer(f"{name}a", "same", f"scale{scale}", f"hidden{scale}", "rectify")
    yield Layer(f"{name}b", "same", f"hidden{scale}", f"scale{scale}", "add")
