"""Accounts that posted a ring's text only once, which no test of pairs can find."""

import numpy as np
import polars as pl

from ..numerics.matrices import label_components
from .matches import Matches
from .shares import Actions

_SMALLEST_JOINED = 3


def add_joiners(
    pairs: pl.DataFrame, family: list[Matches], occasions: list[np.ndarray], actions: Actions
) -> pl.DataFrame:
    """Pairs of strength 0 for those who posted a ring's own text with it, if only once.

    A text is a ring's own if the ring has three members, and made half the copies of that moment.
    """
    users = int(actions.user.max()) + 1
    group = label_components(pairs["source"].to_numpy(), pairs["target"].to_numpy(), users)
    in_ring = np.bincount(group)[group] >= _SMALLEST_JOINED
    rows = pl.concat(
        pl.DataFrame(
            {"occasion": occasion, "one": actions.user[m.first], "other": actions.user[m.second]}
        ).filter(~m.stock)
        for m, occasion in zip(family, occasions, strict=True)
    )
    rows = pl.concat([rows, rows.select("occasion", one="other", other="one")])
    member, ring = (pl.lit(pl.Series(values)) for values in (in_ring, group))
    rows = rows.with_columns(
        inside=member.gather("one"), ring=ring.gather("one"), outside=~member.gather("other")
    )
    rows = rows.filter(pl.col("inside").any().over("occasion"))
    present, everyone = (
        pl.col("one").n_unique().over(*keys) for keys in (["occasion", "ring"], ["occasion"])
    )
    joined = rows.filter("inside", "outside", present >= 2, 2 * present >= everyone)
    ends = {
        "source": pl.min_horizontal("one", "other"),
        "target": pl.max_horizontal("one", "other"),
    }
    return joined.select(**ends, strength=0.0).unique()
