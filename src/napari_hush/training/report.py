"""What a trainer tells its caller along the way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from napari_hush.models import Model


@dataclass(frozen=True)
class Report:
    """Progress in steps or epochs. The losses come with the report that ends one."""

    done: int
    total: int
    loss: float | None = None
    validation_loss: float | None = None
    #: The network so far, for a checkpoint.
    best: Model | None = field(default=None, repr=False)

    def __str__(self) -> str:
        losses = {"loss": self.loss, "held out": self.validation_loss}
        known = (f", {name} {loss:.5g}" for name, loss in losses.items() if loss is not None)
        return f"{self.done} of {self.total}{''.join(known)}"


#: It stops the training by raising.
Listener: TypeAlias = Callable[[Report], None]
