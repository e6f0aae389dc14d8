import numpy as np
import polars as pl
import pytest

from riskweave.artifacts.store import Store
from riskweave.tasks.caching.calls import Call
from riskweave.tasks.ingest import lookup
from riskweave.tasks.ingest.tidy import order_rows, settle_edges
from riskweave.tasks.ingest.ties import add_ties


@pytest.fixture(params=["true hashes", "shared hashes"])
def draw(request, monkeypatch):
    """Draws ids, short and long. With shared hashes, most have the same one as others."""
    monkeypatch.setattr(lookup, "_BLOCK", 64)
    if request.param == "shared hashes":
        monkeypatch.setattr(lookup, "_hash", lambda ids: ids.hash().to_numpy() | (2**61 - 1))
    random, names = np.random.default_rng(0), [f"{'é' * (n % 9)}{n}" for n in range(40)]
    return lambda count, among=names: pl.Series(
        [among[at] for at in random.integers(len(among), size=count)], strict=False
    )


def test_ids_are_found_exactly(draw):
    known, ids = draw(25).unique(), draw(300).extend_constant(None, 3)
    places = {name: at for at, name in enumerate(known)}
    for asked in (ids, ids.sort(), ids.clear()):
        assert list(lookup.positions(asked, known)) == [places.get(name, -1) for name in asked]
        assert sorted(lookup.distinct([asked, known])) == sorted({*asked, *known} - {None})
    assert set(lookup.positions(ids, known.clear())) == {-1}


@pytest.mark.parametrize("kinds", [[""], ["", "reply", None]])
def test_rows_are_in_the_order_of_a_plain_sort(draw, kinds):
    edges = pl.DataFrame({"source": draw(2000), "target": draw(2000), "kind": draw(2000, kinds)})
    notes, between = [], edges.filter(pl.col("source") != pl.col("target"))
    assert order_rows(edges.clone(), "edges").equals(edges.sort(pl.all()))
    assert settle_edges(edges.clone(), notes).equals(between.unique().sort(pl.all()))
    assert notes == [
        f"{len(edges) - len(between):,} row(s) set aside: joins a user to themselves",
        f"{len(between) - between.n_unique():,} row(s) set aside: repeats an earlier row",
    ]
    posts = edges.select(user_id="source", created_at="kind", post_id="kind", text="target")
    assert order_rows(posts.clone(), "posts").equals(posts.sort(pl.all()))


def test_edges_that_gain_no_tie_are_not_stored_again(tmp_path, monkeypatch):
    store = Store(str(tmp_path))
    edges = store.put(pl.DataFrame({"source": "a", "target": "b", "weight": 1.0, "kind": ""}))
    posts = store.put(pl.DataFrame({"user_id": "a", "text": "hi", "post_id": "1", "reply_to": "0"}))
    monkeypatch.delattr(Store, "put")
    assert Call("add_ties", add_ties, [edges, posts, None], False).execute(store) == edges
