from npe2 import PluginManifest

import napari_hush as hush
from scripts.write_reference import PAGE, reference


def test_the_reference_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference()


def test_every_method_is_in_the_plugins_menu():
    widgets = PluginManifest.from_distribution("napari-hush").contributions.widgets
    entries = {widget.command: widget.display_name for widget in widgets}
    for method in hush.methods().values():
        assert entries[f"napari-hush.{method.name}"] == method.title
