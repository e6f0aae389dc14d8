"""Scoring posts with the starter model.

The fast model scores every window of a post. An encoder scores again each window that is not
plainly harmless, or whose words the fast model does not know. A post gets its windows' maximum.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from .lexicon import UNKNOWN
from .memo import Memo
from .model import CATEGORIES, StarterModel, load_model, to_scores
from .reading import Chunk, Texts, as_series, read_chunks
from .words import hash_words

COLUMNS = ["risk", *CATEGORIES]
_ENCODER_SHARE = 0.75  # of the logits; the fast model, which has read more posts, has the rest
_THREAT = COLUMNS.index("threat")  # among the logits too
_SUSPECT_THREAT, _SURE_THREAT, _IMPOSSIBLE = 0.1, 0.5, -30


def score_texts(
    texts: Texts, folder: Path | None, harmless_below: float, version: str = ""
) -> pl.DataFrame:
    """A row for each text, with `COLUMNS` and three more about its riskiest window.

    `position` is where that begins, as a share of the text. `language` is null if it is unknown,
    and `letters` counts the whole text's. For `version`, see `Memo`.
    """
    model, tables, known = load_model(folder), [], Memo(version)
    names = pl.Series([*model.lexicon.languages, None])
    for chunk in read_chunks(series if len(series := as_series(texts)) else pl.Series([""]), model):
        scores, (bounds, first) = (
            _score_windows(chunk, model, harmless_below, known),
            (chunk.windows.bounds, chunk.windows.first),
        )
        text = np.repeat(np.arange(len(first)), np.diff(first, append=len(scores)))
        worst = np.lexsort((-scores[:, 0], text))[first]
        length = np.diff(bounds[first], append=bounds[-1]).clip(1)
        table = pl.DataFrame(np.maximum.reduceat(scores, first), schema=COLUMNS, orient="row")
        tables.append(
            table.with_columns(
                position=((bounds[worst] - bounds[first]) / length).astype(np.float32),
                language=names.gather(chunk.languages[worst]),
                letters=np.add.reduceat(chunk.letters, first).astype(np.int32),
            )
        )
    return pl.concat(tables).head(len(series))


def score_quickly(texts: pl.Series, folder: Path | None) -> np.ndarray:
    """The fast model's risk for the first window of each text."""
    chunks = read_chunks(texts, load_model(folder))
    risks = (to_scores(chunk.logits)[chunk.windows.first, 0] for chunk in chunks)
    return np.concatenate([np.empty(0, np.float32), *risks])


def _score_windows(
    chunk: Chunk, model: StarterModel, harmless_below: float, known: Memo
) -> np.ndarray:
    """A sentence that may be a threat is scored alone too, as harmless ones beside it hide it."""
    scores = _ask_encoders(chunk, model, harmless_below, known)
    sentences, window = chunk.windows.sentences()
    logits = model.fast.predict(hash_words(sentences))
    suspect = (np.bincount(window)[window] > 1) & (expit(logits[:, _THREAT]) >= _SUSPECT_THREAT)
    languages = np.where(suspect, chunk.languages[window], 0)
    logits[~suspect] = _IMPOSSIBLE
    pieces = replace(chunk, windows=sentences, languages=languages, logits=logits)
    alone = _ask_encoders(pieces, model, 1e-6, known)
    threats = alone[:, _THREAT] >= _SURE_THREAT
    np.maximum.at(scores, window[threats], alone[threats])
    return scores


def _ask_encoders(
    chunk: Chunk, model: StarterModel, harmless_below: float, known: Memo
) -> np.ndarray:
    """`known` remembers the encoders' logits, since spam and reposts repeat."""
    logits, unknown = chunk.logits.copy(), chunk.languages == UNKNOWN
    empty = np.diff(chunk.windows.bounds) == 0
    doubtful = (unknown | (to_scores(logits)[:, 0] >= harmless_below)) & ~empty
    share, english = np.where(unknown, 1, _ENCODER_SHARE)[:, None], chunk.languages == 0
    for name, chosen in ("english", english), ("multilingual", ~english):
        if texts := chunk.windows.texts(rows := np.flatnonzero(doubtful & chosen)):
            second = known.predict(getattr(model, name), name, texts)
            logits[rows] += share[rows] * (second - logits[rows])
    return to_scores(logits) * ~empty[:, None]
