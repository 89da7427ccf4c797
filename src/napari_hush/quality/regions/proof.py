"""When the raw data prove that regions lost something, or were given something."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from napari_hush.aliases import Array

SHRANK, APPEARED = "shrank", "appeared"
#: How often chance may condemn a true result, in all the regions of one test together.
_FALSE_ALARMS = 1e-3


class Limit(NamedTuple):
    """Shares of a response. A fault must exceed `most`, and provably exceed what is `harmless`."""

    harmless: float
    most: float

    def is_exceeded(self, amount: Array, response: Array, error: Array, tests: int) -> Array:
        is_proven = amount - self.harmless * response > -ndtri(_FALSE_ALARMS / tests) * error
        exceeded: Array = is_proven & (amount > self.most * response)
        return exceeded

    def exceeded_by(self, amounts: Array, responses: Array, errors: Array) -> tuple[bool, Array]:
        """Whether the regions exceed it together, and which of them do alone."""
        pooled = amounts.sum(), responses.sum(), np.sqrt(np.sum(errors**2))
        together = len(amounts) > 1 and bool(self.is_exceeded(*pooled, 1))
        if together:
            # Once the fault is proven, it is enough that a region provably has some of it.
            return True, self._replace(harmless=0).is_exceeded(amounts, responses, errors, 1)
        return False, self.is_exceeded(amounts, responses, errors, _TESTS * max(len(errors), 1))


#: A loss of a fifth and a leak of a tenth must fail. `most` leaves room for their scatter.
LOSS, LEAK = Limit(0.1, 0.16), Limit(0.05, 0.08)
#: Each region is tested for up to this many kinds of response.
_TESTS = 6


class Fault(NamedTuple):
    finding: str
    #: The rows of the regions for which it is proven one by one. There may be none.
    rows: Array
    #: What is wrong, without the regions' names.
    words: str
    #: In standard errors.
    certainty: float


def loss(lost: Array, due: Array, errors: Array, rows: Array, what: str) -> list[Fault]:
    """`what` these rows should have kept is `due`, without selection bias."""
    together, alone = LOSS.exceeded_by(lost, due, errors)
    if not (together or alone.any()):
        return []
    # The named ones alone would look worse than they are, so all count if all are proven.
    counted = alone | together
    kept = max(1 - lost[counted].sum() / max(due[counted].sum(), lost[counted].sum()), 0)
    certainty = lost[counted].sum() / np.sqrt(np.sum(errors[counted] ** 2))
    return [Fault(SHRANK, rows[alone], f"only {kept:.0%} of {what} is left", certainty)]
