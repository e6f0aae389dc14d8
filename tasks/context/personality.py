"""iRadical's social personality graph (section 3.1), as a table of nodes and one of edges."""

import warnings

import numpy as np
import polars as pl

from ...artifacts.data import Scan, Tokens
from ...artifacts.models import WordVectors
from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..ingest.lookup import positions
from ..numerics.matrices import count_pairs, entry_rows, unit_rows, with_values
from ..numerics.ranking import nearest_vectors, top_entries

_KEYWORDS, _SYNONYMS, _LEAST_COSINE, _TOPIC_WORDS, _VOCABULARY = 5, 3, 0.6, 4, 10_000


@cached_task
def choose_posts(posts: Scan, accounts: pl.DataFrame) -> pl.DataFrame:
    chosen = posts.lazy().filter(pl.col("user_id").is_in(accounts["user_id"].implode())).collect()
    if chosen.is_empty():
        raise Skip("no influencer has posted")
    return chosen


@cached_task
def relate_words(
    stems: Tokens, vectors: WordVectors, topics: int, seed: int
) -> dict[str, pl.DataFrame]:
    """Find the commonest stems' Word2Vec synonyms, and their topics by k-means."""
    from scipy.cluster.vq import kmeans2

    at = positions(vectors.words, stems.words)
    common = np.argsort(-stems.uses()[at], kind="stable")[:_VOCABULARY]
    word, points = at[common], vectors.vectors[common]
    points = unit_rows(points - points.mean(axis=0))
    with warnings.catch_warnings(action="ignore"):  # an empty cluster is only one topic less
        cluster = kmeans2(points, min(topics, len(word)), minit="points", rng=seed)[1]
    named = pl.DataFrame({"word": word, "cluster": cluster, "name": stems.spellings.gather(word)})
    named = named.select("word", pl.col("name").head(_TOPIC_WORDS).str.join(", ").over("cluster"))
    near = nearest_vectors(points, _SYNONYMS, seed)
    synonyms = pl.DataFrame(
        {"word": word[entry_rows(near)], "other": word[near.indices], "weight": near.data}
    )
    return {"topics": named, "synonyms": synonyms.filter(pl.col("weight") >= _LEAST_COSINE)}


@cached_task
def build_personality_graph(
    posts: pl.DataFrame,
    stems: Tokens,
    standing: pl.DataFrame,
    edges: Scan | None,
    related: dict[str, pl.DataFrame] | None,
    found: dict[str, pl.DataFrame],
    everyone: bool,
) -> dict[str, pl.DataFrame]:
    """Build the nodes and edges of iRadical's social personality graph.

    `posts` are all those of some users. `found` has, by kind, what each (`row`) contains.

    A node's id is its kind and name.
    """
    wanted = stems.authors.is_in(posts["user_id"].unique().implode())
    own = posts.select(
        "user_id", "post_id", "created_at", "text", id=_id("post", pl.lit(wanted.arg_true()))
    )
    own = own.with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))
    if not everyone:
        standing = standing.join(own, "user_id", "semi", maintain_order="left")
    nodes = [
        standing.select(
            pl.exclude("user_id"), id=_id("user", "user_id"), kind=pl.lit("user"), name="user_id"
        ),
        own.select("id", "text", kind=pl.lit("post"), name="post_id", time="created_at"),
    ]
    links = [
        own.select(
            source=_id("user", "user_id"), target="id", kind=pl.lit("post"), time="created_at"
        )
    ]
    if edges is not None:
        among = (
            edges.lazy()
            .filter(
                pl.all_horizontal(pl.col("source", "target").is_in(standing["user_id"].implode()))
            )
            .collect()
        )
        ends = {end: _id("user", end) for end in ("source", "target")}
        links.append(among.select("weight", pl.col("kind").replace("", "follow"), **ends))

    terms = _terms(stems, wanted.to_numpy())
    things = [
        terms.drop("word"),
        *(t if "kind" in t.columns else t.with_columns(kind=pl.lit(k)) for k, t in found.items()),
    ]
    if related:
        topical = (
            terms.drop("name")
            .join(related["topics"], "word")
            .group_by("row", "name")
            .agg(pl.col("hits").sum())
        )
        best = topical.sort("row", "hits", "name", descending=[False, True, False]).unique(
            "row", keep="first", maintain_order=True
        )
        things.append(best.with_columns(kind=pl.lit("topic")))
    held = pl.concat(
        [t.select("row", "kind", "name", "hits") for t in things], how="vertical_relaxed"
    )
    held = held.group_by("row", "kind", "name", maintain_order=True).agg(pl.col("hits").sum())
    held = held.join(
        own.select("row", source="id", time="created_at"), "row", maintain_order="left"
    )
    links.append(
        held.select(
            "source",
            "time",
            target=_id(pl.col("kind"), "name"),
            kind=pl.lit("contain"),
            weight="hits",
        )
    )

    words = terms.unique("word").sort("word").select("word", source=_id(pl.col("kind"), "name"))
    roots = words.with_columns(name=stems.words.gather(words["word"]), kind=pl.lit("stem"))
    links.append(roots.select("source", "kind", target=_id("stem", "name")))
    if related:
        pairs = related["synonyms"].join(words, "word", maintain_order="left")
        pairs = pairs.join(
            words.select(other="word", target="source"), "other", maintain_order="left"
        )
        links.append(pairs.select("source", "target", "weight", kind=pl.lit("synonym")))
    for named in (held, roots):
        nodes.append(
            named.select("kind", "name", id=_id(pl.col("kind"), "name")).unique(maintain_order=True)
        )
    tables = {
        "nodes": (nodes, ["id", "kind", "name"]),
        "edges": (links, ["source", "target", "kind"]),
    }
    return {
        name: pl.concat(parts, how="diagonal_relaxed").select(*first, pl.exclude(first))
        for name, (parts, first) in tables.items()
    }


def _id(kind: str | pl.Expr, name: str | pl.Expr) -> pl.Expr:
    return pl.concat_str(pl.lit(kind) if isinstance(kind, str) else kind, name, separator=":")


def _terms(stems: Tokens, wanted: np.ndarray) -> pl.DataFrame:
    """The hashtags of each `wanted` post, and its keywords by TF-IDF."""
    lengths = np.diff(stems.offsets)
    post = np.repeat(np.arange(wanted.sum()), lengths[wanted])
    words = stems.ids[np.repeat(wanted, lengths)]
    counts = count_pairs(post, words, (wanted.sum(), len(stems.words)))
    tag = stems.words.str.starts_with("#").to_numpy()
    rarity = np.log1p(len(stems.ids) / stems.uses().clip(1)) * ~tag
    row, word, _ = top_entries(with_values(counts, counts.data * rarity[counts.indices]), _KEYWORDS)
    row = np.append(row, entry_rows(counts)[tag[counts.indices]]).astype(np.int32)
    word = np.append(word, counts.indices[tag[counts.indices]]).astype(np.int32)
    columns = {
        "row": row,
        "word": word,
        "kind": pl.Series(["keyword", "hashtag"]).gather(tag[word].astype(int)),
        "name": stems.spellings.gather(word),
        "hits": np.asarray(counts[row, word] if len(row) else [], np.uint32),
    }
    return pl.DataFrame(columns)
