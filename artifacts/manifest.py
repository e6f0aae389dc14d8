"""The manifest of a folder: which files riskweave wrote there, and with what content.

Every result is written and deleted through this module, which touches a file only if the
manifest lists it and its hash still matches. Each folder has its own manifest, so a folder can be
moved or copied whole.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from .files import Files, drafted, make_folder, remove_drafts, write_atomically
from .hashing import hash_file
from .locks import locked
from .outcomes import InputError
from .unlisted import recognise_files

MANIFEST, _FORMAT = ".riskweave-manifest.json", 1


@dataclass(frozen=True)
class _Version:
    sha256: str
    data: str
    """The fingerprint of the dataset that the file describes, if it describes one."""


class _Manifest:
    """A name has two versions while its file is being replaced, so a kill leaves it ours."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / MANIFEST
        self.versions = self._read()

    def current(self, name: str) -> _Version | None:
        """The listed version that is on the disk, if any is."""
        path = self.folder / name
        if name not in self.versions or path.is_symlink() or not path.is_file():
            return None
        digest = hash_file(path)
        return next((v for v in reversed(self.versions[name]) if v.sha256 == digest), None)

    def check(self, name: str) -> None:
        if os.path.lexists(path := self.folder / name) and not self.current(name):
            why = (
                "was changed after riskweave wrote it"
                if name in self.versions
                else "was not written by riskweave"
            )
            raise InputError(
                f"{path} {why}, and would be replaced: move it, or choose another folder"
            )

    def save(self) -> None:
        if not self.versions:
            return self.path.unlink(missing_ok=True)
        files = {name: list(map(asdict, self.versions[name])) for name in sorted(self.versions)}
        write_atomically(self.path, json.dumps({"format": _FORMAT, "files": files}).encode())

    def _read(self) -> dict[str, list[_Version]]:
        if not self.path.is_file():
            found = recognise_files(self.folder).items()
            return {name: [_Version(*version)] for name, version in found}
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["format"] > _FORMAT:
                raise InputError(f"{self.path} is of a later format: upgrade riskweave")
            return {
                name: [_Version(**version) for version in versions]
                for name, versions in stored["files"].items()
                if Path(name).name == name
            }
        except ValueError, KeyError, TypeError, AttributeError:
            raise InputError(f"{self.path} is damaged: delete it") from None


def listed_files(folder: Path) -> list[str]:
    """The files in `folder` that riskweave wrote, whether or not they were changed since."""
    return sorted(name for name in _Manifest(folder).versions if (folder / name).is_file())


def own_files(folder: Path) -> dict[str, str]:
    """The files that riskweave wrote and nobody changed, each with its dataset's fingerprint."""
    manifest = _Manifest(folder)
    return {name: v.data for name in sorted(manifest.versions) if (v := manifest.current(name))}


def check_files(folder: Path, names: Iterable[str]) -> None:
    """Raise InputError if writing any of `names` would replace a file of the user's."""
    for parent, own in _by_folder(folder, names).items():
        if os.path.lexists(parent) and not parent.is_dir():
            raise InputError(f"{parent} is not a folder: move it, or choose another folder")
        manifest = _Manifest(parent)
        for name in own:
            manifest.check(name)


def write_files(
    folder: Path, files: Files, data: Mapping[str, str] | None = None, remove: Iterable[str] = ()
) -> None:
    """Write all of `files`, or none if one would replace the user's. Names may have folders.

    `data` gives the fingerprint of the dataset that a file describes. Those of `remove` that are
    unchanged are deleted in the same step. No reader meets half a file, and a full disk harms none.
    """
    groups, doomed = _by_folder(folder, files), _by_folder(folder, remove)
    folders = {*map(make_folder, groups), *filter(Path.is_dir, doomed)}
    with _opened(folders) as manifests, ExitStack() as stack:
        for parent, names in groups.items():
            for name in names:
                manifests[parent].check(name)
        drafts, moves = stack.enter_context(drafted(folder, files)), []
        for parent, names in groups.items():
            for name, given in names.items():
                new = _Version(hash_file(drafts[given]), (data or {}).get(given, ""))
                manifests[parent].versions.setdefault(name, []).append(new)
                moves.append((manifests[parent], name, drafts[given]))
            manifests[parent].save()
        for parent in doomed.keys() & folders:
            for name in doomed[parent].keys() - groups.get(parent, {}).keys():
                if manifests[parent].current(name):
                    (parent / name).unlink()
        for manifest, name, draft in moves:
            draft.replace(manifest.folder / name)
            del manifest.versions[name][:-1]


def remove_files(folder: Path, names: Iterable[str]) -> None:
    """Delete those of `names` that riskweave wrote and nobody changed, and any leftover draft."""
    write_files(folder, {}, remove=[*names, MANIFEST])


@contextmanager
def _opened(folders: set[Path]) -> Iterator[dict[Path, _Manifest]]:
    """Lock the folders and read their manifests, and save these if the block ends well."""
    with ExitStack() as stack:
        for folder in sorted(folders):
            stack.enter_context(locked(folder))
            remove_drafts(folder)
        manifests = {folder: _Manifest(folder) for folder in folders}
        for folder, manifest in manifests.items():
            if not manifest.path.exists():  # release 0.2.0 left its files readable by all
                for name in filter(manifest.current, manifest.versions):
                    (folder / name).chmod(0o600)
        yield manifests
        for folder, manifest in manifests.items():
            manifest.versions = {
                n: v for n, v in manifest.versions.items() if (folder / n).exists()
            }
            manifest.save()


def _by_folder(folder: Path, names: Iterable[str]) -> dict[Path, dict[str, str]]:
    """For each folder that `names` lead into, the given name of each file by its own name."""
    groups: dict[Path, dict[str, str]] = {}
    for name in names:
        path = folder / name
        groups.setdefault(path.parent.resolve(), {})[path.name] = name
    return groups
