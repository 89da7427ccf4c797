"""The optics that files state, and their way through layers, jobs and saved files."""

import struct
from dataclasses import replace

import pytest
import tifffile

import napari_hush as hush
from napari_hush.io.reading import read_image
from napari_hush.layers.opening import open_file
from napari_hush.layers.snapshot import Snapshot
from napari_hush.optics.description import Optics
from napari_hush.optics.metadata import optics_of
from tests import vendor_files as files

STACK = files.noise(1, 2, 3, 16, 16)
CELLS = [Optics("confocal", 1.2, 520, 1.33, 488, 0.9), Optics("widefield", 1.2, 610, 1.33)]
SCAN = "LaserScanningConfocalMicroscopy"


def every(image):
    return [optics_of(image, number) for number in range(image.length("C"))]


def tags(**texts):
    return "".join(f"<{name}>{text}</{name}>" for name, text in texts.items())


def write_cells(folder, **more):
    laser = tags(LightSourceSettings=tags(Wavelength=488))
    first = {"AcquisitionMode": SCAN, "EmissionWavelength": 520, "ExcitationWavelength": 493}
    first |= {"PinholeSizeAiry": 0.9, "LightSourcesSettings": laser}
    second = tags(AcquisitionMode="WideField", EmissionWavelength=610, ExcitationWavelength=587)
    lenses = "".join(f'<Objective Id="{na}">{tags(LensNA=na)}</Objective>' for na in (0.3, 1.2))
    return files.write_czi(
        folder / "cells.czi",
        files.czi_planes(STACK),
        tags(Channels=tags(Channel=tags(**first | more)) + tags(Channel=second)),
        settings=tags(ObjectiveSettings='<ObjectiveRef Id="1.2"/>' + tags(RefractiveIndex=1.33)),
        instrument=tags(Instrument=tags(Objectives=lenses)),
    )


def test_each_layer_has_its_own_channels_optics_and_so_has_its_result(tmp_path):
    layers = [channel.layer() for channel in open_file(write_cells(tmp_path)).channels]
    assert [optics_of(Snapshot.of(layer).image, 0) for layer in layers] == CELLS
    assert every(Snapshot.of(hush.denoise(layers[1], "gaussian")).image) == CELLS[1:]


@pytest.mark.filterwarnings("ignore:Other programs will not find")
@pytest.mark.parametrize("name", ["a.ome.tif", "a.h5"])
def test_a_result_keeps_the_optics_in_its_file(tmp_path, name):
    image = hush.read(write_cells(tmp_path))
    result = hush.denoise(image, "gaussian")
    hush.save(result, tmp_path / name)
    for one in (image, result, hush.read(tmp_path / name)):
        assert every(one.image) == CELLS


@pytest.mark.parametrize(
    ("stated", "changes"),
    [
        ({"ChannelType": "AiryScanFast3D"}, {"microscope": None, "pinhole": None}),
        ({"IlluminationType": "Transmitted"}, {"microscope": None}),
        (
            {"EmissionWavelength": 0, "PinholeSizeAiry": "nan"},
            {"wavelength": None, "pinhole": None},
        ),
    ],
)
def test_a_czi_leaves_open_what_does_not_apply(tmp_path, stated, changes):
    assert optics_of(read_image(write_cells(tmp_path, **stated)), 0) == replace(CELLS[0], **changes)


@pytest.mark.parametrize(
    ("mask", "summary", "microscope"),
    [
        (0x101, "Modality: Widefield Fluorescence", "widefield"),
        (0x201, "Modality: Widefield Fluorescence, Laser Scan Confocal", "confocal"),
        (0x401, "", "confocal"),
        (0x10201, "", "two_photon"),
        (0x20101, "Modality: Widefield Fluorescence, TIRF", None),
        (0x102, "Modality: Brightfield", None),
        (0, "", None),
    ],
)
def test_an_nd2s_flags_give_the_microscope(tmp_path, mask, summary, microscope):
    picture = {"dObjectiveNA": 1.45, "dRefractIndex1": 1.515, "dPinholeRadius": 15.0}
    more = {"picture": picture, "plane": {"uiModalityMask": mask}, "summary": summary}
    path = files.write_nd2(tmp_path / "a.nd2", files.noise(1, 8, 8, 1), **more)
    assert every(read_image(path)) == [Optics(microscope, 1.45, None, 1.515)]


def read_lif(folder, settings):
    image = files.lif_image("a", STACK[0], "CZYX", tags(Attachment=settings))
    return every(read_image(files.write_lif(folder / "a.lif", image)))


def leica_scan(content):
    return (
        '<ATLConfocalSettingDefinition NumericalAperture="1.3" RefractionIndex="1.46" '
        'PinholeAiry="1" EmissionWavelengthForPinholeAiryCalculation="580">'
        '<MultiBand Channel="1" LeftWorld="490" RightWorld="510"/>'
        f'<MultiBand Channel="2" LeftWorld="560" RightWorld="600"/>{content}'
        "</ATLConfocalSettingDefinition>"
    )


def lit(line, source="Visible"):
    lines = f'<LaserLineSetting LaserLine="{line}" IntensityDev="2"/>'
    lines += '<LaserLineSetting LaserLine="405" IntensityDev="0"/>'
    return f'<Aotf LightSourceName="{source}">{lines}</Aotf>'


