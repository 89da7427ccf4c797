import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import napari_hush as hush
from napari_hush import HushError
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.denoisers.epll.prior import SHIPPED_PRIOR, Prior
from napari_hush.denoisers.learned_nlm.network import SHIPPED_NETWORK, Network
from tests.images import noisy, photo

IMAGE = noisy(photo(32))
SHIPPED = {"epll": SHIPPED_PRIOR, "learned_nlm": SHIPPED_NETWORK}


@pytest.mark.parametrize(("method", "kind"), [("epll", Prior), ("learned_nlm", Network)])
def test_a_saved_model_gives_the_same_result(tmp_path, method, kind):
    kind.load().save(tmp_path / "new" / "µ.hush")
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["µ.hush"]
    result = hush.denoise(IMAGE, method, model=str(tmp_path / "new" / "µ.hush"))
    np.testing.assert_array_equal(result, hush.denoise(IMAGE, method))


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError("no space left")

    (tmp_path / "a.hush").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        Prior.load().save(tmp_path / "a.hush")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def write_spoilt(kind, source, path):
    arrays = load_file(source)
    with safe_open(source, "numpy") as file:
        header = json.loads(file.metadata()["hush"])
    name = min(arrays)
    match kind:
        case "cut short":
            return path.write_bytes(source.read_bytes()[:-1000])
        case "cut in its header":
            return path.write_bytes(source.read_bytes()[:80])
        case "empty":
            return path.touch()
        case "a pickle":
            return path.write_bytes(pickle.dumps(Trap(path.with_name("ran"))))
        case "another program's":
            return save_file(arrays, path)
        case "oversized":
            with path.open("wb") as file:
                return file.truncate(2**26 + 1)
        case "newer":
            header["version"] = 4
        case "for another method":
            header["kind"] = "deep"
        case "incomplete":
            del arrays[name]
        case "misshapen":
            arrays[name] = arrays[name][:3]
        case "not finite":
            arrays[name] = arrays[name] * np.nan
    return save_file(arrays, path, {"hush": json.dumps(header)})


@pytest.mark.parametrize("method", SHIPPED)
@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("cut short", "truncated"),
        ("cut in its header", "truncated"),
        ("empty", "truncated"),
        ("a pickle", "not a Hush model"),
        ("another program's", "not a Hush model"),
        ("oversized", "too large"),
        ("newer", "newer Hush"),
        ("for another method", "a model for deep"),
        ("incomplete", "damaged: it lacks"),
        ("misshapen", "damaged"),
        ("not finite", "damaged"),
    ],
)
def test_a_bad_file_is_named_as_such(tmp_path, method, kind, message):
    write_spoilt(kind, SHIPPED[method], tmp_path / "a.hush")
    with pytest.raises(HushError, match=message):
        hush.denoise(IMAGE, method, model=tmp_path / "a.hush")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "it lacks 'architecture'"),
        ({"widths": [48, 80]}, "its layers are not those of its architecture"),
        ({"bottom_blocks": 3}, "its layers are not those of its architecture"),
        ({"widths": [48, 80, 97]}, "not one that Hush can run"),
        ({"widths": []}, "not one that Hush can run"),
        ({"widths": 48}, "not one that Hush can run"),
        ({"widths": [48.0, 80, 96]}, "not one that Hush can run"),
        ({"bottom_blocks": 10**9}, "not one that Hush can run"),
        ({"shortcut": 14}, "not one that Hush can run"),
        ({"shortcut": ""}, "not one that Hush can run"),
        ({"inputs": "14"}, "not one that Hush can run"),
        ({"depth": 3}, "depth"),
    ],
)
def test_a_damaged_architecture_is_explained(tmp_path, change, message):
    with safe_open(PlaneNetwork.SHIPPED, "numpy") as file:
        header = json.loads(file.metadata()["hush"])
    architecture = header.pop("architecture")
    if change:
        header["architecture"] = architecture | change
    save_file(load_file(PlaneNetwork.SHIPPED), tmp_path / "a.hush", {"hush": json.dumps(header)})
    with pytest.raises(HushError, match=f"a.hush is damaged: .*{message}"):
        hush.denoise(IMAGE, model=tmp_path / "a.hush")
