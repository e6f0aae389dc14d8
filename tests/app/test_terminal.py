import json
import os
import pty
import re
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import polars as pl
import pytest

import riskweave
from riskweave.app.progress import StageCount

HOSTILE = "\x1b]0;x\x07<img src=x>\x9b2J"
INFLUENCE = ["influence", "edges.csv", "--method", "degree", "-k", "2", "--direct"]


@pytest.fixture
def star(tmp_path):
    edges = pl.DataFrame({"source": list("abcde"), "target": HOSTILE})
    edges.write_csv(tmp_path / "edges.csv")


def test_a_terminal_gets_a_bar_and_no_escape_sequence_of_a_users(program, star, tmp_path):
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [program, *INFLUENCE],
        cwd=tmp_path,
        stdout=terminal,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "100"},
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as stream:
        while chunk := stream.read(4096):
            shown += chunk
    text = shown.decode()
    assert process.wait() == 0 and re.search(r"[1-9]\d* stages done", text)
    assert "completed" not in text and repr(HOSTILE)[1:-1] in text
    assert "\x1b]" not in text and "\x9b" not in text


def test_piped_json_is_one_object_that_python_and_a_notebook_show_too(command, star, tmp_path):
    done = command(*INFLUENCE, "--json")
    summary, result = json.loads(done.stdout), riskweave.Result(tmp_path / "influence")
    assert done.stderr == "" and done.stdout.rstrip().isprintable()
    assert summary == {"command": "influence", **result.summary}
    assert summary["influencers"][0]["user_id"] == HOSTILE
    assert sum(summary["stages"].values()) == len(result.manifest["stages"])
    page = result._repr_html_()
    assert "&lt;img src=x&gt;" in page and "<img" not in page

    exported = json.loads(command("export", "influence", "--format", "csv", "--json").stdout)
    assert str(result.out / "influencers.csv") in exported["lines"]
    assert json.loads(command("check", "edges.csv", "--json").stdout)["users"] == 6
    failed = json.loads(command("prune", "--max-size", "big", "--json", status=2).stdout)
    assert failed["state"] == "failed" and "like 10GB" in failed["error"]


@pytest.mark.parametrize(
    ("calls", "shown"),
    [
        ("a:running a:completed b:cached c:running", "2 stages done  c"),
        ("a:waiting a:running a:completed b:waiting b:running", "1 stages done  b"),
        ("a:waiting b:waiting c:waiting a:running a:completed b:skipped", "2 of 3 stages done"),
        ("a:waiting b:waiting a:cached b:failed c:waiting a:running", "1 of 3 stages done  a"),
    ],
)
def test_the_bar_counts_each_stage_once_and_claims_a_total_only_when_some_queue(calls, shown):
    stages = StageCount()
    for name, state in (call.split(":") for call in calls.split()):
        stages.add(SimpleNamespace(name=name, state=state))
    assert str(stages) == shown
