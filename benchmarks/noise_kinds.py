"""Cases of every kind of noise, made with the tools that users have.

Each kind takes a square scene from 0 to about 1, and draws its own light, camera and strengths.
"""

import io
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage, special
from skimage import filters, restoration, transform

from benchmarks.blur_lead import Case, best_blur_psnr, lead
from benchmarks.specimens import busy_window, drawn, log_uniform, micrograph, smooth_field, wave
from napari_hush.aliases import Array

__all__ = ["KINDS", "Case", "best_blur_psnr", "cases", "cases_of", "lead"]

INTERPOLATIONS = {"nearest": 0, "linear": 1, "cubic": 3}
_PLANES = 8


def _photons(scene: Array, rng: Generator, least: float = 10, most: float = 300) -> Array:
    return log_uniform(rng, least, most) * (scene + log_uniform(rng, 0.02, 0.2))


def _counted(photons: Array, rng: Generator) -> Array:
    """A frame in electrons, with its dark level taken off."""
    return rng.poisson(photons) + rng.normal(0, rng.uniform(0.8, 2.5), photons.shape)


def _stored(photons: Array, electrons: Array, rng: Generator, variant: str = "") -> Case:
    """In a camera's 16-bit grey levels."""
    gain, offset = log_uniform(rng, 0.7, 8), rng.uniform(100, 500)
    frame = (gain * electrons + offset).round().clip(0, 65535).astype(np.uint16)
    return Case(gain * photons + offset, frame, variant=variant)


def _shot(photons: Array, rng: Generator, variant: str = "") -> Case:
    return _stored(photons, _counted(photons, rng), rng, variant)


def alike(case: Case, process: Callable[[Array], Array], variant: str = "") -> Case:
    """The frame and its truth after the same processing."""
    truth, noisy = (process(image.astype(float)) for image in (case.truth, case.noisy))
    return replace(case, truth=truth, noisy=noisy.astype(np.float32), variant=variant)


def vignette(shape: tuple[int, ...], rng: Generator) -> Array:
    """Light that falls from 1 near the middle to between 0.15 and 0.5 in the darkest corner."""
    y, x = (np.linspace(-1, 1, length) - rng.uniform(-0.4, 0.4) for length in shape)
    distance = y[:, None] ** 2 + x**2
    return rng.uniform(0.15, 0.5) ** (distance / distance.max())


def as_jpeg(frame: Array, quality: int) -> Array:
    file = io.BytesIO()
    Image.fromarray(frame.round().clip(0, 255).astype(np.uint8)).save(file, "jpeg", quality=quality)
    return np.array(Image.open(file))


def enlarge(case: Case, edge: int, rng: Generator) -> Case:
    """A part of the frame, enlarged to about this edge."""
    # Whole factors are the ones that people type most.
    factor = rng.choice([2, 3, 4]) if rng.random() < 0.4 else rng.uniform(1.5, 4)
    name = rng.choice(list(INTERPOLATIONS))
    window = busy_window(case.truth, round(edge / factor), rng)

    def rescale(image: Array) -> Array:
        return transform.rescale(image[window], factor, order=INTERPOLATIONS[name], clip=False)

    return alike(case, rescale, f"{name}, {factor:.2f} times")


def raw(scene: Array, rng: Generator) -> Case:
    return _shot(_photons(scene, rng), rng)


def flat_fielded(scene: Array, rng: Generator) -> Case:
    photons, flat = _photons(scene, rng), vignette(scene.shape, rng)
    return _stored(photons, _counted(photons * flat, rng) / flat, rng)


