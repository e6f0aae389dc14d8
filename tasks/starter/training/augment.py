"""Further training posts: harmless versions of harmful ones, and disguised spellings."""

import random

import polars as pl
from scipy.special import expit

from ...caching import cached_task
from ..model import OUTPUTS
from ..normalise import normalise
from ..windows import cut_windows
from ..words import hash_words
from .corpora import ONLY_HARMFUL, WEIGHTS
from .fast import train_fast

_LEET = str.maketrans("aeios", "43105")
_SENTENCE = r"[^.!? ][^.!?]{15,300}[.!?]*"
_HARMLESS_BELOW = 0.3


@cached_task
def add_harmless_versions(posts: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Add each post of a corpus that has only harmful ones again, without its harmful sentences.

    A model would otherwise learn that the topics of that corpus are the harm. The sentences are
    judged by a fast model that has not seen it.
    """
    one_sided, harm = pl.col("corpus").is_in(ONLY_HARMFUL), pl.col("harm")
    sentences = posts.filter(one_sided).with_row_index("post")
    sentences = sentences.with_columns(pl.col("text").str.extract_all(_SENTENCE)).explode("text")
    if (sentences := sentences.drop_nulls("text")).is_empty():
        return posts
    model = train_fast(posts.filter(~one_sided, language="en"), seed)
    windows = cut_windows(sentences["text"])
    sentences = sentences.with_columns(
        harm=expit(model.predict(hash_words(windows))[windows.first, 0])
    )
    kept = sentences.filter(harm < _HARMLESS_BELOW, harm < harm.max().over("post"))
    versions = kept.group_by("post", maintain_order=True).agg(
        pl.col("text").str.join(" "), pl.exclude("text").first()
    )
    versions = versions.with_columns(
        **dict.fromkeys(OUTPUTS, pl.lit(0, pl.Float32)),
        **dict.fromkeys(WEIGHTS, pl.lit(1, pl.Float32)),
    )
    return pl.concat([posts, versions.select(posts.columns)])


def disguise(posts: pl.DataFrame, share: float, seed: int) -> pl.DataFrame:
    """Misspell some words in a `share` of the posts."""
    rng = random.Random(seed)

    def change(text: str) -> str:
        words = text.split()
        chance = max(0.12, 1.5 / (len(words) + 1))
        return "".join(_misspell(w, rng) if rng.random() < chance else w + " " for w in words)

    texts = [change(text) if rng.random() < share else text for text in posts["text"]]
    return posts.with_columns(text=normalise(pl.Series(texts, dtype=pl.String)))


def _misspell(word: str, rng: random.Random) -> str:
    if len(word) < 4:
        return word + rng.choice(["", " ", " "])
    at = rng.randint(1, len(word) - 2)
    before, letter, after = word[:at], word[at], word[at + 1 :]
    spellings = [
        before + after,
        before + after[0] + letter + after[1:],
        before + letter * rng.randint(2, 4) + after,
        before + "*" + after,
        before + " " + letter + after,
        " ".join(word),
        word.translate(_LEET),
    ]
    return rng.choice([*(spelling + " " for spelling in spellings), word])
