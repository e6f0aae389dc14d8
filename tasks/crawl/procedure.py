"""IMMENSE's crawl (section 3): search, the authors' followers, then everyone's recent posts."""

import os
from collections.abc import Callable
from pathlib import Path

from riskweave.artifacts.outcomes import InputError, Noted
from riskweave.tasks.crawl.journal import JOURNAL, Journal, open_journal
from riskweave.tasks.crawl.platform import CrawlParams, Fetch, Gone, Platform
from riskweave.tasks.ingest.forgotten import Forgotten, Secrets, load_forgotten
from riskweave.tasks.ingest.schema import TABLES
from riskweave.tasks.ingest.streams import split_name

STEPS = ("search", "followers", "posts")
_MOST_EMPTY_PAGES = 20


def begin_crawl(folder: Path, asked: CrawlParams) -> CrawlParams:
    """What is not asked for is as in the folder's last crawl. A crawl that was cut off goes on."""
    if not (folder / JOURNAL).exists():
        if not (asked.platform and asked.keywords):
            raise InputError("a first crawl needs --platform and at least one --keyword")
        for path in folder.iterdir():
            if split_name(path)[0] in TABLES.keys() & {"posts", "edges", "users"}:
                raise InputError(f"{path} is not from a crawl: choose another folder")
    with open_journal(folder) as journal:
        before = journal.fact("settings", {})
        params = CrawlParams(**before | asked.model_dump(exclude_defaults=True))
        fetched = journal.run("select count(*) from people").fetchone()[0]
        if fetched and (before["platform"], before["server"]) != (params.platform, params.server):
            raise InputError(f"{folder} holds a crawl of another platform or server")
        journal.note("settings", params.model_dump())
        if journal.fact("finished", True):
            journal.note("round", journal.fact("round", 0) + 1)
            journal.note("finished", False)
    return params


def crawl_step(
    folder: str,
    step: str,
    params: CrawlParams,
    read_secret: Callable[[str], str],
    secrets: Secrets,
    after: str,
) -> Noted[str]:
    """`after` differs in every run, so this is never cached. It is passed on to the next step."""
    platform, forgotten = _connect(params, read_secret), load_forgotten(secrets)
    with open_journal(Path(folder)) as journal:
        subjects, limit = {
            "search": lambda: (
                [(word, word) for word in params.keywords],
                params.posts_per_keyword,
            ),
            "followers": lambda: (journal.authors(), params.followers),
            "posts": lambda: (
                [(user, key) for user, key, _ in journal.kept()],
                params.recent_posts,
            ),
        }[step]()
        added = passed = 0
        for subject, key in subjects:
            try:
                new, closed = _read_list(
                    journal, step, subject, key, getattr(platform, step), limit, forgotten
                )
            except Gone:
                journal.remove(subject)
                new, closed = 0, 1
            added, passed = added + new, passed + closed
        journal.note("finished", step == STEPS[-1])
    note = (
        f"{step}: {added:,} new from {len(subjects):,} list(s); {passed:,} "
        "private, opted out or deleted"
    )
    return Noted(after, [note])


def _read_list(
    journal: Journal,
    kind: str,
    subject: str,
    key: str,
    fetch: Fetch,
    limit: int,
    forgotten: Forgotten,
) -> tuple[int, int]:
    this = journal.fact("round")
    where = (
        "select round, cursor, count, since, newest, done from lists where kind = ? and subject = ?"
    )
    last, cursor, count, since, newest, done = journal.run(where, [kind, subject]).fetchone() or (
        0,
        *[None] * 5,
    )
    if last != this:
        cursor, count, since, newest, done = None, 0, newest or since, None, False
    added = closed = empty = 0
    while not done and count < limit:
        page = fetch(key, since, cursor, limit - count)
        for entry in page.entries[: limit - count]:
            # A post's mark grows with time. A follower's can only be met again.
            older = kind != "followers" and since and entry.mark.zfill(32) < since.zfill(32)
            if done := bool(entry.mark == since or older):
                break
            count += 1
            reposted = (
                row["target"]
                for table, row in entry.items
                if table == "edges" and row["kind"] == "repost"
            )
            if not entry.person.open or forgotten.has(entry.person.id):
                journal.remove(entry.person.id)
                closed += 1
            elif kind == "followers" or (entry.items and not any(map(forgotten.has, reposted))):
                journal.add(entry, kind == "search", subject if kind == "followers" else None)
                newest, added = newest or entry.mark, added + 1
        empty = 0 if page.entries else empty + 1
        done = done or page.cursor in (None, "", cursor) or empty > _MOST_EMPTY_PAGES
        cursor = page.cursor
        state = [kind, subject, this, None if done else cursor, count, since, newest, done]
        journal.run("replace into lists values (?, ?, ?, ?, ?, ?, ?, ?)", state)
        journal.commit()
    return added, closed


def _connect(params: CrawlParams, read_secret: Callable[[str], str]) -> Platform:
    from riskweave.tasks.crawl.bluesky import Bluesky
    from riskweave.tasks.crawl.mastodon import Mastodon
    from riskweave.tasks.crawl.x import X

    kinds: dict[str | None, type[Bluesky | Mastodon | X]] = {
        "bluesky": Bluesky,
        "mastodon": Mastodon,
        "x": X,
    }
    names = kinds[params.platform].CREDENTIALS
    if not params.secret and not all(map(os.environ.get, names)):
        raise InputError(f"set {' and '.join(names)}, or name a Prefect secret in crawl.secret")
    credentials = (
        read_secret(params.secret)
        if params.secret
        else ":".join(os.environ[n].strip() for n in names)
    )
    return kinds[params.platform](params.server, credentials.strip())