def detectors(*channels):
    return "".join(f'<Detector Channel="{number}" IsActive="1"/>' for number in channels)


@pytest.mark.parametrize(
    ("lasers", "expected"),
    [
        (lit(488) + lit(552), Optics("confocal", 1.3, 500, 1.46, 488, 1.16)),
        (lit(458) + lit(488), Optics("confocal", 1.3, 500, 1.46, None, 1.16)),
        (lit(920), Optics("two_photon", 1.3, 920, 1.46)),
        (lit(488) + lit(920), Optics(None, 1.3, 500, 1.46, None, 1.16)),
        (lit(488) + lit(592, "STED"), Optics(None, 1.3, 500, 1.46)),
    ],
)
def test_a_lifs_band_and_lasers_give_the_wavelengths(tmp_path, lasers, expected):
    found = read_lif(tmp_path, leica_scan(lasers + detectors(1, 100)))
    assert found == [expected, Optics(na=1.3, immersion=1.46)]


def test_each_step_of_a_lifs_sequence_has_its_own_laser(tmp_path):
    steps = (lit(552) + detectors(2), lit(488) + detectors(1))
    listed = "".join(tags(ATLConfocalSettingDefinition=step) for step in steps)
    found = read_lif(tmp_path, leica_scan("") + tags(LDM_Block_Sequential_List=listed))
    assert [(one.excitation, one.pinhole) for one in found] == [(552, 1), (488, 1.16)]


def test_a_lif_from_a_camera_or_an_old_release(tmp_path):
    camera = (
        '<ATLCameraSettingDefinition NumericalAperture="0.8" Immersion="DRY">'
        '<WideFieldChannelInfo ContrastingMethodName="FLUO" EmissionWavelength="527"/>'
        '<WideFieldChannelInfo ContrastingMethodName="TL-BF"/></ATLCameraSettingDefinition>'
    )
    assert read_lif(tmp_path, camera) == [
        Optics("widefield", 0.8, 527, 1),
        Optics(None, 0.8, None, 1),
    ]
    record = '<FilterSettingRecord Attribute="NumericalAperture" Variant="1.4"/>'
    assert read_lif(tmp_path, record) == [Optics(na=1.4)] * 2


@pytest.mark.parametrize(("lens", "na", "immersion"), [(10003, 1.35, 1.518), (0, None, None)])
def test_a_dv_names_its_lens_but_no_microscope(tmp_path, lens, na, immersion):
    path = files.patch(files.write_dv(tmp_path / "a.dv", STACK), 162, struct.pack("<h", lens))
    assert every(read_image(path)) == [Optics(None, na, nm, immersion) for nm in (525, 632)]


def read_ome(folder, settings, channel=""):
    xml = (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">'
        '<Instrument ID="two"><Objective ID="dry" LensNA="0.3" Immersion="Air"/>'
        '<Objective ID="oil" LensNA="1.4" Immersion="Oil"/></Instrument>'
        '<Instrument ID="one"><Objective ID="wrong" LensNA="63" Immersion="Water"/></Instrument>'
        f'<Image ID="Image:0">{settings}<Pixels DimensionOrder="XYZCT" Type="uint16" SizeX="16" '
        f'SizeY="16" SizeZ="1" SizeC="1" SizeT="1"><Channel {channel}/><TiffData/></Pixels>'
        "</Image></OME>"
    )
    tifffile.imwrite(folder / "a.ome.tif", STACK[0, 0, 0], description=xml, metadata=None)
    return optics_of(read_image(folder / "a.ome.tif"), 0)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('<ObjectiveSettings ID="oil"/>', Optics(na=1.4, immersion=1.518)),
        ('<ObjectiveSettings ID="oil" RefractiveIndex="1.51"/>', Optics(na=1.4, immersion=1.51)),
        ('<ObjectiveSettings ID="oil" RefractiveIndex="1"/>', Optics(na=1.4)),
        ('<InstrumentRef ID="one"/>', Optics(immersion=1.333)),
        ('<InstrumentRef ID="two"/>', Optics()),
        ("", Optics()),
    ],
)
def test_an_ome_tiff_gives_only_the_objective_that_was_used(tmp_path, settings, expected):
    assert read_ome(tmp_path, settings) == expected


@pytest.mark.parametrize(
    ("mode", "more", "expected"),
    [
        ("SpinningDiskConfocal", 'PinholeSize="50"', Optics("confocal", wavelength=520)),
        ("MultiPhotonMicroscopy", 'ExcitationWavelength="920"', Optics("two_photon", None, 920)),
        ("MultiPhotonMicroscopy", 'ExcitationWavelength="488"', Optics("two_photon")),
        ("WideField", 'ContrastMethod="DIC"', Optics(wavelength=520)),
        ("STED", 'ExcitationWavelength="blue"', Optics(wavelength=520)),
    ],
)
def test_an_ome_channel_gives_the_microscope_and_its_wavelength(tmp_path, mode, more, expected):
    channel = (
        f'AcquisitionMode="{mode}" EmissionWavelength=".52" EmissionWavelengthUnit="um" {more}'
    )
    assert read_ome(tmp_path, "", channel) == expected
