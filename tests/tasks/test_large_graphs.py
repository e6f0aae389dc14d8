"""What large graphs need: work in blocks, and offsets and counts past 32 bits."""

import mmap

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from riskweave.artifacts.codec import decode, encode
from riskweave.artifacts.data import Cascades, Folds, FusedScores, Graph, ViewScores
from riskweave.tasks.communities import louvain, summary
from riskweave.tasks.context import criteria
from riskweave.tasks.fusion.neighbour_evidence import explain_neighbours
from riskweave.tasks.influence.network import CascadeParams, build_cascades
from riskweave.tasks.influence.reverse import sample_sets, turn_inward
from riskweave.tasks.influence.simulation import Outward, simulate_spread
from riskweave.tasks.ingest import lookup
from riskweave.tasks.numerics import matrices
from riskweave.tasks.numerics.matrices import either_way, keep_rows, plain_parts
from riskweave.tasks.numerics.neighbour_sums import gather_sums
from riskweave.tasks.numerics.ranking import top_entries
from riskweave.tasks.text.tokenise import tokenise_part
from riskweave.tasks.topology.neighbourhoods import Neighbourhoods
from riskweave.tasks.topology.surroundings import neighbour_mean

USERS = pl.Series("user_id", [f"u{number:02}" for number in range(60)])


@pytest.fixture
def graph(rng):
    return either_way(
        sparse.random_array((60, 60), density=0.05, format="csr", dtype=np.float32, rng=rng)
    )


def move_far(graph):
    """The same rows, stored around offset 2^32. The pages before them are never touched."""
    offset, far = 2**32 - graph.nnz // 2, graph.copy()
    for name in ("data", "indices"):
        values, flags = getattr(graph, name), mmap.MAP_PRIVATE | getattr(mmap, "MAP_NORESERVE", 0)
        moved = np.frombuffer(mmap.mmap(-1, 4 * (offset + graph.nnz), flags), values.dtype)
        moved[offset:] = values
        setattr(far, name, moved)
    far.indptr = graph.indptr.astype(np.int64) + offset
    return far


def test_kernels_read_edges_past_32_bit_offsets(graph, rng):
    far, x = move_far(graph), rng.random((60, 3))
    for compute in (gather_sums, neighbour_mean):
        np.testing.assert_array_equal(compute(far, x), compute(graph, x))
    np.testing.assert_array_equal(top_entries(far, 2), top_entries(graph, 2))
    assert either_way(far) is far


def test_cascades_follow_edges_past_32_bit_offsets(graph):
    def follow(chance):
        outward = Outward(chance.indptr, chance.indices, chance.data, False)
        spread = simulate_spread(outward, np.arange(60), 20, 0, together=False).mean
        return spread, sample_sets(turn_inward(Cascades(chance, False)), np.arange(60), 0)[1]

    for near, far in zip(follow(graph), follow(move_far(graph)), strict=True):
        assert near.max() > 5 and np.array_equal(near, far)


def test_indices_are_as_wide_as_they_need_to_be(graph):
    assert keep_rows(graph, np.arange(60) < 30).indices.dtype == np.int32
    parts = graph.data, graph.indices.astype(np.int64), graph.indptr.astype(np.int64)
    cascades = build_cascades({"social": sparse.csr_array(parts, graph.shape)}, CascadeParams())
    assert decode(encode(cascades.value)).chance.indptr.dtype == np.int64
    for most in (2**31 - 1, 2**31, 2**32 + 1):
        offsets = np.linspace(0, most, 70_000).astype(np.int64)
        assert np.array_equal(decode(encode(offsets)), offsets)


def test_edges_between_communities_are_counted_past_single_precision():
    star = sparse.csr_array(np.array([[0, 2**24, 1, 1], *np.zeros((3, 4))], np.float32))
    part, order = np.array([[0, 1, 1, 1], [0, 1, 2, 3]], np.int32)
    assert louvain._merge(*plain_parts(star), part, order, 2)[2].tolist() == [2**24 + 2]


def test_millions_of_hits_do_not_overflow_a_rate():
    lexicon = {"names": ["a"], "entries": ["x"], "average": []}
    words = pl.DataFrame({"user_id": ["u"], "words": [10_000_000]})
    hits = words.select("user_id", criterion=pl.lit("a"), phrase=0, hits=pl.lit(5e6, pl.UInt32))
    rates = criteria.rate_criteria({"words": words, "hits": hits}, lexicon, None)
    assert rates["per_1000_words"].to_list() == [500]


def test_only_a_symmetric_matrix_is_left_as_it_is(rng):
    for _ in range(300):
        dense = rng.integers(3, size=(4, 4)).astype(np.float32)
        dense = np.maximum(dense, dense.T) * (rng.random((4, 4)) > 0.1)
        dense[tuple(rng.integers(4, size=2))] += rng.integers(2)
        both = either_way(matrix := sparse.csr_array(dense))
        assert np.array_equal(both.toarray(), np.maximum(dense, dense.T))
        assert (both is matrix) == np.array_equal(dense, dense.T)


def test_blocks_of_rows_change_no_result(graph, rng, monkeypatch):
    social, risk = Graph(np.arange(60), graph), rng.random(60).round(1).astype(np.float32)
    folds = Folds(*rng.integers(-1, 2, (3, 60), np.int8))
    scores = {"words": ViewScores(None, risk[:, None])}, FusedScores(risk, risk, {}, None)
    texts = [" ".join(rng.choice(list("abcdefgh"), 3)) for _ in range(100)]
    authors = USERS.gather(np.sort(rng.integers(20, 50, 100)))
    stems = tokenise_part(pl.DataFrame({"user_id": authors, "text": texts}))
    found = summary.cluster_users(graph, "louvain", 1.0, 0).value

    def compute():
        return (
            explain_neighbours(USERS, graph, *scores, folds, 0).rows(),
            summary.describe_communities(found, USERS, graph, stems, None, 0).rows(),
            round(louvain.modularity(graph, found.main), 9),
            Neighbourhoods(social).strength.tolist(),
        )

    whole = compute()
    monkeypatch.setattr(matrices, "_BLOCK_ENTRIES", 70)
    monkeypatch.setattr(summary, "_FEWEST_IN_A_BLOCK", 9)
    assert len(list(matrices.split_rows(graph))) > 3 and compute() == whole


@pytest.mark.parametrize("collide", [False, True])
def test_users_are_found_whether_or_not_their_hashes_differ(collide, monkeypatch):
    if collide:
        monkeypatch.setattr(
            pl.Series, "hash", lambda ids: pl.zeros(len(ids), pl.UInt64, eager=True)
        )
    table = pl.DataFrame({"user_id": ["u59", "other", None, "u00", "u59"], "value": range(5)})
    assert lookup.find_users(table.lazy(), "user_id", USERS).tolist() == [59, -1, -1, 0, 59]
    assert lookup.first_rows(table, USERS)["value"].to_list() == [3, *[None] * 58, 0]
    assert lookup.find_users(table, "user_id", USERS.clear()).tolist() == [-1] * 5
    assert not len(lookup.find_users(table.clear(), "user_id", USERS))
