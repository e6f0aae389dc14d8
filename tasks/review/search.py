"""Finding accounts and posts by what is written, and posts that are like another."""

import re
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from ..text.stems import TextParams, stem_words
from ..text.tokenise import split_words
from .corpus import Corpus

NO_MATCH = 9
_MOST_TERMS, _SAMPLE = 8, 20_000
_RARE_WORDS, _CANDIDATES, _MOST_ALIKE, _LEAST_ALIKE = 12, 3000, 200, 0.08
_MOST_CHECKED = 100_000


class Search:
    """A match has a grade, and lower grades come first."""

    def __init__(self, corpus: Corpus, names: pl.Series, params: TextParams) -> None:
        self.corpus, self.names, self.params = corpus, names, params
        self.grade_posts = lru_cache(maxsize=8)(self._grade_posts)
        self.find_alike = lru_cache(maxsize=8)(self._find_alike)

    @cached_property
    def texts(self) -> pl.LazyFrame:
        return (
            self.corpus.posts.lazy()
            .select(_fold(pl.col("text")))
            .collect(engine="streaming")
            .lazy()
        )

    @cached_property
    def accounts(self) -> pl.DataFrame:
        both = pl.DataFrame({"id": self.corpus.users, "name": self.names})
        return both.select(_fold(pl.all()).str.strip_prefix("@"))

    def warm_up(self) -> None:
        self.grade_accounts("riskweave")
        if len(self.corpus.posts):
            self.find_alike(0)

    def grade_accounts(self, query: str) -> np.ndarray:
        """The exact id, an id or name in any case, whole words, part of a name, parts of words."""
        grade, posts = np.full(len(self.corpus.users), NO_MATCH, np.int8), self.grade_posts(query)
        wanted = pl.select(_fold(pl.lit(query))).item().removeprefix("@") or query
        part, whole = self.accounts.select(
            part=pl.any_horizontal(pl.all().str.contains(wanted, literal=True)),
            whole=pl.any_horizontal(pl.all() == wanted),
        ).fill_null(False)
        grade[self.corpus.author[posts == 1]] = 4
        grade[part.to_numpy()] = 3
        grade[self.corpus.author[posts == 0]] = 2
        grade[whole.to_numpy()] = 1
        if (exact := self.corpus.find_user(query)) is not None:
            grade[exact] = 0
        return grade

    def _grade_posts(self, query: str) -> np.ndarray:
        """0 for the query as whole words, and 1 for a post with each of its words anywhere."""
        terms = pl.select(_fold(pl.lit(query))).item().split()[:_MOST_TERMS]
        text, grade = pl.col("text"), np.full(len(self.corpus.posts), NO_MATCH, np.int8)
        found = self.texts.with_row_index("row")
        for term in sorted(terms, key=len, reverse=True):
            found = found.filter(text.str.contains(term, literal=True))
        rows = found.select("row").collect(engine="streaming")["row"].to_numpy()
        grade[rows] = 1
        if len(rows) > _MOST_CHECKED:  # nobody pages beyond the riskiest of so many
            rows = rows[np.argpartition(-self.corpus.log_odds[rows], _MOST_CHECKED)[:_MOST_CHECKED]]
        phrase = r"\s+".join(pl.escape_regex(term) for term in terms)
        whole = self.texts.collect()["text"].gather(rows).str.contains(rf"(^|\W){phrase}($|\W)")
        grade[rows[whole.to_numpy()]] = grade[self.corpus.rows_with("post_id", query)] = 0
        return grade

    def _find_alike(self, row: int) -> np.ndarray:
        """The most similar posts first, by the cosine of their stems under IDF."""
        texts, (rarity, unseen) = self.texts.collect()["text"], self._rarity
        own = (
            self._stems(texts.gather([row]))
            .join(rarity, "stem", "left")
            .with_columns(pl.col("idf").fill_null(unseen))
        )
        words = own.sort("idf", "stem", descending=True)["word"].head(_RARE_WORDS).to_list()
        if not words:
            return np.flatnonzero((texts == texts[row]).to_numpy())[:_MOST_ALIKE]
        hits = pl.col("text").str.find_many([re.sub(r"(?<=\w{5})\w{1,3}$", "", w) for w in words])
        hits_of = self.texts.select(hits.list.len()).collect(engine="streaming").to_series()
        sharing = hits_of.to_frame().with_row_index("row").filter(pl.col("text") > 0)
        rows = sharing.top_k(_CANDIDATES, by=["text", "row"])["row"]
        stems = (
            self._stems(texts.gather(rows))
            .join(rarity, "stem", "left")
            .with_columns(pl.col("idf").fill_null(unseen))
        )
        square, shared = pl.col("idf") ** 2, pl.col("stem").is_in(own["stem"].implode())
        cosine = square.filter(shared).sum() / (square.sum() * (own["idf"] ** 2).sum()).sqrt()
        alike = stems.group_by("at").agg(cosine=cosine).filter(pl.col("cosine") >= _LEAST_ALIKE)
        best = alike.sort(-pl.col("cosine"), "at")["at"].head(_MOST_ALIKE)
        return rows.gather(best).to_numpy().astype(np.int64)

    @cached_property
    def _rarity(self) -> tuple[pl.DataFrame, float]:
        """Each stem's IDF in a sample of the posts, and that of a stem outside it."""
        texts = self.corpus.posts["text"]
        sample = texts.sample(min(len(texts), _SAMPLE), seed=0)
        counts = self._stems(sample).group_by("stem").agg(idf=(len(sample) / pl.len()).log() + 1)
        return counts, float(np.log(len(sample)) + 1)

    def _stems(self, texts: pl.Series) -> pl.DataFrame:
        """The distinct `stem`s of the text `at` each row, with a `word` for each."""
        words = split_words(texts.str.head(4000)).to_frame("word").with_row_index("at")
        words = words.explode("word").drop_nulls()
        distinct = words["word"].unique()
        stems = distinct.to_frame().with_columns(stem=stem_words(distinct, self.params))
        return words.join(stems, "word").drop_nulls().unique(["at", "stem"])


def _fold(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase().str.replace_all("’", "'", literal=True)
