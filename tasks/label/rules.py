"""Scores from which labels are made (HURI, section 5.1; IMMENSE, section 3).

Each rule gives every user a score, higher for riskier, and NaN if it has nothing to go on.
"""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from ...artifacts.data import Tokens, Vectors, ViewScores
from ...artifacts.models import WordVectors
from ...artifacts.outcomes import InputError
from ..caching import cached_task
from ..fusion.flags import STARTER_VOLUME
from ..ingest.lookup import positions
from ..ingest.streams import read_text
from ..numerics.matrices import unit_rows
from ..text.phrases import find_phrases
from ..text.stems import TextParams, stem_tokens
from ..text.tokenise import split_words, tokenise_posts
from ..text.user_vectors import sum_word_vectors

# VADER's time grows with the square of a text's length.
_MOST_CHARACTERS = 5000
# Scores are rounded, or the order of a sum would put equal users on both sides of the cut.
_DIGITS = 6


@cached_task
def read_lines(path: Path, separators: str) -> pl.DataFrame:
    """A text file as the posts of one author, split at line ends and at `separators`."""
    text = read_text(path)
    lines = text.translate(dict.fromkeys(map(ord, separators), "\n")).splitlines()
    if not any(character.isalnum() or character > "\u2000" for character in text) or "\0" in text:
        raise InputError(f"{path.name} holds no words of UTF-8 text")
    return pl.DataFrame({"user_id": "", "text": lines})


@cached_task
def keyword_share(
    tokens: Tokens, keywords: pl.DataFrame, users: pl.Series, text: TextParams
) -> np.ndarray:
    """The share of a user's own posts that hold a keyword, as whole stemmed words or a hashtag."""
    phrases, hit = split_words(keywords["text"]).to_list(), np.zeros(len(tokens.authors), bool)
    hit[find_phrases(tokens, [[[word] for word in p] for p in phrases if len(p)], text)[0]] = True
    total, posts = _per_user(hit, tokens, users)
    return total / posts


@cached_task
def sentiment_sum(posts: pl.DataFrame, tokens: Tokens, users: pl.Series) -> np.ndarray:
    """Minus the sum of VADER's compound score over a user's own posts. English only."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    rate = SentimentIntensityAnalyzer().polarity_scores
    tone = np.array([rate(text[:_MOST_CHARACTERS])["compound"] for text in posts["text"]])
    total, count = _per_user(-tone, tokens, users)
    return np.where(np.isnan(count), np.nan, total.round(_DIGITS))


@cached_task
def reference_similarity(
    content: Vectors, reference: pl.DataFrame, words: WordVectors, text: TextParams
) -> np.ndarray:
    """The cosine with the reference's vector, after removing what all users' vectors share."""
    goal = sum_word_vectors(stem_tokens(tokenise_posts(reference), text), words, pl.Series([""]))
    if not goal.present[0]:
        raise InputError("the reference text shares no words with the posts")
    shared = content.values[content.present].mean(axis=0)
    centred = unit_rows(np.vstack([content.values, goal.values]) - shared)
    return np.where(content.present, centred[:-1] @ centred[-1], np.nan).round(_DIGITS)


def _per_user(
    values: np.ndarray, tokens: Tokens, users: pl.Series
) -> tuple[np.ndarray, np.ndarray]:
    author = positions(tokens.authors, users)[~tokens.retweet]
    posts = np.bincount(author, minlength=len(users))
    return np.bincount(author, values[~tokens.retweet], len(users)), np.where(posts, posts, np.nan)


@cached_task
def starter_risk(scores: ViewScores) -> np.ndarray:
    """The risk by which the starter model flags a user, which posting much does not raise."""
    _, log_odds, volume = scores.outputs.T
    return expit(log_odds - STARTER_VOLUME * volume)
