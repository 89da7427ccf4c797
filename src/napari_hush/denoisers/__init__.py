"""The denoising methods. A new one is a module, a line here and its entries in napari.yaml."""

from collections.abc import Mapping
from types import MappingProxyType

from napari_hush.denoisers.bilateral import BILATERAL
from napari_hush.denoisers.epll import EPLL
from napari_hush.denoisers.gaussian import GAUSSIAN
from napari_hush.denoisers.learned_nlm import LEARNED_NLM
from napari_hush.denoisers.median import MEDIAN
from napari_hush.denoisers.method import Method
from napari_hush.denoisers.nlm import NLM

DEFAULT_METHOD = EPLL.name
_METHODS = (GAUSSIAN, MEDIAN, BILATERAL, NLM, LEARNED_NLM, EPLL)


def methods() -> Mapping[str, Method]:
    """Every method by name, with its description, citation and parameters."""
    return MappingProxyType({method.name: method for method in _METHODS})


def find_method(name: str) -> Method:
    if not isinstance(name, str) or name not in methods():
        raise ValueError(f"There is no method {name!r}. Choose one of {', '.join(methods())}.")
    return methods()[name]
