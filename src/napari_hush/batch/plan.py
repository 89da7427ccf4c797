"""Which image goes to which file. All that can be refused is refused here, before any work."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from napari_hush.batch.fingerprint import made_by
from napari_hush.batch.inputs import FoundInputs
from napari_hush.batch.items import Failure, Item
from napari_hush.batch.names import Destination, Naming, plain_path
from napari_hush.batch.operations import Operation
from napari_hush.errors import HushError
from napari_hush.io import error_files
from napari_hush.io.atomic import partial_folder, recover
from napari_hush.io.plane_stacks import PlaneStack
from napari_hush.io.reading import chosen_scene, list_all
from napari_hush.io.targets import Inputs, folded

#: A file or a folder of planes, with its images or with why it has none.
_Listed = tuple[Path, list[Item] | HushError]


@dataclass
class Plan:
    to_do: list[Item] = field(default_factory=list)
    done: list[Item] = field(default_factory=list)
    #: One for each image that cannot be read, or whose result cannot be written.
    failures: list[Failure] = field(default_factory=list)


def make_plan(
    found: FoundInputs,
    output: Destination,
    operation: Operation,
    stack: str | None,
    scene: str | None,
    overwrite: bool,
    tick: Callable[[], None],
) -> Plan:
    plan, items, separate_inputs = Plan(), [], []
    if stack:
        listed = _stacks(found, output, operation, stack)
    else:
        listed = _files(found, output, operation, scene)
    for path, images in listed:
        tick()
        if images:
            separate_inputs.append(path)
        if isinstance(images, HushError):
            plan.failures.append(
                Failure(str(path), found.tree.within(path).as_posix(), str(images))
            )
        else:
            items += images
    if len(separate_inputs) > 1 and not output.is_folder:
        hint = "" if stack else " For the planes or parts of one stack, give --stack Z or T."
        raise HushError(_shared(separate_inputs[0], separate_inputs[1], output.path) + hint)

    of_sets = (path for item in items for path in item.stored.paths)
    protected = Inputs([*found.paths, *of_sets])
    behind_settings = Inputs(operation.paths)
    for item, rival in zip(items, _rivals(items), strict=True):
        tick()
        try:
            if rival:
                raise HushError(_shared(item.name, *rival))
            for target in item.targets:
                protected.protect_from(target)
                if partial_folder(target).is_dir():
                    recover(target, made_by(target))
            # A result that is there stays, even if the recipe was taken from it.
            missing = item.to_write(overwrite=overwrite)
            for one in missing:
                behind_settings.protect_from(one.target)
            if missing and error_files.belong_to(item.target):
                # They go with the result that is replaced.
                behind_settings.protect_from(error_files.beside(item.target))
            if missing and item.stack:
                # Only now is it known whether its files take pixels from others.
                sources = Inputs(set(item.stack.check(tick).paths) - set(item.stored.paths))
                for one in missing:
                    sources.protect_from(one.target)
            (plan.to_do if missing else plan.done).append(item)
        except (HushError, OSError) as error:
            plan.failures.append(item.failure(error))
    return plan


def _files(
    found: FoundInputs, output: Destination, operation: Operation, scene: str | None
) -> Iterator[_Listed]:
    naming = Naming(output, found.tree)
    for path, images in list_all(found.paths):
        if isinstance(images, HushError):
            yield path, images
            continue
        try:
            chosen = chosen_scene(path, images, scene) if images and scene is not None else None
        except HushError as error:
            yield path, error
            continue
        way = found.tree.within(path)
        name = (way.parent / path.stem).as_posix() if output.is_folder else ""
        items = []
        for stored, target in naming.with_targets(path, images, chosen):
            label = f"{name}/{stored.part}" if stored.part else name
            items.append(Item(path, stored, target, operation, label, way.as_posix()))
        yield path, items


def _stacks(
    found: FoundInputs, output: Destination, operation: Operation, axis: str
) -> Iterator[_Listed]:
    """Each folder's files are one stack."""
    by_folder = defaultdict(list)
    for path in found.paths:
        by_folder[plain_path(path).parent].append(path)
    for paths in by_folder.values():
        folder = paths[0].parent
        try:
            if absent := [path for path in paths if not path.exists()]:
                raise HushError(f"There is no file {absent[0]}.")
            stack = PlaneStack(paths, axis, operation.axes)
        except HushError as error:
            yield folder, error
            continue
        target = output.stack_target(stack.order.paths[0], found.tree)
        way = found.tree.within(folder).as_posix()
        label = way if output.is_folder else ""
        yield folder, [Item(folder, stack.stored, target, operation, label, way, stack)]


class _Rival(NamedTuple):
    name: str
    target: Path


def _rivals(items: Sequence[Item]) -> list[_Rival | None]:
    """For each item, another input that would be written to one of its targets."""

    def rivals_of(item: Item) -> Iterator[_Rival]:
        for target in item.targets:
            yield from (
                _Rival(one.name, target) for one in by_name[folded(target)] if one is not item
            )

    by_name = defaultdict(list)
    for item in items:
        for target in item.targets:
            by_name[folded(target)].append(item)
    return [next(rivals_of(item), None) for item in items]


def _shared(first: Path | str, second: Path | str, target: Path) -> str:
    return (
        f"Several inputs, {first} and {second}, would be written to {target}. Give a folder as the "
        "output, and the inputs different names."
    )
