"""Checks of an installed copy, which `tox -e release` runs outside the checkout."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import napari_hush as hush
from napari_hush import HushError
from tests.images import gain_db, noisy, photo, stripes


def test_it_is_installed_with_small_weights():
    home = Path(hush.__file__).parent
    assert home.is_relative_to(sys.prefix)
    assert 0 < sum(path.stat().st_size for path in home.rglob("*.hush")) < 10**7


@pytest.mark.parametrize("method", hush.methods())
def test_every_method_works(method):
    image = noisy(photo())
    assert gain_db(photo(), image, hush.denoise(image, method)) > 2.5


@pytest.mark.parametrize("method", ["learned_nlm", "deep"])
def test_training_works_or_says_what_is_missing(method):
    if find_spec("tensorflow"):
        assert method == hush.train(stripes(256, 0), method, epochs=1).METHOD
    else:
        with pytest.raises(HushError, match="needs TensorFlow"):
            hush.train(stripes(256, 0), method)


def test_the_demo_finds_the_plugin_and_opens_its_window():
    program = (
        "import napari\n"
        "napari.run = lambda: print(*napari.current_viewer().window.dock_widgets)\n"
        "from napari_hush.cli import main\n"
        "main(['demo', '--window'])"
    )
    assert "Denoise" in subprocess.check_output([sys.executable, "-c", program], text=True)
