"""Influence as tables. Every figure is from fresh simulations, with its 95% interval."""

from pathlib import Path

import numpy as np
import polars as pl

from ...artifacts.data import Cascades, Seeds
from ...artifacts.outcomes import InputError, Noted, Skip
from ..caching import cached_task
from ..ingest.lookup import find_users
from .blocking import choose_reviews
from .simulation import simulate_spread, turn_outward

_ALSO_REACH, _MOST_REACH_RUNS = 5000, 1000
_REVIEW_EFFORT = 0.2  # since the spread is simulated anew at each of several ranks


@cached_task
def tabulate_influencers(
    cascades: Cascades, seeds: Seeds, users: pl.Series, runs: int, seed: int
) -> Noted[pl.DataFrame]:
    """List the influencers with their simulated spread.

    `spread` is that of all up to this rank together, and `gain` what this one adds.
    """
    spread = simulate_spread(cascades, seeds.users, runs, seed + 1)
    columns = {
        "rank": np.arange(len(seeds.users)) + 1,
        "user_id": users.gather(seeds.users),
        **spread.columns("spread"),
        "gain": np.diff(spread.mean, prepend=0),
    }
    note = (
        f"{len(seeds.users):,} influencer(s) reach {spread.mean[-1]:,.1f} accounts "
        f"(95% interval {spread.low[-1]:,.1f} to {spread.high[-1]:,.1f}, {spread.runs:,} cascades)"
    )
    return Noted(pl.DataFrame(columns), [note])


@cached_task
def tabulate_curve(seeds: Seeds) -> pl.DataFrame:
    if not len(seeds.curve):
        raise Skip("only pso and memetic have generations")
    return pl.DataFrame({"fitness": seeds.curve}).with_row_index("generation")


@cached_task
def read_scores(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path.read_bytes()).select("user_id", "risk", "label", "known_label")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is not the scores.parquet of a run") from error


@cached_task
def list_sources(
    scores: pl.DataFrame | None, labels: pl.DataFrame | None, users: pl.Series
) -> pl.DataFrame:
    """List the users (`row`) who may start a risky cascade, and the probability of each.

    That is 1 if labelled risky, the risk if flagged and unlabelled, and 0 for the next riskiest.
    """
    if scores is not None:
        known, flagged = pl.col("known_label"), pl.col("label") == "risky"
        chance = (known == "risky").cast(pl.Float64).fill_null(pl.col("risk") * flagged)
        # Accounts with the same risk are all listed or none is.
        riskiest = pl.col("risk").rank("max", descending=True) <= _ALSO_REACH
        listed = scores.with_columns(chance=chance).filter(
            (pl.col("chance") > 0) | flagged | riskiest
        )
    elif labels is not None:
        listed = labels.filter("label").with_columns(chance=1.0)
    else:
        raise Skip("there are no scores or labels to take risky accounts from")
    listed = listed.select("user_id", "chance", row=find_users(listed, "user_id", users))
    if (listed := listed.filter(pl.col("row") >= 0)).is_empty():
        raise Skip("no account of this network is flagged or labelled risky")
    return listed


@cached_task
def estimate_reach(cascades: Cascades, sources: pl.DataFrame, runs: int, seed: int) -> pl.DataFrame:
    """How many accounts a message from each one alone reaches, itself included."""
    rows, runs = sources["row"].to_numpy(), min(runs, _MOST_REACH_RUNS)
    reach = simulate_spread(cascades, rows, runs, seed + 1, together=False)
    table = sources.select("user_id", **reach.columns("reach"))
    return table.sort("reach", descending=True, maintain_order=True)


@cached_task
def plan_reviews(
    cascades: Cascades, sources: pl.DataFrame, users: pl.Series, k: int, runs: int, seed: int
) -> Noted[pl.DataFrame]:
    """The accounts to review, and at a few ranks the risky spread that would be left."""
    sources = sources.filter(pl.col("chance") > 0)
    if sources.is_empty():
        raise Skip("no account is flagged or labelled risky")
    rows, chances = sources["row"].to_numpy(), sources["chance"].to_numpy()
    starting = np.bincount(rows, chances, len(users))
    chosen = choose_reviews(cascades, starting, k, seed)
    left, outward, runs = [], turn_outward(cascades), max(int(runs * _REVIEW_EFFORT), 1)
    for rank in sorted({min(r, len(chosen)) for r in (0, 1, 5, 10, 25, 100, len(chosen))}):
        spread = simulate_spread(
            outward, rows, runs, seed + 1, True, chances, chosen[:rank], _REVIEW_EFFORT
        )
        runs = spread.runs  # every rank is judged on the same cascades
        left.append({"rank": rank} | {n: v[-1] for n, v in spread.columns("spread_left").items()})
    table = pl.DataFrame({"rank": np.arange(len(chosen)) + 1, "user_id": users.gather(chosen)})
    note = (
        f"risky accounts reach {left[0]['spread_left']:,.0f} accounts; without the "
        f"{len(chosen):,} in reviews.parquet, {left[-1]['spread_left']:,.0f}"
    )
    table = table.with_columns(is_source=starting[chosen] > 0, spread_before=left[0]["spread_left"])
    return Noted(table.join(pl.DataFrame(left), "rank", "left", maintain_order="left"), [note])
