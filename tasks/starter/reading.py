"""The first pass over posts: their windows, and each window's language and fast logits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from ...artifacts.outcomes import InputError
from ..numerics.threads import count_cores, map_threads
from .model import StarterModel
from .normalise import normalise
from .windows import Windows, cut_windows
from .words import hash_words

Texts = Iterable[str | None]
_CHUNK_BYTES = 500_000


@dataclass(frozen=True)
class Chunk:
    windows: Windows
    languages: np.ndarray
    letters: np.ndarray
    logits: np.ndarray


def as_series(texts: Texts) -> pl.Series:
    if isinstance(texts, str | bytes) or hasattr(texts, "columns"):
        raise InputError("give a list of texts, not one text or a table")
    if not isinstance(texts, pl.Series):
        texts = pl.Series(list(map(_as_valid_text, texts)), dtype=pl.String)
    return texts.cast(pl.String).fill_null("")


def read_chunks(texts: pl.Series, model: StarterModel) -> Iterator[Chunk]:
    """Read `texts` in order, a few chunks at a time so that memory stays bounded."""

    def read(part: pl.Series) -> Chunk:
        windows = cut_windows(normalise(part))
        words = hash_words(windows)
        return Chunk(windows, *model.lexicon.identify(words), model.fast.predict(words))

    sizes = np.cumsum(texts.str.len_bytes().to_numpy() + 1, dtype=np.int64) // _CHUNK_BYTES
    bounds = [*np.flatnonzero(np.diff(sizes, prepend=-1)).tolist(), len(texts)]
    parts = [texts[start:end] for start, end in pairwise(bounds)]
    for start in range(0, len(parts), step := 4 * count_cores()):
        yield from map_threads(read, parts[start : start + step])


def _as_valid_text(value: object) -> str:
    """JSON exports that cut an emoji in two leave half of it, which is not valid UTF-8."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if str(value) in ("None", "nan", "<NA>"):
        return ""
    raise InputError(f"every text must be a string, and one is of type {type(value).__name__}")
