"""Criteria rates (iRadical, algorithm 5). They describe what was written, and never feed a risk."""

import numpy as np
import polars as pl

from ...artifacts.data import Scan, Tokens
from ...artifacts.outcomes import Noted, Skip
from ..caching import cached_task
from ..ingest.lookup import find_users, positions
from ..text.phrases import find_phrases
from ..text.quoting import shorten
from ..text.stems import TextParams
from .lexicon import Lexicon

AVERAGE = "radicalisation"
_EXCERPT, _BLOCK = 1000, 250_000


Tally = dict[str, pl.DataFrame]
"""Per user and day the ``words`` written and the ``hits`` of each entry; the matching ``posts``.

Each is sorted by user.
"""


@cached_task
def match_lexicon(tokens: Tokens, lexicon: Lexicon, text: TextParams) -> pl.DataFrame:
    """Find a lexicon's entries in the posts.

    The `hits` of each entry (`phrase`, of `name`) in each post (`row`). Reposts are left out.
    """
    post, phrase = find_phrases(tokens, lexicon["phrases"], text)
    found = pl.DataFrame({"row": post, "phrase": phrase}).filter(~tokens.retweet[post])
    found = found.group_by("row", "phrase").len("hits").sort("row", "phrase")
    entries = _entries(lexicon)[found["phrase"]]
    found = found.with_columns(entries["name"])
    return found.join(
        found.filter(entries["exception"]), ["row", "name"], "anti", maintain_order="left"
    )


@cached_task
def match_criteria(
    posts: pl.DataFrame, tokens: Tokens, lexicon: Lexicon, text: TextParams
) -> Tally:
    matches = match_lexicon(tokens, lexicon, text).rename({"name": "criterion"})
    days = posts.select("user_id", day=pl.col("created_at").dt.date())
    written = days.with_columns(words=np.diff(tokens.offsets)).filter(~tokens.retweet)
    entries = pl.Series(lexicon["entries"]).gather(matches["phrase"])
    grouped = matches.with_columns(entries=entries).group_by(
        "row", "criterion", maintain_order=True
    )
    found = grouped.agg(pl.col("hits").sum(), "entries")
    quoted = posts.select("user_id", "post_id", "created_at", "text")[found["row"]]
    return {
        "words": written.group_by("user_id", "day", maintain_order=True).sum(),
        "hits": days[matches["row"]].hstack(matches.drop("row")),
        "posts": quoted.with_columns(shorten(_EXCERPT)).hstack(found.drop("row")),
    }


@cached_task
def list_matches(tally: Tally) -> pl.DataFrame:
    """List each post and criterion that match, with the entries that did."""
    return tally["posts"]


@cached_task
def rate_criteria(tally: Tally, lexicon: Lexicon, members: pl.DataFrame | None) -> pl.DataFrame:
    """Count each criterion's hits per user and community. `rate` is the share of entries used."""
    return _rate(tally["words"], tally["hits"], lexicon, members, [])


@cached_task
def rate_over_time(
    tally: Tally, lexicon: Lexicon, members: pl.DataFrame | None, influencers: pl.DataFrame | None
) -> pl.DataFrame:
    """Count each criterion's hits in each period.

    For influencers, users with any match, and communities, by day, week, month or year.
    """
    day = pl.col("day")
    if (days := tally["words"].select((day.max() - day.min()).dt.total_days()).item()) is None:
        raise Skip("no post has a time")
    step = "1d" if days <= 31 else "1w" if days <= 120 else "1mo" if days <= 1500 else "1y"
    written, hits = (
        tally[name].drop_nulls("day").with_columns(period=day.dt.truncate(step))
        for name in ("words", "hits")
    )
    shown = [table["user_id"] for table in (tally["hits"], influencers) if table is not None]
    return _rate(written, hits, lexicon, members, ["period"], pl.concat(shown).unique())


@cached_task
def rate_influencers(rates: Scan, influencers: pl.DataFrame) -> Noted[float]:
    """Average the criteria over the influencers.

    Equations 3.12 and 3.13: the mean over influencers, of whom a silent one counts as 0.
    """
    own = rates.lazy().filter(scope="user", criterion=AVERAGE)
    if own.select("criterion").head(1).collect().is_empty():
        raise Skip("these criteria have no average")
    own = own.filter(pl.col("id").is_in(influencers["user_id"].implode()))
    total = own.select("rate").collect().to_series().sum()
    mean = float(total) / len(influencers)
    return Noted(mean, [f"the influencers' mean of the criteria (equation 3.12) is {mean:.3%}"])


