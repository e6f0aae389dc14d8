"""Posts as words, hashtags and emoji, in any script."""

from itertools import count

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Scan, Tokens
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..ingest.lookup import positions
from ..ingest.privacy import REPOST
from ..numerics.matrices import drop_empty_columns
from ..numerics.threads import map_threads

_BLOCK, _NO_WORDS = 25_000, "no post has any words"
Block = tuple[pl.Series, np.ndarray, np.ndarray]
"""Distinct words, each token's index among them, and each post's number of tokens."""
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "&nbsp;": " "}
_SPELLINGS = _ENTITIES | {"’": "'", "\ufe0f": "", "\u200b": "", "\u00ad": "", "\u0307": ""}
_METADATA = r"https?://\S+|www\.\S+|@\w[\w.-]*|(?:^|[\s/(])u/[\w-]+"
# These scripts put no space between words, so each character is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_EMOJI = r"\p{Extended_Pictographic}\p{Emoji_Modifier}?"
_TOKEN = "|".join(
    [
        r"#\w+",
        r"\p{Regional_Indicator}{2}",
        rf"{_EMOJI}(?:\u200d{_EMOJI})*",
        rf"[{_UNSPACED}]\p{{M}}*",
        rf"{_LETTER}+(?:'{_LETTER}+)*",
        r"[!?]",
    ]
)


@cached_task
def tokenise_posts(posts: pl.DataFrame) -> Tokens:
    """Lower-case tokens of every post, without links and mentions."""
    if (tokens := tokenise_part(posts)).words.is_empty():
        raise Skip(_NO_WORDS)
    return tokens


@cached_task
def tokenise_part(posts: pl.DataFrame) -> Tokens:
    """Tokenise a part of the posts, which may have no words at all."""
    text = posts["text"]
    blocks = map_threads(
        _tokenise, (text.slice(at, _BLOCK) for at in range(0, len(text) or 1, _BLOCK))
    )
    retweet = text.str.contains(REPOST).to_numpy()
    words, ids, offsets = _merge(blocks)
    return Tokens(words, ids, offsets, posts["user_id"], retweet, words)


@cached_task
def check_words(posts: Scan) -> bool:
    """Skipped if no post has a word. The first few mostly settle it."""
    for at in count(0, _BLOCK):
        text = posts.lazy().select("text").slice(at, _BLOCK).collect().to_series()
        if text.is_empty():
            raise Skip(_NO_WORDS)
        if split_words(text).list.len().sum():
            break
    return True


def join_tokens(parts: list[Tokens]) -> Tokens:
    """Join the tokens of all parts. A stem is spelt as in the part that uses it most."""
    words, ids, offsets = _merge([(p.words, p.ids, np.diff(p.offsets)) for p in parts])
    if words.is_empty():
        raise Skip(_NO_WORDS)
    uses = pl.concat(
        pl.DataFrame({"word": p.words, "spelt": p.spellings, "uses": p.uses()}) for p in parts
    )
    spellings = uses.sort("word", "uses", "spelt").unique("word", keep="last", maintain_order=True)[
        "spelt"
    ]
    authors, retweet = (
        pl.concat(p.authors for p in parts),
        np.concatenate([p.retweet for p in parts]),
    )
    return Tokens(words, ids, offsets, authors, retweet, spellings)


def take_tokens(tokens: Tokens, rows: np.ndarray) -> Tokens:
    """The tokens of the posts in `rows`, without the words that none of them uses."""
    used, taken = drop_empty_columns(_as_rows(tokens.ids, tokens.offsets, len(tokens.words))[rows])
    if not len(used):
        raise Skip(_NO_WORDS)
    return Tokens(
        tokens.words[used],
        taken.indices.astype(np.int32, copy=False),
        taken.indptr.astype(np.int64),
        tokens.authors[rows],
        tokens.retweet[rows],
        tokens.spellings[used],
    )


def split_words(text: pl.Series) -> pl.Series:
    plain = text.str.normalize("NFKC").str.to_lowercase().str.replace_many(_SPELLINGS)
    return plain.str.replace_all(_METADATA, " ").str.extract_all(_TOKEN)


def _tokenise(text: pl.Series) -> Block:
    """No token holds a space, so each distinct string between two spaces is split only once."""
    pieces = text.str.split(" ")
    distinct = (used := pieces.explode()).unique()
    flat = (tokens := split_words(distinct)).explode().drop_nulls()
    words = flat.unique()
    by_piece = _as_rows(positions(flat, words), _offsets(tokens), len(words))
    taken = by_piece[positions(used, distinct)]
    return words, taken.indices, np.diff(taken.indptr[_offsets(pieces)])


def _offsets(lists: pl.Series) -> np.ndarray:
    return np.append(0, lists.list.len().to_numpy().cumsum(dtype=np.int64))


def _as_rows(ids: np.ndarray, offsets: np.ndarray, words: int) -> sparse.csr_array:
    """A matrix that only serves to pick rows, which keep their order and their repeats."""
    offsets = offsets.astype(np.int32) if offsets[-1] < 2**31 else offsets  # or `ids` are widened
    return sparse.csr_array((np.ones(len(ids), bool), ids, offsets), (len(offsets) - 1, words))


def _merge(blocks: list[Block]) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """One sorted vocabulary, every token's index in it, and where each post begins."""
    words = pl.concat([words for words, _, _ in blocks]).unique().sort().alias("word")
    offsets = np.concatenate([[0], *(lengths for _, _, lengths in blocks)]).cumsum(dtype=np.int64)
    ids, at = np.empty(offsets[-1], np.int32), 0
    for local, tokens, _ in blocks:
        ids[at : at + len(tokens)] = positions(local, words)[tokens]
        at += len(tokens)
    return words, ids, offsets
