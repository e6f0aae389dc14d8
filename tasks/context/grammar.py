"""Entities and parts of speech, by spaCy (the ``spacy`` extra)."""

from collections import Counter
from pathlib import Path

import polars as pl

from ...artifacts.outcomes import InputError, Skip
from ..caching import cached_task

_MOST_CHARACTERS = 20_000
# Nationalities and religious or political groups.
_TRAITS = {"NORP"}


@cached_task
def parse_posts(posts: pl.DataFrame, pipeline: Path | str | None) -> pl.DataFrame:
    """Find entities and parts of speech with spaCy.

    Per post (`row`): the `kind` and `name` of each thing found, and its `hits`.
    """
    if pipeline is None:
        raise Skip("no spaCy pipeline was named")
    try:
        import spacy
    except ImportError:
        raise InputError("entities need an extra: pip install '.[spacy]'") from None
    try:
        parse = spacy.load(pipeline, exclude=["parser", "lemmatizer"])
    except OSError as error:
        raise InputError(
            f"spaCy has no pipeline {pipeline}: install it, or give its folder"
        ) from error
    found: Counter[tuple[int, str, str]] = Counter()
    texts = posts["text"].str.head(_MOST_CHARACTERS)
    for row, text in enumerate(parse.pipe(texts)):
        named = (e for e in text.ents if e.label_ not in _TRAITS)
        found.update((row, "entity", f"{entity.text} ({entity.label_})") for entity in named)
        found.update((row, "part of speech", token.pos_) for token in text if token.pos_)
    schema = {"row": pl.Int32, "kind": pl.String, "name": pl.String, "hits": pl.UInt32}
    return pl.DataFrame([(*key, hits) for key, hits in found.items()], schema, orient="row")
