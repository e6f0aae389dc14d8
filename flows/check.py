"""What a dataset holds, how it is read, and what can run on it. Nothing is trained or stored."""

from riskweave.artifacts.outcomes import InputError
from riskweave.flows.engine.stages import Run, fetch, skipped
from riskweave.flows.inputs import Inputs, open_dataset
from riskweave.flows.results import gather_facts
from riskweave.flows.settings import Settings
from riskweave.flows.training import label_folds


def check(dataset: str, settings: Settings) -> dict[str, object]:
    with (run := Run()).active():
        inputs = open_dataset(dataset, settings)
        users, stages = len(fetch(inputs.users())), _obstacles(inputs)
        found = [line for record in run.records for line in record.details]
        return {"users": users, "files": found, "stages": stages, **gather_facts(dataset, settings)}


def _obstacles(i: Inputs) -> dict[str, str]:
    """For each part of a run, why it cannot run, or nothing."""
    edges, objects, groups = (skipped(i.tables[n]) for n in ("edges", "interactions", "groups"))
    text = i.wordless()
    try:
        labels = skipped(i.tables["labels"]) or skipped(label_folds(i))
    except InputError as error:
        labels = str(error)
    return {
        "training and evaluation": labels,
        "text views": text,
        "feature views": skipped(i.features()),
        "relation views": edges,
        "location view": skipped(i.places()),
        "communities": edges if text and objects and groups else "",
        "communities from known groups": groups,
        "hypergraph": objects,
        "influence": edges if text else "",
        "criteria and personality graph": text,
    }
