"""Joining the spellings of one user's id: ``@Ada`` and ``ada``, or an id and its user name."""

import polars as pl

from ...artifacts.data import Scan
from ...artifacts.outcomes import Noted
from ..caching import cached_task
from .exports.graphs import NUMBER
from .forgotten import PSEUDONYM
from .lookup import distinct, positions
from .users import id_columns, read_ids

HANDLE_MARK = r"^(?:[@＠]|/?u/)(\w)"
_ALMOST_NONE = 0.05
# A user keeps the spelling of the first of these tables that names them.
_ORDER = ["posts", "features", "users", "edges", "interactions", "groups", "labels"]


def table_of(part: str) -> str:
    """A table may have several parts, as in ``labels``, ``exported_labels`` and ``verdicts``."""
    return part.removeprefix("exported_").removeprefix("logged_").replace("verdicts", "labels")


@cached_task
def find_spellings(parts: dict[str, Scan]) -> Noted[pl.DataFrame]:
    """List, as ``part, spelling, user_id``, each id that is to be spelt another way.

    Ids are one user if they are equal but for a leading @ and letter case. If one table holds
    two such ids without an @, letter case does tell them apart. Labels follow the other tables,
    and decide nothing.
    """
    names = sorted((n for n in parts if table_of(n) in _ORDER), key=_rank)
    empty = pl.DataFrame(schema=dict.fromkeys(["part", "spelling", "user_id"], pl.String))
    if not names:
        return Noted(empty, [])
    aliases = _aliases([parts[name] for name in names if table_of(name) == "users"])
    ids = {name: distinct(read_ids(parts[name], table_of(name))) for name in names}
    seen = _contested({name: _list_forms(ids[name], name, aliases) for name in names})
    data = seen.filter(pl.col("rank") < _ORDER.index("labels"))

    bare = data.filter(~pl.col("marked")).unique(["rank", "plain"])
    apart = bare.filter(pl.len().over("rank", "folded") > 1)["folded"].unique()
    user = pl.when(pl.col("folded").is_in(apart.implode())).then("plain").otherwise("folded")
    seen, data = seen.with_columns(user=user), data.with_columns(user=user)
    best = data.sort("marked", "rank", "spelling").unique("user", keep="first")
    seen = seen.join(best.select("user", user_id="spelling"), "user", "left")

    changes = seen.filter(pl.col("spelling") != pl.col("user_id"))
    notes = [
        f"{_spoken(part)}: {count:,} id(s) joined to the same user under another spelling "
        f"({'a user name or node number' if by_alias else 'an @ or letter case'})"
        for part, by_alias, count in sorted(changes.group_by("part", "by_alias").len().rows())
    ]
    if len(apart):
        notes.append(
            f"{len(apart):,} group(s) of ids differ only in letter case within one table, "
            "and stay different users"
        )
    changes = changes.select(empty.columns).sort(pl.all())
    return Noted(changes, notes + _note_strangers(ids, changes))


def respell(rows: pl.DataFrame, part: str, spellings: pl.DataFrame) -> pl.DataFrame:
    own = spellings.filter(part=part)
    ids = pl.col(id_columns(table_of(part)))
    return rows.with_columns(ids.replace(own["spelling"], own["user_id"])) if len(own) else rows


def _rank(part: str) -> int:
    return _ORDER.index(table_of(part))


def _spoken(part: str) -> str:
    return part.replace("_", " ")


def _plain(ids: pl.Expr) -> pl.Expr:
    return ids.str.replace(HANDLE_MARK, "${1}")


def _aliases(accounts: list[Scan]) -> pl.DataFrame:
    """List the accounts' ids, and the user names and node numbers that belong to one id only."""
    empty = pl.LazyFrame(schema={"account": pl.String, "alias": pl.String})
    named = [
        rows.lazy().select(
            account=_plain(pl.col("user_id")), alias=_plain(pl.col(name)).str.to_lowercase()
        )
        for rows in accounts
        for name in ("username", NUMBER)
        if name in rows.collect_schema()
    ]
    shared = pl.len().over("alias") > 1
    unique = pl.concat([empty, *named]).unique().collect()
    return unique.with_columns(alias=pl.when(~shared).then("alias"))


def _list_forms(ids: pl.Series, part: str, aliases: pl.DataFrame) -> pl.DataFrame:
    """List a part's distinct ids, each with the forms by which it is compared."""
    seen = ids.to_frame("spelling")
    plain = seen.select(_plain(pl.col("spelling"))).to_series()
    plain, marked = _shared(plain, ids), plain != ids
    folded = _shared(plain.str.to_lowercase(), plain)
    seen = seen.with_columns(plain=plain, marked=marked, folded=folded, by_alias=False)
    if table_of(part) == "users" or not aliases["alias"].count():
        return seen
    # A part goes by aliases if more of its ids are aliases than are accounts' ids.
    known = seen["folded"].is_in(aliases["account"].str.to_lowercase().implode())
    account = seen.join(
        aliases, left_on="folded", right_on="alias", how="left", maintain_order="left"
    )["account"]
    if account.count() <= known.sum():
        return seen
    plain = account.fill_null(seen["plain"])
    return seen.with_columns(
        plain=plain, folded=plain.str.to_lowercase(), by_alias=account.is_not_null()
    )


def _shared(changed: pl.Series, ids: pl.Series) -> pl.Series:
    """`ids` themselves if none has changed, so that they are not held twice."""
    return ids if (changed == ids).all() else changed


def _contested(forms: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Join the parts' forms, of only the ids that may be spelt in more than one way."""
    # Of two spellings with one folded form, at least one differs from that form.
    odd = pl.col("spelling") != pl.col("folded")
    folded = distinct(rows.filter(odd)["folded"] for rows in forms.values())
    return pl.concat(
        rows.filter(positions(rows["folded"], folded) >= 0).with_columns(
            part=pl.lit(part), rank=_rank(part)
        )
        for part, rows in forms.items()
    )


def _note_strangers(ids: dict[str, pl.Series], changes: pl.DataFrame) -> list[str]:
    """Name the tables that share almost no users with the first. Labels may use pseudonyms."""
    by_rank: dict[int, list[pl.Series]] = {}
    for part, own in ids.items():
        if table_of(part) == "labels":
            own = own.filter(~own.str.contains(PSEUDONYM))
        if len(changed := changes.filter(part=part)):
            own = distinct([own.replace(changed["spelling"], changed["user_id"])])
        if len(own):
            by_rank.setdefault(_rank(part), []).append(own)

    def users(*ranks: int) -> pl.Series:
        first, *more = (own for rank in ranks for own in by_rank[rank])
        return distinct([first, *more]) if more else first

    ranks, notes = sorted(by_rank), []
    for rank in ranks[1:]:
        of_labels = _ORDER[rank] == "labels"
        theirs, own = users(*ranks[:-1]) if of_labels else users(ranks[0]), users(rank)
        shared = int((positions(own, theirs) >= 0).sum())
        if shared < _ALMOST_NONE * min(len(own), len(theirs)):
            notes.append(
                f"{_ORDER[rank]} and {'the other tables' if of_labels else _ORDER[ranks[0]]} share "
                f"almost no ids ({shared:,} of {len(own):,} and {len(theirs):,}): if one has names "
                "and the other numbers, add a users table with user_id and username"
            )
    return notes
