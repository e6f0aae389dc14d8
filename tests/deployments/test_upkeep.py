"""Pseudonyms, forgetting and pruning, judged by what is left on the disk."""

import os
import shutil
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from disk import holding
from processes import SMALL

import riskweave
from riskweave.artifacts import ledger
from riskweave.artifacts.store import Store
from riskweave.deployments import housekeeping

SETTINGS = {
    "starter.enabled": False,
    "folds": 3,
    "views": ["words", "peers"],
    "influence.simulations": 200,
}


@pytest.mark.slow
def test_forget_and_prune(command, dataset, tables, states, home, tmp_path):
    user, out = tables["labels"]["user_id"][5], tmp_path / "out"
    more = pl.DataFrame(
        {"user_id": [user, "other"], "text": ["unmistakable unmistakable", f"hello @{user}"]}
    )
    pl.concat([tables["posts"], more], how="diagonal").write_parquet(dataset / "posts.parquet")
    options = ["run", "data", *SMALL, "--set", "influence.simulations=200", "--set", "part_mb=0.15"]
    command(*options)
    riskweave.export(out)
    direct = riskweave.run(dataset, tmp_path / "direct", settings=SETTINGS, direct=True).out
    # It shares small results with the first run, such as the kinds of edge.
    others = {
        n: t.with_columns(pl.col("^(user_id|source|target)$").str.replace("syn", ""))
        for n, t in tables.items()
    }
    unrelated = riskweave.run(
        others, tmp_path / "unrelated", settings=SETTINGS | {"views": ["peers"]}
    )
    copied = shutil.copytree(out / "model", tmp_path / "copied")
    (out / "mine.txt").write_text("my notes")
    assert len(holding(user, home)) > 5 and holding("unmistak", home) and holding(user, direct)

    assert (
        str(out) in command("forget", user, "--dry-run").stdout
        and (out / "scores.parquet").exists()
    )
    command("forget", user)
    assert [path.name for path in out.rglob("*.*")] == ["mine.txt"]
    assert len(unrelated.scores) == 600 and (unrelated.model / "model.safetensors").exists()
    assert holding("thetic-001", home / "store")
    with pytest.raises(riskweave.InputError, match="forgotten"):
        riskweave.score(dataset, copied, tmp_path / "scored", direct=True)
    assert not holding(user, home, out, direct) and not holding("unmistak", home, out, direct)
    command("rerun", "out")
    assert not holding(user, home, out) and not holding("unmistak", home, out)
    assert len(riskweave.Result(out).scores) == 600 and holding("@[forgotten]", home)

    def stored():
        return len(list((home / "store" / "objects").iterdir()))

    command(*options, "--review-budget", "5")
    before = stored()
    assert (
        riskweave.prune(older_than="1d")
        and riskweave.prune(max_size="0", dry_run=True)
        and stored() == before
    )
    assert "needed by runs" in command("prune", "--max-size", "1kB").stdout and stored() < before
    command(*options, "--review-budget", "5")
    assert not states("completed")
    shutil.rmtree(out)
    shutil.rmtree(unrelated.out)
    riskweave.prune(older_than="0s")
    assert stored() == 0


@pytest.mark.slow
def test_pseudonyms_leave_no_id_and_depend_on_the_key(tables, home, tmp_path, monkeypatch):
    note = "ask @Synthetic-001 or me.too@mail.example, see https://social.example/@synthetic-002/7"
    tables["posts"] = tables["posts"].with_columns(text=pl.col("text") + " " + note)

    def run(out):
        return riskweave.run(
            tables, tmp_path / out, settings=SETTINGS | {"data.pseudonymise": True}, direct=True
        )

    result = run("a")
    with pytest.raises(riskweave.InputError, match="--data"):
        riskweave.export(result.out)
    assert str(result.out / "network.gexf") in riskweave.export(result.out, data=tables)
    assert len(result.scores) == 600 and result.manifest["held_out"]["roc_auc"] > 0.9
    assert not holding("ynthetic-0", result.out, home) and not holding("me.too", result.out)
    assert any("derived" in note for note in result.manifest["notes"])
    assert not holding((home / "key").read_text(), result.out)

    verdict = f"user_id,label,reviewed_at\n{result.scores.user_id.iloc[-1]},risky,2024-01-01"
    (tmp_path / "verdicts.csv").write_text(verdict)
    again = riskweave.run(
        tables,
        tmp_path / "b",
        settings=SETTINGS | {"data.pseudonymise": True, "verdicts": str(tmp_path / "verdicts.csv")},
        direct=True,
    )
    assert again.scores.set_index("user_id").known_label[result.scores.user_id.iloc[-1]] == "risky"
    monkeypatch.setenv("RISKWEAVE_HOME", str(tmp_path / "other"))
    assert not set(run("c").scores.user_id) & set(result.scores.user_id)


def test_a_year_of_scorings_leaves_a_bounded_home_and_all_that_forget_needs(
    home, tmp_path, monkeypatch
):
    monkeypatch.setattr(housekeeping, "_SPARE_BYTES", 20_000)
    store, out = Store.chosen(), tmp_path / "out"
    out.mkdir(), (out / "run.json").write_text('{"riskweave": "0.3.0"}')
    for day in range(365, -1, -5):
        store.remember(
            key := f"{day:064x}", store.put(pl.DataFrame({"day": range(day, day + 900)}))
        )
        request = {"dataset": "data", "out": str(out), "job": "run" if day == 300 else "score"}
        entry = ledger.new_entry(
            request=request, state="completed", model=str(day), trained=day == 200
        )
        ledger.save(
            entry | {"keys": [key], "started": (datetime.now(UTC) - timedelta(day, 60)).isoformat()}
        )
    housekeeping.keep_house()
    assert len(ledger.entries()) == 74
    os.utime(home / "tidied", (0, 0))
    housekeeping.keep_house()
    assert [entry["model"] for entry in ledger.entries()] == [
        "300",
        "200",
        "25",
        "20",
        "15",
        "10",
        "5",
        "0",
    ]
    assert (
        store.recall(f"{0:064x}")
        and store.recall(f"{300:064x}")
        and len(store.listing("objects")) < 12
    )
