"""Finding a person in tables, whether under their own id or a pseudonym."""

import polars as pl

from riskweave.tasks.ingest.forgotten import MENTION, PSEUDONYM, Forgotten
from riskweave.tasks.ingest.privacy import mentioned

_IDS = ("user_id", "source", "target")


def find_aliases(
    accounts: pl.DataFrame, user: str, key: Forgotten, ids: set[str], names: set[str]
) -> None:
    """Add `user`'s id to `ids` and their user name to `names`, whichever of the two is given."""
    if "username" not in accounts.columns:
        return
    spelt = [user, key.pseudonym(user)]
    by_id = accounts.filter(pl.col("user_id").is_in(spelt))
    plain = pl.col("username").str.to_lowercase().str.replace(PSEUDONYM, "${1}")
    found = (
        by_id
        if len(by_id)
        else accounts.filter(plain.is_in([user.lower(), key.pseudonym(user.lower())]))
    )
    ids.update(found["user_id"])
    names.update(found["username"].drop_nulls())


def holds_trace(rows: pl.DataFrame, person: Forgotten) -> bool:
    listed = list(person.listed)
    for column in rows.select(pl.col(pl.String)):
        if column.name in _IDS and person.pseudonyms(column.unique()).is_in(listed).any():
            return True
        if column.name == "text":
            names = mentioned(column.str.extract_all(MENTION).explode().drop_nulls().unique())
            if ("@" + person.pseudonyms(names)).is_in(listed).any():
                return True
    return False
