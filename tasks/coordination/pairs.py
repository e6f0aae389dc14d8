"""The pairs of accounts that act together, and the actions that show it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ...artifacts.data import Scan, Tokens
from ..caching import cached_task
from ..numerics.matrices import label_components
from .chance import FAMILIES, Test, pack_pairs
from .joiners import add_joiners
from .matches import Matches, match_shares
from .params import CoordinationParams
from .shares import (
    Actions,
    Shares,
    find_borrowed,
    list_actions,
    share_objects,
    share_references,
    share_words,
)
from .similar import match_similar
from .times import find_coarse_unit


@cached_task
def find_all_pairs(
    posts: Scan | None,
    tokens: Tokens | None,
    interactions: Scan | None,
    users: pl.Series,
    params: CoordinationParams,
) -> pl.DataFrame:
    """Every pair that shared something within the window."""
    actions = list_actions(_lazy(posts), _lazy(interactions), users)
    found = _match(actions, _lazy(posts), tokens, _lazy(interactions), params, exact=True)
    return _name_pairs([_count_things(matches, actions, slice(None)) for matches in found], users)


@cached_task
def find_unexplained_pairs(
    posts: Scan | None,
    tokens: Tokens | None,
    interactions: Scan | None,
    users: pl.Series,
    params: CoordinationParams,
    seed: int,
) -> Iterator[pl.DataFrame]:
    """Yields the pairs that chance does not explain, their strengths, and the actions behind them.

    The last two name users, posts and interactions by their rows.
    """
    tokens = tokens and replace(tokens, authors=tokens.authors.clear())  # to free their memory
    actions = list_actions(_lazy(posts), _lazy(interactions), users)
    families = defaultdict[str, list[Matches]](list)
    for matches in _match(actions, _lazy(posts), tokens, _lazy(interactions), params, exact=False):
        families[FAMILIES.get(matches.kind, matches.kind)].append(matches)
    del tokens
    test = Test(actions, params.microseconds, seed)
    too_coarse = find_coarse_unit(actions.time, params.window)
    counts, strengths, shown = [], [], []
    for name, family in families.items():
        occasions = _number_occasions(family, actions, _lazy(posts))
        pairs = test.find_pairs(
            test.gather(family, np.concatenate(occasions)), params.false_discovery_rate
        )
        if too_coarse:
            pairs = pairs.clear()
        if name == "text":
            pairs = pl.concat([pairs, add_joiners(pairs, family, occasions, actions)])
        strengths.append(pairs)
        kept = pl.Series(pack_pairs(pairs["source"].to_numpy(), pairs["target"].to_numpy()))
        for matches, occasion in zip(family, occasions, strict=True):
            pair = pl.Series(pack_pairs(actions.user[matches.first], actions.user[matches.second]))
            counts.append(
                _count_things(matches, actions, rows := pair.is_in(kept.implode()).to_numpy())
            )
            rows = rows & ~matches.stock
            burst = matches.occasion if name == "reply" else occasion
            shown.append(
                _list_actions(matches, burst, rows, actions).with_columns(family=pl.lit(name))
            )
    yield _name_pairs(counts, users)
    yield (
        pl.concat(strengths)
        .group_by("source", "target")
        .agg(pl.col("strength").max())
        .sort("source", "target")
    )
    yield pl.concat(shown).unique(
        ["family", "occasion", "post", "interaction"], keep="first", maintain_order=True
    )


def _match(
    actions: Actions,
    posts: pl.LazyFrame | None,
    tokens: Tokens | None,
    interactions: pl.LazyFrame | None,
    params: CoordinationParams,
    exact: bool,
) -> Iterator[Matches]:
    def match(shares: Shares) -> Matches:
        return match_shares(shares, actions, params.microseconds, exact)

    if interactions is not None:
        yield match(share_objects(actions, interactions))
    if posts is None:
        return
    borrowed = find_borrowed(posts)
    yield from map(match, share_references(actions, posts, borrowed))
    if tokens is not None:
        texts, hashtags = share_words(actions, tokens, borrowed)
        yield match(texts)
        yield match_similar(tokens, borrowed, texts, actions, params, exact)
        yield match(hashtags)


def _number_occasions(
    family: list[Matches], actions: Actions, posts: pl.LazyFrame | None
) -> list[np.ndarray]:
    """Copies and variants of one text are one occasion, and so are all replies in one thread."""
    if family[0].kind == "reply" and posts is not None:
        threads = (
            posts.select(pl.coalesce("thread_id", "reply_to").hash() // 4).collect().to_series()
        )
        return [threads.to_numpy().astype(np.int64)[actions.post[family[0].first]]]
    if len(family) == 1:
        return [family[0].occasion.astype(np.int64)]
    first, second = (
        np.concatenate([getattr(m, end) for m in family]) for end in ("first", "second")
    )
    group = label_components(first, second, len(actions.time))
    return [group[matches.first].astype(np.int64) for matches in family]


def _count_things(matches: Matches, actions: Actions, rows: np.ndarray | slice) -> pl.DataFrame:
    """Of similar texts, the count is that of the account with fewer distinct ones."""
    one, other = actions.user[matches.first[rows]], actions.user[matches.second[rows]]
    early, late = (things[rows] for things in matches.things)
    table = pl.DataFrame(
        {"pair": pack_pairs(one, other), "own": np.where(one < other, early, late)}
    )
    sides = ["own"]
    if matches.kind == "similar":
        table, sides = (
            table.with_columns(theirs=np.where(one < other, late, early)),
            ["own", "theirs"],
        )
    table = table.filter(pl.col("pair") >= 0)
    counts = pl.concat(
        table.select("pair", side).unique().group_by("pair").len("count") for side in sides
    )
    return counts.group_by("pair").min().with_columns(kind=pl.lit(matches.kind))


def _name_pairs(counts: list[pl.DataFrame], users: pl.Series) -> pl.DataFrame:
    table = pl.concat(counts).sort(-pl.col("count").cast(pl.Int64), "pair", "kind")
    ends = {
        "source": users.gather(table["pair"] // 2**32),
        "target": users.gather(table["pair"] % 2**32),
    }
    return pl.DataFrame(ends).with_columns(table["kind"], table["count"].cast(pl.Int64))


def _list_actions(
    matches: Matches, occasion: np.ndarray, rows: np.ndarray, actions: Actions
) -> pl.DataFrame:
    both = {
        "action": np.append(matches.first[rows], matches.second[rows]),
        "occasion": np.tile(occasion[rows], 2).astype(np.int64),
    }
    table = pl.DataFrame(both).unique().sort("action", "occasion")
    columns = {name: values[table["action"].to_numpy()] for name, values in vars(actions).items()}
    return table.drop("action").with_columns(kind=pl.lit(matches.kind), **columns)


def _lazy(table: Scan | None) -> pl.LazyFrame | None:
    return None if table is None else table.lazy()
