"""All that the report shows, as plain values of a bounded size."""

from typing import Any

import numpy as np
import polars as pl

from ...artifacts.data import Scan
from ..caching import cached_task
from ..ingest.lookup import find_users, first_rows
from .accounts import PERIODS, time_span
from .templates import to_json

_COMMUNITIES, _RANKS, _OVER_TIME, _LEAST_MOVE = 100, 200, 8, 0.05
_LARGE = "communities", "criteria", "criteria_over_time"


@cached_task
def gather_report(
    users: pl.Series,
    tables: dict[str, Scan],
    scores: Scan | None,
    parts: dict[str, Scan | Any],
    views: dict[str, str],
) -> dict[str, Any]:
    """Collect all that the report shows.

    `json` and `accounts` are for the page's script, and the rest for its template and model card.
    """
    large = {name: parts[name].lazy() for name in _LARGE if name in parts}
    if scores is not None:
        scores = scores.lazy().select("user_id", "risk", "label", "known_label").collect()
    small = {
        name: part.collect() if isinstance(part, pl.LazyFrame) else part
        for name, part in parts.items()
        if name not in large
    }
    return _gather(len(users), tables, scores, small | large, views)


def _gather(
    users: int,
    tables: dict[str, Scan],
    scores: pl.DataFrame | None,
    parts: dict[str, Any],
    views: dict[str, str],
) -> dict[str, Any]:
    data: dict[str, Any] = {
        name: parts[name] for name in ("trust", "network", "map", "rings") if name in parts
    }
    counts = {"accounts": users}
    counts |= {name: rows.lazy().select(pl.len()).collect().item() for name, rows in tables.items()}
    if "rings" in parts:
        counts["rings"] = parts["rings"]["count"]
    if "posts" in tables:
        first, last = time_span(tables["posts"])
        if first:
            data["span"] = {"from": first.date(), "to": last.date(), "periods": PERIODS}
    if scores is not None:
        data["views"] = views
        data["threshold"] = parts["thresholds"]["in_force"]
        data["cuts"] = _count_cuts(scores, data["threshold"])
        counts["flagged"] = scores.filter(label="risky").height
    if (summary := parts.get("community_summary")) is not None:
        counts["communities"] = (summary["size"] > 1).sum()
        data["communities"] = _rows(summary.head(_COMMUNITIES))
        if scores is not None:
            _count_flags(data["communities"], parts["communities"], scores, data["cuts"]["at"])
    for name in sorted(parts.keys() & {"influencers", "reviews", "convergence", "drift"}):
        rows = parts[name].head(_RANKS)
        if scores is not None and "user_id" in rows.columns and "risk" not in rows.columns:
            rows = rows.hstack(first_rows(scores.select("user_id", "risk"), rows["user_id"]))
        data[name] = _rows(rows)
    if (changes := parts.get("changes")) is not None:
        counts["newly flagged"] = changes["newly_flagged"].sum()
        data["changes"] = _list_changes(changes, parts.get("gone"))
    if (criteria := parts.get("criteria")) is not None:
        data["criteria"] = _criteria(criteria, parts.get("criteria_over_time"), data)
    about = {
        "counts": counts,
        "listed": parts["accounts"]["count"],
        "flagged_listed": parts["accounts"]["flagged"],
        "has": sorted(data),
        "trust": parts.get("trust"),
        "thresholds": parts.get("thresholds"),
    }
    return about | {
        "json": to_json(dict(sorted(data.items()))),
        "accounts": parts["accounts"]["json"],
    }


def _list_changes(changes: pl.DataFrame, gone: pl.DataFrame | None) -> dict[str, Any]:
    size = pl.col("change").abs()
    lists = {
        "new": changes.filter("newly_flagged"),
        "cleared": changes.filter("no_longer_flagged"),
        "moves": changes.filter(size >= _LEAST_MOVE).sort(
            size, descending=True, maintain_order=True
        ),
        "gone": changes.clear() if gone is None else gone,
    }
    return {
        name: {"count": len(rows), "rows": _rows(rows.head(_RANKS))} for name, rows in lists.items()
    }


def _count_flags(
    communities: list[dict[str, Any]],
    members: pl.LazyFrame,
    scores: pl.DataFrame,
    cuts: list[float],
) -> None:
    """Add how many members each threshold flags."""
    shown = members.filter(pl.col("community").is_in([row["community"] for row in communities]))
    scores = scores.select("user_id", "risk", "label").drop_nulls("label")
    at = pl.Series(find_users(shown, "user_id", scores["user_id"])).replace(-1, None)
    risks = shown.select("community").collect().with_columns(scores["risk"].gather(at))
    risks = risks.filter(at.is_not_null()).group_by("community").agg("risk")
    by_name = dict(zip(risks["community"], risks["risk"], strict=True))
    for row in communities:
        own = np.sort(by_name.get(row["community"], []))
        row["flagged_at"] = (len(own) - np.searchsorted(own, cuts)).tolist()


def _rows(table: pl.DataFrame) -> list[dict[str, Any]]:
    return table.with_columns(pl.col(pl.Float32, pl.Float64).cast(pl.Float64).round(4)).to_dicts()


def _count_cuts(scores: pl.DataFrame, threshold: float) -> dict[str, list[float]]:
    """At each threshold: all flagged, the labelled among them, and the wrong ones to expect.

    Accounts that a review budget passes over count only among the `risky` ones found.
    """
    cuts = np.union1d(np.linspace(0.01, 0.99, 99).round(2), [threshold])
    risk, known = scores["risk"].to_numpy(), scores["known_label"]
    safe, risky = ((known == label).fill_null(False).to_numpy() for label in ("safe", "risky"))
    step = np.searchsorted(cuts, risk, "right")
    eligible, doubt = scores["label"].is_not_null().to_numpy(), (1 - risk) * ~(safe | risky)
    weights = {"flagged": eligible, "safe": safe & eligible, "risky": risky, "doubt": doubt}
    above = {
        n: np.bincount(step, w, len(cuts) + 1)[::-1].cumsum()[::-1][1:] for n, w in weights.items()
    }
    return {"at": cuts.tolist()} | {
        name: values.round(1).tolist() for name, values in above.items()
    }


def _criteria(
    rates: pl.LazyFrame, over_time: pl.LazyFrame | None, data: dict[str, Any]
) -> dict[str, Any]:
    shown = {
        "community": [row["community"] for row in data.get("communities", [])],
        "user": [row["user_id"] for row in data.get("influencers", [])],
    }
    names = rates.select("criterion").unique(maintain_order=True).collect().to_series()
    found: dict[str, Any] = {"names": names.to_list()}
    for scope, ids in shown.items():
        own = rates.filter(pl.col("id").is_in(ids), pl.col("hits") > 0, scope=scope)
        found[scope] = _rows(own.select("id", "criterion", "rate", "per_1000_words").collect())
    if over_time is not None:
        own = over_time.filter(
            pl.col("id").is_in(shown["community"][:_OVER_TIME]), scope="community"
        )
        found["over_time"] = _rows(
            own.select("id", "period", "criterion", "per_1000_words").collect()
        )
    return found
