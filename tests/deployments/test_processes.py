"""Real servers and workers, all on loopback and all started here."""

import signal
import socket
import ssl
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest
from distributed import LocalCluster
from processes import SMALL, Api, alive, eventually, history, unfinished

from riskweave.deployments.server import Server

pytestmark = pytest.mark.slow


def greeting(port, tls):
    keyless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    keyless.check_hostname, keyless.verify_mode = False, ssl.CERT_NONE
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1) as link:
        return (keyless.wrap_socket(link) if tls else link).recv(8)
    return b""


@pytest.fixture
def busy(program, dataset, tmp_path, home):
    """A command in the middle of a stage that would never end, and all its processes."""
    endless = [
        "--verbose",
        "--method",
        "huri",
        "--set",
        "word2vec.epochs=1000000",
        "--set",
        "aspects=C",
    ]
    process = subprocess.Popen(
        [program, "run", dataset, *endless], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    )
    try:
        next(line for line in process.stderr if "running  learn_word2vec" in line)
        parent = psutil.Process(process.pid)

        def workers_are_linked():
            return sum(len(child.net_connections()) > 3 for child in parent.children(True)) >= 3

        eventually(workers_are_linked)
        yield process, parent.children(recursive=True)
    finally:
        process.kill()
        process.wait()


@pytest.mark.smoke
def test_only_loopback_is_used_strangers_are_refused_and_ctrl_c_stops_all(busy, home):
    process, children = busy
    links = {c: c.net_connections() for c in [psutil.Process(process.pid), *children]}
    ends = {
        end.ip for own in links.values() for link in own for end in (link.laddr, link.raddr) if end
    }
    assert ends == {"127.0.0.1"}

    def ports(module):
        (owner,) = (child for child in children if child.cmdline()[-1].endswith(module))
        return [link.laddr.port for link in links[owner] if link.status == psutil.CONN_LISTEN]

    api = f"http://127.0.0.1:{ports('server')[0]}/api"
    answer = httpx.get(f"{api}/admin/settings", headers={"Origin": "http://elsewhere.example"})
    assert answer.status_code == 401 and "access-control-allow-origin" not in answer.headers
    assert httpx.post(f"{api}/flow_runs/filter").status_code in (401, 403)
    assert len(ports("cluster")) > 1
    for port in ports("cluster"):
        # Dask greets whoever may talk to it. Its status port has no pages.
        assert greeting(port, tls=False) == greeting(port, tls=True) == b""
        with suppress(httpx.TransportError):
            assert httpx.get(f"http://127.0.0.1:{port}/json/identity.json").status_code == 404

    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "Traceback" not in errors
    eventually(lambda: not alive(children), 5)
    assert ("learn_word2vec", "Crashed") in history(home) and not unfinished(home)


def test_the_users_own_server_and_scheduler_are_used(command, dataset, states, tmp_path):
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with Server(tmp_path) as server, cluster:
        server.wait_until_ready()
        assert greeting(cluster.scheduler.port, tls=False)
        named = server.client_environment | {"RISKWEAVE_HOME": str(tmp_path / "home")}
        options = ["data", *SMALL, "--method", "weave", "--baselines", "none"]
        command("evaluate", *options, "--dask", cluster.scheduler_address, **named)
        ran = states("completed", "evaluation")
        assert (
            cluster.scheduler.n_tasks
            == len([n for n in ran if n.startswith(("fit", "predict"))])
            == 5
        )
        command("evaluate", *options, **named)

        api = Api(named["PREFECT_API_URL"], named["PREFECT_API_AUTH_STRING"])
        assert not states("completed", "evaluation")
        eventually(lambda: {task["name"] for task in api.tasks("Cached")} >= ran)
        fit = next(task for task in api.tasks("Completed") if task["name"] == "fit_words")
        assert {name for name, inputs in fit["task_inputs"].items() if inputs} == {
            "inputs",
            "folds",
        }
        assert "ranking" in {table["key"] for table in api.post("/artifacts/filter")}
    failed = command("run", "data", status=2, **named)
    assert "does not answer" in failed.stderr and "Traceback" not in failed.stderr
