"""What each job writes to its output folder, and the rule that one folder describes one dataset."""

from collections.abc import Iterable
from pathlib import Path

from ...artifacts.hashing import hash_file
from ...artifacts.manifest import check_files, own_files
from ...artifacts.outcomes import InputError
from ...artifacts.run_record import FAILURE_RECORD, RUN_RECORD, fingerprint_data
from ...tasks.ingest.discover import find_sources
from ...tasks.starter.model import MODEL_FILES as STARTER_FILES
from ..settings import Settings


def _tables(names: str) -> list[str]:
    return [f"{name}.parquet" for name in names.split()]


CRAWLS = ("crawl", "recrawl")
CRAWL_TABLES = _tables("users posts edges")
MODEL_FILES = ["model.safetensors", "model.json", "README.md"]
_SCORES = [*_tables("scores post_scores evidence baseline profile"), "scores.csv", "report.html"]
OVERVIEW = "overview.json"
_SCORES += [OVERVIEW]
_CHANGES = _tables("changes gone drift")
_COMMUNITIES = _tables("communities community_summary")
_INFLUENCERS, _REACH = _tables("influencers convergence"), _tables("reach reviews")
_CONTEXT = [
    *_tables("criteria criteria_over_time criteria_posts personality_nodes personality_edges"),
    "personality.graphml",
]
_RINGS = _tables("coordinated_pairs rings ring_posts ring_summary")
_RUN = _SCORES + _RINGS + _COMMUNITIES + _INFLUENCERS + _REACH + _CONTEXT
_RUN += [f"model/{name}" for name in MODEL_FILES]
_EVALUATION = """predictions.parquet metrics.csv metrics_by_fold.csv comparisons.csv errors.csv
label_curve.csv post_metrics.csv tables.tex roc_auc.svg label_curve.svg report.html"""

OUTPUTS = {
    "run": _RUN,
    "score": _SCORES + _CHANGES,
    "evaluate": _EVALUATION.split(),
    "label": ["labels.parquet"],
    "communities": _COMMUNITIES,
    "influence": _INFLUENCERS + _REACH,
    "context": _COMMUNITIES + _INFLUENCERS + _CONTEXT,
    "coordination": _RINGS,
    "crawl": CRAWL_TABLES,
    "train_starter": STARTER_FILES,
    "retrain": _RUN,
    "rescore": _SCORES + _CHANGES,
    "recrawl": _SCORES + _CHANGES,
}
"""Every file that a job may write, besides its record."""

# Models and labels are inputs of later jobs, and stay in a folder when its dataset changes.
_NOT_RESULTS = {"labels.parquet", *CRAWL_TABLES, RUN_RECORD, FAILURE_RECORD}


def is_result(name: str) -> bool:
    return "/" not in name and name not in _NOT_RESULTS


def identify_data(dataset: Path, settings: Settings) -> str:
    """The dataset's fingerprint. It does not cover labels and verdicts, or where the files are."""
    files = find_sources(dataset, settings.data).data_files()
    return fingerprint_data(map(hash_file, files), settings.data.model_dump(mode="json"))


def check_output(job: str, dataset: Path, out: Path, settings: Settings) -> None:
    """Raise InputError if the job would replace a file of the user's, or mix two datasets."""
    check_files(out, [*OUTPUTS[job], RUN_RECORD, FAILURE_RECORD])
    if job in CRAWLS:
        return check_files(dataset, CRAWL_TABLES)
    if job == "train_starter":  # its corpora are no dataset
        return None
    outdated = outdated_results(job, out, identify_data(dataset, settings))
    refuse_inputs(out, [*OUTPUTS[job], *outdated], dataset, settings)


def outdated_results(job: str, out: Path, data: str) -> list[str]:
    """The results of other data that the job supersedes. Any that it does not is an error."""
    own = own_files(out)
    other = [name for name, described in own.items() if described not in ("", data)]

    def is_export(name: str) -> bool:
        table = name.removesuffix(".csv") + ".parquet"
        return name.startswith(("network.", "ozone_", "review_log.")) or table in [
            *own,
            *OUTPUTS[job],
        ]

    if kept := [name for name in other if name not in OUTPUTS[job] and not is_export(name)]:
        raise InputError(
            f"{out} holds results of other data, such as {kept[0]}, which this job would not "
            "replace: choose another output folder, or delete this one"
        )
    return other


def refuse_inputs(out: Path, names: Iterable[str], dataset: Path, settings: Settings) -> None:
    """A file that riskweave wrote is the user's data once they name it as such."""
    inputs = {path.resolve() for path in find_sources(dataset, settings.data).data_files()}
    for name in names:
        if (out / name).resolve() in inputs:
            raise InputError(f"{out / name} is part of the dataset: choose another output folder")
