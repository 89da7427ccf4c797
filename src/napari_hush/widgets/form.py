"""Forms made from declared parameters."""

import re
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

from magicgui import widgets
from magicgui.types import FileDialogMode
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QLayout, QSizePolicy
from superqt import QCollapsible

from napari_hush.errors import HushError
from napari_hush.models.file import SUFFIX
from napari_hush.parameters import Options, Parameter

#: The same in every form, so that all fields line up.
_LABEL_WIDTH = 104
_LONG_WORD = re.compile(r"\S{28,}")


class Form(widgets.Container[Any]):
    """A field for each parameter, with the advanced ones folded away."""

    def __init__(self, parameters: Iterable[Parameter]) -> None:
        self._parameters = tuple(parameters)
        self.fields = {parameter.name: _field(parameter) for parameter in self._parameters}
        plain, advanced = (
            [self.fields[p.name] for p in self._parameters if p.advanced == folded]
            for folded in (False, True)
        )
        super().__init__(widgets=[rows(*plain)], labels=False)
        self.margins = (0, 0, 0, 0)
        if advanced:
            self._advanced = rows(*advanced)
            # Its own arrows keep their colour when the theme changes.
            self.fold = QCollapsible("More settings…", None, " ", " ")
            self.fold.setDuration(0)
            self.fold.addWidget(self._advanced.native)
            for layout in self.fold.findChildren(QLayout):
                layout.setContentsMargins(0, 0, 0, 0)
            self.native.layout().addWidget(self.fold)

    def values(self) -> dict[str, Any]:
        """What was entered. Fields that were left alone are left out."""
        entered = {p.name: _read(p, self.fields[p.name].value) for p in self._parameters}
        return {name: value for name, value in entered.items() if value is not None}

    def is_set(self, name: str) -> bool:
        """Whether a box or a choice was changed from its default."""
        return any(
            p.name == name and self.fields[name].value != p.default for p in self._parameters
        )

    def fill(self, values: Options) -> None:
        """Show these values, and the default for all others."""
        for parameter in self._parameters:
            field, value = self.fields[parameter.name], values.get(parameter.name)
            if parameter.choices or parameter.type is bool:
                field.value = parameter.default if value is None else value
            else:
                text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
                # A file field itself would take "" for the working folder.
                getattr(field, "line_edit", field).value = "" if value is None else text
            if parameter.advanced and value is not None:
                self.fold.expand(animate=False)


class FormSwitch(dict[str, Form]):
    """Forms by name, of which only the one that a box names is shown."""

    def __init__(self, box: widgets.ComboBox, forms: dict[str, Form]) -> None:
        super().__init__(forms)
        box.changed.connect(self._show)
        for name, form in forms.items():
            if name != box.value:
                form.native.hide()

    def _show(self, chosen: str) -> None:
        for name, form in self.items():
            form.native.setHidden(name != chosen)


def rows(*fields: Any) -> widgets.Container[Any]:
    container = widgets.Container[Any]()
    container.extend(fields)
    container.margins = (0, 0, 0, 0)
    for field in fields:
        if isinstance(field, widgets.FileEdit):
            field.choose_btn.text = "Choose…"
    for label in container.native.findChildren(QLabel):
        label.setFixedWidth(_LABEL_WIDTH)
        label.setWordWrap(True)
    return container


def beside(*fields: Any) -> widgets.Container[Any]:
    container = widgets.Container[Any](widgets=fields, layout="horizontal", labels=False)
    container.margins = (0, 0, 0, 0)
    return container


def button(text: str, help_: str) -> widgets.PushButton:
    return widgets.PushButton(text=text, tooltip=tooltip(help_))


def folder_field(label: str, help_: str) -> widgets.FileEdit:
    mode = FileDialogMode.EXISTING_DIRECTORY
    return widgets.FileEdit(label=label, mode=mode, nullable=True, tooltip=tooltip(help_))


def save_as_field(kinds: str, help_: str) -> widgets.FileEdit:
    mode = FileDialogMode.OPTIONAL_FILE
    return widgets.FileEdit(
        label="Save as", mode=mode, filter=kinds, nullable=True, tooltip=tooltip(help_)
    )


def note(text: str = "") -> widgets.Label:
    """A label that wraps, and shows users' text as it is, never as markup."""
    label = widgets.Label(value=text)
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setWordWrap(True)
    label.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
    return label


def breakable(text: str) -> str:
    """Qt wraps only between words, and would cut off the end of a long file name."""
    return _LONG_WORD.sub(lambda word: "\N{ZERO WIDTH SPACE}".join(word[0]), text)


def tooltip(text: str) -> str:
    # Qt only wraps tooltips that are markup.
    return f"<p>{escape(text, quote=False)}</p>"


def _field(parameter: Parameter) -> Any:
    common: dict[str, Any] = {"name": parameter.name, "label": parameter.label}
    common["tooltip"] = tooltip(parameter.help)
    if parameter.choices:
        common |= {"value": parameter.default, "nullable": parameter.default is None}
        return widgets.ComboBox(choices=parameter.choices, **common)
    if parameter.type is bool:
        return widgets.CheckBox(value=parameter.default, **common)
    if parameter.type is Path:
        chooser = widgets.FileEdit(filter=f"*{SUFFIX}", nullable=True, **common)
        chooser.line_edit.native.setPlaceholderText("built in")
        return chooser
    # Text, since no spin box spans intensities from 1e-6 to 60000 or can be left empty.
    field = widgets.LineEdit(**common)
    default = parameter.default
    field.native.setPlaceholderText("automatic" if default is None else f"{default:g}")
    return field


def _read(parameter: Parameter, value: Any) -> Any:
    if parameter.choices or parameter.type is bool or parameter.type is Path:
        return None if value == parameter.default else value
    text = value.strip()
    if not text or parameter.type is str:
        return text or None
    try:
        if parameter.type is list or parameter.per_channel:
            # A comma between digits might be a decimal one.
            return parameter.check(list(map(float, re.split(r"(?:[\s×x;]|,\s)+", text))))
        if parameter.names and text.isalpha():
            return parameter.check(text)
        return parameter.check(int(text) if text.isdecimal() else float(text))
    except ValueError:
        hint = " Write decimals with a point, and no thousands separator." if "," in text else ""
        raise HushError(
            f"{parameter.label} must be {parameter.allowed}, not {text!r}.{hint}"
        ) from None
