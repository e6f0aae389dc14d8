from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl
import pytest

import riskweave

pytestmark = pytest.mark.slow
ROUNDS = 8


def odd_tables(rng):
    """A tiny dataset whose tables are each absent, degenerate or lopsided."""
    users = [f"u{n}" for n in range(rng.choice([6, 9, 40]))]

    def draw(choices, size):
        return [choices[at] for at in rng.integers(rng.integers(len(choices)) + 1, size=size)]

    def table(**columns):
        size = rng.choice([1, 2, 8, 60])
        return pl.DataFrame(
            {name: draw(values, size) for name, values in columns.items()}, strict=False
        )

    texts = list(
        rng.permutation(["", "the", "tea", "tea cake tea", "RT @a: tea", "🌱", "@b", "x y z"])
    )
    tables = {
        "posts": table(
            user_id=users,
            text=texts,
            lat=[None, 1.0, 2.0, 50.0],
            lon=[3.0],
            thread_id=[None, "t", "s"],
        ),
        "edges": table(source=users, target=users[::-1], kind=["", "reply"]),
        "features": table(a=[1.0, None, -5.0, 1e20], user_id=users).unique("user_id", keep="first"),
        "interactions": table(user_id=users, object_id=["a", "b", "c"], tag=["", "x"]),
    }
    labels = pl.DataFrame({"user_id": users, "label": np.arange(len(users)) % 2})
    kept = {name: rows for name, rows in tables.items() if rng.random() < 0.7}
    return kept | {"users": labels.select("user_id"), "labels": labels}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("method", "in_parts"),
    [*((m, False) for m in ("weave", "huri", "sairus", "immense")), ("weave", True)],
)
def test_odd_data_gives_probabilities_or_a_message_never_a_crash(
    method, in_parts, quick, tmp_path, monkeypatch
):
    rng, scored, how = np.random.default_rng(0), 0, {"direct": True}
    if in_parts:
        monkeypatch.setattr("riskweave.tasks.ingest.parts._PER_USER", 22_000_000)
    for _ in range(ROUNDS):
        try:
            tables, other = odd_tables(rng), odd_tables(rng)
            result = riskweave.run(tables, tmp_path, method=method, settings=quick, **how)
            assert (
                len(result.scores) == len(tables["users"])
                and result.scores.risk.between(0, 1).all()
            )
            scored += 1
            assert (
                riskweave.score(other, result.model, tmp_path / "scored", **how)
                .scores.risk.between(0, 1)
                .all()
            )
        except riskweave.InputError as error:
            assert any(
                cause in str(error) for cause in ("nothing", "transductive", "features table")
            )
    assert scored >= ROUNDS // 4


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_odd_data_gives_communities_influencers_and_context_or_a_message(quick, tmp_path):
    rng, done = np.random.default_rng(1), 0
    jobs = [
        *(
            partial(riskweave.communities, method=m, graph=g)
            for m in ("leiden", "stack", "cnn")
            for g in (None, "paths")
        ),
        *(partial(riskweave.influence, method=method) for method in ("pso", "memetic")),
        riskweave.context,
        riskweave.run,
    ]
    for _ in range(ROUNDS // 2):
        tables = odd_tables(rng)
        tables["groups"] = tables.pop("labels").rename({"label": "group"}).head(rng.integers(1, 6))
        for number, job in enumerate(jobs):
            with suppress(riskweave.InputError):
                assert job(
                    tables,
                    tmp_path / str(number),
                    settings=quick | {"swarm.generations": 2},
                    direct=True,
                ).manifest["files"]
                done += 1
    assert done > ROUNDS * 2
