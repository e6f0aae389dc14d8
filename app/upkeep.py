"""The commands that look after datasets, results and the store, declared as the jobs are."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from ..artifacts.files import absolute
from . import options as shared
from .options import Data, DryRun, Location, Option, Tables, split_arguments

_FORMATS = ["csv", "gexf", "graphml", "ozone", "log"]


def check(
    data: Data,
    *,
    labels: shared.Labels = None,
    verdicts: shared.Verdicts = None,
    geocode: shared.Geocode = None,
    pseudonymise: shared.Pseudonymise = None,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Say how a dataset is read and what can run on it.

    The result has `files`, `users`, `notes`, and in `stages` why each could not run, if so.
    """
    from ..flows.check import check as check_dataset
    from ..flows.jobs.overrides import settle_settings
    from ..tasks.ingest.frames import as_path

    changes = list(map(dict, split_arguments(check, locals())[0]))
    with as_path(data) as path:
        dataset = absolute(path)
        return check_dataset(str(dataset), settle_settings(dataset, changes, Path.cwd()))


def export(
    out: Annotated[Location, Option("a run's output folder")],
    formats: Annotated[
        Sequence[str], Option("by default all but ozone and log", flag="--format", choices=_FORMATS)
    ] = ("csv", "gexf", "graphml"),
    *,
    data: Annotated[
        Tables | None, Option("the run's dataset, if it has moved", metavar="DATA")
    ] = None,
    labeler: Annotated[
        str | None, Option("for ozone: write label records too, from this service", metavar="DID")
    ] = None,
    value: Annotated[str, Option("with --labeler: the label to give")] = "risky",
    verdicts: Annotated[
        Location | None, Option("for ozone: verdicts that are not in the dataset's folder")
    ] = None,
) -> list[str]:
    """Write a run's results for a spreadsheet, Gephi or Ozone.

    Returns the files' paths, then any notes. A run on tables in memory needs them again as `data`.
    """
    from ..flows.export import export as export_results
    from ..tasks.ingest.frames import as_path

    wanted = [formats] if isinstance(formats, str) else list(formats)
    with nullcontext() if data is None else as_path(data) as path:
        dataset, extra = (str(absolute(given)) if given else None for given in (path, verdicts))
        return export_results(absolute(out), wanted, dataset, labeler, value, extra)


def forget(
    user: Annotated[str, Option("an id, a user name or a pseudonym")],
    *,
    datasets: Annotated[
        Sequence[Location],
        Option("forget the user only in this one", flag="--dataset", metavar="DATA"),
    ] = (),
    all_datasets: Annotated[
        bool, Option("in every dataset that has the user", flag="--all")
    ] = False,
    in_advance: Annotated[bool, Option("also if the user is in no dataset yet")] = False,
    folders: Annotated[
        Sequence[Location],
        Option("a crawl or results that were moved or copied", flag="--folder", metavar="DIR"),
    ] = (),
    dry_run: DryRun = False,
) -> list[str]:
    """Remove a person from crawls, results, models and later runs.

    If several datasets have this id or name, give `datasets` or `all_datasets`. Someone who is
    in none is an error, unless they are to be left out `in_advance`.
    """
    from ..deployments.forget import forget as forget_user

    def paths(given: Sequence[Location]) -> list[Path]:
        return list(map(absolute, [given] if isinstance(given, str | Path) else given))

    return forget_user(user, paths(datasets), paths(folders), all_datasets, in_advance, dry_run)


def prune(
    *,
    older_than: Annotated[
        str | None, Option("free what was last used before this, such as 30d", metavar="AGE")
    ] = None,
    max_size: Annotated[
        str | None, Option("free until the store is this small, such as 10GB", metavar="SIZE")
    ] = None,
    dry_run: DryRun = False,
) -> list[str]:
    """Free stored artifacts that no kept run needs."""
    from ..deployments.prune import prune as prune_store

    return prune_store(older_than, max_size, dry_run)


def serve(
    folder: Annotated[Location, Option("a folder with one TOML file per dataset")],
    *,
    port: Annotated[int, Option("the UI's port on this machine")] = 4200,
    limit: Annotated[int, Option("how many runs may overlap")] = 2,
    work_pool: Annotated[str | None, Option("only print a prefect.yaml for this pool")] = None,
    say: Callable[[str], None] = print,
) -> None:
    """Serve datasets in Prefect's UI, with schedules.

    `say` is called with each message, or with the prefect.yaml.
    """
    from ..deployments import serve as serving

    if work_pool:
        say(serving.write_prefect_yaml(absolute(folder), work_pool))
    else:
        serving.serve(absolute(folder), port, limit, say)
