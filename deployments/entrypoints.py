"""The flows that deployments run. Their parameters are the forms in Prefect's UI."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from prefect import Flow, flow, get_run_logger
from pydantic import Field

from riskweave.artifacts import ledger
from riskweave.artifacts.files import locked
from riskweave.artifacts.outcomes import InputError
from riskweave.artifacts.run_record import read_record
from riskweave.deployments.cluster import Cluster
from riskweave.deployments.session import orchestrate
from riskweave.flows.requests import Request, prepare
from riskweave.flows.settings import parse_settings


def _deployable(name: str, job: str, folder: str, purpose: str) -> Flow[..., None]:
    def body(
        dataset: str,
        out: str,
        method: Literal["weave", "huri", "sairus", "immense"] = "weave",
        seed: Annotated[int, Field(ge=0, lt=2**32)] = 0,
        review_budget: Annotated[int, Field(ge=0)] = 0,
        force: list[str] = [],  # noqa: B006
        settings: str = "",
        dask: str = "",
    ) -> None:
        """One of a dataset's jobs.

        Args:
            dataset: The dataset's folder, as an absolute path on the machine that runs this.
            out: The folder for this dataset's results and current model, as an absolute path.
            method: The detector, where one is trained.
            seed: The same seed gives the same results.
            review_budget: Flag this many accounts. With 0, the model's threshold decides.
            force: Stages to run again although cached, with all that depends on them; or all.
            settings: Further settings, written as in riskweave.toml.
            dask: The address of a Dask scheduler. If empty, the run starts its own workers.
        """
        if not (Path(dataset).is_absolute() and Path(out).is_absolute()):
            raise InputError("give dataset and out as absolute paths")
        chosen = {"method": method, "seed": seed, "decision.review_budget": review_budget or None}
        changes = [{"evaluation.methods": [method]}, parse_settings(settings, "settings"), chosen]
        results = Path(out).resolve() / folder
        request = Request(
            job,
            str(Path(dataset).resolve()),
            str(results),
            changes,
            dataset,
            None,
            dask or None,
            force,
        )
        parameters = prepare(request)
        # One dataset's runs take turns, since they share its current model.
        with locked(results.parent), closing(Cluster(request.dask)) as cluster:
            orchestrate(
                request,
                parameters,
                ledger.new_entry(request=asdict(request)),
                cluster,
                lambda record: None,
                shown=True,
            )
        get_run_logger().info("Results: %s", results / "report.html")
        if news := [
            note for note in read_record(results)["notes"] if note.startswith(_WORTH_LOGGING)
        ]:
            get_run_logger().info("; ".join(news))

    body.__name__ = body.__qualname__ = name
    return flow(
        name=f"riskweave-{name.replace('_', '-')}", description=purpose, persist_result=False
    )(body)


# Notes that hold no user's text.
_WORTH_LOGGING = ("since the earlier run", "this model", "this is the first model", "no drift")

full_run = _deployable(
    "full_run",
    "retrain",
    "run",
    "Train, score and report. The model becomes the current one if it is no worse.",
)
score_new_data = _deployable(
    "score_new_data", "rescore", "score", "Score with the current model, and report what changed."
)
evaluate = _deployable(
    "evaluate", "evaluate", "evaluation", "Compare methods and baselines on held-out users."
)
crawl_then_score = _deployable(
    "crawl_then_score", "recrawl", "score", "Fetch what is new, score it, and report what changed."
)