def stitched(scene: Array, rng: Generator) -> Case:
    photons, side = _photons(scene, rng, least=20), rng.integers(2, 5)
    overlap, spread = rng.choice([0, len(scene) // 32]), rng.uniform(2, 6)
    cuts = np.linspace(0, len(scene), side + 1).astype(int)
    spans = [slice(max(cuts[n] - overlap, 0), cuts[n + 1] + overlap) for n in range(side)]
    total, weights = np.zeros((2, *scene.shape))
    for row, column in np.ndindex(side, side):
        tile = spans[row], spans[column]
        light = np.sqrt(vignette(photons[tile].shape, rng)) / log_uniform(rng, 1, spread)
        weight = np.outer(*(np.bartlett(length + 2)[1:-1] for length in light.shape))
        total[tile] += weight * _counted(photons[tile] * light, rng) / light
        weights[tile] += weight
    return _stored(photons, total / weights, rng, "blended" if overlap else "hard seams")


def ratio(scene: Array, rng: Generator) -> Case:
    activity = smooth_field(scene.shape, rng.uniform(6, 25), rng)
    change = rng.uniform(0.5, 2) * activity * scene / (scene + 0.15)
    if rng.random() < 0.5:
        resting = _photons(scene, rng, least=30) + 1
        baseline = rng.poisson(50 * resting) / 50
        frame = _counted(resting * (1 + change), rng) / baseline - 1
        return Case(change, frame.astype(np.float32), variant="dF/F")
    below = _photons(scene, rng, least=30) + rng.uniform(10, 25)
    truth = rng.uniform(0.4, 1.2) * (1 + change)
    frame = _counted(below * truth, rng) / _counted(below, rng).clip(3)
    return Case(truth, frame.astype(np.float32), variant="two channels")


def inverted(scene: Array, rng: Generator) -> Case:
    case = raw(scene, rng)
    white = rng.choice([case.noisy.max(), 65535])
    return Case(white - case.truth, (white - case.noisy).astype(np.uint16))


def bright_field(scene: Array, rng: Generator) -> Case:
    passed, lamp = np.exp(-rng.uniform(0.5, 2) * scene), log_uniform(rng, 60, 300)
    variant = rng.choice(["transmitted", "shaded", "absorbance"])
    if variant == "transmitted":
        return _shot(lamp * passed, rng, variant)
    if variant == "shaded":
        return _shot(lamp * passed * vignette(scene.shape, rng), rng, variant)
    absorbance = -np.log10(_counted(lamp * passed, rng).clip(1) / lamp)
    return Case(-np.log10(passed), absorbance.astype(np.float32), variant=variant)


def reconstructed(scene: Array, rng: Generator) -> Case:
    radius = len(scene) // 2
    distance = np.hypot(*(np.indices(scene.shape) - radius))
    sample = (scene + rng.uniform(0.1, 0.5)) * (distance < rng.uniform(0.8, 0.97) * radius)
    angles = np.linspace(0, 180, rng.integers(120, 241), endpoint=False)
    paths = transform.radon(sample, angles)
    paths *= rng.uniform(1, 3.5) / paths.max()
    beam, window = log_uniform(rng, 500, 10_000), rng.choice(["ramp", "shepp-logan", "hann"])
    measured = -np.log(rng.poisson(beam * np.exp(-paths)).clip(1) / beam)
    truth, noisy = (transform.iradon(a, angles, filter_name=window) for a in (paths, measured))
    return Case(truth, noisy.astype(np.float32), mask=distance <= radius, variant=window)


def _planes(scene: Array, rng: Generator) -> tuple[Array, str]:
    edge = len(scene) * 5 // 8
    if rng.random() < 0.5:
        # The eight turns and mirror images of a square.
        views = [np.rot90(side, turns) for side in (scene, scene.T) for turns in range(4)]
        return np.array([view[busy_window(view, edge, rng)] for view in views]), "unlike planes"
    grid = np.mgrid[busy_window(scene, edge, rng)]
    drift = rng.uniform(1, 4) * (
        np.array([smooth_field(grid[0].shape, 15, rng) for _ in "yx"]) - 0.5
    )
    first, last = (0.4 + 0.8 * smooth_field(grid[0].shape, 10, rng) for _ in range(2))
    planes = [
        ndimage.map_coordinates(scene, grid + z * drift, mode="mirror").clip(0) * focus
        for z, focus in enumerate(np.linspace(first, last, _PLANES))
    ]
    return np.array(planes), "like planes"


def gain_ramp(scene: Array, rng: Generator) -> Case:
    """Light is lost with depth, and the detector's gain makes up for it."""
    planes, variant = _planes(scene, rng)
    gain = np.geomspace(1, rng.uniform(2, 8), _PLANES)[:, None, None]
    photons = _photons(planes, rng, least=30)
    return replace(_stored(photons, gain * _counted(photons / gain, rng), rng, variant), axes="ZYX")


def power_ramp(scene: Array, rng: Generator) -> Case:
    """The laser's power rises with depth, as does the haze, and planes are divided by the power."""
    planes, variant = _planes(scene, rng)
    power = np.linspace(1, rng.uniform(2, 8), _PLANES)[:, None, None]
    haze = np.linspace(0, rng.uniform(0, 0.3), _PLANES)[:, None, None]
    photons = _photons(planes + haze, rng, most=60)
    frames = _counted(photons * power, rng) / power
    return replace(_stored(photons, frames, rng, variant), axes="ZYX")


def enlarged(scene: Array, rng: Generator) -> Case:
    return enlarge(raw(scene, rng), len(scene), rng)


def _moved(case: Case, move: Callable[..., Array], rng: Generator) -> Case:
    """Interpolated and padded with zeros. Pixels that mix with the padding are not scored."""
    name = rng.choice(["linear", "cubic"])
    covered = move(np.ones(case.truth.shape), order=INTERPOLATIONS[name])
    moved = alike(case, lambda image: move(image, order=INTERPOLATIONS[name]), name)
    return replace(moved, mask=np.abs(covered - 1) < 1e-6)


def rotated(scene: Array, rng: Generator) -> Case:
    angle = rng.choice([-1, 1]) * log_uniform(rng, 1, 45)
    return _moved(raw(scene, rng), partial(transform.rotate, angle=angle, clip=False), rng)


def deskewed(scene: Array, rng: Generator) -> Case:
    """Each row is shifted further than the last, and rows are spread to make pixels square."""
    shear, stretch = rng.uniform(0.2, 0.9), rng.uniform(1, 2)
    source = np.array([[1, shear, -shear * len(scene) / 2], [0, 1 / stretch, 0], [0, 0, 1]])
    source[1, 2] = busy_window(scene, int(len(scene) / stretch), rng)[0].start
    return _moved(raw(scene, rng), partial(transform.warp, inverse_map=source, clip=False), rng)


def sharpened(scene: Array, rng: Generator) -> Case:
    radius, amount = rng.uniform(1, 3), rng.uniform(0.5, 2.5)
    sharpen = partial(filters.unsharp_mask, radius=radius, amount=amount, preserve_range=True)
    return alike(raw(scene, rng), sharpen)


def deconvolved(scene: Array, rng: Generator) -> Case:
    width, margin = rng.uniform(1, 2), 16
    profile = np.exp(-0.5 * (np.arange(-6, 7) / width) ** 2)
    psf = np.outer(profile, profile) / profile.sum() ** 2
    photons = _photons(ndimage.gaussian_filter(scene, width), rng, least=20)
    rounds, balance = rng.integers(5, 26), log_uniform(rng, 0.003, 0.1)
    variant = rng.choice(["Richardson-Lucy", "Wiener"])

    def deconvolve(image: Array) -> Array:
        padded = np.pad(image, margin, mode="symmetric")
        if variant == "Wiener":
            sharp = restoration.wiener(padded, psf, balance, clip=False)
        else:
            sharp = restoration.richardson_lucy(padded.clip(0.01), psf, rounds, clip=False)
        return sharp[margin:-margin, margin:-margin]

    return alike(Case(photons, _counted(photons, rng)), deconvolve, variant)


def jpeg(scene: Array, rng: Generator) -> Case:
    photons, quality = _photons(scene, rng), int(rng.integers(60, 91))
    gain, offset = rng.uniform(60, 200) / photons.max(), rng.uniform(5, 20)
    frame = as_jpeg(gain * _counted(photons, rng) + offset, quality)
    return Case(gain * photons + offset, frame, variant=f"quality {quality}")


def clipped_photomultiplier(scene: Array, rng: Generator) -> Case:
    """Pulses of random height, with the black level at the foot of an 8-bit range."""
    photons = _photons(scene, rng, most=60)
    regularity = rng.uniform(2, 8)
    pulses = rng.gamma(regularity * rng.poisson(photons), 1 / regularity)
    pulses += rng.normal(0, rng.uniform(0.3, 1), scene.shape)
    gain, black = rng.uniform(170, 300) / photons.max(), rng.uniform(0.3, 1) * photons.min()
    truth, frame = ((gain * (a - black)).clip(0, 255) for a in (photons, pulses))
    return Case(truth, frame.round().astype(np.uint8))


def bayer(scene: Array, rng: Generator) -> Case:
    """Two stains, seen through red, green and blue filters of unequal sensitivity."""
    share = smooth_field(scene.shape, 12, rng)[..., None]
    stains = scene[..., None] * (
        share * rng.uniform(0.1, 1, 3) + (1 - share) * rng.uniform(0.1, 1, 3)
    )
    variant = rng.choice(["fluorescence", "transmitted"])
    colours = stains + 0.05 if variant == "fluorescence" else np.exp(-2 * stains)
    colours *= [rng.uniform(0.4, 0.9), 1, rng.uniform(0.3, 0.8)]
    y, x = np.indices(scene.shape)
    mosaic = colours[y, x, (y + rng.integers(2)) % 2 + (x + rng.integers(2)) % 2]
    return _shot(log_uniform(rng, 30, 300) * mosaic / mosaic.max(), rng, variant)


def demosaiced(scene: Array, rng: Generator) -> Case:
    """A colour camera's finished picture of a stained section, interpolated and with a gamma."""
    y, x = np.indices(scene.shape) % 2
    filters = np.stack([(y == 0) & (x == 0), y != x, (y == 1) & (x == 1)])
    square, cross = np.outer([1, 2, 1], [1, 2, 1]), np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]])

    def develop(light: Array) -> Array:
        samples = zip(light * filters, (square, cross, square), strict=True)
        planes = [ndimage.convolve(one, weights / 4, mode="mirror") for one, weights in samples]
        return 255 * np.clip(planes, 0, 1) ** (1 / 2.2)

    stains = np.stack([scene, smooth_field(scene.shape, 8, rng)])
    light = 0.8 * np.exp(-np.tensordot(rng.uniform(0.2, 1.6, (3, 2)), stains, 1))
    white = log_uniform(rng, 30, 1000)
    noisy = develop(rng.poisson(white * light) / white).round().astype(np.uint8)
    return Case(develop(light), noisy, "SYX")


