"""Criteria rates (iRadical, algorithm 5). They describe what was written, and never feed a risk."""

import numpy as np
import polars as pl

from ...artifacts.data import Tokens
from ...artifacts.outcomes import Noted, Skip
from ..caching import cached_task
from ..text.phrases import find_phrases
from ..text.quoting import shorten
from ..text.stems import TextParams
from .lexicon import Lexicon

AVERAGE = "radicalisation"
_EXCERPT = 1000


Tally = dict[str, pl.DataFrame]
"""Per user and day the ``words`` written and the ``hits`` of each entry; the matching ``posts``."""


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
def rate_influencers(rates: pl.DataFrame, influencers: pl.DataFrame) -> Noted[float]:
    """Average the criteria over the influencers.

    Equations 3.12 and 3.13: the mean over influencers, of whom a silent one counts as 0.
    """
    own = rates.filter(scope="user", criterion=AVERAGE)
    if own.is_empty():
        raise Skip("these criteria have no average")
    total = own.filter(pl.col("id").is_in(influencers["user_id"].implode()))["rate"].sum()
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
    words = written.group_by("user_id", *by).agg(pl.col("words").sum())
    own = words["user_id"].unique() if only is None else only
    scopes = {"user": pl.DataFrame({"user_id": own, "id": own})}
    if members is not None:
        scopes["community"] = members.select("user_id", id="community").drop_nulls()
    tables, keys = [], ["id", *by]
    for scope, owners in scopes.items():
        grouped = hits.join(owners, "user_id").group_by(*keys, "criterion")
        used = grouped.agg(pl.col("hits").sum(), used=pl.col("phrase").n_unique())
        table = words.join(owners, "user_id").group_by(keys).agg(pl.col("words").sum()).sort(keys)
        table = table.join(sizes, how="cross", maintain_order="left_right")
        table = table.join(used, [*keys, "criterion"], "left", maintain_order="left").fill_null(0)
        table = table.select(
            *keys,
            "criterion",
            "hits",
            "words",
            rate=pl.col("used") / pl.col("len"),
            per_1000_words=(1000 * pl.col("hits") / pl.col("words")).fill_nan(0),
        )
        if lexicon["average"]:
            parts = table.filter(pl.col("criterion").is_in(lexicon["average"]))
            mean = parts.group_by(keys, maintain_order=True).agg(
                pl.col("hits").sum(),
                pl.col("words").first(),
                pl.col("rate", "per_1000_words").mean(),
            )
            table = pl.concat([table, mean.with_columns(criterion=pl.lit(AVERAGE))], how="diagonal")
        tables.append(table.select(pl.lit(scope).alias("scope"), pl.all()))
    return pl.concat(tables)
