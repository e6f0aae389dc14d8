"""The app's pages and the API behind them."""

import getpass
import json
import re
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse

from ...artifacts.decisions import Subject
from ...artifacts.outcomes import InputError, RiskweaveError
from ...artifacts.verdict_log import NotSaved
from ...tasks.ingest.logged import account_labels
from ...tasks.report.exports import find_confirmed_accounts, write_safe_csv, write_subject_list
from ...tasks.report.page import SHARED_SCRIPTS
from ...tasks.report.templates import ASSETS, find_plotly, join_scripts, render_template, to_json
from ...tasks.review.tables import tabulate_log
from . import rows
from .access import Access, check_name
from .guard import guard
from .judging import Click, judge
from .lists import Filters, list_accounts, list_posts
from .queue import Queue
from .tallies import describe_progress, describe_team
from .workspace import Unavailable, Workspace

_ASSETS, _COOKIE = Path(__file__).with_name("assets"), "riskweave-session"
_STATUS = {
    rows.NotFound: 404,
    NotSaved: 507,
    Unavailable: 503,
    InputError: 400,
    RiskweaveError: 500,
}
_OWN_SCRIPTS = ["server.js", "posts.js", "progress.js", "team.js"]


def find_workspace(request: Request) -> Workspace:
    return request.app.state.workspace


def find_access(request: Request) -> Access:
    return request.app.state.access


Work = Annotated[Workspace, Depends(find_workspace)]
Allowed = Annotated[Access, Depends(find_access)]


def find_reviewer(request: Request, access: Allowed) -> str:
    """Without sign-ins, whoever has the address says who they are."""
    if not access.needs_sign_in:
        return check_name(unquote(request.headers.get("x-reviewer", "")) or _own_name())
    if name := access.signed_in(request.cookies.get(_COOKIE, "")):
        return name
    raise HTTPException(401, "You are signed out. Reload the page to sign in again.")


def find_queue(workspace: Work) -> Queue:
    return workspace.queue


Reviewer = Annotated[str, Depends(find_reviewer)]
Current = Annotated[Queue, Depends(find_queue)]
pages, api = APIRouter(), APIRouter(prefix="/api", dependencies=[Depends(find_reviewer)])


def build_app(workspace: Workspace, access: Access) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.workspace, app.state.access = workspace, access
    app.middleware("http")(partial(guard, access))
    for router in (pages, api):
        app.include_router(router, prefix=f"/{access.secret}")
    for kind, status in _STATUS.items():
        app.add_exception_handler(kind, partial(_explain, status))
    return app


@pages.get("/")
def page(request: Request, workspace: Work, access: Allowed) -> Response:
    name = access.signed_in(request.cookies.get(_COOKIE, ""))
    if access.needs_sign_in and not name:
        return HTMLResponse(render_template([_ASSETS], "sign_in.html"))
    queue = workspace.queue
    overview = queue.data.overview
    live = {"reviewer": name or _own_name(), "signed_in": bool(name), "version": str(queue.version)}
    live |= {"dated": bool(queue.span), "scored_posts": queue.corpus.scores is not None}
    values = overview | {"data": to_json(overview["data"] | {"live": live}), "live": live}
    values |= {"log": workspace.log.path, "name": workspace.results.dataset.name}
    return HTMLResponse(render_template([_ASSETS], "app.html", map_style=_map_style(), **values))


@pages.get("/app.js")
def script() -> Response:
    paths = [ASSETS / name for name in SHARED_SCRIPTS]
    paths[2:2] = [_ASSETS / _OWN_SCRIPTS[0]]  # the shared scripts ask it for their accounts
    paths += [*(_ASSETS / name for name in _OWN_SCRIPTS[1:]), ASSETS / "start.js"]
    return Response(join_scripts(paths), media_type="text/javascript")


@pages.get("/sign_in.js")
def sign_in_script() -> Response:
    return FileResponse(_ASSETS / "sign_in.js")


@pages.get("/style.css")
def style() -> Response:
    return FileResponse(ASSETS / "style.css")


@pages.get("/plotly.js")
def plotly() -> Response:
    return FileResponse(find_plotly(), headers={"Cache-Control": "private, max-age=3600"})


@pages.post("/sign-in")
def sign_in(
    name: Annotated[str, Body()], password: Annotated[str, Body()], access: Allowed
) -> Response:
    if not (token := access.sign_in(" ".join(name.split()), password)):
        raise HTTPException(401, "The name or the password is wrong.")
    response, secure = JSONResponse({}), access.public.scheme == "https"
    response.set_cookie(
        _COOKIE, token, path=f"/{access.secret}/", secure=secure, httponly=True, samesite="strict"
    )
    return response


