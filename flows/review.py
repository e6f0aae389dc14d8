"""What the review app works on: a run's results, and the dataset's tables from the cache."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from scipy import sparse

from ..artifacts.home import home_folder
from ..artifacts.locks import locked
from ..artifacts.run_record import read_record
from ..artifacts.store import Store
from ..tasks.caching import Future, Run
from ..tasks.caching.replay import ReadThrough
from ..tasks.numerics.threads import map_threads
from ..tasks.review.corpus import NO_POSTS, Corpus
from ..tasks.starter.posts import list_marked_words, weigh_words
from .dataset import Dataset
from .ingest import join_parts, list_logs, read_parts
from .jobs.outputs import OVERVIEW
from .settings import Settings

_RESULTS = "scores evidence communities influencers reach changes criteria criteria_posts rings"


@dataclass
class ReviewData:
    settings: Settings
    record: dict[str, Any]
    overview: dict[str, Any]
    results: dict[str, pl.DataFrame]
    corpus: Corpus
    profiles: pl.DataFrame | None
    graph: sparse.csr_array | None
    marked_words: dict[str, float]
    labels: pl.DataFrame | None
    """The dataset's own, without any verdict that has a time."""
    verdicts: list[pl.DataFrame]
    """Those of verdict files and other logs."""


def load_review(
    dataset: Path, out: Path, settings: Settings, log: Path, direct: bool
) -> ReviewData:
    """`log` is the app's own, which it reads by itself."""
    with locked(out, shared=True):
        record, overview = read_record(out), json.loads((out / OVERVIEW).read_bytes())
        names = [name for name in _RESULTS.split() if f"{name}.parquet" in record["files"]]
        results = {name: _read_result(out / f"{name}.parquet") for name in names}
    with (
        locked(home_folder(), shared=True),
        (Run() if direct else ReadThrough(Store.chosen())).active(),
    ):
        others = [path for path in list_logs(dataset, settings) if path != log]
        parts = read_parts(dataset, settings, True, others)
        files = [parts.pop(name) for name in ("verdicts", "logged_verdicts") if name in parts]
        data = Dataset(join_parts(parts, settings, True), settings, path=str(dataset))
        wanted: list[Future[Any]] = [
            data.users(),
            data.tables["posts"],
            data.post_scores(),
            data.tables["users"],
            data.ties(),
            data.tables["labels"],
            *files,
        ]
        for part in data.parts or [data]:
            tokens = part.tokens()
            weights = weigh_words.submit(tokens, *part.starter())
            wanted.append(list_marked_words.submit(tokens, weights, settings.text))
        values: list[Any] = map_threads(lambda f: None if f.skipped() else f.result(), wanted)
    users, posts, scores, profiles, graph, labels, *rest = values
    verdicts = [rows for rows in rest[: len(files)] if rows is not None]
    words = {w: z for rows in rest[len(files) :] if rows is not None for w, z in rows.iter_rows()}
    undated = [rows.filter(pl.col("reviewed_at").is_null()) for rows in verdicts]
    own = [rows for rows in (labels, *undated) if rows is not None]
    return ReviewData(
        settings,
        record,
        overview,
        results,
        Corpus(users, NO_POSTS if posts is None else posts, scores),
        profiles,
        graph,
        words,
        pl.concat(own, how="diagonal") if own else None,
        [rows.drop_nulls("reviewed_at") for rows in verdicts],
    )


def _read_result(path: Path) -> pl.DataFrame:
    """The app has the posts themselves, so it needs no quotations of them."""
    table = pl.scan_parquet(path, glob=False)
    return (table.drop("posts", strict=False) if path.stem == "evidence" else table).collect()
