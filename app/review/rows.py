"""Accounts, posts and decisions as the JSON that the page's scripts show."""

from typing import Any

import numpy as np
import polars as pl

from ...artifacts.data import RISKY, SAFE
from ...artifacts.outcomes import InputError
from ...artifacts.verdict_log import Entry
from ...tasks.report.accounts import count_activity, match_criteria
from ...tasks.starter.scoring import COLUMNS
from ...tasks.text.tokenise import split_words
from .queue import Queue

Row = dict[str, Any]
PAGE = 50
_HEAVIEST, _MARKED, _MARKED_FROM, _SNIPPET, _NEIGHBOURS = 3, 8, 0.3, 160, 12
_NAMES = {RISKY: "risky", SAFE: "safe"}
_FACTS = {
    "scores": {"label": "label", "views_disagree": "views_disagree"},
    "reach": {"reach": "reach"},
    "influencers": {"influencer": "rank"},
    "changes": {"newly_flagged": "newly_flagged"},
    "evidence": {"categories": "categories"},
    "rings": {"ring": "ring"},
}


class NotFound(InputError):
    """The dataset has no such account or post."""


def find_account(queue: Queue, user: str) -> int:
    if (row := queue.corpus.find_user(user)) is None:
        raise NotFound("The dataset has no such account.")
    return row


def find_post(queue: Queue, user: str, post: str) -> int:
    if not len(rows := queue.corpus.find_posts(find_account(queue, user), post)):
        raise NotFound("The dataset has no such post.")
    return int(rows[0])


def describe_accounts(queue: Queue, rows: np.ndarray, reviewer: str) -> list[Row]:
    """What a line of the queue shows."""
    corpus, counts = queue.corpus, queue.corpus.bounds[rows + 1] - queue.corpus.bounds[rows]
    table = pl.DataFrame(
        {
            "user_id": corpus.users.gather(rows),
            "name": queue.names.gather(rows),
            "risk": pl.Series(queue.risk[rows]).fill_nan(None),
            "post_count": counts,
            "returned": queue.returned[rows],
            "sample": np.isin(rows, queue.sample),
        }
    )
    for source in _FACTS.keys() & queue.data.results.keys():
        own = _take(queue, source, rows)
        table = table.with_columns(
            own[c].alias(n) for n, c in _FACTS[source].items() if c in own.columns
        )
    accounts = table.to_dicts()
    for row, account in zip(rows.tolist(), accounts, strict=True):
        account |= _describe_state(queue, account["user_id"], "", reviewer)
        account["known_label"] = _NAMES.get(queue.given[row])
        if len(posts := corpus.posts_of(row)):
            worst = int(posts[queue.ranking.posts[posts].argmax()])
            text = corpus.posts["text"][worst]
            account["snippet"] = text[:_SNIPPET] + "…" * (len(text) > _SNIPPET)
    return accounts


def describe_posts(queue: Queue, rows: np.ndarray, reviewer: str) -> list[Row]:
    """Each post whole, with its scores and the words that are risky by themselves."""
    corpus, weights = queue.corpus, queue.data.marked_words
    table = corpus.posts.select("user_id", "text", "created_at", "reply_to", "thread_id")[rows]
    table = table.select(
        "user_id",
        "text",
        time=pl.col("created_at").dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        post_id=pl.Series(corpus.post_ids(rows), dtype=pl.String),
        name=queue.names.gather(corpus.author[rows]),
        words=split_words(table["text"]),
    )
    posts = (
        table if corpus.scores is None else table.hstack(corpus.scores.select(COLUMNS)[rows])
    ).to_dicts()
    for post in posts:
        risky = weights.keys() & post["words"] if post.get("risk", 0) >= _MARKED_FROM else ()
        post["words"] = sorted(risky, key=lambda word: (-weights[word], word))[:_MARKED]
        post |= _describe_state(queue, post["user_id"], post["post_id"], reviewer)
    return posts