def skewed_speckle(scene: Array, rng: Generator) -> Case:
    """As in OCT, ultrasound and radar: a factor for each pixel, of one look or of several."""
    looks, variant = rng.choice([1, 1, 2, 4, 9]), rng.choice(["decibels", "intensity"])
    factors, reflected = rng.gamma(looks, 1 / looks, scene.shape), rng.uniform(10, 30) * scene
    if variant == "intensity":
        return Case(1 + reflected, ((1 + reflected) * factors).astype(np.float32), variant=variant)
    mean = 10 * np.log10(np.e) * (special.digamma(looks) - np.log(looks))
    noisy = reflected + 10 * np.log10(factors)
    return Case(reflected + mean, noisy.astype(np.float32), variant=variant)


def zero_filled_mri(scene: Array, rng: Generator) -> Case:
    """The magnitude of a scan whose outer frequencies were not measured."""
    down, across = (np.abs(np.fft.fftfreq(n)) < 0.5 / rng.uniform(1.2, 2.2) for n in scene.shape)
    measured, tissue = np.outer(down, across), scene / scene.max() + rng.uniform(0.3, 0.6)
    noise = log_uniform(rng, 0.02, 0.2) * (rng.normal(size=(*scene.shape, 2)) @ [1, 1j])
    truth, noisy = (abs(np.fft.ifft2(np.fft.fft2(a) * measured)) for a in (tissue, tissue + noise))
    return Case(truth, noisy.astype(np.float32))


