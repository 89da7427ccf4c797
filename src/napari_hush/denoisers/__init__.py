"""The denoising methods. A new one is a module, a line here and its entries in napari.yaml."""

from collections.abc import Mapping
from os import PathLike
from types import MappingProxyType

from napari_hush.denoisers.bilateral import BILATERAL
from napari_hush.denoisers.deep import DEEP
from napari_hush.denoisers.epll import EPLL
from napari_hush.denoisers.gaussian import GAUSSIAN
from napari_hush.denoisers.learned_nlm import LEARNED_NLM
from napari_hush.denoisers.median import MEDIAN
from napari_hush.denoisers.method import Method
from napari_hush.denoisers.nlm import NLM
from napari_hush.errors import HushError
from napari_hush.models.file import model_kind
from napari_hush.parameters import spelt_plainly

DEFAULT_METHOD = DEEP.name
_METHODS = (GAUSSIAN, MEDIAN, BILATERAL, NLM, LEARNED_NLM, EPLL, DEEP)


def methods() -> Mapping[str, Method]:
    """Every method by name, with its description, citation and parameters."""
    return MappingProxyType({method.name: method for method in _METHODS})


def find_method(name: str) -> Method:
    """By its name or its title, in any case."""
    for method in _METHODS:
        if spelt_plainly(name) in (method.name, spelt_plainly(method.title)):
            return method
    raise HushError(f"There is no method {name!r:.80}. Choose one of {', '.join(methods())}.")


def method_for(model: object) -> str:
    """The method that takes this model or model file, which without one is the default."""
    if isinstance(model, str | PathLike):
        return model_kind(model)
    return getattr(model, "METHOD", DEFAULT_METHOD)
