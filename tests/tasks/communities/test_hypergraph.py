import networkx as nx
import numpy as np
import polars as pl
import pytest
from PIL import Image

import riskweave
from riskweave.tasks.communities.hypergraph import PathParams, build_hypergraph, find_relevant_paths
from riskweave.tasks.communities.similarity import compare_objects
from riskweave.tasks.text.stems import TextParams

USERS = pl.Series(list("abcde"))


@pytest.mark.parametrize("length", [1, 2, 3])
def test_entries_follow_the_shortest_paths(clean, length):
    graph, users = (
        nx.gnm_random_graph(25, 35, seed=length),
        pl.Series([f"{n:02}" for n in range(25)]),
    )
    ends = [users.gather(end) for end in zip(*graph.edges, strict=True)]
    network = build_hypergraph(users, clean("edges", source=ends[0], target=ends[1]), None, None)
    distance = nx.floyd_warshall_numpy(graph)
    wanted = np.where((distance > 0) & (distance <= length), np.exp(0.5 * (1 - distance)), 0)
    assert np.allclose(
        find_relevant_paths(network, PathParams(length=length, attenuation=0.5), 0).toarray(),
        wanted,
    )


@pytest.fixture
def network(clean):
    """a and b listen to x, and c to y, which is like x. d tags c and e in one photo."""
    rows = clean(
        "interactions",
        user_id=list("abcdd"),
        object_id=["x", "x", "y", "photo", "photo"],
        kind=["listen"] * 3 + ["tag"] * 2,
        weight=[50, 2, 50, 1, 1],
        target=[None, None, None, "c", "e"],
    )
    objects = clean("objects", object_id=["x", "y"], vector=[[1.0, 0.0], [0.8, 0.6]])
    return build_hypergraph(
        USERS, None, rows, compare_objects(rows, objects, None, TextParams(), 0)
    )


def test_a_worked_example_with_shared_and_similar_objects_and_a_wide_arc(network):
    assert sorted(np.diff(network.heads.indptr)) == [1, 1, 1, 1, 1, 3]
    paths = find_relevant_paths(network, PathParams(), 0).toarray()
    assert paths[0] == pytest.approx([0, np.exp(1 - 2), np.exp(1 - 2 * 0.8), 0, 0])
    assert paths[2, 3] == paths[2, 4] == paths[3, 4] == 1


def test_the_condition_chooses_the_paths(network):
    def joined(condition):
        return np.flatnonzero(
            find_relevant_paths(network, PathParams(condition=condition), 0)[[0]].toarray()
        ).tolist()

    assert joined("type <> 'similarity'") == [1]
    assert joined("weight >= 10 or kind = 'vector'") == [2]
    for wrong in ("colour = 1", "kind", "kind = = 1", "kind in (select * from read_csv('x'))"):
        with pytest.raises(riskweave.InputError, match=r"paths\.condition"):
            joined(wrong)


@pytest.mark.parametrize("evidence", ["tags", "text", "vector", "path"])
def test_users_who_share_no_object_are_grouped_by_similar_ones(tmp_path, rng, evidence):
    side = np.arange(12) % 2
    for n, tone in enumerate(side):
        ramp = np.indices((20, 20))[tone][..., None] * [[12, 0, 3], [0, 12, 3]][
            tone
        ] + rng.integers(9, size=(20, 20, 3))
        Image.fromarray(ramp.astype(np.uint8)).save(tmp_path / f"{n}.png")
    values = {
        "tags": [["Jazz; cool jazz", "folk|acoustic"][s] for s in side],
        "text": [["Sailing boats at sea", "A baked loaf of bread"][s] for s in side],
        "vector": [
            str([1 - s + 0.01 * n, int(s)])
            .replace("np.float64", "")
            .replace("(", "")
            .replace(")", "")
            for n, s in enumerate(side)
        ],
        "path": [f"{n}.png" for n in range(12)],
    }
    pl.DataFrame({"id": range(12), evidence: values[evidence]}).write_csv(tmp_path / "objects.csv")
    pl.DataFrame({"user": range(10, 22), "item": range(12)}).write_csv(
        tmp_path / "interactions.csv"
    )
    found = riskweave.communities(tmp_path, tmp_path / "out", direct=True).table("communities")
    assert (
        found.community.tolist() == found.community[:2].tolist() * 6
        and found.community.nunique() == 2
    )


def test_an_image_outside_the_dataset_is_refused(tmp_path):
    (data := tmp_path / "data").mkdir()
    Image.new("RGB", (4, 4)).save(tmp_path / "secret.png")
    (data / "objects.csv").write_text("id,path\nx,../secret.png")
    (data / "interactions.csv").write_text("user,item\na,x")
    with pytest.raises(riskweave.InputError, match="inside the dataset"):
        riskweave.communities(data, tmp_path / "out", direct=True)
