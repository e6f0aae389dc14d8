"""What looks after datasets, results and the store. Heavy imports wait until one is called."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from riskweave.api import Data, Location
from riskweave.artifacts.files import absolute


def check(data: Data, *, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """How each file is read, which rows are set aside, and why any stage could not run."""
    from riskweave.flows.check import check as check_dataset
    from riskweave.flows.requests import settle_settings
    from riskweave.tasks.ingest.frames import as_path

    with as_path(data) as path:
        dataset = absolute(path)
        return check_dataset(
            str(dataset), settle_settings(dataset, [dict(settings or {})], Path.cwd())
        )


def export(
    out: Location,
    formats: Sequence[str] = ("csv", "gexf", "graphml"),
    *,
    data: Data | None = None,
    labeler: str | None = None,
    value: str = "risky",
    verdicts: Location | None = None,
) -> list[str]:
    """Write a run's results as csv, gexf, graphml or ozone, and list the files.

    `data` is the run's dataset, if that has moved or was given as tables.
    """
    from riskweave.flows.export import export as export_results
    from riskweave.tasks.ingest.frames import as_path

    wanted = [formats] if isinstance(formats, str) else list(formats)
    with nullcontext() if data is None else as_path(data) as path:
        dataset, extra = (str(absolute(given)) if given else None for given in (path, verdicts))
        return export_results(absolute(out), wanted, dataset, labeler, value, extra)


def forget(
    user: str,
    *,
    datasets: Sequence[Location] = (),
    all_datasets: bool = False,
    in_advance: bool = False,
    folders: Sequence[Location] = (),
    dry_run: bool = False,
) -> list[str]:
    """Remove a person from crawls, the store, results, models and later runs.

    If several datasets have this id or name, give `datasets` or `all_datasets`. Someone who is
    in none is an error, unless they are to be left out `in_advance`.
    """
    from riskweave.deployments.forget import forget as forget_user

    def paths(given: Sequence[Location]) -> list[Path]:
        return list(map(absolute, [given] if isinstance(given, str | Path) else given))

    return forget_user(user, paths(datasets), paths(folders), all_datasets, in_advance, dry_run)


def prune(
    *, older_than: str | None = None, max_size: str | None = None, dry_run: bool = False
) -> list[str]:
    """Free stored artifacts that no kept run needs, by age (``30d``) or total size (``10GB``)."""
    from riskweave.deployments.prune import prune as prune_store

    return prune_store(older_than, max_size, dry_run)


def serve(
    folder: Location,
    *,
    port: int = 4200,
    limit: int = 2,
    work_pool: str | None = None,
    say: Callable[[str], None] = print,
) -> None:
    """Serve the datasets defined in `folder`. With `work_pool`, only `say` a prefect.yaml."""
    from riskweave.deployments import serve as serving

    if work_pool:
        say(serving.write_prefect_yaml(absolute(folder), work_pool))
    else:
        serving.serve(absolute(folder), port, limit, say)
