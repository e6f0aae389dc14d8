"""Word vectors from and to gensim. Pretrained vectors are keyed by words, and ours by stems."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from struct import error as StructError
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ...artifacts.data import Tokens
from ...artifacts.home import temporary_folder
from ...artifacts.models import WordVectors
from ...artifacts.outcomes import InputError, Noted
from ..caching import cached_task
from ..ingest.lookup import positions
from .stems import TextParams, stem_words
from .tokenise import split_words

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

NO_GENSIM = "this needs gensim: run `python scripts/install_gensim.py` in riskweave's clone"
_FASTTEXT = (793712314).to_bytes(4, "little")
_EXTRA_WORDS = 50_000
_PICKLE = b"\x80"
_TEXT_ROW = re.compile(rb"[^ \n]*( [-+.\deE]+)+\s*")
_LONGEST_LINE = 1 << 20


@cached_task
def load_word_vectors(path: Path, stems: Tokens, text: TextParams) -> Noted[WordVectors]:
    """Give each stem a pretrained vector.

    A stem takes the vector of its commonest spelling in the posts, or else its own, or else that
    of the file's first word with that stem. The stems of the file's first 50,000 words are
    kept too, so that a saved model knows common words that these posts lack.
    """
    keyed = read_keyed_vectors(path)
    keys = pl.Series(keyed.index_to_key, dtype=pl.String)
    words = pl.DataFrame({"key": keys, "word": split_words(keys)}).with_row_index("row")
    # Of "Apple" and "apple", the one that is spelt as a token is comes first.
    words = words.filter(pl.col("word").list.len() == 1).with_columns(pl.col("word").list.first())
    words = words.sort(pl.col("key") != pl.col("word"), "row")
    words = words.with_columns(stem=stem_words(words["word"], text))
    by_word, by_stem = (
        words.drop_nulls(key).unique(key, keep="first", maintain_order=True)
        for key in ("word", "stem")
    )

    def rows(wanted: pl.Series, table: pl.DataFrame, key: str) -> pl.Expr:
        return pl.lit(wanted.replace_strict(table[key], table["row"], default=None))

    own = pl.select(
        stem=stems.words,
        row=pl.coalesce(
            rows(stems.spellings, by_word, "word"),
            rows(stems.words, by_word, "word"),
            rows(stems.words, by_stem, "stem"),
        ).cast(pl.UInt32),
    ).drop_nulls()
    if own.is_empty():
        raise InputError(f"{path.name} has no vector for any word of the posts")
    common = words.filter(pl.col("row") < _EXTRA_WORDS)["stem"].drop_nulls().implode()
    extra = by_stem.filter(pl.col("stem").is_in(common)).select("stem", "row")
    kept = pl.concat([own, extra]).unique("stem", keep="first", maintain_order=True)
    vectors = keyed.vectors[kept["row"].to_numpy()].astype(np.float32)
    if not np.isfinite(vectors).all():
        raise InputError(f"{path.name} has vectors with values that are not finite numbers")
    uses = stems.uses()
    covered = uses[positions(own["stem"], stems.words)].sum() / uses.sum()
    note = f"the pretrained word vectors cover {covered:.0%} of the posts' words, stop words aside"
    return Noted(WordVectors(kept["stem"].alias("word"), vectors), [note])


def require_gensim() -> None:
    if not find_spec("gensim"):
        raise InputError(NO_GENSIM)


def read_keyed_vectors(path: Path) -> KeyedVectors:
    """Read a word2vec, GloVe or fastText file, text or binary. Nothing is unpickled."""
    require_gensim()
    from gensim import utils
    from gensim.models import KeyedVectors, fasttext

    try:
        with utils.open(str(path), "rb") as stream:
            first, second = stream.readline(_LONGEST_LINE), stream.readline(_LONGEST_LINE)
        if first.startswith(_PICKLE):
            raise InputError(
                f"{path.name} is a pickle, and opening one can run code. If you trust it, load it "
                "with gensim and save it with save_word2vec_format"
            )
        if first.startswith(_FASTTEXT):
            return fasttext.load_facebook_vectors(str(path))
        has_header = bool(re.fullmatch(rb"\d+ \d+\s*", first))
        if not has_header and not _TEXT_ROW.fullmatch(first):
            raise ValueError("its first line is neither two counts nor a word and its numbers")
        return KeyedVectors.load_word2vec_format(
            str(path),
            binary=has_header and not _TEXT_ROW.fullmatch(second),
            no_header=not has_header,
            unicode_errors="replace",  # word2vec cuts long words in mid-character
        )
    except (
        AssertionError,
        EOFError,
        MemoryError,
        NotImplementedError,
        OSError,
        StructError,
        ValueError,
        zlib.error,
    ) as error:
        raise InputError(
            f"{path.name} cannot be read as word2vec, GloVe or fastText vectors: {str(error)!r}"
        ) from error


def to_keyed_vectors(words: list[str], vectors: np.ndarray) -> KeyedVectors:
    require_gensim()
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(vectors.shape[1])
    keyed.add_vectors(words, vectors)
    keyed.allocate_vecattrs(["count"], [np.int64])  # gensim warns when it saves without them
    return keyed


@contextmanager
def as_vector_file(vectors: Any) -> Iterator[str]:
    """A file's path as it is, or that of a temporary file with gensim's `KeyedVectors`."""
    if isinstance(vectors, str | PathLike):
        yield str(vectors)
        return
    if not hasattr(vectors, "index_to_key"):
        raise InputError("word_vectors takes a file, or KeyedVectors such as a model's .wv")
    # A space ends a word in the file, and no token holds one.
    words = [key for key in vectors.index_to_key if isinstance(key, str) and key.split() == [key]]
    if not words:
        raise InputError("word_vectors holds no words")
    with temporary_folder() as folder:
        path = str(folder / "word_vectors.bin")
        to_keyed_vectors(words, vectors[words]).save_word2vec_format(path, binary=True)
        yield path