def describe_account(queue: Queue, row: int, reviewer: str) -> Row:
    corpus, results, rows = queue.corpus, queue.data.results, np.array([row])
    (account,), posts = describe_accounts(queue, rows, reviewer), corpus.posts_of(row)
    user = account["user_id"]
    for source, columns in (
        ("scores", "^score_.*$"),
        ("evidence", "^(contribution_.*|words|neighbours)$"),
    ):
        if source in results and (own := _take(queue, source, rows).select(pl.col(columns))).width:
            account |= {
                name: value for name, value in own.row(0, named=True).items() if value is not None
            }
    by_weight = posts[np.argsort(-queue.ranking.posts[posts], kind="stable")]
    new = queue.new_posts(row, by_weight)
    distinct = corpus.posts["text"].gather(by_weight[:PAGE]).is_first_distinct().to_numpy()
    heaviest = by_weight[:PAGE][distinct][: _HEAVIEST if len(posts) > _HEAVIEST else 0]
    account |= {
        "posts": describe_posts(queue, heaviest, reviewer),
        "new": describe_posts(queue, new[:PAGE], reviewer),
        "new_count": len(new),
        "history": list_history(queue, row, 0, reviewer),
        "moved": float(queue.ranking.users[row] - queue.log_odds[row]),
        "place": int(np.flatnonzero(queue.order == row)[0]) + 1,
        "decisions": describe_decisions(queue, user, "", reviewer),
    }
    if (members := results.get("communities")) is not None:
        account["communities"] = members.filter(user_id=user)["community"].to_list()
    if (graph := queue.data.graph) is not None:
        ties = graph.indices[graph.indptr[row] : graph.indptr[row + 1]]
        riskiest = ties[np.argsort(-queue.ranking.users[ties], kind="stable")[:_NEIGHBOURS]]
        account |= {"tie_count": len(ties), "ties": describe_accounts(queue, riskiest, reviewer)}
    found = [match_criteria(pl.Series([user]), {n: t.lazy() for n, t in results.items()})]
    if span := queue.span:
        found.append(
            count_activity(corpus.posts.slice(corpus.bounds[row], len(posts)).lazy(), *span)
        )
    for table in found:
        account |= table.row(0, named=True) if table is not None and len(table) else {}
    return account


def list_history(queue: Queue, row: int, start: int, reviewer: str) -> list[Row]:
    """A page of an account's posts, the newest first."""
    return describe_posts(
        queue, queue.corpus.posts_of(row)[::-1][start : start + PAGE].copy(), reviewer
    )


def describe_post(queue: Queue, row: int, reviewer: str) -> Row:
    thread = queue.corpus.thread(row)
    posts = describe_posts(queue, np.array(thread), reviewer)
    post = posts[thread.index(row)]
    decisions = describe_decisions(queue, post["user_id"], post["post_id"], reviewer)
    return post | {"thread": posts, "decisions": decisions}


def describe_decisions(queue: Queue, user: str, post: str, reviewer: str) -> list[Row]:
    return [
        describe_entry(queue, e, reviewer)
        for e in queue.verdicts.of(user, post).history
        if e.action != "undo"
    ]


def describe_entry(queue: Queue, entry: Entry, reviewer: str) -> Row:
    names = "time", "reviewer", "action", "user_id", "post_id", "label", "category", "note", "batch"
    return {name: getattr(entry, name) for name in names} | {
        "undone": entry.id in queue.verdicts.of(entry.user_id, entry.post_id).undone,
        "undoable": queue.verdicts.may_undo(reviewer, entry),
    }


def _describe_state(queue: Queue, user: str, post: str, reviewer: str) -> Row:
    decision = queue.verdicts.of(user, post)
    return {
        "verdict": decision.label,
        "disputed": decision.disputed,
        "asked": decision.asked,
        "undoable": bool(queue.verdicts.last_of(reviewer, (user, post))),
    }


def _take(queue: Queue, table: str, rows: np.ndarray) -> pl.DataFrame:
    at = pl.Series(queue.rows_in(table)[rows]).replace(-1, None)
    return pl.DataFrame([column.gather(at) for column in queue.data.results[table]])
