"""The Batch panel's report, error bars and misfits."""

import numpy as np
import tifffile
from qtpy.QtGui import QDesktopServices

import napari_hush as hush
from tests.images import noisy, steps
from tests.reports import Page


def test_a_batch_gives_a_report_errors_and_misfits(
    viewer, open_panel, click, finish, tmp_path, monkeypatch
):
    for name, sigma in (("alike", 10), ("loud", 40)):
        tifffile.imwrite(tmp_path / f"{name}.tif", noisy(steps(), sigma))
    viewer.add_image(noisy(steps(), 10, seed=1))
    denoise = open_panel("Denoise")
    denoise.uncertainty.value = True
    denoise.lock.native.click()
    finish(denoise)
    panel, out = open_panel("Batch"), tmp_path / "out"
    panel.folder.value, panel.output.value = tmp_path, out
    click(panel)
    shown = panel.report.value.replace("\N{ZERO WIDTH SPACE}", "")
    assert "loud.tif: The locked noise does not fit" in shown
    assert len(list(out.glob("*_error.tif"))) == 2
    assert not panel.open_report.enabled

    panel.write_report.value = True
    click(panel)
    assert "2 already done" in panel.report.value
    assert Page(out / "qc.html").statuses[0] == ("loud.tif", "noise does not fit")
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    panel.open_report.native.click()
    assert [url.toLocalFile() for url in opened] == [(out / "qc.html").as_posix()]


def test_a_restoration_gets_no_report(open_panel):
    open_panel("Deblur and inpaint")
    assert not open_panel("Batch").write_report.enabled


def test_batch_shows_the_settings_and_the_lock_as_they_change(viewer, open_panel, finish, qtbot):
    def wait_for(text):
        qtbot.waitUntil(lambda: text in panel.settings_in_use.value)

    viewer.add_image(noisy(steps(), 10), name="<b>cells")
    denoise, panel = open_panel("Denoise"), open_panel("Batch")
    wait_for("Settings: the defaults.\nNoise: measured on each image, not locked")
    denoise.method.value = "gaussian"
    width = denoise.forms["gaussian"].fields["width"]
    width.value = "wide"
    wait_for("cannot be used yet")
    width.value = "2"
    wait_for("Method: Gaussian")
    wait_for("width 2 pixels")
    denoise.lock.native.click()
    finish(denoise)
    wait_for("locked to that of '<b>cells'")
    wait_for("All channels of a file get this one noise")


def test_batch_joins_the_parts_of_a_movie_into_hdf5(open_panel, click, tmp_path):
    (tmp_path / "movie").mkdir()
    for part, frames in enumerate((5, 2)):
        tifffile.imwrite(tmp_path / f"movie/{part}.tif", noisy(np.stack([steps(48)] * frames)))
    open_panel("Denoise").method.value = "gaussian"
    panel = open_panel("Batch")
    panel.folder.value, panel.output.value = tmp_path / "movie", tmp_path / "out"
    panel.stack.value, panel.kind.value = "T", "h5"
    click(panel)
    assert hush.read(tmp_path / "out/movie.h5").shape == (7, 48, 48)


def test_batch_stacks_each_subfolder(open_panel, click, tmp_path):
    for group in ("control", "treated"):
        (tmp_path / group / "cell").mkdir(parents=True)
        for z in range(2):
            tifffile.imwrite(tmp_path / group / f"cell/z{z}.tif", noisy(steps(48), 10, z))
    open_panel("Denoise").method.value = "gaussian"
    panel = open_panel("Batch")
    panel.folder.value, panel.output.value, panel.stack.value = tmp_path, tmp_path / "out", "Z"
    assert "tick Include subfolders" in click(panel)
    panel.subfolders.value = True
    click(panel)
    for group in ("control", "treated"):
        assert len(tifffile.imread(tmp_path / "out" / group / "cell.tif")) == 2
