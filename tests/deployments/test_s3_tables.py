"""A dataset whose tables lie on S3, through the installed command."""

import json

import httpx
import polars as pl
import pytest
from disk import holding
from processes import SMALL

import riskweave

pytestmark = pytest.mark.slow


@pytest.fixture
def s3(monkeypatch):
    """A bucket's address. Clients learn of it from the environment."""
    from moto.server import ThreadedMotoServer

    (server := ThreadedMotoServer("127.0.0.1", 0)).start()
    address = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    monkeypatch.setenv("AWS_ENDPOINT_URL", address)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    httpx.put(f"{address}/bucket").raise_for_status()
    yield f"{address}/bucket"
    server.stop()


def test_tables_on_s3_are_checked_run_scored_and_forgotten(
    s3, command, dataset, tables, home, states, tmp_path, monkeypatch
):
    def upload(name, rows):
        httpx.put(f"{s3}/{name}", content=rows.write_csv()).raise_for_status()

    def downloads():
        lines, requests[:] = requests[:], []
        return [line for line in lines if line.startswith("GET /bucket/")]

    requests = []
    monkeypatch.setattr(
        "werkzeug.serving.WSGIRequestHandler.log_request",
        lambda handler, *status: requests.append(handler.requestline),
    )
    settings = {"folds": 3, "views": ["words", "peers"], "starter.enabled": False}
    local = riskweave.run(dataset, tmp_path / "local", settings=settings, direct=True)
    upload("posts/a.csv", tables["posts"][:1000])
    upload("posts/b.csv", tables["posts"][1000:])
    httpx.put(f"{s3}/edges.parquet", content=(dataset / "edges.parquet").read_bytes())
    (dataset / "posts.parquet").unlink()
    (dataset / "edges.parquet").unlink()
    (dataset / "riskweave.toml").write_text(
        'data.files = { posts = "s3://bucket/posts", edges = "s3://bucket/edges.parquet" }'
    )
    assert "a.csv (and 1 more)" in command("check", "data").stdout
    command("run", "data", *SMALL)
    assert riskweave.Result(tmp_path / "out").scores.equals(local.scores)
    inputs = json.loads((tmp_path / "out" / "run.json").read_text())["inputs"]
    assert "s3://bucket/posts/a.csv" in inputs and downloads()

    upload("posts/c.csv", pl.DataFrame({"user_id": "newcomer", "text": "hello all"}))
    command("score", "data", "--model", "out/model", "--out", "scored")
    assert {"read_posts_file", "read_posts_file #2", "read_edges"} <= states("cached", "scored")
    assert (fetched := downloads()) and all("c.csv" in line for line in fetched)
    assert "newcomer" in set(riskweave.Result(tmp_path / "scored").scores.user_id)

    assert holding("newcomer", home)
    command("forget", "newcomer")
    command("communities", "data", "--out", "after")
    assert not holding("newcomer", tmp_path)