def _with_pattern(scene: Array, pattern: Array, rng: Generator) -> Case:
    """The pattern is in units of the noise in the darker parts."""
    photons = _photons(scene, rng)
    frame = _counted(photons, rng)
    noise = (frame - photons)[photons <= np.median(photons)].std()
    return _stored(photons, frame + noise * pattern, rng)


def row_stripes(scene: Array, rng: Generator) -> Case:
    offsets = rng.normal(0, log_uniform(rng, 0.3, 1.5), (len(scene), 1))
    return _with_pattern(scene, offsets, rng)


def column_stripes(scene: Array, rng: Generator) -> Case:
    return _with_pattern(scene, rng.normal(0, log_uniform(rng, 0.3, 1.5), len(scene)), rng)


def ripple(scene: Array, rng: Generator) -> Case:
    phase = wave(scene.shape, log_uniform(rng, 3, 20), rng.uniform(0, np.pi)) + rng.uniform(0, 7)
    variant = rng.choice(["steady", "wandering"])
    if variant == "wandering":
        phase += rng.normal(0, 0.05, (len(scene), 1)).cumsum(0)
    case = _with_pattern(scene, rng.uniform(0.5, 2) * np.sin(phase), rng)
    return replace(case, variant=variant)


def hot_pixels(scene: Array, rng: Generator) -> Case:
    hot = rng.random(scene.shape) < log_uniform(rng, 0.0003, 0.005)
    return _with_pattern(scene, hot * 10 ** rng.uniform(1, 2, scene.shape), rng)


