"""The encoders' logits for texts that they have read, so that only new posts cost their time.

A text's logits depend on nothing else, so a result is the same with or without them.
"""

import hashlib
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from ...artifacts.home import memo_path
from .encoder import Encoder

_MOST_IN_MEMORY, _BATCH = 500_000, 500


class Memo:
    def __init__(self, version: str = "") -> None:
        """With the `version` of the model and its code, logits are kept in the home folder too."""
        self._version, self._known = version.encode()[:64], dict[tuple[Encoder, str], np.ndarray]()
        self._path: Path | None = memo_path() if version else None

    def predict(self, encoder: Encoder, name: str, texts: list[str]) -> np.ndarray:
        if len(self._known) > _MOST_IN_MEMORY:
            self._known.clear()
        new = [text for text in dict.fromkeys(texts) if (encoder, text) not in self._known]
        keys = {self._hash(name, text): text for text in new}
        found = self._read(list(keys))
        if missing := [key for key in keys if key not in found]:
            logits = encoder.predict([keys[key] for key in missing]).astype(np.float32)
            found |= (computed := dict(zip(missing, logits, strict=True)))
            self._write(computed)
        self._known.update(((encoder, text), found[key]) for key, text in keys.items())
        return np.array([self._known[encoder, text] for text in texts])

    def _hash(self, name: str, text: str) -> bytes:
        return hashlib.blake2b(
            f"{name} {text}".encode(), key=self._version, digest_size=16
        ).digest()

    def _read(self, keys: list[bytes]) -> dict[bytes, np.ndarray]:
        found: dict[bytes, np.ndarray] = {}
        if self._path and keys:
            with suppress(sqlite3.Error, OSError), self._open(self._path) as database:
                for batch in (keys[at : at + _BATCH] for at in range(0, len(keys), _BATCH)):
                    query = f"select * from logits where key in ({', '.join('?' * len(batch))})"
                    found |= {k: np.frombuffer(v, "<f4") for k, v in database.execute(query, batch)}
        return found

    def _write(self, logits: dict[bytes, np.ndarray]) -> None:
        """A memo that cannot be written costs only time."""
        if self._path:
            with suppress(sqlite3.Error, OSError), self._open(self._path) as database, database:
                rows = ((key, row.astype("<f4").tobytes()) for key, row in logits.items())
                database.executemany("insert or ignore into logits values (?, ?)", rows)

    @staticmethod
    def _open(path: Path) -> closing[sqlite3.Connection]:
        path.touch(mode=0o600)
        database = sqlite3.connect(path, timeout=20)
        database.execute(
            "create table if not exists logits (key blob primary key, row blob) without rowid"
        )
        return closing(database)
