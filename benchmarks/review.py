"""The review app beside ASReview, and its speed on a million users."""

import os
import re
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import polars as pl
from inputs import locate
from starter import SETS

from riskweave.app.review.judging import Click, judge
from riskweave.app.review.lists import Filters, list_accounts
from riskweave.app.review.results import Results
from riskweave.app.review.workspace import Workspace

_SEEDS, _BATCH, _RECALL = 3, 10, 0.8


def reviewing(data: Path, work: Path):
    yield [
        "safe accounts opened",
        "riskweave",
        "ASReview",
        "ratio",
        "intervals that cover",
        "found, by the interval at the end",
    ]
    for name in SETS:
        labels = pl.read_parquet(data / name / "labels.parquet")
        truth = dict(zip(labels["user_id"], labels["label"] == "risky", strict=True))
        posts = pl.read_parquet(data / name / "posts.parquet").join(labels, "user_id", "semi")
        ours = [
            _follow_queue(posts, truth, work / f"{name}-{seed}", seed) for seed in range(_SEEDS)
        ]
        theirs = np.mean([_follow_asreview(posts, truth, seed) for seed in range(_SEEDS)])
        opened, covered, bounds = zip(*ours, strict=True)
        low, high = np.mean(bounds, axis=0)
        figures = f"{np.mean(opened):.0f}", f"{theirs:.0f}", f"{np.mean(opened) / theirs:.2f}"
        yield [name, *figures, f"{np.concatenate(covered).mean():.0%}", f"{low:.0%} to {high:.0%}"]


def _follow_queue(posts: pl.DataFrame, truth: dict, folder: Path, seed: int):
    """Through the app's own queue and log, without its full retraining."""
    folder.mkdir()
    posts.write_parquet(folder / "posts.parquet")
    results = Results(folder / "posts.parquet", folder / "out", [{"seed": seed}])
    results.make(None)
    with closing(Workspace(results)) as workspace:
        queue, holds = workspace.queue, workspace.holds
    verdicts, covered, total = [], [], sum(truth[user] for user in queue.corpus.users)
    while sum(verdicts) < _RECALL * total:
        user = list_accounts(queue, Filters(limit=1), "one", {})["rows"][0]["user_id"]
        holds.take("one", (user, ""), from_queue=True)
        judge(
            queue,
            holds,
            "one",
            Click(subjects=[(user, "")], label="risky" if truth[user] else "safe"),
        )
        verdicts.append(truth[user])
        if len(verdicts) % _BATCH == 0:
            queue.rank()
        if len(verdicts) % 50 == 0 and (estimate := queue.estimate()):
            covered.append(estimate.low <= total - sum(verdicts) <= estimate.high)
    found, estimate = sum(verdicts), queue.estimate()
    return (
        len(verdicts) - found,
        covered,
        [found / (found + n) for n in (estimate.high, estimate.low)],
    )


def _follow_asreview(posts: pl.DataFrame, truth: dict, seed: int) -> int:
    """Its default model, which starts from random accounts until it has one of each kind."""
    from asreview import ActiveLearningCycle
    from asreview.models.models import get_ai_config

    cycle = ActiveLearningCycle.from_meta(get_ai_config()["value"])
    texts = posts.group_by("user_id", maintain_order=True).agg(pl.col("text").str.join(" "))
    x = cycle.transform(pd.DataFrame({"title": "", "abstract": texts["text"].to_list()}))
    y = np.array([truth[user] for user in texts["user_id"]], int)
    left, seen = np.random.default_rng(seed).permutation(len(y)), []
    while y[seen].sum() < _RECALL * y.sum():
        if len(set(y[seen])) == 2 and (len(seen) < _BATCH or len(seen) % _BATCH == 0):
            cycle.fit(x[seen], y[seen])
            left = left[cycle.rank(x[left])]
        seen, left = [*seen, left[0]], left[1:]
    return len(seen) - y[seen].sum()


def review_speed(data: Path, work: Path):
    (folder := work / "unlabelled").mkdir(exist_ok=True)
    for name in ("posts.parquet", "edges.parquet"):
        if not (folder / name).exists():
            os.link(locate("1m", data, work) / name, folder / name)
    (folder / "riskweave.toml").write_text("starter.harmless_below = 1  # the fast model alone")
    given = [folder, "--out", work / "reviewed", "--quiet"]
    subprocess.run(
        [sys.executable, "-m", "riskweave", "run", *given], check=True, stdout=subprocess.DEVNULL
    )
    command, started = (
        [sys.executable, "-m", "riskweave", "review", *given, "--no-browser"],
        time.perf_counter(),
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(
                found[0] for line in server.stdout if (found := re.search(r"http\S+", line))
            )
            app = httpx.Client(base_url=address, timeout=120, trust_env=False)
            app.get("api/accounts").raise_for_status()
            yield ["on a million users", "milliseconds, median", "slowest of five"]
            yield [
                "from the command to the first queue",
                f"{1000 * (time.perf_counter() - started):,.0f}",
                "",
            ]
            time.sleep(20)  # it prepares its search and its learner meanwhile
            yield from _time_requests(app)
        finally:
            server.terminate()


def _time_requests(app: httpx.Client):
    posts = app.get("api/posts", params={"limit": 500}).json()["rows"]
    subjects = [{"user": post["user_id"], "post": post["post_id"]} for post in posts[:5]]
    app.post(
        "api/verdicts", json={"subjects": [[p["user_id"], ""] for p in posts[5:]], "label": "risky"}
    )
    words = ["idiot", "the", "club17", "see you", "synthetic-0004711"]
    requests = {
        "the queue of accounts": [("accounts", {})] * 5,
        "filtered by harm and time": [("accounts", {"harm": "spam", "since": "2024-03-01"})] * 5,
        "the queue of posts": [("posts", {})] * 5,
        "an account": [("account", subject) for subject in subjects],
        "a post in its thread": [("post", subject) for subject in subjects],
        "a search": [("accounts", {"q": word, "show": "all"}) for word in words],
        "more like this": [("posts", {"like": s["post"], "by": s["user"]}) for s in subjects],
        "progress": [("progress", {})] * 5,
        "a verdict and the new ranking, after 500 others": [(None, s) for s in subjects],
    }
    app.post("api/rank")
    for name, calls in requests.items():
        times = []
        for path, params in calls:
            started = time.perf_counter()
            if not path:
                app.post("api/verdicts", json={"subjects": [[params["user"], ""]], "label": "safe"})
            (
                app.get(f"api/{path}", params=params) if path else app.post("api/rank")
            ).raise_for_status()
            times.append(1000 * (time.perf_counter() - started))
        yield [name, f"{np.median(times):,.0f}", f"{max(times):,.0f}"]
