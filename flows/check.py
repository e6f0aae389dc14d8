"""What a dataset holds, how it is read, and what can run on it. Nothing is trained or stored."""

from ..artifacts.outcomes import InputError
from ..tasks.caching import Run
from ..tasks.coordination.shares import NO_TIMES
from ..tasks.coordination.times import check_times
from .dataset import Dataset, open_dataset
from .jobs.results import gather_facts
from .settings import Settings
from .training import label_folds


def check(dataset: str, settings: Settings) -> dict[str, object]:
    with (run := Run()).active():
        data = open_dataset(dataset, settings)
        users, stages = len(data.users().result()), _obstacles(data)
        found = [line for record in run.records for line in record.details]
        return {"users": users, "files": found, "stages": stages, **gather_facts(dataset, settings)}


def _obstacles(data: Dataset) -> dict[str, str]:
    """For each part of a run, why it cannot run, or nothing."""
    edges, objects, groups = (data.tables[n].skipped() for n in ("edges", "interactions", "groups"))
    text = data.why_no_text()
    try:
        labels = data.tables["labels"].skipped() or label_folds(data).skipped()
    except InputError as error:
        labels = str(error)
    return {
        "scores without labels": text if data.settings.starter.enabled else "the starter is off",
        "training and evaluation": labels,
        "text views": text,
        "feature views": data.features().skipped(),
        "relation views": edges,
        "location view": data.places().skipped(),
        "communities": edges if text and objects and groups else "",
        "communities from known groups": groups,
        "coordination": _why_no_times(data),
        "hypergraph": objects,
        "influence": edges if text else "",
        "criteria and personality graph": text,
    }


def _why_no_times(data: Dataset) -> str:
    timed = (check_times.submit(data.tables[name]) for name in ("posts", "interactions"))
    return NO_TIMES if all(table.skipped() for table in timed) else ""
