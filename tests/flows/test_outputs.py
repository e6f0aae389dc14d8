"""riskweave replaces and deletes only what it wrote, and never mixes two datasets' results."""

import json
import os
import shutil

import polars as pl
import pytest

import riskweave
from riskweave import InputError
from riskweave.artifacts.manifest import MANIFEST, own_files, write_files
from riskweave.artifacts.store import Store
from riskweave.tasks.ingest.synthetic import write_network

QUICK = {"folds": 3, "views": ["peers"], "influence.simulations": 50, "influence.k": 3}


def job(name, data, out, **settings):
    return getattr(riskweave, name)(data, out, settings=QUICK | settings, direct=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Datasets a and b, and the results of a run on a."""
    folder = tmp_path_factory.mktemp("outputs")
    for seed, name in enumerate("ab"):
        write_network(folder / name, 150, seed)
    job("run", folder / "a", folder / "out")
    return folder


@pytest.fixture
def out(made, tmp_path):
    return shutil.copytree(made / "out", tmp_path / "out")


@pytest.mark.parametrize("name", ["report.html", "scores.csv", "run.json", "model/README.md"])
def test_a_users_file_is_named_before_any_work_and_stays(made, tmp_path, name):
    (mine := tmp_path / name).parent.mkdir(exist_ok=True)
    mine.write_text("{}")
    stages = []
    with pytest.raises(InputError, match=f"{name} was not written by riskweave"):
        riskweave.run(made / "a", tmp_path, direct=True, progress=stages.append)
    assert not stages and contents(tmp_path) == {mine: b"{}"}


def test_other_files_outlast_runs_and_exports_and_an_edited_result_is_kept(made, out):
    mine = {out / name: b"mine" for name in (".thesis.draft", "communities.csv", "notes.txt")}
    for path, content in mine.items():
        path.write_bytes(content)
    job("communities", made / "a", out)
    with pytest.raises(InputError, match=r"communities\.csv was not written"):
        riskweave.export(out)
    (out / "scores.csv").write_text("with my comments")
    before = contents(out)
    with pytest.raises(InputError, match=r"scores\.csv was changed"):
        job("run", made / "a", out)
    assert contents(out) == before and mine.items() <= before.items()


def test_a_dataset_that_is_its_own_output_folder_keeps_its_files(made, tmp_path):
    posts = (made / "a" / "posts.parquet").read_bytes()
    (tmp_path / "reviews.parquet").write_bytes(posts)
    with pytest.raises(InputError, match=r"reviews\.parquet"):
        job("run", tmp_path, tmp_path)
    assert contents(tmp_path) == {tmp_path / "reviews.parquet": posts}


def test_an_export_that_became_the_dataset_is_not_replaced(made, out, tmp_path):
    riskweave.export(out, "graphml")
    (data := tmp_path / "graph").mkdir()
    shutil.copy(out / "network.graphml", data)
    job("communities", data, data)
    with pytest.raises(InputError, match=r"network\.graphml"):
        riskweave.export(data, "graphml")
    assert (data / "network.graphml").read_bytes() == (out / "network.graphml").read_bytes()


def test_edits_to_generated_data_and_to_rule_labels_stay(made, tmp_path):
    write_network(data := tmp_path / "data", 150, 0)
    labels = riskweave.label(data, tmp_path / "labelled", rule="sentiment", direct=True).out
    for path in (data / "posts.parquet", labels / "labels.parquet"):
        pl.read_parquet(path.read_bytes()).head(-1).write_parquet(path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"posts\.parquet was changed"):
        riskweave.demo(tmp_path, users=150, direct=True)
    with pytest.raises(InputError, match=r"labels\.parquet was changed"):
        riskweave.label(data, labels, rule="sentiment", direct=True)
    assert contents(tmp_path) == before


def test_results_of_different_data_never_mix(made, out):
    riskweave.export(out)
    before = contents(out)
    with pytest.raises(InputError, match="results of other data"):
        job("communities", made / "b", out)
    with pytest.raises(InputError, match="would mix the two"):
        riskweave.export(out, "gexf", data=made / "b")
    assert contents(out) == before
    job("run", made / "b", out)  # it replaces every result, so the exports of a go
    assert not (out / "network.gexf").exists() and not (out / "communities.csv").exists()
    assert len(set(own_files(out).values()) - {""}) == 1


def test_a_failure_leaves_the_record_of_the_results(made, out, tmp_path):
    good = (out / "run.json").read_bytes()
    (tmp_path / "labels.csv").write_text("who,what\n1,2\n")
    with pytest.raises(InputError):
        job("run", made / "a", out, labels=str(tmp_path / "labels.csv"))
    assert (out / "run.json").read_bytes() == good
    assert "labels.csv" in json.loads((out / "failed.json").read_bytes())["error"]
    job("communities", made / "a", out)
    assert not (out / "failed.json").exists()


def test_a_folder_without_a_manifest_is_taken_over_except_for_later_edits(made, out):
    for path in out.rglob("*.*"):
        path.unlink() if path.name == MANIFEST else path.chmod(0o644)
    earlier = (out / "run.json").stat().st_mtime - 60
    for path in out.rglob("*.*"):
        os.utime(path, (earlier, earlier))
    (out / "scores.csv").write_text("with my comments")
    with pytest.raises(InputError, match=r"scores\.csv was changed"):
        job("run", made / "a", out)
    (out / "scores.csv").rename(out / "mine.csv")
    job("run", made / "a", out)
    assert [path.name for path in out.rglob("*.*") if path.stat().st_mode & 0o077] == ["mine.csv"]


def test_everything_written_is_private(made):
    written = [made / "out", *(made / "out").rglob("*")]
    assert len(written) > 15 and not [path for path in written if path.stat().st_mode & 0o077]


def test_a_write_that_is_cut_off_between_two_files_can_be_repeated(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": b"1", "b": b"1"})
    rename = os.replace

    def fail_on_b(source, target):
        if os.path.basename(target) == "b":  # noqa: PTH119
            raise KeyboardInterrupt
        rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", fail_on_b)
        write_files(tmp_path, {"a": b"2", "b": b"2"})
    assert [(tmp_path / name).read_bytes() for name in "ab"] == [b"2", b"1"]
    write_files(tmp_path, {"a": b"3", "b": b"3"})
    assert own_files(tmp_path).keys() == {"a", "b"}


def test_prune_and_forget_leave_a_users_files_in_the_store(made, home, tmp_path, monkeypatch):
    monkeypatch.setenv("RISKWEAVE_STORE", str(store := tmp_path / "project"))
    for name in ("results/thesis.csv", "objects/photo.jpg", f"objects/{'a' * 64}", "objects/x/y"):
        (store / name).parent.mkdir(parents=True, exist_ok=True)
        (store / name).write_text("mine")
    before = contents(store)
    for clear in (lambda: riskweave.prune(max_size="0"), lambda: riskweave.forget("ann")):
        ours = Store.chosen()
        ours.remember("b" * 64, ours.put(pl.DataFrame({"user_id": ["ann"]})), from_files=True)
        assert len(contents(store)) == len(before) + 2
        clear()
        assert contents(store) == before
