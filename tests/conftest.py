import sys

import pytest
from hypothesis import settings

settings.register_profile("hush", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("hush")


@pytest.fixture(autouse=True)
def _forget_viewers():
    """Their layers would protect files in later tests, until the garbage is collected."""
    yield
    if tracing := sys.modules.get("napari_hush.layers.tracing"):
        tracing._watched.clear()
        tracing._removed.clear()
