import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest
from processes import SMALL, eventually, free_port, listens

import riskweave
from riskweave.deployments.cluster import Cluster

pytestmark = pytest.mark.slow
BIN = Path(sys.executable).parent


@pytest.fixture
def start():
    """Starts a service, and waits until it listens on `port`."""
    with ExitStack() as stack:

        def start(*command, port=None, **how):
            process = subprocess.Popen(
                list(map(str, command)), stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **how
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            eventually(lambda: port is None or listens(port))

        yield start


@pytest.fixture
def postgres():
    if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin"))):
        pytest.skip("PostgreSQL is not installed")
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, "nobody")
        port = free_port()

        def call(name, *arguments):
            return subprocess.run(
                [found[-1] / name, *arguments],
                cwd=folder,
                check=True,
                stdout=subprocess.PIPE,
                text=True,
                **user,
            ).stdout

        call("initdb", "-D", "db", "-U", "prefect", "-A", "trust", "-E", "UTF8", "--no-sync")
        call("pg_ctl", "-D", "db", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F", "start")
        try:
            url = f"//prefect@127.0.0.1:{port}/postgres"
            yield (
                f"postgresql+asyncpg:{url}",
                lambda query: call("psql", f"postgresql:{url}", "-Atc", query),
            )
        finally:
            call("pg_ctl", "-D", "db", "-m", "immediate", "stop")


@pytest.mark.parametrize("declared", [{}, {"memory": 5e9}])
def test_a_large_task_goes_to_a_worker_that_declares_its_memory(declared):
    from distributed import LocalCluster, get_worker

    how = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "threads_per_worker": 1}
    with LocalCluster(n_workers=3, dashboard_address="127.0.0.1:0", **how) as local:
        local.worker_spec["large"] = {
            **local.new_spec,
            "options": local.new_spec["options"] | {"resources": declared},
        }
        local.scale(4)

        def claimed():
            (task,) = (worker := get_worker()).state.executing
            return worker.name, task.resource_restrictions

        with closing(Cluster(local.scheduler_address)) as cluster:
            cluster._connected().wait_for_workers(4)
            found = [cluster.run("task", claimed, size) for size in (10**6, 25 * 10**7, 10**10)]
    assert not found[0][1]
    if declared:
        assert found[1:] == [("large", {"memory": 4e9}), ("large", {"memory": 5e9})]
    else:
        assert not found[1][1] and not found[2][1]


def test_own_workers_an_s3_store_and_postgres_give_a_local_runs_metrics(
    start, postgres, command, dataset, home, states, tmp_path
):
    s3, dask = free_port(), free_port()
    shared = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
    }
    shared |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    start(
        BIN / "dask",
        "scheduler",
        "--host",
        "127.0.0.1",
        "--port",
        dask,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    )
    for name in "ab":
        (own := tmp_path / name).mkdir()
        alone = (
            os.environ | shared | {"RISKWEAVE_HOME": str(own / "home"), "PREFECT_HOME": str(own)}
        )
        options = [
            "--nthreads",
            1,
            "--no-nanny",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        start(BIN / "dask", "worker", f"tcp://127.0.0.1:{dask}", *options, env=alone, cwd=own)
    start(BIN / "moto_server", "-H", "127.0.0.1", "-p", s3, port=s3)
    httpx.put(f"{shared['AWS_ENDPOINT_URL']}/bucket").raise_for_status()
    eventually(lambda: listens(dask))

    shared |= {
        "RISKWEAVE_STORE": "s3://bucket/store",
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": postgres[0],
    }
    options = [*SMALL, "--set", "part_mb=0.09", "--method", "weave", "--baselines", "none"]
    command("evaluate", "data", *options, "--dask", f"tcp://127.0.0.1:{dask}", **shared)
    settings = {"folds": 3, "views": ["words", "peers"], "part_mb": 0.09}
    local = riskweave.evaluate(
        dataset,
        tmp_path / "local",
        methods="weave",
        baselines="none",
        settings=settings,
        direct=True,
    )
    assert riskweave.Result(tmp_path / "evaluation").metrics.equals(local.metrics)
    assert {"score_words #3", "tokenise_part #4"} <= states("completed", "evaluation")
    assert not list(tmp_path.rglob("store")) and not (home / "prefect" / "prefect.db").exists()
    assert int(postgres[1]("select count(*) from task_run where state_name = 'Completed'")) > 10

    shutil.rmtree(tmp_path / "evaluation")
    assert "; 0.0 MB stay" in command("prune", "--max-size", "0", **shared).stdout
    command("forget", "synthetic-001", **shared)
    assert int(postgres[1]("select count(*) from task_run")) == 0
