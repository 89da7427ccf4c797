import numpy as np
import tifffile

import napari_hush as hush
from tests.test_deconvolve import OPTICS, PSF, STACK, VOXEL
from tests.widgets.acting import button


def test_it_asks_for_what_is_missing_and_takes_a_psf_layer(viewer, open_panel, click, qtbot):
    viewer.add_image(STACK, name="cells", axis_labels=tuple("zyx"), scale=VOXEL, units="µm")
    panel = open_panel("Deconvolve")
    fields = panel.settings.form.fields
    assert panel.optics_line.value.endswith("Fill in: Microscope; NA; Wavelength, nm; Immersion.")
    assert fields["spacing"].native.placeholderText() == "0.2 × 0.08 × 0.08 (file)"
    for name, value in OPTICS.items():
        fields[name].value = str(value)
    qtbot.waitUntil(lambda: not panel.psf_view.canvas.isHidden())
    assert "Added" in click(panel)
    expected = hush.deconvolve(STACK, **OPTICS, spacing=VOXEL, axes="ZYX")
    np.testing.assert_array_equal(viewer.layers["cells (deconvolved)"].data, expected)
    button(panel, "Check").click()
    check = open_panel("Check result")
    qtbot.waitUntil(lambda: not check.running, timeout=60_000)
    assert "Looks right" in check.status.value

    fields["spacing"].value = "0.6 × 0.2 × 0.2"
    qtbot.waitUntil(lambda: "undersampled" in panel.optics_line.value)
    fields["spacing"].value = ""
    panel.settings.source.value = "from a layer"
    viewer.add_image(PSF)
    assert "Added" in click(panel)
    np.testing.assert_array_equal(viewer.layers[-1].data, hush.deconvolve(STACK, psf=PSF))


def test_each_channels_layer_takes_its_own_wavelength(viewer, open_panel, click, tmp_path):
    sizes = {f"PhysicalSize{axis}": size for axis, size in zip("ZYX", VOXEL, strict=True)}
    path = tmp_path / "a.ome.tif"
    tifffile.imwrite(path, np.stack([STACK] * 2), metadata={"axes": "CZYX", **sizes})
    opening = open_panel("Open as channels")
    opening.path.value = path
    click(opening)
    panel = open_panel("Deconvolve")
    panel.load(hush.Recipe("deconvolve", OPTICS | {"wavelength": [520, 650]}))
    assert "Added 2 layers" in click(panel)
    used = [layer.metadata["hush"]["recipe"]["settings"] for layer in viewer.layers[-2:]]
    assert [one["wavelength"] for one in used] == [520, 650]