def lone_photons(scene: Array, rng: Generator) -> Case:
    specimen = (scene - np.median(scene)).clip(0)
    photons = log_uniform(rng, 0.1, 3) * specimen / specimen.max() + log_uniform(rng, 0.002, 0.02)
    return Case(photons, rng.poisson(photons).astype(np.uint8))


def zero_border(scene: Array, rng: Generator) -> Case:
    """What a registration by whole pixels leaves along two sides."""
    case, shift = raw(scene, rng), rng.choice([-1, 1], 2) * rng.integers(3, len(scene) // 5, 2)
    mask = ndimage.shift(np.ones(scene.shape), shift, order=0) > 0
    return Case(case.truth * mask, case.noisy * mask, mask=mask)


def sarcomeres(scene: Array, rng: Generator) -> Case:
    phase = wave(scene.shape, rng.uniform(6, 20), rng.uniform(0, np.pi))
    phase += rng.uniform(3, 15) * smooth_field(scene.shape, 25, rng)
    bands = ((1 + np.cos(phase)) / 2) ** rng.uniform(1, 3)
    depth = rng.uniform(0.4, 0.9)
    return raw(ndimage.gaussian_filter(scene, 2) * (1 - depth + depth * bands), rng)


def grid_target(scene: Array, rng: Generator) -> Case:
    """Bars or squares across the whole field, over a faint specimen."""
    variant = rng.choice(["along the axes", "turned"])
    period, angle = rng.uniform(6, 24), rng.uniform(0, np.pi) if variant == "turned" else 0
    turns = rng.permutation([0, np.pi / 2])[: rng.integers(1, 3)]
    lines = np.max([np.cos(wave(scene.shape, period, angle + t)) for t in turns], axis=0)
    grid = ndimage.gaussian_filter((lines > rng.uniform(0, 0.8)).astype(float), 0.9)
    return replace(raw(0.8 * grid + 0.2 * scene, rng), variant=variant)


def structured_illumination(scene: Array, rng: Generator) -> Case:
    phase = wave(scene.shape, rng.uniform(3, 9), rng.uniform(0, np.pi)) + rng.uniform(0, 7)
    depth = rng.uniform(0.3, 0.9)
    return _shot(_photons(scene, rng) * (1 + depth * np.cos(phase)) / (1 + depth), rng)


KINDS: dict[str, Callable[[Array, Generator], Case]] = {
    "raw": raw,
    "flat-fielded": flat_fielded,
    "stitched": stitched,
    "ratio": ratio,
    "inverted": inverted,
    "bright-field": bright_field,
    "reconstructed": reconstructed,
    "gain ramp": gain_ramp,
    "power ramp": power_ramp,
    "enlarged": enlarged,
    "rotated": rotated,
    "deskewed": deskewed,
    "sharpened": sharpened,
    "deconvolved": deconvolved,
    "JPEG": jpeg,
    "clipped photomultiplier": clipped_photomultiplier,
    "Bayer": bayer,
    "demosaiced": demosaiced,
    "skewed speckle": skewed_speckle,
    "zero-filled MRI": zero_filled_mri,
    "row stripes": row_stripes,
    "column stripes": column_stripes,
    "ripple": ripple,
    "hot pixels": hot_pixels,
    "lone photons": lone_photons,
    "zero border": zero_border,
    "sarcomeres": sarcomeres,
    "test grid": grid_target,
    "structured illumination": structured_illumination,
}


def seeded(seed: int, name: str) -> Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def cases_of(scenes: Iterable[Array], name: str, seed: int) -> Iterator[Case]:
    """A case of this kind for each scene."""
    for number, scene in enumerate(scenes):
        yield KINDS[name](scene, seeded(seed, f"{name} {number}"))


def cases(data: Path, name: str, count: int, seed: int) -> Iterator[Case]:
    """Two micrographs, then a drawn specimen, and so on. A larger count only adds cases."""
    rng = seeded(seed, name)
    scenes = (drawn(rng) if n % 3 == 2 else micrograph(data, rng) for n in range(count))
    return cases_of(scenes, name, seed)
