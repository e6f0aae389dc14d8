"""The content-addressed artifact store, in a folder or at any fsspec URL.

``objects/DIGEST`` is an artifact named by the BLAKE3 hash of its bytes. ``results/KEY`` is a small
JSON record of what the stage call with that key produced. Any other file there, by its name or its
first bytes, is someone else's, and is neither listed nor removed.
"""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from blake3 import blake3

from . import data, models  # noqa: F401  (they register their kinds)
from .codec import FORMAT_VERSION, decode, encode, encode_to, extract_parquet
from .files import absolute, make_folder
from .hashing import hash_bytes, hash_file
from .home import home_subfolder
from .outcomes import InputError, RiskweaveError

# Up to format 4, an artifact was named by its SHA-256.
_HASHES = blake3, hashlib.sha256
_NAME = re.compile(r"[0-9a-f]{64}")
_DRAFT = re.compile(r"\.[a-z0-9_]{8}\.draft/(artifact\.draft|\.tmp\w+)")
_START = {
    "objects": re.compile(rb'.{8}\{"(\d+|layout)":\{"dtype":', re.DOTALL),
    "results": re.compile(rb'\{"format": \d+, "ref": \{"digest":'),
}


class Damaged(RiskweaveError):
    """An artifact is missing, or was damaged and is removed. It can be made again."""


@dataclass(frozen=True)
class Ref:
    """What passes between tasks: an artifact's address, or the reason that there is none.

    A stage that yields its result in `pieces` has an address for each.
    """

    digest: str = ""
    size: int = 0
    skipped: str = ""
    notes: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    pieces: list[Ref] = field(default_factory=list)

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> Ref:
        return replace(cls(**fields), pieces=list(map(cls.parse, fields.get("pieces", []))))

    def artifacts(self) -> list[Ref]:
        return [self] if self.digest else self.pieces


@dataclass(frozen=True)
class Store:
    url: str

    @classmethod
    def chosen(cls) -> Store:
        """The one at RISKWEAVE_STORE, or else in the home folder."""
        url = os.environ.get("RISKWEAVE_STORE") or str(home_subfolder("store"))
        return cls(url if "://" in url else str(absolute(url)))

    def put(self, value: Any) -> Ref:
        if not self._is_local():  # from memory, so that a killed worker leaves no file behind
            content = encode(value)
            ref = Ref(hash_bytes(content, blake3), len(content))
            if not self._holds(ref):
                self._write(f"objects/{ref.digest}", content)
            return ref
        with self._draft() as draft:
            encode_to(draft, value)
            ref = Ref(hash_file(draft, blake3), draft.stat().st_size)
            if not self._holds(ref):
                self._place(draft, f"objects/{ref.digest}")
        return ref

    def get(self, ref: Ref, lazy: bool = False) -> Any:
        return self._read(ref, partial(decode, lazy=lazy))

    def get_parquet(self, ref: Ref) -> memoryview:
        """A table as the content of a Parquet file, which is how it is stored."""
        return self._read(ref, extract_parquet)

    def _read[T](self, ref: Ref, parse: Callable[[bytes | Path], T]) -> T:
        files, root = self._files()
        path = f"{root}/objects/{ref.digest}"
        try:
            if self._is_local():
                source, digest = Path(path), partial(hash_file, Path(path))
            else:
                digest = partial(hash_bytes, source := files.cat_file(path))
            if ref.digest in map(digest, _HASHES):
                return parse(source)
        except FileNotFoundError:
            raise Damaged(
                f"artifact {ref.digest[:12]} is missing from {self.url}. Workers on other "
                "machines need a store that all can reach: set RISKWEAVE_STORE to a URL"
            ) from None
        self.remove("objects", [ref.digest])
        raise Damaged(f"artifact {ref.digest[:12]} was damaged and is now removed: run again")

    def remember(self, key: str, ref: Ref, from_files: bool = False) -> None:
        record = {"format": FORMAT_VERSION, "ref": asdict(ref), "from_files": from_files}
        self._write(f"results/{key}", json.dumps(record).encode())

    def record(self, key: str) -> dict[str, Any] | None:
        files, root = self._files()
        try:
            return json.loads(files.cat_file(f"{root}/results/{key}"))
        except FileNotFoundError, ValueError:
            return None

    def recall(self, key: str) -> Ref | None:
        """The result under `key`, unless it or its artifact is absent or cut short."""
        if (record := self.record(key)) is None:
            return None
        ref = Ref.parse(record["ref"])
        return ref if all(map(self._holds, ref.artifacts())) else None

    def digests(self, key: str) -> set[str]:
        """Of the artifacts that the result under `key` names."""
        ref = Ref.parse(record["ref"]) if (record := self.record(key)) else Ref()
        return {artifact.digest for artifact in ref.artifacts()}

    def listing(self, shelf: str) -> dict[str, tuple[int, float]]:
        """The size and time of our files in ``objects`` or ``results``, drafts included."""
        files, root = self._files()
        there = {
            path.rpartition(f"{root}/{shelf}/")[2]: about
            for path, about in files.find(f"{root}/{shelf}", detail=True).items()
            if not about.get("islink")
        }
        named = [name for name, about in there.items() if _NAME.fullmatch(name) and about["size"]]
        starts = files.cat_ranges([f"{root}/{shelf}/{name}" for name in named], 0, 64)
        own = [
            name
            for name, start in zip(named, starts, strict=True)
            if isinstance(start, bytes) and _START[shelf].match(start)
        ]
        found = {}
        for name in [*own, *filter(_DRAFT.fullmatch, there)]:
            about = there[name]
            written = about.get("mtime") or files.modified(about["name"]).timestamp()
            found[name] = about["size"], float(written)
        return found

    def remove(self, shelf: str, names: Iterable[str]) -> None:
        """`names` come from `listing`, or from a result's own references."""
        files, root = self._files()
        for name in names:
            with suppress(FileNotFoundError):
                files.rm_file(f"{root}/{shelf}/{name}")
            if _DRAFT.fullmatch(name):
                with suppress(OSError):
                    Path(root, shelf, name).parent.rmdir()

    def _files(self) -> tuple[Any, str]:
        import fsspec

        try:
            files, root = fsspec.url_to_fs(self.url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(f"RISKWEAVE_STORE: {error}") from error
        return files, root.rstrip("/")

    def _is_local(self) -> bool:
        return "local" in self._files()[0].protocol

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        """A free path in a local store, one rename away from any other there."""
        folder = make_folder(Path(self._files()[1], "objects"))
        with tempfile.TemporaryDirectory(".draft", ".", folder) as private:
            yield Path(private, "artifact.draft")

    def _place(self, draft: Path, name: str) -> None:
        make_folder((path := Path(self._files()[1], name)).parent)
        draft.chmod(0o600)
        draft.replace(path)

    def _write(self, name: str, content: bytes) -> None:
        files, root = self._files()
        if self._is_local():
            with self._draft() as draft:
                draft.write_bytes(content)
                return self._place(draft, name)
        if not files.async_impl:  # an object store has no folders
            files.makedirs(f"{root}/{name}".rpartition("/")[0], exist_ok=True)
        files.pipe_file(f"{root}/{name}", content)

    def _holds(self, ref: Ref) -> bool:
        files, root = self._files()
        try:
            return files.size(f"{root}/objects/{ref.digest}") == ref.size
        except FileNotFoundError:
            return False
