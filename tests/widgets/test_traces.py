"""Regions and their traces in the Check panel."""

import numpy as np

from tests.movies import CELLS, NOISY, ONE_SHRUNK
from tests.reports import table
from tests.widgets.acting import button, pick


def opened(viewer, open_panel, noisy=NOISY, result=ONE_SHRUNK):
    for name, pixels in {"raw": noisy, "clean": result}.items():
        viewer.add_image(pixels, name=name, axis_labels=tuple("tyx"[-pixels.ndim :]))
    panel = open_panel("Check result")
    pick(panel.result, "clean")
    pick(panel.noisy, "raw")
    return panel


def test_from_labels_to_the_plot_and_the_csv(viewer, open_panel, click, finish, choose_file):
    panel = opened(viewer, open_panel)
    viewer.add_labels(CELLS, name="cells")
    pick(panel.regions, "cells")
    assert "(region 5)" in click(panel)
    assert panel.traces.isVisibleTo(panel.native)
    assert panel.traces.choice.currentText() == "Region 5: responses shrank"
    panel.traces.choice.setCurrentText("Region 2")
    raw, denoised = (line.get_ydata() for line in panel.traces.plot.axes.lines)
    np.testing.assert_allclose(raw, NOISY[:, CELLS == 2].mean(1), 1e-5)
    np.testing.assert_allclose(denoised, 12)
    path = choose_file("traces.csv")
    button(panel, "Export traces…").click()
    assert "Wrote" in finish(panel)
    assert len(table(path)) == 16 * 72
    path = choose_file("report.html")
    button(panel, "Export report…").click()
    finish(panel)
    assert "(region 5)" in path.read_text("utf-8")
    panel.plot_choice.setCurrentText("Noise against intensity")
    assert not panel.traces.isVisibleTo(panel.native)


def test_found_regions_become_one_layer_that_follows_the_choice(viewer, open_panel, click):
    panel = opened(viewer, open_panel)
    click(panel)
    assert "found and compared 16 regions" in click(panel)
    (layer,) = (one for one in viewer.layers if "regions" in one.name)
    assert not viewer.layers["clean (residual)"].visible
    panel.traces.choice.activated.emit(0)
    assert layer.show_selected_label
    assert layer.selected_label == layer.data[0, 21, 7]
    pick(panel.regions, layer.name)
    assert "The check compared 16 regions" in click(panel)
    assert layer in viewer.layers


def test_shapes_on_a_single_image(viewer, open_panel, click):
    panel = opened(viewer, open_panel, NOISY[14], ONE_SHRUNK[14])
    click(panel)
    assert not button(panel, "Export traces…").isEnabled()
    viewer.add_shapes([[(21, 7), (4, 4)]], shape_type="ellipse", name="drawn")
    pick(panel.regions, "drawn")
    assert "of the light is left (region 1)" in click(panel)
    assert panel.traces.choice.currentText() == "Region 1: light shrank"
