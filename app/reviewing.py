"""The commands of the review app, declared as the jobs are."""

import secrets
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from ..artifacts.files import absolute
from ..artifacts.outcomes import InputError
from . import options as shared
from .options import Location, Option, Out, split_arguments

Files = Annotated[Location, Option("a folder of tables or exports, or one file")]


def review(
    data: Files,
    out: Out = "out",
    *,
    port: Annotated[int | None, Option("by default 8642, or any free one")] = None,
    host: Annotated[str, Option("any other needs sign-ins", metavar="HOST")] = "127.0.0.1",
    public_url: Annotated[
        str | None, Option("the address of your TLS proxy", metavar="URL")
    ] = None,
    browser: Annotated[
        bool | None, Option("only print the address", flag="--no-browser", const=False)
    ] = None,
    labels: shared.Labels = None,
    language: shared.Language = None,
    pseudonymise: shared.Pseudonymise = None,
    settings: Mapping[str, Any] | None = None,
    dask: shared.Dask = None,
    direct: Annotated[bool, Option("run in one process, without Prefect, Dask or cache")] = False,
    progress: shared.Progress = None,
    say: Callable[[str], None] = print,
) -> None:
    """Review accounts and posts in an app that learns from each verdict.

    It runs what is missing, and serves until it is interrupted. `say` is called with the address.
    """
    changes = split_arguments(review, locals())[0]

    from .review.access import Access
    from .review.command import serve_review
    from .review.results import Results

    access = Access(absolute(data), host, public_url)
    results = Results(absolute(data), absolute(out), changes, {"direct": direct, "dask": dask})
    serve_review(results, access, port, browser is not False, progress, say)


def reviewer(
    data: Files,
    name: Annotated[str, Option("the name under which their verdicts are kept")],
    *,
    remove: Annotated[bool, Option("end their access; their verdicts stay")] = False,
) -> list[str]:
    """Give a reviewer a new password for a dataset's review app.

    Once a dataset has a reviewer, everyone must sign in.
    """
    from .review.access import SignIns, check_name

    if not (dataset := absolute(data)).exists():
        raise InputError(f"{dataset} does not exist")
    password = None if remove else secrets.token_urlsafe(12)
    SignIns(dataset).set(name := check_name(name), password)
    return [f"{name} can no longer sign in." if remove else f"The password of {name} is {password}"]
