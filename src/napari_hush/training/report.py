"""What a trainer tells its caller along the way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from napari_hush.errors import HushError
from napari_hush.models import Model


class Gain(NamedTuple):
    """A model's lead over the built-in one, with its standard error where there is no truth."""

    db: float
    error_db: float = 0

    def __str__(self) -> str:
        return f"{self.db:+.2f}{f' ± {self.error_db:.2f}' if self.error_db else ''} dB"


@dataclass(frozen=True)
class Report:
    """Progress in steps or epochs. All else comes only with the report that ends one."""

    done: int
    total: int
    loss: float | None = None
    validation_loss: float | None = None
    #: The model that the training would give if it ended now, for a checkpoint.
    best: Model | None = field(default=None, repr=False)
    #: The model as this step or epoch left it.
    latest: Model | None = field(default=None, repr=False)
    #: By how much the latest model beats the built-in one on the held-out images.
    gain_db: float | None = None
    gain_error_db: float = 0

    def __str__(self) -> str:
        steps = f"{self.done} of {self.total}"
        if self.gain_db is not None:
            return f"{steps}: {Gain(self.gain_db, self.gain_error_db)} against the built-in model"
        losses = {"loss": self.loss, "held out": self.validation_loss}
        known = (f", {name} {loss:.5g}" for name, loss in losses.items() if loss is not None)
        return steps + "".join(known)


class DivergedError(HushError):
    def __init__(self) -> None:
        super().__init__("The training diverged. Lower the learning rate.")


#: It stops the training by raising.
Listener: TypeAlias = Callable[[Report], None]
