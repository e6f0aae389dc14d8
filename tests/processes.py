"""Watching real processes and Prefect servers."""

import socket
import time
from contextlib import closing, suppress
from sqlite3 import connect

import httpx
import polars as pl
import psutil

from riskweave.tasks.ingest.synthetic import generate_network

SMALL = ["--set=starter.enabled=false", "--folds", "3", "--set", "views=['words', 'peers']"]
QUICK = """starter.enabled = false
folds = 3
views = ["words"]
influence.simulations = 100
word2vec.epochs = 1
"""
MARK = "-private"


def define(folder, name, users, more=""):
    """A small dataset whose every id ends in `MARK`, and its definition."""
    tables = generate_network(users, seed=users)
    (folder / name).mkdir(parents=True, exist_ok=True)
    for table in ("posts", "edges", "labels"):
        marked = tables[table].with_columns(pl.col("^(user_id|source|target)$") + MARK)
        marked.write_parquet(folder / name / f"{table}.parquet")
    (folder / f"{name}.toml").write_text(f'source = "{name}"\n{QUICK}{more}')


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return result


def alive(processes):
    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if running(process)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True


def history(home, table="task_run"):
    with closing(connect(home / "prefect" / "prefect.db")) as database:
        return database.execute(f"select name, state_name from {table}").fetchall()


def unfinished(home):
    return [
        row for row in history(home) + history(home, "flow_run") if row[1] in ("Running", "Pending")
    ]


class Api:
    def __init__(self, url, login):
        self.client = httpx.Client(base_url=url, auth=tuple(login.split(":")), timeout=30)
        token = self.client.get("/csrf-token", params={"client": "test"}).json()["token"]
        self.client.headers.update({"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": "test"})

    def post(self, path, **body):
        return self.client.post(path, json=body).raise_for_status().json()

    def tasks(self, state, run=None):
        within = {"flow_runs": {"id": {"any_": [run]}}} if run else {}
        return self.post(
            "/task_runs/filter", task_runs={"state": {"name": {"any_": [state]}}}, **within
        )

    def runs(self, dataset, *states):
        named = {"flow_runs": {"state": {"name": {"any_": states}}}} if states else {}
        return self.post("/flow_runs/filter", deployments={"name": {"any_": [dataset]}}, **named)

    def deployment(self, flow, dataset):
        """Its id, or None."""
        return self.client.get(f"/deployments/name/riskweave-{flow}/{dataset}").json().get("id")

    def start(self, flow, dataset, /, **parameters):
        path = f"/deployments/{self.deployment(flow, dataset)}/create_flow_run"
        return self.post(path, parameters=parameters)["id"]

    def ended(self, run):
        def end():
            found = self.client.get(f"/flow_runs/{run}").json()
            return found["state_type"] in ("COMPLETED", "FAILED", "CRASHED") and found

        return eventually(end, 200)
