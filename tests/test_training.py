import importlib.util
import re
from dataclasses import replace
from functools import partial

import dask.array as da
import imagecodecs
import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

import napari_hush as hush
from napari_hush import HushError, training
from napari_hush.cli import main
from napari_hush.denoisers.deep.network import PlaneNetwork
from napari_hush.denoisers.epll.prior import Prior
from napari_hush.denoisers.learned_nlm.network import Network
from napari_hush.training import trainers
from napari_hush.training.blocks import draw_blocks
from napari_hush.training.report import DivergedError, Gain, Report
from napari_hush.training.trial import Trial
from tests.images import best_blur, cells, gain_db, noisy, photo, rms, stripes

QUICK = {"components": 4, "patches": 4000, "steps": 2}
#: For tests of all but a prior's quality.
QUICKEST = {"components": 4, "patches": 1000, "steps": 1}
CLEAN = stripes(256, seed=0)
UNSEEN = stripes(96, seed=1)
needs_tensorflow = pytest.mark.skipif(
    importlib.util.find_spec("tensorflow") is None, reason="TensorFlow has no build here"
)


@pytest.fixture(autouse=True, scope="module")
def serial_blas():
    """Threads only wait for each other on matrices as small as these."""
    with threadpool_limits(1):
        yield


def gain_over(peer, method, model):
    image = noisy(UNSEEN, 40)
    return gain_db(UNSEEN, peer(image), hush.denoise(image, method, sigma=40, model=model))


@pytest.mark.parametrize("order", ["serpentine", "column"])
def test_a_prior_learns_the_images_and_beats_the_shipped_one_on_them(tmp_path, order):
    reports = []
    options = {"order": order, "progress": reports.append, **QUICK}
    hush.train(40 * CLEAN + 3000, output=tmp_path / "mine", **options)
    assert Prior.load(tmp_path / "mine.hush").order == order
    assert gain_over(hush.denoise, "epll", tmp_path / "mine.hush") > 0.3
    steps = [report for report in reports if report.loss is not None]
    assert [report.done for report in steps] == [1, 2]
    on_unseen = gain_over(partial(hush.denoise, method="epll"), "epll", steps[-1].best)
    assert steps[-1].gain_db == pytest.approx(on_unseen, rel=0.5)


def test_a_seed_makes_a_prior_repeatable():
    first, again, other = (hush.train(CLEAN, seed=seed, **QUICKEST) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.covariances, again.covariances)
    assert not np.array_equal(first.covariances, other.covariances)


@needs_tensorflow
def test_the_tuned_preset_improves_on_the_shipped_network():
    model = hush.train(CLEAN, "learned_nlm", epochs=3)
    assert gain_over(lambda image: hush.denoise(image, "learned_nlm"), "learned_nlm", model) > 0.2


@needs_tensorflow
def test_the_papers_preset_trains_repeatably():
    model = hush.train(CLEAN, "learned_nlm", preset="paper", epochs=10)
    recipe = {"loss": "logarithmic", "batch_size": 128, "blocks_per_image": 2000}
    assert recipe.items() <= model.training.items()
    assert model.features.count == 129
    assert gain_over(lambda image: best_blur(UNSEEN, image), "learned_nlm", model) > 0.5
    brief = {"preset": "paper", "epochs": 1, "blocks_per_image": 100}
    first, again = (hush.train(CLEAN, "learned_nlm", **brief) for _ in range(2))
    np.testing.assert_array_equal(first.layers[0][0], again.layers[0][0])
    assert first.training["gain_db"] < 0


@needs_tensorflow
def test_training_stops_early_and_keeps_the_best_epoch():
    reports = []
    options = {"epochs": 50, "patience": 1, "learning_rate": 0.05, "blocks_per_image": 200}
    options["start"] = "scratch"
    model = hush.train(CLEAN, "learned_nlm", progress=reports.append, **options)
    losses = [report.validation_loss for report in reports if report.loss is not None]
    assert len(losses) < 50
    assert model.training["best_epoch"] == np.argmin(losses) + 1 == len(losses) - 1


@needs_tensorflow
def test_denoising_computes_what_keras_does():
    from napari_hush.training.keras_network import KerasNetwork, NetworkSettings

    settings = NetworkSettings("shipped", "means", "squared", 1, 1, 1, 1, 1, 0)
    shipped = Network.load()
    blocks = next(draw_blocks([CLEAN], 100, shipped.features, np.random.default_rng(0)))
    expected = KerasNetwork(settings).model([blocks.inputs, blocks.noisy, blocks.sigmas])
    found = blocks.noisy - blocks.sigmas * shipped(blocks.inputs)
    np.testing.assert_allclose(found, expected.numpy(), atol=0.01)
    assert rms(found - blocks.clean) < rms(blocks.noisy - blocks.clean)


