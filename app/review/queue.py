"""The state of the review queue: who has which label, the present order, and the random sample."""

import threading
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import logit

from ...artifacts.data import RISKY, SAFE, UNKNOWN
from ...artifacts.decisions import Decision
from ...artifacts.verdict_log import Entry
from ...flows.review import ReviewData
from ...tasks.fusion.flags import STARTER_THRESHOLD
from ...tasks.ingest.lookup import positions
from ...tasks.numerics.threads import map_threads
from ...tasks.report.accounts import time_span
from ...tasks.review.learner import Learner, Ranking
from ...tasks.review.remaining import SAMPLE_EVERY, Estimate, draw_sample, estimate_remaining
from ...tasks.review.search import Search
from .verdicts import Verdicts, hash_post

_CODES = {"risky": RISKY, "safe": SAFE, "": UNKNOWN}


class Queue:
    """Made anew for each run's results. Its arrays have a row per user."""

    def __init__(self, data: ReviewData, verdicts: Verdicts, version: int) -> None:
        self.data, self.corpus, self.verdicts, self.version = data, data.corpus, verdicts, version
        self._rows: dict[str, np.ndarray] = {}
        self._ranking_lock, self._ranked, self._applied = threading.Lock(), -1, 0
        count = len(self.corpus.users)
        aligned = data.results.keys() - {"criteria", "criteria_posts", "communities"}
        map_threads(lambda name: self.rows_in(name) if name else self.corpus.author, [*aligned, ""])
        self.risk = self.column("scores", "risk").cast(pl.Float64).to_numpy()
        self.log_odds = logit(np.nan_to_num(self.risk, nan=0.02).clip(1e-4, 1 - 1e-4))
        known = self.column("scores", "known_label").cast(pl.String)
        self.known = known.replace_strict(_CODES, default=UNKNOWN, return_dtype=pl.Int8).to_numpy()
        self.given, self.by_person = np.full(count, UNKNOWN, np.int8), np.zeros(count, bool)
        if data.labels is not None:
            at = positions(data.labels["user_id"], self.corpus.users)
            self.given[at[at >= 0]] = data.labels["label"].to_numpy()[at >= 0]
            self.by_person[at[at >= 0]] = (data.labels["rule"] == "").to_numpy()[at >= 0]
        self.verdict = np.full(count, UNKNOWN, np.int8)
        self.disputed, self.asked, self.returned = np.zeros((3, count), bool)
        self.post_verdicts: dict[int, int] = {}
        self.row_of: dict[str, int] = {}
        """Of the users in the log."""
        self.sample: list[int] = []
        """Those drawn at random who await their verdict."""
        self._set_order(Ranking(self.log_odds, self.corpus.log_odds))
        self.update()

    def column(self, table: str, name: str) -> pl.Series:
        """A column of one of the run's tables, with a row per user."""
        rows, users = self.data.results.get(table), self.corpus.users
        if rows is None or name not in rows.columns:
            return pl.repeat(None, len(users), eager=True)
        return rows[name].gather(pl.Series(self.rows_in(table)).replace(-1, None))

    def rows_in(self, table: str) -> np.ndarray:
        """Each user's first row in one of the run's tables, or -1."""
        if table not in self._rows:
            ids, users = self.data.results[table]["user_id"], self.corpus.users
            at = np.arange(len(ids)) if ids.equals(users) else positions(ids, users)
            rows = np.full(len(users) + 1, -1)
            rows[at[::-1]] = np.arange(len(at))[::-1]
            self._rows[table] = rows[:-1]
        return self._rows[table]

    @cached_property
    def names(self) -> pl.Series:
        users, profiles = self.corpus.users, self.data.profiles
        if profiles is None:
            return pl.repeat(None, len(users), dtype=pl.String, eager=True)
        named = profiles.select("user_id", "username").drop_nulls().unique("user_id")
        return users.to_frame("user_id").join(named, "user_id", "left", maintain_order="left")[
            "username"
        ]

    @cached_property
    def span(self) -> tuple[datetime, datetime] | None:
        first, last = time_span(self.corpus.posts)
        return first and (first, last)

    @cached_property
    def search(self) -> Search:
        return Search(self.corpus, self.names, self.data.settings.text)

    @cached_property
    def learner(self) -> Learner:
        return Learner(self.corpus, self.log_odds, self.known, self.data.graph)

    @property
    def labels(self) -> np.ndarray:
        return np.where(self.verdict == UNKNOWN, self.given, self.verdict)

    @property
    def unreviewed(self) -> np.ndarray:
        return (self.verdict == UNKNOWN) & ~self.by_person & ~self.disputed

    def open_to(self, reviewer: str) -> np.ndarray:
        """Who awaits this reviewer's verdict."""
        waiting = self.unreviewed | self.returned
        for row in np.flatnonzero(self.asked):
            decision = self.verdicts.of(self.corpus.users[int(row)])
            waiting[row] = all(e.reviewer != reviewer for e in decision.standing())
        return waiting

    def update(self) -> None:
        """Apply the log's new entries."""
        with self.verdicts.lock:
            self.verdicts.catch_up()
            new = self.verdicts.entries[self._applied :]
            if strangers := list({entry.user_id for entry in new} - self.row_of.keys()):
                found = (
                    map(self.corpus.find_user, strangers)
                    if len(strangers) < 1000
                    else positions(pl.Series(strangers), self.corpus.users).tolist()
                )
                self.row_of |= {
                    u: r for u, r in zip(strangers, found, strict=True) if r is not None and r >= 0
                }
            for user, post in dict.fromkeys((entry.user_id, entry.post_id) for entry in new):
                if (row := self.row_of.get(user)) is not None:
                    self._apply(row, post, self.verdicts.of(user, post))
            self._applied += len(new)
            if new:
                self._draw_sample()

    def rank(self) -> None:
        """Bring the order up to date with the verdicts."""
        with self._ranking_lock:
            with self.verdicts.lock:
                applied, labels, posts = self._applied, self.labels, dict(self.post_verdicts)
            if applied != self._ranked and (
                posts or self._ranked > 0 or (labels != self.known).any()
            ):
                self._set_order(self.learner.rank(labels, posts))
            self._ranked = applied

    def unlearned(self) -> int:
        """How many labels the last run did not have."""
        with self.verdicts.lock:
            opinions = [e for d in self.verdicts.decisions.values() for e in d.opinions]
        posts = sum(entry.time > self.data.record["started"] for entry in opinions if entry.post_id)
        changed = (self.labels != self.known) & ((self.labels != UNKNOWN) | self._in_log())
        return int(changed.sum()) + posts

    def fingerprint(self, row: int) -> bytes:
        """The posts that an account has now, for a verdict to remember. It is never empty."""
        return b"".join(map(hash_post, [*self.corpus.post_ids(self.corpus.posts_of(row)), ""]))

    def new_posts(self, row: int, among: np.ndarray) -> np.ndarray:
        """Those `among` an account's posts that came after its last verdict."""
        if not len(among) or not (opinions := self.verdicts.of(self.corpus.users[row]).opinions):
            return among[:0]
        if not (last := opinions[-1]).seen:
            later = self.corpus.posts["created_at"].gather(among) > datetime.fromisoformat(
                last.time
            )
            return among[later.fill_null(False).to_numpy()]
        seen = {last.seen[at : at + 8] for at in range(0, len(last.seen), 8)}
        return among[[hash_post(name) not in seen for name in self.corpus.post_ids(among)]]

    def verdicts_from_queue(self) -> list[Entry]:
        """The first standing verdict on each account that the queue itself offered, by time."""
        with self.verdicts.lock:
            offered = (e for e in self.verdicts.entries if e.source in ("queue", "sample"))
            kept = [e for e in offered if e.id not in self.verdicts.of(e.user_id).undone]
        first: dict[str, Entry] = {}
        return [e for e in kept if e.user_id in self.row_of and first.setdefault(e.user_id, e) is e]

    def estimate(self) -> Estimate | None:
        """For verdicts before this run, its held-out log-odds replace those of an earlier model."""
        entries = self.verdicts_from_queue()
        rows = np.array([self.row_of[entry.user_id] for entry in entries], int)
        since = datetime.fromtimestamp(self.version / 1e9, UTC).isoformat(timespec="microseconds")
        shown = [
            e.score if e.time > since else self.log_odds[r]
            for e, r in zip(entries, rows, strict=True)
        ]
        sampled, kept = (
            np.array([e.source == "sample" for e in entries], bool),
            self.verdict[rows] != UNKNOWN,
        )
        given = np.array(shown, float)[kept], self.verdict[rows][kept], sampled[kept]
        return estimate_remaining(*given, self.ranking.users[self.unreviewed])

    def _in_log(self) -> np.ndarray:
        listed = np.zeros(len(self.verdict), bool)
        listed[list(self.row_of.values())] = True
        return listed

    def _apply(self, row: int, post: str, decision: Decision) -> None:
        if post:
            for at in self.corpus.find_posts(row, post).tolist():
                self.post_verdicts.pop(at, None)
                self.post_verdicts |= {at: _CODES[decision.label]} if decision.label else {}
            return
        self.verdict[row] = _CODES[decision.label]
        self.disputed[row], self.asked[row] = decision.disputed, decision.asked
        posts = self.corpus.posts_of(row)
        harmful = posts[self.corpus.log_odds[posts] >= logit(STARTER_THRESHOLD)]
        self.returned[row] = decision.label == "safe" and len(self.new_posts(row, harmful)) > 0

    def _draw_sample(self) -> None:
        """One in `SAMPLE_EVERY` accounts. Each stays at the head until it has a verdict."""
        entries, waiting = self.verdicts_from_queue(), self.unreviewed
        done = sum(entry.source == "sample" for entry in entries)
        drawn = (self.row_of.get(e.user_id) for e in self.verdicts.entries if e.source == "sample")
        sample = [r for r in dict.fromkeys([*self.sample, *drawn]) if r is not None and waiting[r]]
        waiting[sample] = False
        if (due := (len(entries) + 1) // SAMPLE_EVERY - done - len(sample)) > 0 and waiting.any():
            rows, rng = (
                np.flatnonzero(waiting),
                np.random.default_rng([self.data.settings.seed, done, len(sample)]),
            )
            sample += rows[draw_sample(self.ranking.users[rows], due, rng)].tolist()
        self.sample = sample

    def _set_order(self, ranking: Ranking) -> None:
        """Without any score, the best connected accounts come first."""
        graph, key = self.data.graph, ranking.users
        if graph is not None and np.isnan(self.risk).all():
            key = key + 1e-3 * np.log1p(np.diff(graph.indptr))
        self.ranking, self.order = ranking, np.argsort(-key.astype(np.float32), kind="stable")
