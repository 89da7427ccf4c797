"""Write docs/reference.md from the declarations: python -m scripts.write_reference"""

from collections.abc import Iterable
from pathlib import Path

import napari_hush as hush
from napari_hush import restoration, training
from napari_hush.noise import synthesis
from napari_hush.parameters import Parameter
from napari_hush.training.trainers import TRAINERS

PAGE = Path(__file__).parent.parent / "docs/reference.md"


def section(heading: str, text: str, parameters: Iterable[Parameter]) -> str:
    rows = (
        f"| `{p.name}` | {p.allowed} | {'automatic' if p.default is None else p.default} "
        f"| {p.help} |\n"
        for p in parameters
    )
    header = "| parameter | values | default | meaning |\n| --- | --- | --- | --- |\n"
    return f"## {heading}\n\n{text}\n\n{header}{''.join(rows)}"


def reference() -> str:
    sections = [
        "# Parameters\n\n`python -m scripts.write_reference` writes this page from the code.\n",
        *(
            section(f"`{m.name}`", f"{m.description}\n\nSource: {m.citation}", m.parameters)
            for m in hush.methods().values()
        ),
        section("`restore`", "It also takes `psf` and `mask`.", restoration.PARAMETERS),
        section("`train`", "These choose the images for either model.", training.IMAGE_PARAMETERS),
        *(
            section(f"`train` for `{t.name}`", f"{t.title}.", t.parameters)
            for t in TRAINERS.values()
        ),
        section("`add_noise`", "The kinds of noise can be combined.", synthesis.PARAMETERS),
    ]
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
