"""How faint a spot may be and still keep its light."""

from dataclasses import dataclass

import numpy as np

from napari_hush.quality.planting import WIDTH

#: The share of its light that a spot must keep.
KEPT = 0.9
_SHAPES = {"": "", "Z": f" and {WIDTH:g} planes", "T": " that last one frame"}


@dataclass(frozen=True)
class FaintCurve:
    """What came back of planted spots. It is empty if none could be planted."""

    #: Above the background in the image's units, rising.
    heights: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()
    #: The axis whose neighbouring planes the recipe used, if any.
    axis: str = ""
    #: Why the recipe could not be run, if it could not.
    obstacle: str = ""

    @property
    def limit(self) -> float | None:
        """The height from which all spots keep their light, to two digits."""
        short = [number for number, share in enumerate(self.shares) if share < KEPT]
        if not short:
            return float(f"{self.heights[0]:.2g}") if self.heights else None
        if short[-1] == len(self.shares) - 1:
            return None
        around = slice(short[-1], short[-1] + 2)
        return float(f"{np.interp(KEPT, self.shares[around], self.heights[around]):.2g}")

    @property
    def sentence(self) -> str:
        if self.obstacle:
            return f"No spots could be planted. {self.obstacle}"
        if not self.heights:
            return ""
        shape = f"(planted spots of width {WIDTH:g} pixels{_SHAPES[self.axis]})"
        if (limit := self.limit) is None:
            return (
                f"Even spots of {self.heights[-1]:g} grey levels keep only "
                f"{np.clip(self.shares[-1], 0, KEPT - 0.01):.0%} of their light {shape}."
            )
        return f"Spots of {limit:g} grey levels or more keep {KEPT:.0%} of their light {shape}."


def faint_sentence(curves: dict[str, FaintCurve]) -> str:
    """For channels by their names."""
    return " ".join(
        f"Channel {name}: {curve.sentence}" if name else curve.sentence
        for name, curve in curves.items()
    )
