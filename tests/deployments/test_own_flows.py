"""What a Prefect user does with the flows, on a server of their own."""

import os
import subprocess
import sys

import pytest
from processes import MARK, Api, define, eventually

import riskweave
from riskweave.deployments.server import Server

pytestmark = pytest.mark.slow

SCRIPT = """
import asyncio
from pathlib import Path

import pytest
from prefect import flow, task
from prefect.deployments import run_deployment
from prefect.runner import Runner
from prefect.task_runners import ProcessPoolTaskRunner

import riskweave
from riskweave.flows.influence import influence
from riskweave.flows.settings import Settings

def choose(k):
    return {"influence": {"k": k, "simulations": 50}}

@task
def fetch():
    return "data"

@task
def count(out):
    return len(riskweave.Result(out).table("influencers"))

@flow
def mine():
    return count(influence(fetch(), "nested", Settings(**choose(4))))

assert influence(Path("data"), "called", choose(3)) == Path("called").resolve()
assert mine() == 4
with pytest.raises(riskweave.RiskweaveError, match="labels.csv: line 2"):
    influence("data", "failed", {"labels": "labels.csv"})
with pytest.raises(riskweave.RiskweaveError, match="thread pool"):
    influence.with_options(task_runner=ProcessPoolTaskRunner(1))("data", "failed")

runner = Runner()
given = {"dataset": "data", "out": "deployed", "settings": choose(5)}
run_deployment(runner.add_flow(influence, "nightly", parameters=given), timeout=0)
asyncio.run(runner.start(run_once=True))
"""


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """The folder in which the script has run, and its server."""
    folder = tmp_path_factory.mktemp("own")
    define(folder, "data", 100)
    (folder / "labels.csv").write_text(f"user_id,label\nu1,maybe{MARK}\n")
    with Server(folder) as server:
        server.wait_until_ready()
        named = server.client_environment | {"RISKWEAVE_HOME": str(folder / "home")}
        script = [sys.executable, "-c", SCRIPT]
        subprocess.run(script, cwd=folder, env=os.environ | named, check=True, timeout=280)
        yield folder, Api(named["PREFECT_API_URL"], named["PREFECT_API_AUTH_STRING"])


def run_into(api, out):
    runs = api.post("/flow_runs/filter", sort="START_TIME_ASC")
    return next(run for run in runs if run["parameters"].get("out") == out)


def inputs_by_task(api, run):
    """For each task, the names of the tasks that each of its parameters came from."""
    tasks = api.post("/task_runs/filter", flow_runs={"id": {"any_": [run]}})
    names = {task["id"]: task["name"] for task in tasks}
    return {
        task["name"]: {
            parameter: {names.get(source["id"]) for source in sources}
            for parameter, sources in task["task_inputs"].items()
            if sources
        }
        for task in tasks
    }


@pytest.mark.parametrize(("out", "k"), [("called", 3), ("nested", 4), ("deployed", 5)])
def test_a_flow_gives_its_results_and_prefect_records_its_graph(used, out, k):
    folder, api = used
    result, run = riskweave.Result(folder / out), run_into(api, out)
    assert len(result.table("influencers")) == k and run["state_name"] == "Completed"
    assert bool(run["deployment_id"]) == (out == "deployed")

    stages = {stage["name"] for stage in result.manifest["stages"]}
    eventually(lambda: inputs_by_task(api, run["id"]).keys() == stages, 20)
    graph = inputs_by_task(api, run["id"])
    assert graph["read_edges"] == {}
    assert list(graph["ris"].values()) == [{"build_cascades"}]
    assert graph["tabulate_influencers"]["seeds"] == {"ris"}
    assert "read_edges" in set().union(*graph["add_ties"].values())
    cached = {task["name"] for task in api.tasks("Cached", run["id"])}
    assert ("build_cascades" in cached) == (out != "called")


def test_inside_a_users_flow_it_is_a_subflow_between_their_tasks(used):
    _, api = used
    inner = run_into(api, "nested")
    outer = api.client.get(f"/task_runs/{inner['parent_task_run_id']}").json()["flow_run_id"]
    nodes = dict(api.client.get(f"/flow_runs/{outer}/graph-v2").json()["nodes"])
    before, after = (
        [n["id"] for n in nodes[inner["id"]][side]] for side in ("parents", "children")
    )
    assert [{nodes[n]["label"].partition("-")[0] for n in side} for side in (before, after)] == [
        {"fetch"},
        {"count"},
    ]


def test_a_failure_is_one_line_without_data(used):
    _, api = used
    run = run_into(api, "failed")
    logs = api.post("/logs/filter", logs={"flow_run_id": {"any_": [run["id"]]}})
    assert run["state_name"] == "Failed" and "line 2" in run["state"]["message"]
    assert logs and MARK not in str([run, logs]) and "Traceback" not in str(logs)
