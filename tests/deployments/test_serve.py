"""One `riskweave serve`, with its real server, for all these tests."""

import json
import logging
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partialmethod
from pathlib import Path
from types import SimpleNamespace

import httpx
import platforms
import psutil
import pytest
from processes import MARK, QUICK, Api, alive, define, eventually, free_port, unfinished

import riskweave
from riskweave.deployments.forms import Form, taking_turn

pytestmark = pytest.mark.slow
WRONG_COLUMN = 'data.columns.posts.text = "mesage"\n'


def hold(stack, definition):
    """Take a dataset's turn, as a long run would."""
    stack.enter_context(taking_turn(Form("evaluate", "", str(definition))))


@pytest.fixture(scope="module")
def served(program, tmp_path_factory):
    """The ticks of `timed` pile up until `busy` is closed. There is one slot."""
    folder, home = tmp_path_factory.mktemp("served"), tmp_path_factory.mktemp("home")
    define(folder, "forum", 150)
    define(folder, "timed", 100, "schedule.score.every = 10")
    with pytest.MonkeyPatch.context() as patch, ExitStack() as busy:
        patch.setenv("RISKWEAVE_HOME", str(home))
        hold(busy, folder / "timed.toml")
        command = [program, "serve", folder, "--port", str(free_port()), "--limit", "1"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            said = (re.match(r"Open (\S+) .* in (.+)", line) for line in process.stdout)
            address, file = next(filter(None, said)).groups()
            api = Api(f"{address}/api", login := Path(file).read_text())
            yield SimpleNamespace(
                folder=folder,
                address=address,
                login=login,
                api=api,
                busy=busy,
                said=process.stdout,
                process=psutil.Process(process.pid),
                home=home,
            )
        finally:
            children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
    eventually(lambda: not alive(children), 20)
    assert not unfinished(home)
    assert not [
        p for p in (home / "prefect").glob("prefect.db*") if MARK.encode() in p.read_bytes()
    ]


@pytest.fixture
def client(served, monkeypatch):
    """Commands, and Prefect's client in this process, use the served server."""
    from riskweave.deployments.session import connected

    monkeypatch.setenv("PREFECT_API_URL", f"{served.address}/api")
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", served.login)
    with connected(None):
        yield


def test_the_server_admits_only_its_owner(served):
    api = f"{served.address}/api"
    assert httpx.post(f"{api}/deployments/filter").status_code in (401, 403)
    foreign = httpx.post(
        f"{api}/flows/",
        json={"name": "x"},
        auth=tuple(served.login.split(":")),
        headers={"Origin": "http://elsewhere.example"},
    )
    assert foreign.status_code == 403 and "access-control-allow-origin" not in foreign.headers
    with pytest.raises(httpx.HTTPStatusError):
        served.api.start("full-run", "forum", review_budget=-1)


def test_the_ui_starts_a_run_and_retries_it_with_the_mended_file(served, browser):
    api, address, definition = served.api, served.address, served.folder / "forum.toml"
    definition.write_text(f'source = "forum"\n{QUICK}{WRONG_COLUMN}')
    page, asked = browser.new_page(), []
    page.route(
        lambda url: not url.startswith(address),
        lambda route: (asked.append(route.request.url), route.abort()),
    )

    def started():
        page.wait_for_timeout(100)  # the page's requests pass the route only while Playwright runs
        return [run for run in api.runs("forum") if run["parameters"].get("review_budget")]

    page.goto(address)
    page.locator("input[type=password]").fill(served.login)
    page.keyboard.press("Enter")
    page.wait_for_url("**/dashboard*")
    page.goto(f"{address}/v2/deployments/deployment/{api.deployment('full-run', 'forum')}/run")
    page.get_by_text("Flag this many accounts").wait_for()
    page.get_by_role("tab", name="int", exact=True).last.click()
    page.get_by_role("spinbutton").fill("7")
    page.get_by_role("button", name="Submit").click()
    run = api.ended(eventually(started)[0]["id"])
    assert "no column 'mesage'" in run["state"]["message"]

    definition.write_text(f'source = "forum"\n{QUICK}')
    page.goto(f"{address}/v2/runs/flow-run/{run['id']}?tab=Artifacts")
    page.get_by_role("button", name="Open menu").click()
    page.get_by_role("menuitem", name="Retry").click()
    page.get_by_role("button", name="Retry").click()
    eventually(lambda: api.ended(run["id"])["run_count"] == 2)
    assert api.ended(run["id"])["state_type"] == "COMPLETED"
    (out,) = (served.folder / "results" / "forum").glob("one-off/*/run")
    forum = riskweave.Result(out)
    assert len(forum.scores) == 150 and (forum.scores.label == "risky").sum() == 7
    assert "fit_words" in {task["name"] for task in api.tasks("Completed", run["id"])}
    page.reload()
    for text in ("Stages done", "held-out-metrics"):
        page.get_by_text(text).first.wait_for()
    assert not asked


def test_a_bad_label_logs_no_traceback_and_rerun_reads_the_mended_file(served, client, command):
    api, folder = served.api, served.folder
    (folder / "bad.csv").write_text(f"user_id,label\nu1{MARK},risky\nu2{MARK},perhaps\n")
    (folder / "forum.toml").write_text(f'source = "forum"\n{QUICK}labels = "bad.csv"')
    run = api.ended(api.start("score-new-data", "forum"))
    assert run["state_type"] == "FAILED" and "bad.csv" in run["state"]["message"]

    (folder / "forum.toml").write_text(f'source = "forum"\n{QUICK}')
    command("rerun", run["name"])
    assert len(riskweave.Result(folder / "results" / "forum" / "score").scores) == 150
    logs = api.post("/logs/filter", logs={"flow_run_id": {"any_": [run["id"]]}})
    errors = [log["message"] for log in logs if log["level"] > logging.INFO]
    assert 1 <= len(errors) <= 2 and all("bad.csv: line 3" in e and "\n" not in e for e in errors)
    assert "perhaps" not in json.dumps([logs, run])


def test_a_file_being_replaced_is_awaited_and_other_runs_leave_the_results_alone(served):
    api, folder = served.api, served.folder
    define(folder, "added", 110)
    eventually(lambda: api.deployment("score-new-data", "added"))
    whole = (posts := folder / "added" / "posts.parquet").read_bytes()
    posts.write_bytes(whole[:1000])
    first = api.start("score-new-data", "added")
    eventually(lambda: posts.touch() or api.tasks("Failed", first))  # a slow copy
    posts.write_bytes(whole)
    assert api.ended(first)["state_type"] == "COMPLETED"
    model = (out := folder / "results" / "added") / "model" / "model.safetensors"
    trained = model.read_bytes()

    forms = [{"force": ["fusoin"]}, {"dataset": str(folder / "forum")}, {}]
    started = [api.start("score-new-data", "added", **form) for form in forms]
    mistyped, one_off, regular = map(api.ended, started)
    assert "did you mean fusion?" in mistyped["state"]["message"]
    assert not api.post("/task_runs/count", flow_runs={"id": {"any_": [mistyped["id"]]}})
    (apart,) = out.glob("one-off/*/score")
    assert len(riskweave.Result(apart).scores) == 150 and model.read_bytes() == trained
    assert "0 newly flagged, 0 no longer, 0 new" in str(riskweave.Result(out / "score").manifest)
    assert one_off["end_time"] < regular["start_time"] and regular["run_count"] == 1


@pytest.mark.parametrize("end", ["CANCELLED", "CRASHED"])
def test_a_run_starts_in_the_standby_and_can_be_cancelled_or_crash(served, end):
    api = served.api

    def spawned():
        with suppress(psutil.Error):
            return [p for p in served.process.children(True) if "spawn_main" in str(p.cmdline())]

    def performers():
        entries = (json.loads(path.read_text()) for path in served.home.glob("runs/*.json"))
        return {entry.get("flow_run"): entry.get("process") for entry in entries}

    waiting = eventually(lambda: [p for p in spawned() or [] if p.pid not in performers().values()])
    run = api.start("full-run", "forum", force=["all"], seed=1)
    process = psutil.Process(eventually(lambda: performers().get(run)))
    assert process in waiting
    if end == "CANCELLED":
        api.post(f"/flow_runs/{run}/set_state", state={"type": "CANCELLING"})
    else:
        process.kill()
    eventually(lambda: api.client.get(f"/flow_runs/{run}").json()["state_type"] == end)
    eventually(lambda: not alive([process]) and not api.tasks("Running", run))


def test_ticks_merge_while_they_wait_and_a_removed_dataset_goes(served):
    api = served.api
    eventually(lambda: api.runs("timed", "Merged"))
    states = {run["state_name"] for run in api.runs("timed")}
    assert states <= {"Scheduled", "Late", "Merged"}
    first = min(api.runs("timed"), key=lambda run: run["expected_start_time"])

    served.busy.close()
    eventually((served.folder / "results" / "timed" / "score").exists)
    (served.folder / "timed.toml").unlink()
    eventually(lambda: not api.deployment("score-new-data", "timed"))
    assert api.ended(first["id"])["state_type"] == "COMPLETED"
    assert len(riskweave.Result(served.folder / "results" / "timed" / "score").scores) == 100
    assert "timed: no longer served\n" in served.said and api.deployment("full-run", "forum")


def test_a_work_pool_waits_its_turn_crawls_with_a_secret_and_resumes(
    served, client, command, tmp_path
):
    from prefect.blocks.system import Secret
    from prefect.workers.process import ProcessWorker

    api, prefect = served.api, [sys.executable, "-m", "prefect", "--no-prompt"]

    def call(*arguments):
        subprocess.run([*prefect, *arguments], cwd=tmp_path, check=True, timeout=200)

    def work(run):
        retry = {"type": "SCHEDULED", "name": "AwaitingRetry"}
        api.post(f"/flow_runs/{run}/set_state", state=retry, force=True)
        call("worker", "start", "--pool", "pool", "--run-once")
        return api.client.get(f"/flow_runs/{run}").json()["state"]

    with platforms.Platform("x") as world:
        crawl = f'platform = "x"\nkeywords = ["tea"]\nserver = "{world.url}"\nsecret = "x"\n'
        (tmp_path / "tea.toml").write_text(
            f'source = "tea"\n{QUICK}schedule.run.cron = "0 3 29 2 *"\n'
            f"[crawl]\n{crawl}connections = 0"
        )
        (tmp_path / "prefect.yaml").write_text(command("serve", ".", "--work-pool", "pool").stdout)
        Secret(value=platforms.TOKEN).save("x", _sync=True)
        template = ProcessWorker.get_default_base_job_template()
        api.post("/work_pools/", name="pool", type="process", base_job_template=template)
        call("deploy", "--all")
        deployments = api.post("/deployments/filter", deployments={"name": {"any_": ["tea"]}})
        assert sum(len(d["schedules"]) for d in deployments) == 1

        run = api.start("crawl-then-score", "tea")
        with ExitStack() as busy:
            hold(busy, tmp_path / "tea.toml")
            assert work(run)["name"] == "AwaitingDataset" and not world.log
        assert "no labels table" in work(run)["message"]
        (tmp_path / "tea" / "labels.csv").write_text("id,label\n1,1\n2,1\n3,1\n10,0\n11,0\n12,0")
        assert work(run)["type"] == "COMPLETED"
        world.shutdown()
    assert len(riskweave.Result(tmp_path / "results" / "tea" / "score").scores) == 6
    assert "read_posts" in {task["name"] for task in api.tasks("Cached", run)}
    shown = [api.post(f"/{kind}/filter") for kind in ("logs", "artifacts", "flow_runs")]
    assert all(shown) and platforms.TOKEN not in json.dumps([shown, deployments])


def test_requests_at_once_all_succeed_and_every_page_of_history_is_read(
    served, client, monkeypatch
):
    from prefect.client.orchestration import SyncPrefectClient as Client

    from riskweave.deployments.history import close_tasks, delete_runs

    api = served.api
    for read in ("read_task_runs", "read_artifacts"):  # pages of 2 rows, in place of 200
        monkeypatch.setattr(Client, read, partialmethod(getattr(Client, read), limit=2))
    flow = api.post("/flows/", name="long")["id"]
    deployment = api.post("/deployments/", name="long", flow_id=flow)["id"]

    def add(number):
        state = {"type": "RUNNING"}
        api.post("/task_runs/", flow_run_id=run, task_key="t", dynamic_key=str(number), state=state)
        api.post("/artifacts/", flow_run_id=run, type="progress", data=0)

    with ThreadPoolExecutor(4) as threads:
        starts = [f"/deployments/{deployment}/create_flow_run"] * 20
        run, *_ = [started["id"] for started in threads.map(api.post, starts)]
        list(threads.map(add, range(5)))
    close_tasks(run)
    assert not api.tasks("Running", run) and len(api.tasks("Crashed", run)) == 5
    delete_runs([run])
    assert not api.post("/artifacts/count", artifacts={"flow_run_id": {"any_": [run]}})