@api.post("/sign-out")
def sign_out(request: Request, access: Allowed) -> None:
    access.sign_out(request.cookies.get(_COOKIE, ""))


@api.get("/accounts")
def accounts(
    asked: Annotated[Filters, Query()], queue: Current, work: Work, reviewer: Reviewer
) -> Response:
    return _json(list_accounts(queue, asked, reviewer, work.holds.of_others(reviewer)))


@api.get("/posts")
def posts(
    asked: Annotated[Filters, Query()], queue: Current, work: Work, reviewer: Reviewer
) -> Response:
    return _json(list_posts(queue, asked, reviewer, work.holds.of_others(reviewer)))


@api.get("/account")
def account(
    user: str, queue: Current, work: Work, reviewer: Reviewer, from_queue: bool = False
) -> Response:
    row = rows.find_account(queue, user)
    state = {
        "held_by": _hold(queue, work, reviewer, (user, ""), from_queue),
        "open": bool(queue.open_to(reviewer)[row]),
    }
    return _json(rows.describe_account(queue, row, reviewer) | state)


@api.get("/history")
def history(
    user: str, start: Annotated[int, Query(ge=0)], queue: Current, reviewer: Reviewer
) -> Response:
    return _json(rows.list_history(queue, rows.find_account(queue, user), start, reviewer))


@api.get("/post")
def post(
    user: str, post: str, queue: Current, work: Work, reviewer: Reviewer, hold: bool = True
) -> Response:
    found = rows.describe_post(queue, rows.find_post(queue, user, post), reviewer)
    held_by = _hold(queue, work, reviewer, (user, post), False) if hold else ""
    return _json(
        found
        | {
            "held_by": held_by,
            "open": found["asked"] or not (found["verdict"] or found["disputed"]),
        }
    )


@api.post("/verdicts")
def verdicts(click: Click, queue: Current, work: Work, reviewer: Reviewer) -> Response:
    return _json(judge(queue, work.holds, reviewer, click))


@api.post("/rank")
def rank(queue: Current) -> None:
    """Returns once the order has learned from every verdict so far."""
    queue.rank()


@api.post("/retrain")
def retrain(work: Work) -> Response:
    work.results.make_in_background()
    return _json(work.status())


@api.get("/status")
def status(work: Work, reviewer: Reviewer) -> Response:
    work.holds.renew(reviewer)
    return _json(work.status())


@api.get("/progress")
def progress(queue: Current) -> Response:
    queue.rank()
    return _json(describe_progress(queue))


@api.get("/team")
def team(queue: Current, reviewer: Reviewer) -> Response:
    return _json(describe_team(queue, reviewer))


@api.get("/review_log.csv")
def log_as_csv(queue: Current) -> Response:
    with queue.verdicts.lock:
        return _download(write_safe_csv(tabulate_log(queue.verdicts.decisions)))


@api.get("/ozone_subjects.csv")
def ozone_subjects(queue: Current) -> Response:
    with queue.verdicts.lock:
        confirmed = find_confirmed_accounts(account_labels(queue.verdicts.decisions))
    return _download(write_subject_list(confirmed.value))


def _hold(queue: Queue, work: Workspace, reviewer: str, subject: Subject, from_queue: bool) -> str:
    """Whoever waits for a second opinion does not keep their colleagues away."""
    decision = queue.verdicts.of(*subject)
    if decision.asked and any(entry.reviewer == reviewer for entry in decision.standing()):
        work.holds.release(reviewer)
        return work.holds.of_others(reviewer).get(subject, "")
    return work.holds.take(reviewer, subject, from_queue)


def _json(value: Any) -> Response:
    text = json.dumps(value, separators=(",", ":"), default=lambda number: number.item())
    return Response(text, media_type="application/json")


def _download(content: bytes) -> Response:
    return Response(content, media_type="text/csv", headers={"Content-Disposition": "attachment"})


def _explain(status: int, request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, status)


@cache
def _map_style() -> str:
    """Plotly adds an inline style for maps, which the policy refuses, unless this id is taken."""
    found = re.search(rb'getElementById\("([0-9a-f]{64})"\)', find_plotly().read_bytes())
    return found[1].decode() if found else ""


def _own_name() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:
        return "reviewer"
