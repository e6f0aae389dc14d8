"""Labels by rule:  posts ─ starter | keywords | sentiment | similarity ─ cut ─ corrections."""

from pathlib import Path

import numpy as np
import polars as pl

from ..artifacts.outcomes import InputError
from ..tasks.caching import Future
from ..tasks.label.labels import check_target, correct_labels, cut_scores
from ..tasks.label.rules import (
    keyword_share,
    read_lines,
    reference_similarity,
    sentiment_sum,
    starter_risk,
)
from ..tasks.views.starter import score_accounts
from .dataset import Dataset, open_dataset
from .jobs.decorator import flow
from .jobs.perform import Outcome
from .jobs.results import gather_facts
from .settings import DEFAULTS, Settings


@flow
def label(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    params, target = settings.label, Path(out) / "labels.parquet"
    if not (params.rule or params.borderline or params.neighbours):
        raise InputError("name a rule: --keywords FILE, --reference FILE or --rule starter")
    check_target(target)
    data = open_dataset(dataset, settings, labels=not params.rule)
    users = data.users()
    labels = (
        cut_scores.submit(_scores(data), users, params) if params.rule else data.tables["labels"]
    )
    table = correct_labels.submit(labels, data.tables["edges"], users, params).result()
    return Outcome(gather_facts(dataset, settings), {target.name: table})


def _scores(data: Dataset) -> Future[np.ndarray]:
    params, text = data.settings.label, data.settings.text
    if params.rule == "starter":
        return starter_risk.submit(score_accounts(data))
    if params.rule == "keywords":
        keywords = _read(params.keywords, "--keywords", ",;\t")
        return keyword_share.submit(data.tokens(), keywords, data.users(), text)
    if params.rule == "similarity":
        reference = _read(params.reference, "--reference", "")
        return reference_similarity.submit(
            data.user_vectors(), reference, data.word_vectors(), text
        )
    return sentiment_sum.submit(data.tables["posts"], data.tokens(), data.users())


def _read(path: str | None, option: str, separators: str) -> Future[pl.DataFrame]:
    if not path or not Path(path).is_file():
        raise InputError(
            f"this rule needs {option} FILE" + (f", and {path} is no file" if path else "")
        )
    return read_lines.submit(Path(path), separators)
