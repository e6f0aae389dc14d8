import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import settings

from riskweave.tasks.ingest.schema import DataParams
from riskweave.tasks.ingest.synthetic import generate_network
from riskweave.tasks.ingest.tables import read_table
from riskweave.tasks.starter.encoder import Encoder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val):
    """Packed bytes hold the time of packing, and parallel workers must agree on every id."""
    return (
        "bytes"
        if isinstance(val, bytes)
        else val[:24].encode("unicode_escape").decode()
        if isinstance(val, str)
        else None
    )


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RISKWEAVE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("DO_NOT_TRACK", "1")
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        patch.delenv("PREFECT_API_URL", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def encode_each_text_once():
    """The generated networks share their sentences, and the starter's encoders are slow."""
    known, predict = {}, Encoder.predict

    def remembering(encoder, texts):
        if new := [text for text in texts if (encoder, text) not in known]:
            known.update(zip(((encoder, t) for t in new), predict(encoder, new), strict=True))
        return np.array([known[encoder, text] for text in texts])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Encoder, "predict", remembering)
        yield predict


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home of the test's own."""
    monkeypatch.setenv("RISKWEAVE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def quick():
    """Settings that make every method fast enough for tests."""
    return {
        "folds": 3,
        "word2vec.size": 24,
        "word2vec.epochs": 15,
        "reduction.size": 16,
        "autoencoder.epochs": 10,
        "sage.size": 16,
        "sage.epochs": 12,
        "forest.trees": 10,
        "boosting.rounds": 20,
        "fusion.epochs": 60,
        "influence.simulations": 200,
        "influence.k": 4,
    }


@pytest.fixture(scope="session")
def network():
    """Generated tables, and the truth about every user."""
    tables = generate_network(600, seed=1)
    return tables, tables.pop("truth")


@pytest.fixture
def tables(network):
    return dict(network[0])


@pytest.fixture
def dataset(tables, tmp_path):
    (folder := tmp_path / "data").mkdir()
    for name, table in tables.items():
        table.write_parquet(folder / f"{name}.parquet")
    return folder


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """Columns as the clean table that ingest makes of them."""
    folder = tmp_path_factory.mktemp("clean")

    def read(table, **columns):
        pl.DataFrame(columns).write_parquet(path := folder / f"{table}.parquet")
        return read_table(path, table, DataParams()).value

    return read


@pytest.fixture(scope="session")
def program():
    return str(Path(sys.executable).with_name("riskweave"))


@pytest.fixture
def command(program, tmp_path):
    """Runs the installed command in `tmp_path`."""

    def run(*arguments, status=0, **environment):
        done = subprocess.run(
            [program, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def states(tmp_path):
    """The names of the stages that a run left in some state."""

    def read(state, out="out"):
        stages = json.loads((tmp_path / out / "run.json").read_text())["stages"]
        return {stage["name"] for stage in stages if stage["state"] == state}

    return read
