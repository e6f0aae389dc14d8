"""Communities as tables: who is in which, and what each is like."""

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.data import Communities, Tokens
from ...artifacts.outcomes import Noted
from ..caching import cached_task
from ..ingest.users import positions
from ..numerics.matrices import (
    binary,
    count_pairs,
    either_way,
    entry_rows,
    with_values,
)
from ..numerics.ranking import top_entries
from ..numerics.shuffling import shuffle_rows
from ..text.user_vectors import count_words
from .louvain import modularity, modularity_communities

_TERMS, _CENTRAL = 8, 5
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
        lists["terms"] = _distinctive(members, count_words(stems, users), stems.spellings)
    elif interactions is not None:
        tagged = interactions.filter(pl.col("tag") != "")
        tags = tagged["tag"].unique().sort()
        at = positions(tagged["user_id"], users), positions(tagged["tag"], tags)
        lists["terms"] = _distinctive(members, count_pairs(*at, (len(users), len(tags))), tags)
    if graph is not None:
        inside = (either_way(graph) @ members).multiply(members)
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
def add_risk(
    summary: pl.DataFrame, members: pl.DataFrame, scores: pl.DataFrame | None
) -> pl.DataFrame:
    if scores is None:
        return summary.with_columns(
            mean_risk=pl.lit(None, pl.Float64), flagged=pl.lit(None, pl.UInt32)
        )
    risks = (
        members.join(scores, "user_id", maintain_order="left")
        .group_by("community")
        .agg(
            mean_risk=pl.col("risk").cast(pl.Float64).mean().round(6),
            flagged=(pl.col("label") == "risky").sum(),
        )
    )
    return summary.join(risks, "community", "left", maintain_order="left")


def _distinctive(
    members: sparse.csr_array, counts: sparse.csr_array, names: pl.Series
) -> list[pl.Series]:
    """Choose the terms that set each community apart.

    By each term's part in the divergence from everyone. One keen user cannot make a term.
    """
    used = binary(counts)
    inside = (members.T @ used).tocsr()
    expected = inside.sum(axis=1)[entry_rows(inside)] * used.sum(axis=0)[inside.indices] / used.nnz
    part = inside.data * np.log((inside.data + 1) / (expected + 1)) * (inside.data > 1)
    community, term, _ = top_entries(with_values(inside, part), _TERMS)
    return [pl.Series(community), names.gather(term)]