def _entries(lexicon: Lexicon) -> pl.DataFrame:
    entries = pl.DataFrame(
        {"name": lexicon["names"], "entry": lexicon["entries"]},
        {"name": pl.String, "entry": pl.String},
    )
    return entries.with_columns(exception=pl.col("entry").str.starts_with("-"))


def _rate(
    written: pl.DataFrame,
    hits: pl.DataFrame,
    lexicon: Lexicon,
    members: pl.DataFrame | None,
    by: list[str],
    only: pl.Series | None = None,
) -> pl.DataFrame:
    sizes = (
        _entries(lexicon)
        .filter(~pl.col("exception"))
        .group_by(criterion="name", maintain_order=True)
        .len()
    )
    # Users, communities and criteria are numbers until the end, as names take far more memory.
    lengths, authors = written["user_id"].rle().struct.unnest()
    author = np.repeat(np.arange(len(authors), dtype=np.int32), lengths.to_numpy())
    written = written.select(*by, "words", user=author)
    words = pl.concat(
        written.slice(at, _BLOCK).group_by("user", *by).sum()
        for at in range(0, len(written) or 1, _BLOCK)
    )
    hits = hits.select(
        *by,
        "phrase",
        "hits",
        user=find_users(hits, "user_id", authors),
        criterion=positions(hits["criterion"], sizes["criterion"]),
    )
    own = np.arange(len(authors), dtype=np.int32)
    if only is not None:
        own = find_users(only.to_frame(), only.name, authors)
    ids, scopes = authors, [pl.DataFrame({"user": own, "id": own})]
    if members is not None:
        members = members.select("user_id", "community").drop_nulls()
        names = members["community"].unique().sort()
        owners = {
            "user": find_users(members, "user_id", authors),
            "id": find_users(members, "community", names) + len(authors),
        }
        ids = pl.concat([authors, names])
        scopes.append(pl.DataFrame(owners))
    table = pl.concat(
        [_rate_owners(words, hits, owners, sizes, lexicon["average"], by) for owners in scopes],
        rechunk=True,
    )
    named = {
        "scope": pl.Series(["user", "community"]).gather(
            (table["id"] >= len(authors)).cast(pl.UInt32)
        ),
        "id": ids.rechunk().gather(table["id"]),
        "criterion": pl.Series([*sizes["criterion"], AVERAGE]).gather(table["criterion"]),
    }
    return table.with_columns(**named).select("scope", *table.columns)


def _rate_owners(
    words: pl.DataFrame,
    hits: pl.DataFrame,
    owners: pl.DataFrame,
    sizes: pl.DataFrame,
    averaged: list[str],
    by: list[str],
) -> pl.DataFrame:
    """Rate each `id` of `owners` by its users. A criterion is its row of `sizes`."""
    keys, count = ["id", *by], len(sizes)
    totals = words.join(owners, "user").group_by(keys).agg(pl.col("words").sum()).sort(keys)
    grouped = hits.join(owners, "user").group_by(*keys, "criterion")
    found = grouped.agg(pl.col("hits").sum(), used=pl.col("phrase").n_unique())
    found = found.join(totals.with_row_index("row"), keys)
    counts = np.zeros((2, len(totals), count), np.uint32)
    counts[:, found["row"], found["criterion"]] = found.select("hits", "used").to_numpy().T
    table = totals[np.repeat(np.arange(len(totals), dtype=np.uint32), count)].with_columns(
        criterion=np.tile(np.arange(count, dtype=np.uint32), len(totals)), hits=counts[0].flatten()
    )
    table = table.select(
        *keys,
        "criterion",
        "hits",
        "words",
        rate=(counts[1] / sizes["len"].to_numpy()).ravel(),
        per_1000_words=(1000.0 * pl.col("hits") / pl.col("words")).fill_nan(0),
    )
    if not averaged:
        return table
    chosen = sizes["criterion"].is_in(averaged).arg_true().implode()
    parts = table.filter(pl.col("criterion").is_in(chosen))
    mean = parts.group_by(keys, maintain_order=True).agg(
        pl.col("hits").sum(), pl.col("words").first(), pl.col("rate", "per_1000_words").mean()
    )
    return pl.concat([table, mean.with_columns(criterion=pl.lit(count, pl.UInt32))], how="diagonal")
