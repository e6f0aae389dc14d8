"""Results for other tools: spreadsheets, Gephi and Ozone."""

import json
import re
from collections.abc import Iterator

import polars as pl

from ...artifacts.outcomes import InputError, Noted

_CSV_ROWS = 200_000
_DID = r"^did:[a-z]+:[a-zA-Z0-9._:%-]*[a-zA-Z0-9._-]$"


def write_safe_csv(table: pl.DataFrame) -> bytes:
    """Write CSV with an apostrophe before text that a spreadsheet would run as a formula."""
    return b"".join(stream_safe_csv(table))


def stream_safe_csv(table: pl.DataFrame) -> Iterator[bytes]:
    """`write_safe_csv`, some rows at a time."""
    guard = pl.col(pl.String).str.replace(r"^(\s*[=+@'-]|[\t\r])", "'${1}")
    for at in range(0, len(table) or 1, _CSV_ROWS):
        rows = table.slice(at, _CSV_ROWS).with_columns(guard)
        # Quoted, so that where the separator is a semicolon no new cell can begin inside an id.
        yield rows.write_csv(
            include_bom=not at, include_header=not at, quote_style="non_numeric", float_precision=6
        ).encode()


def describe_nodes(users: pl.Series, tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    nodes = users.to_frame()
    # Gephi shows an attribute called "label" as the node's name.
    wanted = {
        "scores": {
            "risk": "risk",
            "flagged": pl.col("label") == "risky",
            "known_label": "known_label",
        },
        "communities": {"community": "community"},
        "influencers": {"influencer_rank": "rank"},
        "reach": {"reach": "reach"},
        "rings": {"ring": "ring"},
    }
    for name in filter(tables.__contains__, wanted):
        rows = tables[name].select("user_id", **wanted[name]).unique("user_id", keep="first")  # type: ignore[arg-type]
        nodes = nodes.join(rows, "user_id", "left", maintain_order="left")
    return nodes.rename({"user_id": "id"})


def merge_edges(edges: pl.DataFrame) -> pl.DataFrame:
    return edges.group_by("source", "target", maintain_order=True).agg(
        pl.col("weight").sum(), pl.col("kind").unique().sort().str.join(" ")
    )


def find_confirmed_accounts(labels: pl.DataFrame) -> Noted[pl.DataFrame]:
    """Find the accounts with a DID that a reviewer judged risky.

    A score, a rule's label or a label without a time of review confirms nobody.
    """
    confirmed = labels.filter(
        "label", pl.col("reviewed_at").is_not_null(), pl.col("rule").is_in(["", "given"])
    )
    named = confirmed.filter(pl.col("user_id").str.contains(_DID))
    note = (
        f"{len(named):,} reviewer-confirmed account(s); "
        f"{len(confirmed) - len(named):,} more have no DID as their id"
    )
    return Noted(named, [note])


def write_subject_list(accounts: pl.DataFrame) -> bytes:
    """Write the CSV that Ozone's workspace imports, which it searches for the column ``did``."""
    return accounts.select(did="user_id").write_csv().encode()


def write_label_records(accounts: pl.DataFrame, labeler: str, value: str) -> bytes:
    """Write an unsigned com.atproto.label.defs#label record for each account, one per line."""
    if not re.match(_DID, labeler):
        raise InputError("--labeler takes your labeling service's DID, such as did:plc:...")
    if not re.fullmatch(r"!?[a-z-]{1,127}", value):
        raise InputError("a label's value is lower-case letters and hyphens")
    times = accounts["reviewed_at"].dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ")
    records = (
        {"ver": 1, "src": labeler, "uri": user, "val": value, "cts": time}
        for user, time in zip(accounts["user_id"], times, strict=True)
    )
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()
