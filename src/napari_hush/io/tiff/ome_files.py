"""Which file on disk is which in an OME-TIFF set, even after they were renamed."""

import hashlib
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from napari_hush.errors import HushError
from napari_hush.io import formats
from napari_hush.io.tiff import ome_description
from napari_hush.io.tiff.files import TiffFiles
from napari_hush.io.tiff.ome_description import Description, FileReference
from napari_hush.io.tiff.suffixes import OME_XML_SUFFIXES, TIFF_SUFFIXES

_ROOT_UUID = re.compile(r"""<(?:\w+:)?OME\b[^>]*?(\sUUID\s*=\s*["']([^"']*)["'])""")
#: The root element starts within this many characters.
_PROLOGUE = 2**13


class OmeFiles:
    """What files say of themselves. Each is read once, however many others refer to it."""

    def __init__(self, files: TiffFiles) -> None:
        self._files = files
        self._headers: dict[Path, Description | None] = {}
        self._uuids: dict[Path, str] = {}
        self._descriptions: dict[bytes, Description] = {}
        self._last_xml, self._last_digest = "", b""
        self._folders: dict[Path, dict[str, list[Path]]] = {}

    def description(self, path: Path) -> tuple[Description, Path] | None:
        """The OME-XML that holds for a file, and the file that it was found in."""
        if (own := self._own_description(path)) is None:
            return None
        if (wanted := own.elsewhere) is None:
            return own, path
        holder = self.by_name(wanted, path)
        if holder is None or self.uuid(holder) not in ("", wanted.uuid):
            holder = next(iter(self.by_uuid(wanted.uuid, path)), holder)
        if holder is None:
            raise HushError(f"its metadata are in {wanted.name}, which is missing. Copy that too.")
        try:
            found = self._own_description(holder)
        except Exception as error:
            raise HushError(f"its metadata are in {holder}, but {error}") from error
        if found is None or found.elsewhere:
            raise HushError(f"its metadata should be in {holder}, but are not.")
        return found, holder

    def uuid(self, path: Path) -> str:
        """It is empty if the file states none, or is damaged, which its own reading will tell."""
        if path not in self._uuids:
            self._uuids[path] = ""
            with suppress(Exception):
                self._xml(path)
        return self._uuids[path]

    def by_name(self, file: FileReference, beside: Path) -> Path | None:
        """If `beside` is a link, the rest of its set may lie where that leads."""
        names = (file.name.replace("\\", "/"), file.base_name)
        for follow in (False, True):
            folder = beside.resolve().parent if follow else beside.parent
            for name in names:
                if (folder / name).is_file():
                    return folder / name
        return None

    def by_uuid(self, uuid: str, beside: Path) -> list[Path]:
        folder = beside.parent
        if folder not in self._folders:
            self._folders[folder] = defaultdict(list)
            for path in formats.visible_in(folder):
                if formats.is_named(path, (*TIFF_SUFFIXES, *OME_XML_SUFFIXES)):
                    self._folders[folder][self.uuid(path)].append(path)
        return self._folders[folder][uuid] if uuid else []

    def _own_description(self, path: Path) -> Description | None:
        if path not in self._headers:
            xml = self._xml(path)
            self._headers[path] = self._parsed(xml) if xml else None
        return self._headers[path]

    def _parsed(self, xml: str) -> Description:
        # A set's files tend to follow each other, and comparing is much quicker than hashing.
        if xml != self._last_xml:
            self._last_xml, self._last_digest = xml, hashlib.sha256(xml.encode()).digest()
        if self._last_digest not in self._descriptions:
            self._descriptions[self._last_digest] = ome_description.parse(xml)
        return self._descriptions[self._last_digest]

    def _xml(self, path: Path) -> str:
        """Without the file's own UUID, which leaves it the same in all files of a set."""
        if formats.is_named(path, OME_XML_SUFFIXES):
            try:
                xml = ElementTree.tostring(ElementTree.parse(path).getroot(), encoding="unicode")
            except ElementTree.ParseError as error:
                raise HushError(f"its OME-XML is damaged ({error}).") from error
        else:
            with self._files.opened(path) as file:
                xml = file.pages.first.description if file.pages.first.is_ome else ""
        if (stated := _ROOT_UUID.search(xml[:_PROLOGUE])) is None:
            self._uuids[path] = ""
            return xml
        self._uuids[path] = stated[2].strip()
        return xml[: stated.start(1)] + xml[stated.end(1) :]


class OmeSet:
    """The files of one description. They are looked for only when an image needs them."""

    def __init__(self, files: OmeFiles, description: Description, holder: Path) -> None:
        self.description, self.holder = description, holder
        self._files = files
        self._found: dict[FileReference, Path | None] = {FileReference(): holder}

    def path_of(self, file: FileReference) -> Path | None:
        if file not in self._found:
            self._found[file] = self._search(file)
        return self._found[file]

    def references_to(self, path: Path) -> list[FileReference]:
        """What the description calls this file. A second copy of a file is not in the set."""
        description, uuid = self.description, self._files.uuid(path)
        by_name, by_uuid = description.named(path.name), description.identified(uuid)
        if not uuid and path == self.holder and len(description.images_in) == 1:
            (by_uuid,) = description.images_in
        if by_uuid and not by_name:
            # It was renamed, or is a copy that is meant instead of its original.
            self._found.setdefault(by_uuid, path)
        return [
            file
            for file in dict.fromkeys([*by_name, by_uuid, FileReference()])
            if file in description.images_in and _same_place(self.path_of(file), path)
        ]

    def _search(self, file: FileReference) -> Path | None:
        named = self._files.by_name(file, self.holder)
        if named and (not file.uuid or self._files.uuid(named) in ("", file.uuid)):
            return named
        if self.description.identified(file.uuid):
            for path in self._files.by_uuid(file.uuid, self.holder):
                if self._is_free(path):
                    return path
        # Some programs copy one header, with its UUID, into every file.
        if named and self._files.uuid(named) == self._files.uuid(self.holder):
            return named
        return None

    def _is_free(self, path: Path) -> bool:
        """Whether the file that should have this name is known to have another."""
        rivals = self.description.named(path.name)
        return all(self._files.by_uuid(rival.uuid, self.holder) for rival in rivals)


def _same_place(found: Path | None, path: Path) -> bool:
    return found is not None and (found == path or found.resolve() == path.resolve())