@needs_tensorflow
def test_tuning_never_returns_a_worse_network():
    with pytest.warns(UserWarning, match="weights were kept"):
        model = hush.train(
            CLEAN, "learned_nlm", patience=1, learning_rate=0.5, blocks_per_image=100
        )
    np.testing.assert_array_equal(model.shortcut, Network.load().shortcut)


def test_a_prior_that_loses_gives_way_to_the_built_in_one_unless_it_is_asked_for(tmp_path):
    scene = gaussian_filter(photo(128), 0.8)
    with pytest.warns(UserWarning, match=r"at best -\d\.\d\d dB.*built-in weights were kept"):
        model = hush.train(scene, output=tmp_path / "a.hush", **QUICKEST)
    for kept in (model, Prior.load(tmp_path / "a.hush")):
        np.testing.assert_array_equal(kept.covariances, Prior.load().covariances)
        assert kept.training == {"best_epoch": 0, "gain_db": 0, "gain_error_db": 0}
    for asked in ({"keep": "trained"}, {"order": "serpentine"}):
        own = hush.train(scene, **asked, **QUICKEST)
        assert len(own.weights) == 4
        assert own.training["gain_db"] < 0


def test_a_copy_of_the_built_in_network_is_as_good_as_it_on_mapped_noise(tmp_path):
    PlaneNetwork.load().save(tmp_path / "kept.hush")
    image = 255 * cells(128) + np.linspace(3, 20, 128) * noisy(np.zeros((128, 128)), 1)
    assert hush.estimate_noise(image).mapped
    kept = hush.denoise(image, model=tmp_path / "kept.hush")
    np.testing.assert_array_equal(kept, hush.denoise(image))


def test_a_trial_gives_all_models_the_same_noise():
    trial, shipped = Trial("learned_nlm", [UNSEEN], 0, lambda: None), Network.load()
    assert trial.gain(shipped).db == 0
    assert trial.gain(replace(shipped, shortcut=1.3 * shipped.shortcut)).db < -0.1


def fit_with_gains(monkeypatch, gains, stop_after=None, **options):
    """Of a trainer whose epochs score these gains. Its own choice is always the latest."""
    scores, reports = iter(gains), []

    def epochs(_split, _options, listener):
        for done in range(1, len(gains) + 1):
            listener(Report(done - 1, len(gains)))
            model = replace(Network.load(), training={"made_in": done})
            listener(Report(done, len(gains), 1.0, best=model, latest=model))

    def is_enough():
        return bool(reports) and reports[-1].done == stop_after

    monkeypatch.setattr(Trial, "gain", lambda *_: Gain(next(scores)))
    trainer = replace(trainers.TRAINERS["learned_nlm"], fit=epochs, needs_tensorflow=False)
    trainer = replace(trainer, needed_pixels=lambda _: 1)
    return training.fit(training.Data.of(UNSEEN, None), trainer, options, reports.append, is_enough)


@pytest.mark.parametrize(
    ("gains", "options", "epoch", "verdict"),
    [
        ([0.1, 0.3, 0.2], {}, 2, "epoch 2 is 0.30 dB better"),
        ([-0.1, 0.004], {}, None, "at best +0.00 dB"),
        ([-0.1, 0.3], {"stop_after": 1}, None, "built-in weights were kept"),
        ([0.1, 0.3], {"stop_after": 1}, 1, "0.10 dB better"),
        ([0.1, np.nan, 0.3], {}, 1, "0.10 dB better"),
        ([-np.inf], {}, None, "built-in weights were kept"),
        ([-0.3, -0.5], {"inputs": "block"}, 2, "does not beat the built-in one"),
        ([-0.3], {"start": "scratch", "keep": "better"}, None, "weights were kept"),
    ],
)
def test_which_weights_are_kept(monkeypatch, gains, options, epoch, verdict):
    outcome = fit_with_gains(monkeypatch, gains, **options)
    assert outcome.model.training.get("made_in") == epoch
    assert outcome.kept_built_in == (epoch is None)
    assert verdict in outcome.verdict
    assert ("diverged" in "".join(outcome.remarks)) != np.isfinite(gains).all()


def test_an_experiment_that_diverges_at_once_has_no_model(monkeypatch):
    with pytest.raises(DivergedError):
        fit_with_gains(monkeypatch, [np.nan], preset="paper")


