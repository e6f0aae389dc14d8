"""The jobs from Python. Heavy imports wait until one is called."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

if TYPE_CHECKING:
    import pandas as pd

    from riskweave.flows.engine.stages import Record

Location = str | PathLike[str]
Data = Location | Mapping[str, Any]
"""A folder, a posts file, or pandas, Polars or Arrow tables by name."""


@dataclass(frozen=True)
class Result:
    """The output folder of a job."""

    out: Path

    @property
    def manifest(self) -> dict[str, Any]:
        """run.json: the parameters, each stage's state and time, and the notes."""
        return json.loads((self.out / "run.json").read_bytes())

    @property
    def scores(self) -> "pd.DataFrame":
        return self.table("scores")

    @property
    def metrics(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_csv(self.out / "metrics.csv", converters={"configuration": str})

    @property
    def model(self) -> Path:
        return self.out / "model"

    @property
    def report(self) -> Path:
        return self.out / "report.html"

    def table(self, name: str) -> "pd.DataFrame":
        """Any Parquet file in the folder, such as evidence, communities or influencers."""
        import pandas as pd

        return pd.read_parquet(self.out / f"{name}.parquet")


class Options(TypedDict, total=False):
    """What every job takes."""

    settings: Mapping[str, Any]
    """Overrides the dataset's riskweave.toml, with nested or dotted keys."""
    dask: str | None
    """The address of a running Dask scheduler."""
    direct: bool
    """Run in this process, without Prefect, Dask or cache."""
    force: Sequence[str]
    """Stages to run although they are cached, with all that depends on them."""
    progress: Callable[["Record"], None] | None
    """Called when a stage starts or ends."""


def run(
    data: Data,
    out: Location = "out",
    *,
    method: str | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Every stage that the data allows: scores, communities, influencers, context and a report."""
    return _launch("run", data, out, {"method": method, "seed": seed}, None, **options)


def score(
    data: Data, model: Location, out: Location = "scored", **options: Unpack[Options]
) -> Result:
    """Score users with a saved model. Nothing is trained, and no label is read."""
    return _launch("score", data, out, {}, model, **options)


def evaluate(
    data: Data,
    out: Location = "evaluation",
    *,
    methods: Sequence[str] | None = None,
    baselines: str | None = None,
    protocol: str | None = None,
    test: Location | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    ablate: bool | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Compare methods and baselines on the same held-out users."""
    asked = {
        "methods": [methods] if isinstance(methods, str) else methods,
        "baselines": baselines,
        "protocol": protocol or (test and "transfer"),
        "test": test and str(test),
        "grid": grid,
        "ablate": ablate,
    }
    return _launch("evaluate", data, out, _under("evaluation", asked, seed), None, **options)


def label(
    data: Data,
    out: Location = "labelled",
    *,
    rule: str | None = None,
    keywords: Location | None = None,
    reference: Location | None = None,
    borderline: bool | None = None,
    neighbours: bool | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Make labels by one of the papers' rules. `keywords` and `reference` are text files."""
    asked = {
        "rule": rule or (keywords and "keywords") or (reference and "similarity"),
        "keywords": keywords and str(keywords),
        "reference": reference and str(reference),
        "borderline": borderline,
        "neighbours": neighbours,
    }
    return _launch("label", data, out, _under("label", asked, seed), None, **options)


def communities(
    data: Data,
    out: Location = "communities",
    *,
    method: str | None = None,
    graph: str | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Find communities, or infer the known groups for the other users."""
    asked = _under("communities", {"method": method, "graph": graph}, seed)
    return _launch("communities", data, out, asked, None, **options)


def influence(
    data: Data,
    out: Location = "influence",
    *,
    k: int | None = None,
    method: str | None = None,
    undirected: bool | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Find the `k` accounts that together spread a message furthest."""
    asked = _under("influence", {"k": k, "method": method}, seed) | {
        "cascade.undirected": undirected
    }
    return _launch("influence", data, out, asked, None, **options)


def context(
    data: Data,
    out: Location = "context",
    *,
    criteria: Location | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Rate criteria, and build everyone's social personality graph."""
    asked = _under("context", {"criteria": criteria and str(criteria)}, seed)
    return _launch("context", data, out, asked, None, **options)


def crawl(
    data: Location,
    *,
    platform: str | None = None,
    keywords: Sequence[str] | None = None,
    server: str | None = None,
    budget: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Fill or update the dataset folder `data` from a platform's API, within `budget` items."""
    words = [keywords] if isinstance(keywords, str) else keywords
    asked = {"platform": platform, "keywords": words, "server": server, "budget": budget}
    return _launch("crawl", data, data, _under("crawl", asked, None), None, **options)


def rerun(
    run: Location,
    stages: Sequence[str] = (),
    *,
    dask: str | None = None,
    progress: Callable[["Record"], None] | None = None,
) -> Result:
    """Repeat a run, named by its id or output folder. What is cached stays so, except `stages`."""
    from riskweave.deployments.launch import relaunch

    return Result(relaunch(str(run), stages, dask, progress=progress))


def demo(
    out: Location = "out",
    *,
    users: int = 2000,
    method: str | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> Result:
    """Generate a synthetic network in ``out/data`` and `run` on it."""
    from riskweave.artifacts.manifest import check_files
    from riskweave.artifacts.run_record import RUN_RECORD
    from riskweave.flows.outputs import OUTPUTS
    from riskweave.tasks.ingest.synthetic import write_network

    check_files(Path(out).expanduser(), [*OUTPUTS["run"], RUN_RECORD])
    data = write_network(Path(out).expanduser() / "data", users, seed)
    return run(data, out, method=method, seed=seed, **options)


def _under(group: str, asked: Mapping[str, Any], seed: int | None) -> dict[str, Any]:
    return {f"{group}.{key}": value for key, value in asked.items()} | {"seed": seed}


def _launch(
    job: str,
    data: Data,
    out: Location,
    changes: Mapping[str, Any],
    model: Location | None,
    settings: Mapping[str, Any] | None = None,
    **how: Any,
) -> Result:
    from riskweave.deployments.launch import launch

    return Result(launch(job, data, out, [settings or {}, changes], model, **how))
