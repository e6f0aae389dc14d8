"""The content-addressed artifact store, in a folder or at any fsspec URL.

``objects/DIGEST`` is an artifact named by the SHA-256 of its bytes. ``results/KEY`` is a small
JSON record of what the stage call with that key produced.
"""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from riskweave.artifacts import data, models  # noqa: F401  (they register their kinds)
from riskweave.artifacts.codec import FORMAT_VERSION, decode, encode_to
from riskweave.artifacts.files import absolute, hash_file, home_folder
from riskweave.artifacts.outcomes import InputError, RiskweaveError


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
    pieces: list["Ref"] = field(default_factory=list)

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> "Ref":
        return replace(cls(**fields), pieces=list(map(cls.parse, fields.get("pieces", []))))

    def artifacts(self) -> list["Ref"]:
        return [self] if self.digest else self.pieces


@dataclass(frozen=True)
class Store:
    url: str

    @classmethod
    def chosen(cls) -> "Store":
        """The one at RISKWEAVE_STORE, or else in the home folder."""
        url = os.environ.get("RISKWEAVE_STORE") or str(home_folder() / "store")
        return cls(url if "://" in url else str(absolute(url)))

    def put(self, value: Any) -> Ref:
        with self._draft() as draft:
            encode_to(draft, value)
            ref = Ref(hash_file(draft), draft.stat().st_size)
            if not self._holds(ref):
                self._place(draft, f"objects/{ref.digest}")
        return ref

    def get(self, ref: Ref, lazy: bool = False) -> Any:
        try:
            with self._copy(f"objects/{ref.digest}") as path:
                if hash_file(path) == ref.digest:
                    return decode(path, lazy)
        except FileNotFoundError:
            raise Damaged(
                f"artifact {ref.digest[:12]} is missing from {self.url}. Workers on other "
                "machines need a store that all can reach: set RISKWEAVE_STORE to a URL"
            ) from None
        self.remove("objects", [ref.digest])
        raise Damaged(f"artifact {ref.digest[:12]} was damaged and is now removed: run again")

    def remember(self, key: str, ref: Ref, from_files: bool = False) -> None:
        record = {"format": FORMAT_VERSION, "ref": asdict(ref), "from_files": from_files}
        with self._draft() as draft:
            draft.write_text(json.dumps(record))
            self._place(draft, f"results/{key}")

    def record(self, key: str) -> dict[str, Any] | None:
        files, root = self._files()
        try:
            return json.loads(files.cat_file(f"{root}/results/{key}"))
        except (FileNotFoundError, ValueError):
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
        """The size and time of each file in ``objects`` or ``results``, drafts included."""
        files, root = self._files()
        found = {}
        for path, about in files.find(f"{root}/{shelf}", detail=True).items():
            written = about.get("mtime") or files.modified(path).timestamp()
            found[path.rpartition(f"/{shelf}/")[2]] = about["size"], float(written)
        return found

    def remove(self, shelf: str, names: Iterable[str]) -> None:
        files, root = self._files()
        for name in names:
            with suppress(FileNotFoundError):
                files.rm_file(f"{root}/{shelf}/{name}")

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
        """A free path, from which a local store is one rename away."""
        folder = (
            Path(self._files()[1], "objects") if self._is_local() else Path(tempfile.gettempdir())
        )
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".draft", ".", folder) as private:
            yield Path(private, "artifact.draft")

    @contextmanager
    def _copy(self, name: str) -> Iterator[Path]:
        """The stored file itself if it is local, or else a copy that is."""
        files, root = self._files()
        if self._is_local():
            yield Path(root, name)
            return
        with self._draft() as path:
            files.get_file(f"{root}/{name}", str(path))
            yield path

    def _place(self, draft: Path, name: str) -> None:
        files, root = self._files()
        if not files.async_impl:  # an object store has no folders
            files.makedirs(f"{root}/{name}".rpartition("/")[0], exist_ok=True)
        if self._is_local():
            draft.replace(Path(root, name))
        else:
            files.put_file(str(draft), f"{root}/{name}")

    def _holds(self, ref: Ref) -> bool:
        files, root = self._files()
        try:
            return files.size(f"{root}/objects/{ref.digest}") == ref.size
        except FileNotFoundError:
            return False