def test_a_hot_pixel_hides_no_noise_and_spoils_no_prior():
    image = CLEAN.copy()
    image[100, 100] = 65535
    with pytest.raises(HushError, match="too noisy"):
        hush.train(noisy(image, 10), **QUICK)
    assert gain_over(hush.denoise, "epll", hush.train(image, **QUICK)) > 0.3


def test_a_file_that_appears_during_the_run_is_kept_and_so_is_the_model(tmp_path):
    target = tmp_path / "a.hush"
    with pytest.warns(UserWarning, match=r"a-2\.hush"):
        hush.train(CLEAN, output=target, progress=lambda _: target.write_text("other"), **QUICKEST)
    assert target.read_text() == "other"
    assert len(Prior.load(tmp_path / "a-2.hush").weights) == 4


def test_without_tensorflow_it_says_so(monkeypatch):
    monkeypatch.setattr(trainers, "find_spec", lambda _: None)
    with pytest.raises(HushError, match="needs TensorFlow"):
        hush.train(CLEAN, "learned_nlm")


@pytest.mark.parametrize("method", ["epll", "learned_nlm"])
def test_too_little_data_says_how_much_is_needed(method):
    with pytest.raises(HushError, match=r"9,216 pixels, where 65,536 are needed .*256 × 256"):
        hush.train([UNSEEN, np.ones((300, 300))], method)


def test_noisy_images_are_refused_and_have_no_effect():
    with pytest.raises(HushError, match=r"used as clean images.*\n.*too noisy") as refusal:
        hush.train(noisy(CLEAN, 10), **QUICKEST)
    assert "Denoise already" not in str(refusal.value)
    with pytest.warns(UserWarning, match="'image 2': it is too noisy"):
        mixed = hush.train([CLEAN, noisy(CLEAN, 10)], **QUICKEST)
    np.testing.assert_array_equal(mixed.covariances, hush.train(CLEAN, **QUICKEST).covariances)


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_averaging_is_offered_for_repeated_frames(wrap):
    frames = wrap(noisy(np.broadcast_to(CLEAN, (30, 256, 256)), 7))
    with pytest.raises(HushError, match=r"its 30 frames .* 'average'.*\n.*choose repeats"):
        hush.train(frames, axes="TYX", **QUICK)
    assert gain_over(hush.denoise, "epll", hush.train(frames, average=True, **QUICK)) > 0.2


def test_different_scenes_are_not_averaged():
    scenes = gaussian_filter(noisy(np.zeros((9, 256, 256))), (0, 4, 4))
    with pytest.raises(HushError, match=r"differ by more than noise.*\n.*choose repeats"):
        hush.train(scenes, average=True, **QUICK)


def test_a_file_that_fails_among_its_pixels_is_left_out():
    def damaged(_block):
        raise HushError("a.czi cannot be read")

    lazy = da.from_array(CLEAN).map_blocks(damaged, meta=CLEAN[:0, :0])
    with pytest.warns(UserWarning, match=r"Left out 'image 1': a\.czi cannot be read"):
        hush.train([lazy, CLEAN], **QUICKEST)


def test_cancelling_writes_nothing_and_a_bad_output_is_refused_first(tmp_path):
    def cancel(report):
        if report.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hush.train(CLEAN, output=tmp_path / "a.hush", progress=cancel, **QUICK)
    assert not list(tmp_path.iterdir())
    (tmp_path / "a.hush").touch()
    for output, message in [
        ("a.hush", "exists"),
        ("a.hush/b", "cannot be written"),
        ("", "folder"),
    ]:
        with pytest.raises(HushError, match=message):
            hush.train(CLEAN, output=tmp_path / output, progress=pytest.fail)


def test_the_command_trains_on_a_folder_as_users_have_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    imagecodecs.imwrite("in/a.png", CLEAN.astype(np.uint8))
    tifffile.imwrite("in/B.TIF", noisy(UNSEEN))
    for clutter in ("._a.png", "notes.txt", "broken.tif"):
        (tmp_path / "in" / clutter).write_text("no image")
    main(
        ["train", "in", "-o", "mine.hush", "--components", "4", "--steps", "2", "--patches", "4000"]
    )
    printed = capsys.readouterr()
    assert re.search(r"Step 2 of 2: \+\d\.\d\d dB against the built-in model", printed.out)
    assert "dB better than the built-in one" in printed.out
    assert "--model mine.hush" in printed.out
    assert "B.TIF': it is too noisy" in printed.err
    assert "broken.tif cannot be read" in printed.err
    main(["denoise", "in/B.TIF", "-o", "out.tif", "--model", "mine.hush"])
    expected = hush.denoise(noisy(UNSEEN), model="mine.hush")
    np.testing.assert_array_equal(tifffile.imread("out.tif"), expected)
