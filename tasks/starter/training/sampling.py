"""Choosing the posts that each encoder learns from, since it has no time for all."""

import numpy as np
import polars as pl

from ...caching import cached_task
from .corpora import NOISY, SPAM

_SHORT_BYTES = 160
_ENGLISH_SHARE = 0.25


@cached_task
def sample_english(posts: pl.DataFrame, count: int, seed: int) -> pl.DataFrame:
    return _draw(posts.filter(language="en"), _preference(), count, seed)


@cached_task
def sample_multilingual(posts: pl.DataFrame, count: int, seed: int) -> pl.DataFrame:
    """Small languages get more than their share. English adds what only its corpora label."""
    english = _draw(posts.filter(language="en"), _preference(), int(count * _ENGLISH_SHARE), seed)
    others = posts.filter(pl.col("language") != "en")
    weight = _preference() / pl.len().over("language") ** 0.7
    return pl.concat([english, _draw(others, weight, count - len(english), seed)])


def _preference() -> pl.Expr:
    """Favour short posts, which are read whole, and the corpora that teach most per post.

    Those are the ones written to tell hate from talk about a group, and our own examples.
    """
    corpus = pl.col("corpus")
    by_corpus = {"dynahate": 2.5, "written": 6, "wikipedia_context": 0.3}
    by_corpus |= dict.fromkeys(NOISY, 0.4) | {SPAM[0]: 0.7}
    length = (pl.col("text").str.len_bytes() / _SHORT_BYTES).clip(1)
    return corpus.replace_strict(by_corpus, default=1, return_dtype=pl.Float64) / length


def _draw(posts: pl.DataFrame, weight: pl.Expr, count: int, seed: int) -> pl.DataFrame:
    """A weighted sample without replacement (Efraimidis and Spirakis, 2006)."""
    keys = np.random.default_rng(seed).exponential(size=len(posts))
    return posts[np.sort(np.argsort(keys / posts.select(weight).to_series().to_numpy())[:count])]
