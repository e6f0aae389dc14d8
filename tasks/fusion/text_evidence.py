"""The posts and the words that raise each user's score most."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Folds, Grams, Tokens, ViewScores
from ..caching import cached_task
from ..numerics.matrices import binary, count_pairs, scale_rows, with_values
from ..numerics.ranking import top_entries
from ..starter.model import CATEGORIES
from ..text.stems import TextParams, stem_words
from ..text.tokenise import split_words
from ..views.pooling import gather_posts, pool_posts
from ..views.posts import UNTRAINED, PostClassifier
from ..views.terms import PostScorer, TermParams
from .evidence import collect_by_row

_POSTS, _WORDS, _EXCERPT = 3, 6, 10_000
_LEAST_SHARE, _LEAST_LOG_ODDS = 0.05, 0.05  # of the heaviest post; of a word
NAMED_FROM, _LEAD_IN = 0.4, 150
_BLOCK_WORDS = 2_000_000


@cached_task
def drop_outputs(scores: ViewScores) -> ViewScores:
    """Keep only the models, which are all that `explain_text` needs of a view's scores."""
    return replace(scores, outputs=np.empty(0), nested_oof=None)


@cached_task
def explain_text(
    posts: pl.DataFrame,
    tokens: Tokens,
    grams: Grams,
    scores: pl.DataFrame | None,
    word_weights: np.ndarray | None,
    fitted: ViewScores | None,
    folds: Folds | None,
    params: TextParams,
) -> pl.DataFrame:
    """List each user's heaviest posts, their words, and the kinds of harm in them.

    `scores` and `word_weights` are the starter's, and `fitted` has the models of the view `posts`.
    A labelled user is explained by the model that scored them.
    """
    view = PostClassifier(grams, TermParams(), None, scores, None)
    fold = folds.fold if folds and fitted else np.full(grams.users, -1)
    models = [fitted.model, *(fitted.fold_models or [])] if fitted else [UNTRAINED]
    telling = stem_words(tokens.words, params).is_not_null().to_numpy()  # no stop word
    found, work = [posts.select("user_id").clear()], []
    for number, model in enumerate(models, -1):
        rows = np.flatnonzero(view.present & (fold == number))
        if model is not None and len(rows):
            length = int(grams.length[fold[grams.author] == number].sum())
            blocks = min(length // _BLOCK_WORDS + 1, len(rows))
            scorer = PostScorer(view, model)
            work += [(model, scorer, block) for block in np.array_split(rows, blocks)]
    for model, scorer, rows in work:
        bags = gather_posts(grams.author, rows)
        z, parts = scorer.explain(bags.posts)
        share = pool_posts(z, bags, model.pooling.volume)[1]
        shares = count_pairs(bags.owner, np.arange(len(z)), (len(rows), len(z)), share)
        owner, post, weight = top_entries(shares, _POSTS)
        heavy = weight >= _LEAST_SHARE * weight[np.searchsorted(owner, owner)]
        listed_shares = count_pairs(owner[heavy], post[heavy], shares.shape, weight[heavy])
        owner, post = owner[heavy], bags.posts[post[heavy]]
        about = None if scores is None or model.starter is None else scores[post]
        listed = _describe_posts(rows[owner], posts[post].with_columns(share=weight[heavy]), about)

        words = _scale_columns(parts[:, : len(telling)], telling)
        if model.starter is not None and scores is not None and word_weights is not None:
            used = binary(grams.counts[bags.posts][:, : len(telling)])
            harm = scores["risk"].to_numpy()[bags.posts] * max(model.starter.sum(), 0)
            words = words + scale_rows(_scale_columns(used, word_weights * telling), harm)
        owner, word, raised = top_entries(listed_shares @ words, _WORDS)
        owner, word = owner[raised >= _LEAST_LOG_ODDS], word[raised >= _LEAST_LOG_ODDS]
        top_words = collect_by_row(rows[owner], tokens.words.gather(word).alias("words"))
        listed = listed.join(top_words, "row", "left", maintain_order="left")
        found.append(_keep_quoted_words(listed).drop("row"))
    return pl.concat(found, how="diagonal")


def _describe_posts(
    rows: np.ndarray, posts: pl.DataFrame, scores: pl.DataFrame | None
) -> pl.DataFrame:
    """A very long post is quoted from just before its riskiest part, with … where it is cut."""
    text, start, kinds = pl.col("text"), pl.lit(0), {}
    if scores is not None:
        posts = posts.hstack(scores.select("position", "repetition", *CATEGORIES))
        start = (pl.col("position") * text.str.len_chars()).cast(int) - _LEAD_IN
        start = pl.when(start > _LEAD_IN, text.str.len_chars() > _EXCERPT).then(start).otherwise(0)
        names = [
            pl.when(pl.col(n).max() >= NAMED_FROM).then(pl.lit(n))
            for n in [*CATEGORIES, "repetition"]
        ]
        kinds = {"categories": pl.concat_list(names).list.drop_nulls()}
    before, after = (
        pl.when(cut).then(pl.lit("…")).otherwise(pl.lit(""))
        for cut in (start > 0, text.str.len_chars() > start + _EXCERPT)
    )
    excerpt = before + text.str.slice(start, _EXCERPT) + after
    table = posts.with_columns(row=pl.Series(rows, dtype=pl.UInt32), text=excerpt)
    return table.group_by("row", maintain_order=True).agg(
        pl.col("user_id").first(), posts=pl.struct("post_id", "text", "share"), **kinds
    )


def _keep_quoted_words(listed: pl.DataFrame) -> pl.DataFrame:
    """Drop the words that stand only in a part of a post that was cut away."""
    text = pl.element().struct.field("text")
    cut = listed.filter(pl.col("posts").list.eval(text.str.len_chars()).list.max() > _EXCERPT // 2)
    if cut.is_empty():
        return listed
    quoted = split_words(cut["posts"].list.eval(text).list.join(" "))
    kept = [
        [w for w in words or [] if w in shown]
        for words, shown in zip(cut["words"].to_list(), quoted.to_list(), strict=True)
    ]
    return listed.update(cut.select("row", words=pl.Series(kept, dtype=pl.List(pl.String))), "row")


def _scale_columns(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    return with_values(matrix, matrix.data * factors[matrix.indices])
