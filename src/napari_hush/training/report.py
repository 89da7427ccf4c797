"""What a trainer tells its caller along the way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Report:
    """Progress in steps or epochs. The losses come with the report that ends one."""

    done: int
    total: int
    loss: float | None = None
    validation_loss: float | None = None


#: It stops the training by raising.
Listener: TypeAlias = Callable[[Report], None]
