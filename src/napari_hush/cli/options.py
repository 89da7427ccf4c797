"""Command-line options made from declared parameters."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

import cyclopts

from napari_hush.parameters import Parameter

Command = Callable[..., None]


def with_options(owners: Mapping[str, Iterable[Parameter]]) -> Callable[[Command], Command]:
    """Turn a command's **options into one option for each parameter name of these owners."""
    uses: dict[str, dict[str, Parameter]] = {}
    for owner, parameters in owners.items():
        for parameter in parameters:
            uses.setdefault(parameter.name, {})[owner] = parameter

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        added = [_option(name, users, len(owners)) for name, users in uses.items()]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ = {option.name: option.annotation for option in (*own, *added)}
        return command

    return decorate


def _option(name: str, users: dict[str, Parameter], owner_count: int) -> inspect.Parameter:
    first = next(iter(users.values()))
    shared = len(users) == owner_count and len(set(users.values())) == 1
    texts = [f"{owner}: {_describe(parameter)}" for owner, parameter in users.items()]
    help_ = _describe(first) if shared else "\n\n".join(texts)
    described = cyclopts.Parameter(help=help_, consume_multiple=first.type is list)
    kind: Any = first.type | str if first.names else first.type
    kind = list[float] if first.type is list or first.per_channel else kind
    annotation: Any = Annotated[kind | None, described]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _describe(parameter: Parameter) -> str:
    default = "" if parameter.default is None else f"; default {parameter.default}"
    return f"{parameter.help} ({parameter.allowed}{default})"
