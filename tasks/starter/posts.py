"""The starter's scores for a dataset's posts."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit

from ...artifacts.code import code_fingerprint
from ...artifacts.data import Scan, Tokens
from ...artifacts.outcomes import InputError, Noted, Skip
from ..caching import cached_task
from ..ingest.privacy import REPOST
from ..text.stems import TextParams, stem_words
from .encoder import Encoder
from .model import CATEGORIES
from .scoring import COLUMNS, score_quickly, score_texts

_CLIP = 1e-4
_SHORTEST_REPEAT = 20  # everyone repeats "thanks" or "gg"
_WORD_RISK = 0.2
_UNKNOWN_SHARE = 0.3


@cached_task
def check_starter(enabled: bool, present: str, trained_with: str | None) -> str:
    """The fingerprint of the starter model, which must be the one that a saved model knows."""
    if not enabled:
        raise Skip("the starter model is turned off")
    if trained_with and present != trained_with:
        raise InputError(
            "this model was trained on top of another starter model: name its folder in "
            "starter.model, or train again"
        )
    return present


@cached_task
def predict_posts(
    posts: pl.DataFrame,
    folder: Path | None,
    fingerprint: str,
    harmless_below: float,
    remember: bool,
) -> pl.DataFrame:
    """Score each post by its text alone. `repetition` is the risk from its author repeating it."""
    version = fingerprint[:32] + code_fingerprint(Encoder.__module__)[:32] if remember else ""
    scores = score_texts(posts["text"], folder, harmless_below, version)
    return scores.with_columns(repetition=_measure_repetition(posts))


@cached_task
def look_up_scores(some: pl.DataFrame, posts: Scan, scores: pl.DataFrame) -> pl.DataFrame:
    """The `scores` of `some` of the `posts`. Copies of a text are matched in their order."""
    text = pl.struct("user_id", "text").hash()
    key = {"text": text, "copy": pl.int_range(pl.len()).over(text)}
    known = posts.lazy().select(**key).collect().hstack(scores)
    return some.select(**key).join(known, [*key], "left", maintain_order="left").drop(*key)


@cached_task
def tabulate_post_scores(
    posts: Scan, scores: pl.DataFrame, categories: pl.DataFrame | None
) -> Noted[pl.DataFrame]:
    """A row per post, riskiest first. Posts without ids are named by their text."""
    names = posts.lazy().select("post_id", "user_id").collect()
    table = names.hstack(scores.select(COLUMNS)).hstack([] if categories is None else categories)
    if not names["post_id"].count():
        table = table.hstack(posts.lazy().select("text").collect())
    letters, unknown = scores["letters"].to_numpy(), scores["language"].is_null().to_numpy()
    share = letters[unknown].sum() / max(letters.sum(), 1)
    note = (
        f"{share:.0%} of the text is in no language that the starter model was trained on: "
        "it scores such posts by analogy, and much less surely"
    )
    table = table.sort("risk", descending=True, maintain_order=True)
    return Noted(table, [note] if share >= _UNKNOWN_SHARE else [])


@cached_task
def weigh_words(tokens: Tokens, folder: Path | None, fingerprint: str) -> np.ndarray:
    """By how many log-odds each word alone is riskier than a mildly risky post, or 0."""
    risk = score_quickly(tokens.words, folder).clip(_WORD_RISK, 1 - _CLIP)
    return (logit(risk) - logit(np.float32(_WORD_RISK))).astype(np.float32)


@cached_task
def list_marked_words(tokens: Tokens, weights: np.ndarray, params: TextParams) -> pl.DataFrame:
    """The words that are risky by themselves, with their weights. Stop words are left out."""
    words = pl.DataFrame({"word": tokens.words, "weight": weights}).filter(pl.col("weight") > 0)
    return words.filter(stem_words(words["word"], params).is_not_null())


def to_log_odds(scores: pl.DataFrame, categories: bool = True) -> np.ndarray:
    """Posts x (risk with repetition, then each category)."""
    table = scores.select(pl.max_horizontal("risk", "repetition"), *CATEGORIES * categories)
    return logit(table.to_numpy().clip(_CLIP, 1 - _CLIP)).astype(np.float32)


def _measure_repetition(posts: pl.DataFrame) -> np.ndarray:
    """A risk for the first copy of a text: even odds at five, if its author posts nothing else.

    Copies may differ in case, numbers, punctuation, links and mentions. Reposts do not count.
    """
    text, first = pl.col("text"), pl.struct("user_id", "key").is_first_distinct()
    letters = text.str.to_lowercase().str.replace_all(r"https?://\S+|@\w+|[\W\d_]+", "")
    counts = posts.select(
        "user_id",
        key=letters.hash(),
        long=(letters.str.len_bytes() >= _SHORTEST_REPEAT) & ~text.str.contains(REPOST),
    ).select(
        copies=pl.len().over("user_id", "key") * (pl.col("long") & first),
        posts=pl.len().over("user_id"),
    )
    copies, total = counts.to_numpy().T.clip(1)
    risk = expit(2 * np.log(np.maximum(copies - 1, 1) / 4) + np.log(copies / total))
    return np.where(copies > 2, risk, 0).astype(np.float32)
