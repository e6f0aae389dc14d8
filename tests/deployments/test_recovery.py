"""Whatever goes wrong, the next run gives a clean run's scores."""

import errno
import os
import random
import re
import resource
import subprocess
import time

import polars as pl
import psutil
import pytest
from processes import SMALL, alive, eventually, history, unfinished

import riskweave
from riskweave.artifacts.manifest import MANIFEST

pytestmark = pytest.mark.slow
OPTIONS = ["run", "data", *SMALL, "--set", "influence.simulations=200"]
# Python loads this into every process of a run. A file in FAULTS makes the fusion misbehave once.
FAULTS = """
import os, signal, sys
from pathlib import Path

def misbehave(event, arguments):
    if event == "open" and arguments[1] and "/store/objects/" in str(arguments[0]):
        frame = sys._getframe()
        while frame and frame.f_code.co_name != "execute":
            frame = frame.f_back
        if frame and (fault := Path(os.environ["FAULTS"]) / frame.f_locals["self"].name).exists():
            kind = fault.read_text()
            if kind != "lasting":
                fault.unlink()
            if kind == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise ConnectionResetError() if kind == "passing" else ValueError("made to fail")

sys.addaudithook(misbehave)
"""


@pytest.fixture
def is_clean(dataset, tmp_path, home):
    settings = {"folds": 3, "views": ["words", "peers"], "influence.simulations": 200}
    clean = pl.from_pandas(
        riskweave.run(dataset, tmp_path / "clean", settings=settings, direct=True).scores
    )
    return lambda out="out": pl.read_parquet(tmp_path / out / "scores.parquet").equals(clean)


@pytest.fixture
def faults(tmp_path, monkeypatch):
    (folder := tmp_path / "faults").mkdir()
    (folder / "sitecustomize.py").write_text(FAULTS)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    monkeypatch.setenv("FAULTS", str(folder))
    return folder


def test_a_killed_worker_and_a_passing_error_are_outlasted_and_a_failure_resumes(
    command, faults, is_clean, states, home
):
    for name, kind in (("fit_words", "kill"), ("fit_peers", "passing"), ("fusion", "lasting")):
        (faults / name).write_text(kind)
    message = command(*OPTIONS, "--quiet", status=1).stderr
    assert "stage fusion failed: ValueError: made to fail" in message and "Traceback" not in message
    assert [path.name for path in faults.glob("[!_]*") if not path.suffix] == ["fusion"]
    done, repeated = states("completed"), states("cached")
    assert (
        {"fit_words", "fit_peers"} < done
        and states("failed") == {"fusion"}
        and not unfinished(home)
    )

    (faults / "fusion").unlink()
    command("rerun", re.search(r"riskweave rerun ([\w-]+)", message)[1])
    assert is_clean() and "fusion" in states("completed") and states("cached") == done | repeated
    assert done | states("completed") == {
        name for name, state in history(home) if state == "Completed"
    }

    command("rerun", "out", "--stage", "tabulate_evidence")
    assert is_clean() and states("completed") == {
        "tabulate_evidence",
        "list_accounts",
        "gather_report",
    }
    assert home.stat().st_mode & 0o077 == 0


def test_kills_a_full_disk_damage_and_a_rival_run_lose_nothing(
    program, command, is_clean, home, tmp_path
):
    def start(*more, **how):
        return subprocess.Popen(
            [program, *OPTIONS, *more],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            text=True,
            **how,
        )

    rng = random.Random(0)
    for lines in (0, rng.randrange(5, 30), rng.randrange(40, 70)):
        process = start("--verbose")
        [process.stderr.readline() for _ in range(lines)]
        time.sleep(rng.uniform(0, 0.3) if lines else 2)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        assert process.wait() == -9 and children
        eventually(lambda: not alive(children), 30)  # noqa: B023

    rivals = [start("--quiet"), start("--quiet", "--out", "rival")]
    assert [rival.wait(200) for rival in rivals] == [0, 0]
    assert is_clean() and is_clean("rival") and not unfinished(home)
    assert "Crashed" in dict(history(home, "flow_run")).values()

    # A limit on file size fails a write halfway, as a full disk does. The report is beyond it.
    before = {
        path: path.read_bytes()
        for path in (tmp_path / "out").rglob("*.*")
        if path.name not in ("failed.json", MANIFEST)
    }
    limit = resource.RLIMIT_FSIZE, (4_000_000,) * 2
    full = start(
        "--direct", "--quiet", "--seed", "1", preexec_fn=lambda: resource.setrlimit(*limit)
    )
    assert full.wait(100) == 1 and os.strerror(errno.EFBIG) in full.stderr.read()
    assert before == {
        path: path.read_bytes()
        for path in (tmp_path / "out").rglob("*.*")
        if path.name not in ("failed.json", MANIFEST)
    }

    for at, path in enumerate(sorted((home / "store" / "objects").glob("[!.]*"))[::6]):
        path.write_bytes(path.read_bytes()[:-1] + b"!" * (at % 2))
    (tmp_path / "out" / "scores.parquet").unlink()
    command(*OPTIONS)
    assert is_clean() and not unfinished(home)
