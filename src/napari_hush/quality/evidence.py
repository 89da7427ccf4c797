"""What the tests of one channel share."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_hush.aliases import Array
from napari_hush.noise.traits import ChannelNoise
from napari_hush.quality.bands import Blocks
from napari_hush.quality.shares import Shares
from napari_hush.quality.slabs import Slab


@dataclass(frozen=True)
class Evidence:
    slabs: list[Slab]
    #: As it was measured on the noisy image or given to the check, and never from a recipe.
    noise: ChannelNoise

    @cached_property
    def small_blocks(self) -> Blocks:
        return Blocks.of(self.slabs, 8)

    @cached_property
    def large_blocks(self) -> Blocks:
        return Blocks.of(self.slabs, 16)

    @cached_property
    def shares(self) -> Shares:
        """Of the large blocks, under the measured noise."""
        return Shares.by_model(self.large_blocks, self.noise.line)


def joined(parts: Iterable[Array]) -> Array:
    return np.concatenate([np.empty(0), *parts])
