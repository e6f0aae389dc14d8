"""Quoting posts."""

import polars as pl


def shorten(length: int) -> pl.Expr:
    """The column `text` up to `length` characters, with … where it is cut."""
    text = pl.col("text")
    return pl.when(text.str.len_chars() > length).then(text.str.head(length) + "…").otherwise(text)
