"""Communities as tables: who is in which, and what each is like."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Communities, Scan, Tokens
from ...artifacts.outcomes import Noted
from ..caching import cached_task
from ..ingest.lookup import find_users, positions
from ..numerics.matrices import (
    binary,
    count_pairs,
    either_way,
    entry_rows,
    split_rows,
    with_values,
)
from ..numerics.ranking import top_entries
from ..numerics.shuffling import shuffle_rows
from ..text.user_vectors import count_words
from .louvain import modularity, modularity_communities

_TERMS, _CENTRAL = 8, 5
_FEWEST_IN_A_BLOCK, _MOST_BLOCKS = 50_000, 32
# From this probability on, a user is also in a group that is not their likeliest.
_LIKELY = 1 / 3


@cached_task
def cluster_users(
    graph: sparse.csr_array, method: str, resolution: float, seed: int
) -> Noted[Communities]:
    graph = either_way(graph)
    main = modularity_communities(graph, seed, resolution, refine=method == "leiden")
    sizes = np.bincount(main)
    shares = count_pairs(np.arange(len(main)), main, (len(main), len(sizes)))
    names = pl.int_range(1, len(sizes) + 1, eager=True).cast(pl.String)
    note = (
        f"{method} found {(sizes > 1).sum():,} communities of two or more, "
        f"with modularity {modularity(graph, main):.3f}"
    )
    return Noted(Communities(names, shares, main, np.zeros(len(main), bool)), [note])


def memberships(found: Communities) -> sparse.csr_array:
    """Users x communities, for those that a user counts as a member of."""
    shares, user = found.shares, entry_rows(found.shares)
    member = (shares.data >= _LIKELY) | (shares.indices == found.main[user])
    return count_pairs(user[member], shares.indices[member], shares.shape, shares.data[member])


@cached_task
def tabulate_members(found: Communities, users: pl.Series) -> pl.DataFrame:
    """List the members of each community.

    A row per membership, a user's likeliest first. A user with none has one row of nulls.
    """
    members = memberships(found)
    user = entry_rows(members)
    rows = {
        "user_id": users.gather(user),
        "community": found.names.gather(members.indices),
        "probability": members.data,
        "known": found.known[user],
    }
    nowhere = pl.DataFrame({"user_id": users.filter(found.main < 0)}).with_columns(known=False)
    return pl.concat([pl.DataFrame(rows), nowhere], how="diagonal").sort(
        "user_id", "probability", descending=[False, True], maintain_order=True
    )


@cached_task
def describe_communities(
    found: Communities,
    users: pl.Series,
    graph: sparse.csr_array | None,
    stems: Tokens | None,
    interactions: pl.DataFrame | None,
    seed: int,
) -> pl.DataFrame:
    """Each community's size, terms (words, or else tags) and members with most ties inside it."""
    members = binary(memberships(found))
    table = pl.DataFrame({"community": found.names, "size": members.sum(axis=0).astype(int)})
    lists: dict[str, list[pl.Series]] = {"terms": [], "central": []}
    if stems is not None:
        lists["terms"] = _distinctive(members, _count_in_blocks(stems, users), stems.spellings)
    elif interactions is not None:
        tagged = interactions.filter(pl.col("tag") != "")
        tags = tagged["tag"].unique().sort()
        at = positions(tagged["user_id"], users), positions(tagged["tag"], tags)
        counts = count_pairs(*at, (len(users), len(tags)))
        lists["terms"] = _distinctive(members, split_rows(counts), tags)
    if graph is not None:
        blocks = split_rows(either_way(graph))
        inside = sparse.vstack([(ties @ members).multiply(members[rows]) for rows, ties in blocks])
        community, user, _ = top_entries(shuffle_rows(inside.T.tocsr(), seed), _CENTRAL)
        lists["central"] = [pl.Series(community), users.gather(user)]
    for name, pair in lists.items():
        places, values = pair or (pl.Series(dtype=pl.Int64), pl.Series(dtype=pl.String))
        listed = pl.DataFrame({"community": found.names.gather(places), name: values})
        listed = listed.group_by("community").agg(name)
        table = table.join(listed, "community", "left", maintain_order="left")
    table = table.with_columns(pl.col("terms", "central").fill_null([]))
    return table.sort("size", descending=True, maintain_order=True)


@cached_task
def add_risk(summary: pl.DataFrame, members: Scan, scores: Scan | None) -> pl.DataFrame:
    if scores is None:
        return summary.with_columns(
            mean_risk=pl.lit(None, pl.Float64), flagged=pl.lit(None, pl.UInt32)
        )
    scores = scores.lazy().select("user_id", "risk", "label").collect()
    at = find_users(members, "user_id", scores["user_id"])
    scored = members.lazy().select("community").collect().filter(at >= 0)
    risks = (
        scored.hstack(scores.drop("user_id")[at[at >= 0]])
        .group_by("community")
        .agg(
            mean_risk=pl.col("risk").cast(pl.Float64).mean().round(6),
            flagged=(pl.col("label") == "risky").sum(),
        )
    )
    return summary.join(risks, "community", "left", maintain_order="left")


def _count_in_blocks(stems: Tokens, users: pl.Series) -> Iterator[tuple[slice, sparse.csr_array]]:
    """Count the words of one block of users after another."""
    size = max(_FEWEST_IN_A_BLOCK, len(users) // _MOST_BLOCKS + 1)
    cuts = [*stems.authors.search_sorted(users.gather_every(size)), len(stems.authors)]
    for number, (first, last) in enumerate(pairwise(cuts)):
        rows, offsets = slice(number * size, (number + 1) * size), stems.offsets[first : last + 1]
        own = replace(
            stems,
            ids=stems.ids[offsets[0] : offsets[-1]],
            offsets=offsets - offsets[0],
            authors=stems.authors[first:last],
        )
        yield rows, count_words(own, users[rows])


def _distinctive(
    members: sparse.csr_array, counts: Iterable[tuple[slice, sparse.csr_array]], names: pl.Series
) -> list[pl.Series]:
    """Choose the terms that set each community apart.

    By each term's part in the divergence from everyone. One keen user cannot make a term.
    `counts` holds users x terms in blocks of rows.
    """
    inside = sparse.csr_array((members.shape[1], len(names)), dtype=np.float32)
    uses = np.zeros(len(names), np.int64)
    for rows, block in counts:
        inside += (members[rows].T.tocsr() @ binary(block)).sorted_indices()
        uses += np.bincount(block.indices, minlength=len(names))
    share = inside.sum(axis=1)[entry_rows(inside)] * uses.astype(np.float32)[inside.indices]
    expected = share / int(uses.sum())
    part = inside.data * np.log((inside.data + 1) / (expected + 1)) * (inside.data > 1)
    community, term, _ = top_entries(with_values(inside, part), _TERMS)
    return [pl.Series(community), names.gather(term)]
