"""Modularity clustering: Louvain (Blondel et al., 2008) and Leiden (Traag et al., 2019).

Both move nodes to the best neighbouring community, then merge nodes and repeat. Leiden first
splits each community into well-joined parts and merges only those. A node is looked at again only
if a neighbour has moved. One thread works, so a seed fixes the result.
"""

import numpy as np
from scipy import sparse

from ..numerics.kernels import kernel
from ..numerics.matrices import plain_parts, split_rows
from ..numerics.prefetching import AHEAD, prefetch
from ..numerics.shuffling import largest_first, shuffle_rows

_LEAST_GAIN = 1e-12
_PASSES, _WORTH_A_PASS = 4, 1e-3


def modularity_communities(
    graph: sparse.csr_array, seed: int, resolution: float = 1.0, refine: bool = False
) -> np.ndarray:
    """Find communities by Louvain's method, or by Leiden's.

    Each node's community, numbered from the largest. `graph` is symmetric. `refine` is Leiden.

    A further pass starts from the last one's result, and frees nodes that were merged too early.
    """
    rng, community, quality = np.random.default_rng(seed), np.arange(graph.shape[0]), -1.0
    # A node joins the first of equally good neighbours.
    edges, strength = plain_parts(shuffle_rows(graph, seed + 1)), graph.sum(axis=1).astype(float)
    for _ in range(_PASSES if graph.nnz else 0):
        community = _climb(edges, strength, community, resolution, refine, rng)
        before, quality = quality, modularity(graph, community, resolution)
        if quality - before < _WORTH_A_PASS:
            break
    rank = np.argsort(largest_first(np.bincount(community), seed))
    return rank[community].astype(np.int32)


def modularity(graph: sparse.csr_array, community: np.ndarray, resolution: float = 1.0) -> float:
    """The modularity of a partition (iRadical, equation 3.1)."""
    community, inside = np.asarray(community, np.int32), 0.0
    for rows, block in split_rows(graph):
        own = np.repeat(community[rows], np.diff(block.indptr))
        inside += (block.data * (own == community.take(block.indices))).sum(dtype=float)
    totals = np.bincount(community, graph.sum(axis=1))
    whole = totals.sum()
    return float(inside / whole - resolution * totals @ totals / whole**2)


def _climb(
    edges: tuple[np.ndarray, np.ndarray, np.ndarray],
    strength: np.ndarray,
    community: np.ndarray,
    resolution: float,
    refine: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    price, node_of = resolution / strength.sum(), np.arange(len(strength))
    while True:
        order = rng.permutation(len(strength)).astype(np.int32)
        whole = np.zeros(len(order), np.int32)
        community = _move(*edges, strength, price, order, community.astype(np.int32), whole, False)
        parts = community
        if refine:
            alone = np.arange(len(order), dtype=np.int32)
            parts = _move(*edges, strength, price, order, alone, community, True)
        parts = _renumber(parts)
        node_of, count = parts[node_of], int(parts.max()) + 1
        if count == len(order):
            # Under Leiden, nodes that nothing joins are not one community.
            return node_of
        community_of_part = np.empty(count, np.int32)
        community_of_part[parts] = community
        community = _renumber(community_of_part)
        ranked = np.sort(parts[order].astype(np.int64) << 32 | np.arange(len(order)))
        by_part = order[ranked.astype(np.int32)]  # within a part, as in `order`
        edges, strength = _merge(*edges, parts, by_part, count), np.bincount(parts, strength)


def _renumber(labels: np.ndarray) -> np.ndarray:
    """Number the labels in use from 0, in their order."""
    used = np.zeros(labels.max() + 1, bool)
    used[labels] = True
    return (used.cumsum(dtype=np.int32) - 1)[labels]


@kernel()
def _move(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    strength: np.ndarray,
    price: float,
    order: np.ndarray,
    community: np.ndarray,
    bound: np.ndarray,
    only_loners: bool,
) -> np.ndarray:
    """Move each node to the neighbouring community that raises modularity most.

    Nodes move within their `bound`. With `only_loners`, a node with company stays.
    """
    count = len(order)
    # A community's link to the node at hand lies beside its total, so both cost one cache miss.
    sums, size = np.zeros((count, 2)), np.zeros(count, np.int32)
    link, total = sums[:, 0], sums[:, 1]
    for node in range(count):
        total[community[node]] += strength[node]
        size[community[node]] += 1
    queue, queued = order.copy(), np.ones(count, np.bool_)
    near, head, tail = np.empty(count, np.int32), 0, count
    while head < tail:
        node = queue[head % count]
        head += 1
        # The queue says whose edges, and then whose neighbours, will be read next.
        prefetch(indptr, queue[(head + 12) % count])
        soon = indptr[queue[(head + 6) % count]]
        for step in (0, 16):
            prefetch(indices, soon + step)
            prefetch(weights, soon + step)
        coming = queue[(head + 2) % count]
        prefetch(strength, coming)
        prefetch(community, coming)
        for at in range(indptr[coming], indptr[coming + 1]):
            prefetch(community, indices[at])
        coming = queue[head % count]
        for at in range(indptr[coming], indptr[coming + 1]):
            prefetch(sums, 2 * community[indices[at]])
        queued[node], home, found = False, community[node], 0
        if only_loners and size[home] > 1:
            continue
        for at in range(indptr[node], indptr[node + 1]):
            other = indices[at]
            if (
                other != node
                and weights[at] > 0
                and (not only_loners or bound[other] == bound[node])
            ):
                if link[community[other]] == 0:
                    near[found] = community[other]
                    found += 1
                link[community[other]] += weights[at]
        total[home] -= strength[node]
        cost = price * strength[node]
        best, most = home, link[home] - cost * total[home] + _LEAST_GAIN * strength[node]
        for choice in near[:found]:
            if link[choice] - cost * total[choice] > most:
                best, most = choice, link[choice] - cost * total[choice]
            link[choice] = 0
        total[best] += strength[node]
        if best != home:
            community[node] = best
            size[home] -= 1
            size[best] += 1
            for other in indices[indptr[node] : indptr[node + 1]]:
                if not only_loners and not queued[other] and community[other] != best:
                    queue[tail % count], queued[other] = other, True
                    tail += 1
    return community


@kernel()
def _merge(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    part: np.ndarray,
    by_part: np.ndarray,
    parts: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Collapse each part to a node. Loops are left out, as they only count towards strength."""
    starts, slot = np.zeros(parts + 1, np.int64), np.full(parts, -1, np.int64)
    ends, sums = np.empty(len(indices), np.int32), np.empty(len(indices), np.float32)
    running = np.empty(parts)  # single precision would stop counting at 2^24 edges
    filled, final = 0, len(by_part) - 1
    for place, node in enumerate(by_part):
        prefetch(indptr, by_part[min(place + AHEAD, final)])
        soon = indptr[by_part[min(place + AHEAD // 2, final)]]
        for step in (0, 16):
            prefetch(indices, soon + step)
            prefetch(weights, soon + step)
        coming = by_part[min(place + 2, final)]
        for at in range(indptr[coming], indptr[coming + 1]):
            prefetch(part, indices[at])
        own = part[node]
        for at in range(indptr[node], indptr[node + 1]):
            other = part[indices[at]]
            if other != own:
                if slot[other] < starts[own]:
                    slot[other], ends[filled], running[filled - starts[own]] = filled, other, 0
                    filled += 1
                entry = slot[other]
                running[entry - starts[own]] += weights[at]
                sums[entry] = running[entry - starts[own]]
        starts[own + 1] = filled
    return starts, ends[:filled], sums[:filled]
