"""Which weights a training ends with: those of its best epoch, or the built-in ones."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from napari_hush.models import Model
from napari_hush.training.report import DivergedError, Gain, Report

#: Gains are stated to this many decimals, and one that does not show in them is none.
_DECIMALS = 2


class Selection:
    """It starts with a `fallback`, which a model must beat. Without one, the trainer chooses."""

    def __init__(self, gain_of: Callable[[Model], Gain], fallback: Model | None, step: str) -> None:
        self._gain_of, self._step = gain_of, step
        self._must_win = fallback is not None
        self.best = _stamped(fallback, 0, Gain(0.0)) if fallback else None
        self._gains: list[Gain] = []

    @property
    def kept_built_in(self) -> bool:
        return self.best is not None and self.best.training["best_epoch"] == 0

    @property
    def steps_without_rise(self) -> int:
        gains = [0, *(one.db for one in self._gains)]
        return len(gains) - 1 - gains.index(max(gains))

    def judged(self, report: Report) -> Report:
        """A trainer's report, with its model's gain and with the best model so far."""
        if report.latest is None:
            return report
        gain = self._gain_of(report.latest)
        if not all(map(math.isfinite, gain)):
            raise DivergedError
        # Adding zero turns -0.0, which would be printed with its sign, into 0.0.
        gain = Gain(*(round(one, _DECIMALS) + 0.0 for one in gain))
        self._gains.append(gain)
        # A gain within its uncertainty may well be a loss on other scenes.
        leads = self.best is not None and gain.db > max(
            self.best.training["gain_db"], gain.error_db
        )
        if leads if self._must_win else report.best is report.latest:
            self.best = _stamped(report.latest, report.done, gain)
        return replace(report, best=self.best, gain_db=gain.db, gain_error_db=gain.error_db)

    def verdict(self) -> str:
        if self.best is None or self.kept_built_in:
            closest = f" (at best {max(self._gains)})" if self._gains else ""
            return (
                f"The training did not beat the built-in model on the held-out images{closest}, "
                "so the built-in weights were kept."
            )
        record = self.best.training
        gain = Gain(record["gain_db"], record["gain_error_db"])
        model = f"The model of {self._step} {record['best_epoch']}"
        if gain.db > gain.error_db:
            lead = str(gain).removeprefix("+")
            return f"{model} is {lead} better than the built-in one on the held-out images."
        return (
            f"{model} does not beat the built-in one on the held-out images ({gain}). "
            "It is kept only because your settings ask for the trained weights."
        )


def _stamped(model: Any, done: int, gain: Gain) -> Model:
    """The built-in model's own record is dropped, since it tells of another training."""
    record = {"best_epoch": done, "gain_db": gain.db, "gain_error_db": gain.error_db}
    stamped: Model = replace(model, training={**(model.training if done else {}), **record})
    return stamped
