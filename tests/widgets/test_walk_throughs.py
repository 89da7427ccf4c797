"""The manual's walk-throughs end in the numbers that it gives."""

import numpy as np
import pytest

from scripts import walk_throughs
from tests.widgets.acting import button


@pytest.fixture
def press(finish):
    def click(panel, text):
        button(panel, text).click()
        assert finish(panel).startswith(("Added", "Looks right"))

    return click


def test_all_spots_are_counted_with_their_height(viewer, press):
    found = walk_throughs.count_spots(viewer, press)
    assert len(found["spots"]) == 100
    assert found["height"] == pytest.approx(8, abs=0.6)


def test_the_cells_responses_are_the_true_ones(viewer, press):
    found = walk_throughs.measure_responses(viewer, press)
    true = walk_throughs.typed(2, found | {"result": viewer.layers["time-lapse"]})
    assert found["count"] == pytest.approx(49, abs=1)
    assert np.median(found["responses"]) == pytest.approx(np.median(true["responses"]), rel=0.05)


def test_the_beads_get_their_light_back(viewer, press):
    found = walk_throughs.sum_beads(viewer, press)
    assert found["raw"] / found["true"] == pytest.approx(1 / 3, abs=0.03)
    assert found["sharp"] / found["true"] == pytest.approx(1.1, abs=0.1)
