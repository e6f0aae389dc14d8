"""Definitions and forms, and the runs that follow from them, without a server."""

import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from processes import define

import riskweave
from riskweave.artifacts import ledger
from riskweave.deployments.definitions import read_definitions
from riskweave.deployments.forms import Form, taking_turn
from riskweave.flows.catalog import load_flow
from riskweave.flows.jobs.decorator import wiring_of
from riskweave.flows.jobs.perform import perform
from riskweave.flows.jobs.requests import prepare
from riskweave.tasks.caching import Run


def submit(folder, kind, **fields):
    with taking_turn(Form(kind, "mine", str(folder / "forum.toml"), **fields)) as request:
        entry = ledger.new_entry(request=asdict(request))
        perform(wiring_of(load_flow(request.job)), prepare(request), Run(), entry)
    return riskweave.Result(Path(request.out))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    define(folder, "forum", 120, "decision.review_budget = 9")
    define(folder, "other", 100)
    submit(folder, "score")
    return folder


def test_one_offs_leave_the_regular_results_and_model_alone(folder):
    def regular():
        files = (path for path in (folder / "results").rglob("[!.]*.*"))
        return {path: path.read_bytes() for path in files if "one-off" not in path.parts}

    before, own = regular(), folder / "results" / "forum" / "one-off" / "mine"
    model = riskweave.Result(folder / "results" / "forum" / "score").manifest["model"]
    scored = submit(folder, "score", dataset=str(folder / "other"))
    assert (scored.out, len(scored.scores), scored.manifest["model"]) == (own / "score", 100, model)
    assert "changes.parquet" not in scored.manifest["files"]
    assert submit(folder, "run", dataset=str(folder / "other")).out == own / "run"
    flags = submit(folder, "score", settings="decision.review_budget = 4").scores.label
    assert (flags == "risky").sum() == 4
    assert regular() == before
    assert "0 newly flagged, 0 no longer, 0 new" in str(submit(folder, "score").manifest["notes"])


def test_after_a_failed_scoring_the_next_does_not_say_that_the_model_changed(folder):
    whole = (posts := folder / "forum" / "posts.parquet").read_bytes()
    posts.write_bytes(whole[:1000])
    with pytest.raises(riskweave.InputError, match=r"posts\.parquet"):
        submit(folder, "score")
    posts.write_bytes(whole)
    (compared,) = (n for n in submit(folder, "score").manifest["notes"] if "newly flagged" in n)
    assert "0 newly flagged" in compared and "model differs" not in compared


@pytest.mark.parametrize(
    ("fields", "results"),
    [
        ({"review_budget": 9, "method": "weave", "dask": "tcp://host"}, "results/forum/run"),
        ({"review_budget": 0}, "results/forum/one-off/mine/run"),
        ({"seed": 1}, "results/forum/one-off/mine/run"),
        ({"out": "results/other"}, "results/other/one-off/mine/run"),
        ({"out": "elsewhere", "seed": 1}, "elsewhere/run"),
    ],
)
def test_a_run_is_regular_only_as_it_is_defined(folder, fields, results):
    fields = fields | ({"out": str(folder / fields["out"])} if "out" in fields else {})
    with taking_turn(Form("run", "mine", str(folder / "forum.toml"), **fields)) as request:
        assert request.out == str(folder / results)


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        ("run", {"review_budget": 5, "settings": "decision.review_budget = 7"}, "disagree"),
        ("run", {"review_budget": 0, "settings": "[decision]\nreview_budget = 7"}, "disagree"),
        ("run", {"seed": 0, "settings": "seed = 3"}, "disagree"),
        ("score", {"method": "huri"}, "method: it was fixed"),
        ("score", {"settings": "seed = 3"}, "seed: it was fixed"),
        ("crawl", {"settings": "crawl.keywords = ['tea']"}, "a dataset folder of its own"),
        ("run", {"dataset": "other"}, "absolute"),
    ],
)
def test_a_form_that_cannot_be_followed_is_refused(folder, kind, fields, message):
    with pytest.raises(riskweave.InputError, match=message):
        submit(folder, kind, **fields)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "source: Field required"),
        ('source = "nowhere"', "does not exist"),
        ('source = "."\nfusion.hiden = 1', "no such setting"),
        ('source = "."\nschedule.crawl.every = 60', "choose from run, score, evaluate"),
        ('source = "."\nschedule.run = {}', "either cron or every"),
    ],
)
def test_a_wrong_definition_is_named(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(riskweave.InputError, match=f"a.toml: .*{message}"):
        read_definitions(tmp_path)


def test_the_examples_are_valid(tmp_path):
    (tmp_path / "out" / "data").mkdir(parents=True)
    examples = shutil.copytree(
        Path(__file__).parents[2] / "deployments" / "examples",
        tmp_path / "deployments" / "examples",
    )
    assert [(d.name, d.crawls, sorted(d.schedules)) for d in read_definitions(examples)] == [
        ("bluesky", True, []),
        ("demo", False, ["run", "score"]),
    ]
