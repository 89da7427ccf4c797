"""The page and the table, whatever they are filled with."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from napari_hush import HushError
from napari_hush.report.entries import Entry, legible, rows_of
from napari_hush.report.files import ReportFiles
from tests.reports import Page, assessment, table

FOUND = assessment()
NAMES = [
    '</script><img src="x" onerror=alert(1)>',
    '<img src="data:image/jpeg;base64,AAAA"',
    "a, \"b\"\n'c' & {{ d }}",
    "細胞 µ 🔬",
]


def write_one(path, name, assessments, methods, misfit=""):
    entry = Entry(name, rows=rows_of(assessments), misfit=misfit, methods=methods)
    ReportFiles(Path(path), overwrite=True).write([entry])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_one_image_gets_its_figures_pictures_and_methods():
    write_one("qc.html", "cells", [FOUND], "Images were denoised.")
    page, (row,) = Page("qc.html"), table("qc.csv")
    for words in ("σ 20", "1.25% of the pixels", "Looks right", "14 grey levels", "were denoised"):
        assert words in page.text
    assert (row["file"], row["verdict"], row["saturated (%)"]) == ("cells", "looks right", "1.25")
    assert (row["noise sigma (grey levels)"], row["faint limit (grey levels)"]) == ("20.0", "14.0")
    assert sorted(path.name for path in Path().iterdir()) == ["qc.csv", "qc.html"]
    places = [tag.get(name) for _, tag in page.tags for name in ("src", "href") if name in tag]
    assert [place[:11] for place in places] == ["data:image/"] * 3


def test_before_and_after_share_their_contrast_and_the_residual_has_its_own():
    darker = assessment(after=FOUND.before - 40, residual=np.full((192, 192), 2, np.float32))
    write_one("qc.html", "cells", [darker], "")
    before, after, residual = Page("qc.html").sections[0]["pictures"]
    assert 25 < before.mean() - after.mean() < 45
    assert residual.mean() == pytest.approx(191, abs=1)


@pytest.mark.parametrize("value", [0, 1e30, np.nan, np.inf, -3.4e38])
@pytest.mark.parametrize("shape", [(1, 1), (5, 192)])
def test_any_pixels_make_a_picture(value, shape):
    plane = np.full(shape, value, np.float32)
    write_one("qc.html", "a", [assessment(before=plane, after=plane, residual=plane)], "")
    assert [one.shape for one in Page("qc.html").sections[0]["pictures"]] == [shape] * 3


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name):
    write_one("plain.html", "a", [assessment(channel="b")], "c", "d")
    write_one("qc.html", name, [assessment(channel=name)], name, name)
    page, (row,) = Page("qc.html"), table("qc.csv")
    assert page.sections[0]["names"] == [name, name] == [row["file"], row["channel"]]
    assert [tag for tag, _ in page.tags] == [tag for tag, _ in Page("plain.html").tags]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "a;=1"])
def test_no_name_is_a_formula(name):
    write_one("qc.html", name, [assessment(channel=name)], "")
    (row,) = table("qc.csv")
    assert row["file"].split(";")[-1].startswith("'")
    assert row["file"].replace("'", "") == name == row["channel"].replace("'", "")


def test_bytes_and_controls_are_spelt_out():
    write_one("qc.html", "a\udcff\x1b\u202e.tif", [FOUND], "")
    spelt = r"a\xff\x1b\u202e.tif"
    assert Page("qc.html").statuses[0][0] == spelt == table("qc.csv")[0]["file"]


@settings(
    max_examples=30,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.sampled_from(NAMES) | st.text(st.characters(), min_size=1))
def test_a_page_gives_back_what_was_put_in(text):
    first, second = rows_of([assessment(channel=text), assessment(after=FOUND.before)])
    entries = [
        Entry(text, state="failed", reason=text),
        Entry(text, text, (first, replace(first, pictures=()), second), text, text, key="k"),
    ]
    files = ReportFiles(Path("qc.html"), overwrite=False)
    files.write(entries)
    assert files.earlier_entries() == entries
    assert Page("qc.html").statuses[0] == (legible(text), "failed")


def test_what_needs_a_look_comes_first():
    def judged(name, *verdicts, **more):
        return Entry(name, rows=rows_of([assessment(verdict=one) for one in verdicts]), **more)

    entries = [
        judged("a", "looks right"),
        Entry("b", state="not done"),
        judged("c", "looks right", "noise remains"),
        judged("d", "detail was removed", "noise remains"),
        judged("e", "looks right", misfit="It does not fit."),
        Entry("f", state="failed"),
    ]
    ReportFiles(Path("qc.html"), overwrite=False).write(entries)
    assert "".join(name for name, _ in Page("qc.html").statuses) == "fedcba"
    assert "".join(row["file"] for row in table("qc.csv")) == "feddccba"


@pytest.mark.parametrize("count", [300, 1000, 3000, 10_000])
def test_pictures_stay_within_a_budget(count):
    (row,) = rows_of([FOUND], count)
    assert 10e6 < count * sum(map(len, row.pictures)) < 35e6


def test_a_very_long_report_keeps_the_pictures_of_doubtful_channels():
    right, wrong = rows_of([FOUND, assessment(verdict="noise remains")], 50_000)
    assert (len(right.pictures), len(wrong.pictures)) == (0, 3)


@pytest.mark.parametrize("foreign", ["qc.html", "qc.csv"])
def test_a_foreign_file_is_never_replaced(foreign):
    Path(foreign).write_text("file,channel\nmine")
    with pytest.raises(HushError, match=f"{foreign} exists, and is not a report"):
        write_one("qc.html", "a", [FOUND], "")
    assert [path.read_text() for path in Path().iterdir()] == ["file,channel\nmine"]


@pytest.mark.parametrize(
    ("name", "words"), [("qc.csv", "end in .html"), ("a.zarr/qc.html", "within the image")]
)
def test_a_bad_place_is_refused(name, words):
    with pytest.raises(HushError, match=words):
        write_one(name, "a", [FOUND], "")
    assert not list(Path().iterdir())
