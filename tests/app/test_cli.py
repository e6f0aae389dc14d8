import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import riskweave

ROOT = Path(__file__).parents[2]
LAYERS = ["artifacts", "tasks", "flows", "deployments", "app"]
SMALL = ["--set=influence.simulations=100", "--folds", "3", "--set", "views=['words', 'peers']"]


def test_help_imports_nothing_heavy(command):
    imported = command("--help", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "argparse" in imported
    assert not [name for name in ("numpy", "prefect", "pydantic", "polars") if name in imported]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run nowhere", "does not exist"),
        ("run data --method magic", "invalid choice"),
        ("run data --set fusion.hiden=3", "no such setting"),
        ("run data --language klingon", "text.language"),
        ("run data --out data/posts.parquet", "is not a folder"),
        ("run data --labels data/posts.parquet --direct", "no column label"),
        ("run data --labels data/edges.parquet", "no column"),
        ("score data --model data", "holds no model"),
        ("label data --direct", "name a rule"),
        ("demo --users 3", "100 to"),
        ("influence data -k 0", "influence.k"),
        ("communities data --method cnn --direct", "no groups table"),
        ("context data --criteria nothing --direct", "is not a file"),
        ("crawl new --direct", "needs --platform"),
        ("export data", "no run.json"),
        ("serve data", "no dataset definition"),
        ("rerun nothing", "no run"),
        ("prune --max-size big", "like 10GB"),
    ],
)
def test_a_mistake_exits_2_with_one_line(command, dataset, arguments, message):
    errors = command(*arguments.split(), status=2).stderr
    assert message in errors and len(errors.splitlines()) == 1


@pytest.mark.slow
def test_label_run_score_and_evaluate_in_turn(command, dataset, tmp_path):
    (dataset / "labels.parquet").unlink()
    (dataset / "riskweave.toml").write_text('description = "Mine"\nlabel.keywords = "words.txt"')
    (dataset / "words.txt").write_text("circle\nidiot\nhurt")
    command(
        "label", "data", "--rule", "keywords", "--threshold", "0.1", "--out", "data", "--direct"
    )
    ran = command("run", "data", *SMALL, "--direct", "--verbose")
    top = pl.read_parquet(tmp_path / "out" / "scores.parquet")["user_id"][0]
    assert "Mine" in ran.stdout and top in ran.stdout and "completed  fusion" in ran.stderr
    command("score", "data", "--model", "out/model", "--review-budget", "7", "--direct")
    assert (pl.read_parquet(tmp_path / "scored" / "scores.parquet")["label"] == "risky").sum() == 7
    grid = ["--grid", "words.C+words.smoothing=1+5,4+10", "--baselines", "none"]
    table = command("evaluate", "data", "--method", "weave", *grid, *SMALL, "--direct").stdout
    assert "weave words.C=4 words.smoothing=10" in table and "agreement with" in table


@pytest.mark.slow
def test_the_cache_reruns_exactly_what_a_change_touches(command, dataset, states, quick, tmp_path):
    """On a copy of the package, whose code the test can edit."""
    package = tmp_path / "site" / "riskweave"
    for name in LAYERS:
        shutil.copytree(ROOT / name, package / name)
    shutil.copy(ROOT / "__init__.py", package)
    settings = quick | {"views": ["words", "peers"], "word2vec.epochs": 1}
    options = [f"--set={key}={value}" for key, value in settings.items()]

    def rerun(*more):
        command("run", "data", *options, *more, PYTHONPATH=str(package.parent))
        return states("completed")

    everything, scores = rerun(), pl.read_parquet(tmp_path / "out" / "scores.parquet")
    everything |= states("cached")  # a later task may have the same input as an earlier one
    direct = riskweave.run(dataset, tmp_path / "direct", settings=settings, direct=True)
    assert direct.scores.equals(scores.to_pandas())
    shutil.rmtree(tmp_path / "out")
    assert rerun() == set() and states("cached") == everything
    assert pl.read_parquet(tmp_path / "out" / "scores.parquet").equals(scores)

    from_fusion = {
        "fusion",
        "bundle_model",
        "tabulate_risks",
        "find_thresholds",
        "find_disagreements",
        "measure_curves",
    }
    from_fusion |= {
        "tabulate_scores",
        "explain_neighbours",
        "tabulate_evidence",
        "add_risk",
        "list_sources",
    }
    from_fusion |= {
        "estimate_reach",
        "plan_reviews",
        "list_accounts",
        "draw_network",
        "gather_report",
    }
    # The saved model scores the data once more, for later scorings to compare with.
    from_fusion |= {"load_words_view", "load_peers_view", "load_fusion", "fusion #2"}
    from_fusion |= {"tabulate_risks #2", "make_baseline", "profile_inputs"}
    assert {"fusion"} <= rerun("--set", "fusion.hidden=5") <= from_fusion

    labels = pl.read_parquet(dataset / "labels.parquet")
    labels.head(-20).write_parquet(dataset / "labels.parquet")
    fits = {name for name in everything if name.startswith("fit_")}
    from_labels = {
        "require_both_labels",
        "read_labels",
        "find_spellings",
        "assign_folds",
        "find_label_copies",
    }
    assert fits < rerun() <= from_labels | {"apply_words", "gather_words"} | fits | from_fusion

    code = package / "tasks" / "views" / "peers.py"
    code.write_text(code.read_text().replace("_PENALTY = 10.0", "_PENALTY = 5.0"))
    assert rerun() - from_fusion == {"fit_peers"}


@pytest.mark.slow
@pytest.mark.smoke
def test_installed_from_git_outside_the_checkout_the_demo_runs(command, tmp_path):
    """pip builds a wheel from the repository, so this covers the wheel's contents too."""
    ignored = shutil.ignore_patterns(".*", "build", "out", "__pycache__", "*.egg-info")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*install, f"git+{source.as_uri()}"], check=True, capture_output=True)

    def files(folder):
        return {
            path.name
            for path in folder.rglob("*")
            if path.suffix in (".py", ".html", ".js", ".css", ".txt", ".safetensors")
        }

    installed = tmp_path / "site" / "riskweave"
    for name in LAYERS:
        assert (
            files(installed / name) == files(ROOT / name) and not (installed.parent / name).exists()
        )
    for name in LAYERS:  # with the same times, numba need not compile the kernels again
        shutil.copytree(ROOT / name, installed / name, dirs_exist_ok=True)
    elsewhere = {"PYTHONPATH": str(installed.parent), "RISKWEAVE_HOME": str(tmp_path / "home")}
    assert (
        "synthetic"
        in command("demo", "--users", "300", "--unlabelled", "--direct", **elsewhere).stdout
    )
    where = [sys.executable, "-Pc", "import riskweave; print(riskweave.__file__)"]
    assert str(installed) in subprocess.check_output(where, env=elsewhere, text=True)
    assert len(pl.read_parquet(tmp_path / "out" / "scores.parquet")) == 300
