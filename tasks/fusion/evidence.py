"""Why each user has their score. A labelled user's evidence is from the model that scored them."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...artifacts.data import UNKNOWN, Folds, FusedScores, Grams, Graph, Tokens, ViewScores
from ..caching import cached_task
from ..ingest.users import positions
from ..numerics.matrices import count_pairs, with_values
from ..numerics.ranking import top_entries
from ..numerics.shuffling import shuffle_rows
from ..views.pooling import gather_posts, pool_posts
from ..views.terms import TermClassifier, TermParams
from .decision import name_labels

_POSTS, _WORDS, _NEIGHBOURS, _EXCERPT = 3, 6, 3, 1000


@cached_task
def explain_text(
    posts: pl.DataFrame, tokens: Tokens, grams: Grams, scores: ViewScores, folds: Folds | None
) -> pl.DataFrame:
    """Per user, the posts that weigh most and the words that raise the score most."""
    view = TermClassifier(grams, TermParams())
    fold = folds.fold if folds else np.full(grams.users, -1)
    found, work = [posts.select("user_id").clear()], []
    for number, model in enumerate([scores.model, *(scores.fold_models or [])], -1):
        rows = np.flatnonzero(view.present & (fold == number))
        if model is not None and len(rows):
            blocks = min(view.blocks(np.flatnonzero(fold[grams.author] == number)), len(rows))
            score = view.scorer(model)
            work += [(model, score, block) for block in np.array_split(rows, blocks)]
    for model, score, rows in work:
        bags = gather_posts(grams.author, rows)
        z, parts = score(bags.posts)
        share = pool_posts(z, bags, model.pooling.volume)[1]
        shares = count_pairs(bags.owner, np.arange(len(z)), (len(rows), len(z)), share)
        owner, post, weight = top_entries(shares, _POSTS)
        chosen = posts.select("post_id", "text")[bags.posts[post]]
        chosen = chosen.with_columns(pl.col("text").str.head(_EXCERPT), share=weight)
        top_posts = _collect(rows[owner], chosen.to_struct("posts"))
        top_posts = top_posts.with_columns(
            posts["user_id"].gather(np.searchsorted(grams.author, top_posts["row"]))
        )
        owner, word, _ = top_entries(shares @ parts[:, : len(tokens.words)], _WORDS)
        top_words = _collect(rows[owner], tokens.words.gather(word).alias("words"))
        found.append(
            top_posts.join(top_words, on="row", how="left", maintain_order="left").drop("row")
        )
    return pl.concat(found, how="diagonal")


@cached_task
def drop_outputs(scores: ViewScores) -> ViewScores:
    """Keep only the models, which are all that `explain_text` needs of a view's scores."""
    return replace(scores, outputs=np.empty(0), nested_oof=None)


@cached_task
def explain_neighbours(
    users: pl.Series,
    social: Graph,
    own: dict[str, ViewScores],
    fused: FusedScores,
    folds: Folds | None,
    seed: int,
) -> pl.DataFrame:
    """The neighbours who most support each user's risk, be it above or below the average.

    A neighbour speaks by their label if the model could see it, or else by the first of the
    views in `own` that covers them.
    """
    graph, unknown = social.weights, np.full(len(users), UNKNOWN, np.int8)
    degree = np.diff(graph.indptr)
    label, fold = (folds.label, folds.fold) if folds else (unknown, unknown)
    score = np.full(len(users), np.nan, np.float32)
    for view in own.values():
        score = np.where(np.isnan(score), view.outputs[:, 0], score)
    visible = np.where(
        np.repeat(fold, degree) == fold[graph.indices], UNKNOWN, label[graph.indices]
    )
    signal = np.where(visible == UNKNOWN, score[graph.indices], visible)
    typical = fused.risk.mean()
    support = np.nan_to_num(signal - np.float32(typical)) * np.repeat(
        np.sign(fused.risk - typical), degree
    )
    # Of two who say the same, the one with fewer ties says more.
    user, other, _ = top_entries(
        shuffle_rows(with_values(graph, support * (1 + 0.01 / degree[graph.indices])), seed),
        _NEIGHBOURS,
    )
    seen = name_labels(np.where(fold[user] == fold[other], UNKNOWN, label[other]))
    entries = {"user_id": users.gather(other), "known_label": seen, "score": score[other]}
    found = _collect(user, pl.DataFrame(entries, nan_to_null=True).to_struct("neighbours"))
    return found.select("neighbours", user_id=users.gather(found["row"]))


@cached_task
def tabulate_evidence(
    users: pl.Series, fused: FusedScores, text: pl.DataFrame | None, neighbours: pl.DataFrame | None
) -> pl.DataFrame:
    pushes = {f"contribution_{name}": values for name, values in fused.contributions.items()}
    evidence = pl.DataFrame({"user_id": users, **pushes}, nan_to_null=True)
    for part in (text, neighbours):
        if part is not None:
            at = pl.Series(positions(users, part["user_id"])).replace(-1, None)
            evidence = evidence.hstack(
                [column.rechunk().gather(at) for column in part.drop("user_id")]
            )
    return evidence


def _collect(rows: np.ndarray, values: pl.Series) -> pl.DataFrame:
    table = pl.DataFrame([pl.Series("row", rows, pl.UInt32), values])
    return table.group_by("row", maintain_order=True).agg(values.name)
