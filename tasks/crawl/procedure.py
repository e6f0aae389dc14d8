"""IMMENSE's crawl (section 3): search, the authors' followers, then everyone's recent posts."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from ...artifacts.outcomes import InputError, Noted, RiskweaveError
from ..caching import cached_task
from ..ingest.file_names import split_name
from ..ingest.forgotten import Secrets, load_forgotten
from .budget import Budget, BudgetSpent, describe_budget
from .journal import JOURNAL, Journal, open_journal
from .lists import ListReader
from .platform import CrawlParams, Platform

STEPS = {"search": "posts_per_keyword", "followers": "followers", "posts": "recent_posts"}
"""Each step, and the setting that limits its lists."""
_STOPPED = -1


def begin_crawl(folder: Path, asked: CrawlParams) -> CrawlParams:
    """Settle the settings: what is not asked for is as in the folder's last crawl."""
    if not all(map(find_spec, ("atproto_client", "mastodon", "xdk"))):
        raise InputError("crawling needs an extra: pip install '.[crawl]'")
    if not (folder / JOURNAL).exists():
        if not (asked.platform and asked.keywords):
            raise InputError("a first crawl needs --platform and at least one --keyword")
        for path in folder.iterdir():
            if split_name(path)[0] in ("posts", "edges", "users"):
                raise InputError(f"{path} is not from a crawl: choose another folder")
    with open_journal(folder) as journal:
        before = CrawlParams(**journal.fact("settings", {}))
        params = CrawlParams(**before.model_dump() | asked.model_dump(exclude_unset=True))
        moved = (before.platform, before.server) != (params.platform, params.server)
        if moved and not journal.is_empty():
            raise InputError(f"{folder} holds a crawl of another platform or server")
        finished = journal.fact("finished", True)
        if journal.is_empty() and (finished or moved):
            journal.run("delete from lists")  # nothing that they listed is left, so start afresh
        for step, limit in STEPS.items():
            if getattr(params, limit) > getattr(before, limit):
                journal.reset_lists(step)
        journal.note("settings", params.model_dump(exclude={"budget"}))
        if finished:
            journal.note("round", journal.fact("round", 0) + 1)
            journal.note("finished", False)
    return params


@cached_task
def crawl_plan(params: CrawlParams) -> Noted[int]:
    """Say what the crawl may fetch, and hand its budget to the first step."""
    return Noted(params.budget, [describe_budget(params)])


@cached_task
def crawl_step(
    folder: str,
    step: str,
    params: CrawlParams,
    read_secret: Callable[[str], str],
    secrets: Secrets,
    left: int,
    run_id: str,
) -> Noted[int]:
    """Read one step's lists, and return the budget `left`. `run_id` keeps it from being cached."""
    if left == _STOPPED:
        return Noted(left, [])
    budget, forgotten = Budget(left), load_forgotten(secrets)
    with open_journal(Path(folder)) as journal:
        platform = _connect(params, read_secret, budget, journal)
        reader = ListReader(journal, platform, forgotten, step, getattr(params, STEPS[step]))
        subjects, remarks = _subjects(journal, step, params), []
        try:
            reader.read_all(subjects)
            journal.note("finished", step == "posts")
            left = budget.left
        except BudgetSpent:
            if budget.left == params.budget:
                raise InputError(
                    f"a budget of {params.budget:,} does not cover the smallest page: raise it"
                ) from None
            left = _STOPPED
            remarks.append(
                f"The crawl is NOT complete: it stopped at its budget, after "
                f"{params.budget - budget.left:,} posts and accounts. Run it again to go on, with "
                "a larger --budget to get further."
            )
    summary = (
        f"{step}: {reader.added:,} new from {len(subjects):,} list(s); {len(reader.closed):,} "
        "account(s) private, opted out or deleted"
    )
    return Noted(left, [summary, *_describe_failures(step, reader.failures), *remarks])


def _subjects(journal: Journal, step: str, params: CrawlParams) -> list[tuple[str, str]]:
    """Whose lists a step reads: each keyword or user id, and what the API calls it."""
    if step == "search":
        return [(keyword, keyword) for keyword in dict.fromkeys(params.keywords)]
    return journal.authors() if step == "followers" else [row[:2] for row in journal.kept()]


def _describe_failures(step: str, failures: dict[str, RiskweaveError]) -> list[str]:
    if step == "search":
        return [f"NOT searched in full: {word!r}, as {error}" for word, error in failures.items()]
    # The platform's own words are left out, since they may name the account.
    left_over = f"{step}: {len(failures):,} list(s) NOT read in full; the next crawl tries again"
    return [left_over] if failures else []


def _connect(
    params: CrawlParams, read_secret: Callable[[str], str], budget: Budget, journal: Journal
) -> Platform:
    from .bluesky import Bluesky
    from .mastodon import Mastodon
    from .x import X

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
    platform = kinds[params.platform](params.server, credentials.strip(), budget)
    if isinstance(platform, Mastodon):
        # A crawl keeps the ids that it began with, since labels and verdicts refer to them.
        if journal.is_empty():
            journal.note("domain", platform.fetch_domain())
        platform.domain = journal.fact("domain", "")
    return platform
