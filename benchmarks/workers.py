"""A million users on separately started Dask workers, with a store on S3 and one worker killed."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import polars as pl
from commands import NO_STARTER, Table
from inputs import locate

_BIN = Path(sys.executable).parent
_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def workers(data: Path, work: Path, name: str = "1m") -> Table:
    """The S3 server is moto, on the same machine. Only the larger worker declares its memory."""
    s3, port = _free_port(), _free_port()
    scheduler, keys = f"tcp://127.0.0.1:{port}", ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    shared = os.environ | dict.fromkeys(keys, "test") | {"AWS_EC2_METADATA_DISABLED": "true"}
    shared |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3}", "AWS_DEFAULT_REGION": "us-east-1"}
    with ExitStack() as stack:

        def start(program: str, *arguments: object) -> subprocess.Popen:
            quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
            command = [_BIN / program, *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(command, env=shared, cwd=work, **quiet))
            stack.callback(process.kill)
            return process

        start("moto_server", "-H", "127.0.0.1", "-p", s3)
        start("dask", "scheduler", "--port", port, *_LOCAL)
        worker = "dask", "worker", scheduler, "--nthreads=1", "--no-nanny", "--memory-limit=0"
        start(*worker, *_LOCAL, "--resources", "memory=8e9")
        doomed = start(*worker, *_LOCAL)
        start(*worker, *_LOCAL)
        with httpx.Client(transport=httpx.HTTPTransport(retries=8), trust_env=False) as client:
            client.put(f"{shared['AWS_ENDPOINT_URL']}/bucket").raise_for_status()

        command = [_BIN / "riskweave", "run", locate(name, data, work), NO_STARTER, "--verbose"]
        started, killed = time.perf_counter(), 0.0
        with subprocess.Popen(
            [*command, "--dask", scheduler, "--out", work / "on workers"],
            env=shared | {"RISKWEAVE_STORE": "s3://bucket/store"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as run:
            for line in run.stdout:
                if "score_posts #2" in line and not killed:
                    doomed.kill()
                    killed = time.perf_counter() - started
        seconds = time.perf_counter() - started
    assert run.returncode == 0 and killed, line
    subprocess.run([*command, "--direct", "--out", work / "alone"], check=True, capture_output=True)
    one, other = (
        pl.read_parquet(work / out / "scores.parquet").sort("user_id")["risk"]
        for out in ("on workers", "alone")
    )
    yield ["data", "seconds", "a worker killed after", "largest difference from `--direct`'s risks"]
    yield [name, f"{seconds:.0f}", f"{killed:.0f} s", f"{(one - other).abs().max():.1g}"]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
