"""The papers' preprocessing: no retweets, no stop words, and stems for words."""

import numpy as np
import polars as pl
from pydantic import field_validator

from ...artifacts.data import Tokens
from ...artifacts.params import Params
from ..caching import cached_task
from ..ingest.lookup import positions

# Snowball's languages, with the codes under which the stop-word lists go.
_CODES = """arabic:ar armenian:hy basque:eu catalan:ca czech:cs danish:da dutch:nl dutch_porter:nl
english:en esperanto:eo estonian:et finnish:fi french:fr german:de greek:el hindi:hi hungarian:hu
indonesian:id irish:ga italian:it lithuanian:lt nepali:ne norwegian:no persian:fa polish:pl
porter:en portuguese:pt romanian:ro russian:ru serbian:sr sesotho:st spanish:es swedish:sv
tamil:ta turkish:tr yiddish:yi"""
LANGUAGES = dict(pair.split(":") for pair in _CODES.split())


class TextParams(Params):
    language: str = "english"
    """A Snowball language by name or two-letter code; ``none`` keeps every word as it is."""

    @field_validator("language")
    @classmethod
    def _by_name(cls, language: str) -> str:
        import Stemmer

        for name in [*Stemmer.algorithms(), "none"]:
            if language.lower() in (name, LANGUAGES.get(name)):
                return name
        raise ValueError(f"choose none or one of {', '.join(Stemmer.algorithms())}")


@cached_task
def stem_tokens(tokens: Tokens, params: TextParams) -> Tokens:
    """Drop retweets and stop words, and stem the rest. Each distinct word is stemmed once."""
    stems = stem_words(tokens.words, params)
    words = stems.drop_nulls().unique().sort()
    ids = positions(stems, words)[tokens.ids]
    kept = (ids >= 0) & ~np.repeat(tokens.retweet, np.diff(tokens.offsets))
    filled = np.flatnonzero(np.diff(tokens.offsets))
    offsets = np.zeros_like(tokens.offsets)
    offsets[filled + 1] = np.add.reduceat(kept, tokens.offsets[filled], dtype=np.int32)
    offsets = offsets.cumsum()
    commonest = np.argsort(-tokens.uses(), kind="stable")
    spelt = pl.DataFrame({"stem": stems, "word": tokens.words})[commonest].drop_nulls()
    spellings = spelt.unique("stem", keep="first").sort("stem")["word"]
    return Tokens(words, ids[kept], offsets, tokens.authors, tokens.retweet, spellings)


def stem_words(words: pl.Series, params: TextParams, drop_stops: bool = True) -> pl.Series:
    """Stem each word. Stop words and punctuation give null, and hashtags stay whole."""
    import Stemmer
    import stopwordsiso

    stop = {"!", "?", *stopwordsiso.stopwords(LANGUAGES.get(params.language, ""))}
    stem = str if params.language == "none" else Stemmer.Stemmer(params.language, 0).stemWord
    stems = [
        None if drop_stops and w in stop else w if w[:1] == "#" else stem(w)
        for w in words.to_list()
    ]
    return pl.Series("word", stems, pl.String)
