"""Write docs/reference.md from the declarations: python -m scripts.write_reference

The text above the marker is written by hand, and is kept.
"""

import inspect
import re
from collections.abc import Iterable
from pathlib import Path

import napari_hush as hush
from napari_hush import training
from napari_hush.cli import app
from napari_hush.deconvolution import DECONVOLVE
from napari_hush.noise import synthesis
from napari_hush.parameters import Parameter
from napari_hush.restoration import RESTORE
from napari_hush.training.trainers import TRAINERS

PAGE = Path(__file__).parent.parent / "docs/reference.md"
MARKER = "<!-- python -m scripts.write_reference writes the rest of this page from the code. -->\n"
_MEMBERS = ("constant", "variance", "lock", "save", "load", "python_call", "methods_sentence")


def section(heading: str, text: str, parameters: Iterable[Parameter]) -> str:
    rows = (
        f"| `{p.name}` | {p.allowed} | {'automatic' if p.default is None else p.default} "
        f"| {p.help} |\n"
        for p in parameters
    )
    header = "| parameter | values | default | meaning |\n| --- | --- | --- | --- |\n"
    return f"### {heading}\n\n{text}\n\n{header}{''.join(rows)}"


def described(name: str) -> str:
    thing = getattr(hush, name)
    if thing is hush.HushError:
        return f"### `{name}`\n\nA `ValueError`. {inspect.getdoc(thing)}\n"
    signature = inspect.signature(thing)
    plain = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    call = signature.replace(parameters=plain, return_annotation=signature.empty)
    text, _, arguments = (inspect.getdoc(thing) or "").partition("Parameters\n----------\n")
    listed = re.sub(r"^(\S.*)\n    ", r"- `\1`: ", arguments, flags=re.M).replace("\n    ", " ")
    members = [
        f"- `{member}`: {doc.splitlines()[0]}"
        for member in (vars(thing) if inspect.isclass(thing) else ())
        if member in _MEMBERS and (doc := inspect.getdoc(getattr(thing, member)))
    ]
    blocks = [f"### `{name}`", f"`hush.{name}{call}`", text.strip(), listed, "\n".join(members)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def command(name: str) -> str:
    arguments = app[name].assemble_argument_collection(parse_docstring=True)
    declared = {
        p.name for m in (*hush.methods().values(), RESTORE, DECONVOLVE) for p in m.parameters
    }
    declared -= {"psf", "mask"}
    declared |= {
        p.name for t in TRAINERS.values() for p in (*t.parameters, *training.IMAGE_PARAMETERS)
    }
    declared |= {p.name for p in synthesis.PARAMETERS}
    own = [a for a in arguments if a.parameter.help and a.field_info.name not in declared]
    lines = "".join(f"- `{argument.name}`: {argument.parameter.help}\n" for argument in own)
    return f"### `hush {name}`\n\n{app[name].help}\n{lines and chr(10) + lines}"


def reference(page: str) -> str:
    """The page with all that follows its marker written anew."""
    by_hand, marker, _ = page.partition(MARKER)
    if not marker:
        raise SystemExit(f"{PAGE.name} lacks the line {MARKER}")
    sections = [
        by_hand + marker,
        "## Python\n",
        *map(described, hush.__all__),
        "## Commands\n\nEach name under [Parameters](#parameters) is an option too. For example,\n"
        "`patch_size` becomes `--patch-size 7`.\n",
        *(command(name) for name in app if not name.startswith("-")),
        "## Parameters\n",
        *(
            section(f"`{m.name}`", f"{m.description}\n\nSource: {m.citation}", m.parameters)
            for m in hush.methods().values()
        ),
        section("`deconvolve`", DECONVOLVE.description, DECONVOLVE.parameters),
        section("`restore`", RESTORE.description, RESTORE.parameters),
        section("`train`", "These choose the images for any model.", training.IMAGE_PARAMETERS),
        *(
            section(f"`train` for `{t.name}`", f"{t.title}.", t.parameters)
            for t in TRAINERS.values()
        ),
        section("`add_noise`", "The kinds of noise can be combined.", synthesis.PARAMETERS),
    ]
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
