"""Draw the pictures of the manual's page on stacks: python -m scripts.draw_stack_figures"""

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import gaussian_filter

import napari_hush as hush
from napari_hush.aliases import Array
from napari_hush.layers import sample_data, specimens
from scripts.take_screenshots import FIGURES


def versions(layers: list[sample_data.LayerData], axes: str) -> dict[str, Array]:
    (clean, *_), (noisy, *_) = layers
    return {
        "noisy": noisy,
        "plane by plane": hush.denoise(noisy, axes=axes, volume=False),
        "with neighbours": hush.denoise(noisy, axes=axes),
        "truth": clean,
    }


def save(figure: Figure, name: str) -> None:
    figure.savefig(FIGURES / name, dpi=100)
    Image.open(FIGURES / name).convert("RGB").quantize(128).save(FIGURES / name, optimize=True)


def draw_stack() -> None:
    figure = Figure((11, 4.2), layout="constrained")
    columns = figure.subplots(2, 4, height_ratios=(5, 2)).T
    for (xy, xz), (title, stack) in zip(
        columns, versions(sample_data.stack(), "ZYX").items(), strict=True
    ):
        xy.imshow(stack[16, :160, :160], "gray", vmin=1, vmax=20)
        xz.imshow(stack[:, 96, :160], "gray", vmin=1, vmax=20, aspect=specimens.Z_STEP)
        xy.set(title=title, xticks=[], yticks=[])
        xz.set(xticks=[], yticks=[])
    columns[0, 0].set_ylabel("XY")
    columns[0, 1].set_ylabel("XZ")
    save(figure, "stack.png")


def draw_time_lapse() -> None:
    movies = versions(sample_data.time_lapse(), "TYX")
    corner = movies["truth"][:, :128, :128]
    frame, y, x = np.unravel_index(np.diff(corner, axis=0).argmax(), corner.shape)
    figure = Figure((11, 5.4), layout="constrained")
    plots = figure.subplot_mosaic([list(movies), ["trace"] * 4], height_ratios=(5, 4))
    for title, movie in movies.items():
        plots[title].imshow(movie[frame + 1, :128, :128], "gray", vmin=2, vmax=18)
        plots[title].set(title=title, xticks=[], yticks=[])
    traces = {
        "noisy": (movies["noisy"], {"color": "0.75"}),
        "3D blur": (gaussian_filter(movies["noisy"], (2, 1, 1)), {"color": "tab:orange"}),
        "with neighbours": (movies["with neighbours"], {"color": "tab:blue"}),
        "truth": (movies["truth"], {"color": "black", "linestyle": ":"}),
    }
    for title, (movie, style) in traces.items():
        plots["trace"].plot(
            movie[:, y - 1 : y + 2, x - 1 : x + 2].mean((1, 2)), label=title, **style
        )
    plots["trace"].set(xlabel="frame", ylabel="photons a pixel")
    plots["trace"].legend()
    save(figure, "time-lapse.png")


if __name__ == "__main__":
    draw_stack()
    draw_time_lapse()
