"""The tables that are measured through the installed command."""

import json
import os
import shutil
import subprocess
import sys
import time
import timeit
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import polars as pl
from inputs import locate

from riskweave.tasks.ingest.synthetic import generate_network

DETECTORS = ["weave", "huri", "sairus", "immense"]
LABELLED = [
    "pheme",
    "reddit_misogyny",
    "stormfront",
    "tolokers",
    "twitch_de",
    "twitch_engb",
    "generated",
]
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NO_STARTER = "--set=starter.enabled=false"
Table = Iterator[Iterable[object]]


class Bench:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work, self.out = data, work, work / "out"
        self.labelled = {name: locate(name, data, work) for name in LABELLED}

    def command(
        self, *arguments: object, home: str = "home", out: str = "out", cores: int = 0, **more: str
    ) -> float:
        """Seconds from start to exit."""
        arguments = *arguments, "--out", self.work / out, "--quiet"
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "riskweave", *map(str, arguments)],
            env=os.environ | {"RISKWEAVE_HOME": str(self.work / home)} | more,
            preexec_fn=partial(os.sched_setaffinity, 0, range(cores)) if cores else None,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        return time.perf_counter() - started

    def evaluate(self, dataset: Path, *options: object) -> dict[str, dict]:
        self.command("evaluate", dataset, *options)
        return {row["method"]: row for row in pl.read_csv(self.out / "metrics.csv").to_dicts()}

    def weave(self, dataset: Path, *options: object) -> str:
        return ranking(
            self.evaluate(dataset, "--method=weave", "--baselines=none", *options)["weave"]
        )

    def times(self) -> Table:
        """New is an empty store in a used RISKWEAVE_HOME, with numba's kernels compiled."""

        def new(*arguments: object) -> float:
            shutil.rmtree(self.work / "used/store", ignore_errors=True)
            (self.work / "used/starter-memo.sqlite").unlink(missing_ok=True)
            return self.command(*arguments, home="used")

        for method in DETECTORS:
            new("demo", "--users=300", "--method", method)
        yield ["seconds, new / again / `--direct`", *DETECTORS, "weave with the starter, new"]
        for name in ("reddit_misogyny", "tolokers"):
            row = [name]
            for method in DETECTORS:
                run = "run", self.data / name, "--method", method, NO_STARTER
                times = new(*run), self.command(*run, home="used"), new(*run, "--direct")
                row.append(" / ".join(f"{seconds:.0f}" for seconds in times))
            has_text = any((self.data / name).glob("posts*"))
            yield [*row, f"{new('run', self.data / name):.0f}" if has_text else "–"]

    def grid(self) -> Table:
        axes = (
            "--grid=reduction.size+word2vec.size=128+256,128+512,256+128,512+128",
            "--grid=reduction.method=svd,pca,nmf,autoencoder,node2vec",
        )
        run = (
            "evaluate",
            self.data / "reddit_misogyny",
            "--method=huri",
            "--baselines=none",
            *axes,
        )
        cold, again = (self.command(*run, home="grid") for _ in range(2))
        aucs = pl.read_csv(self.out / "metrics.csv")["roc_auc"]
        yield ["configurations", "cold", "again", "lowest ROC AUC", "highest"]
        yield [
            len(aucs),
            f"{cold:.0f} s",
            f"{again:.0f} s",
            f"{aucs.min():.3f}",
            f"{aucs.max():.3f}",
        ]

    def accuracy(self) -> Table:
        results = [self.evaluate(dataset) for dataset in self.labelled.values()]
        yield ["ROC AUC / average precision", *self.labelled]
        for method in results[-1]:
            yield [method, *(ranking(r[method]) if method in r else "–" for r in results)]
        errors = ([1 - r[m]["roc_auc"] for m in DETECTORS if m in r] for r in results)
        yield ["weave's error / best paper's", *(f"{e[0] / min(e[1:]):.2f}" for e in errors)]
        for method, figure in (
            ("weave", "calibration_error"),
            ("weave", "f1_risky"),
            ("huri", "f1_risky"),
            ("weave", "borderline_accuracy"),
            ("huri", "borderline_accuracy"),
        ):
            values = (r[method][figure] for r in results)
            yield [f"{method}: {figure}", *("–" if v is None else f"{v:.3f}" for v in values)]

    def labels(self) -> Table:
        """weave on the text sets, from no labels to all."""
        counts = [1, 10, 30, 100, 600]
        heads = [
            "all",
            "TF-IDF, all",
            "risky caught",
            "safe with 1 post flagged",
            "with 10 or more",
        ]
        yield ["ROC AUC with labels", 0, *counts, *heads]
        for name in ("reddit_misogyny", "stormfront", "github_derailment", "pheme"):
            options = "--method=weave", "--method=tfidf", f"--set=evaluation.label_counts={counts}"
            methods = self.evaluate(self.data / name, *options)
            curve = pl.read_csv(self.out / "label_curve.csv")["roc_auc"]
            errors = pl.read_csv(self.out / "errors.csv").filter(method="weave", grouping="posts")
            flagged = dict(errors["group", "safe_flagged"].rows())
            aucs = [*curve, *(methods[method]["roc_auc"] for method in ("weave", "tfidf"))]
            shares = methods["weave"]["recall_risky"], flagged["1"], flagged["10 or more"]
            yield [name, *(f"{auc:.3f}" for auc in aucs), *(f"{share:.1%}" for share in shares)]

    def spam(self) -> Table:
        """Without the starter, which was trained on this set."""
        options = "--method=weave", "--method=tfidf", "--set=starter.enabled=false"
        yield ["on judol_spam", "ROC AUC", "average precision"]
        for name, row in self.evaluate(self.data / "judol_spam", *options).items():
            yield [name, f"{row['roc_auc']:.4f}", f"{row['average_precision']:.4f}"]

    def unseen(self) -> Table:
        yield ["weave", "ROC AUC / average precision"]
        german, english = self.data / "twitch_de", self.data / "twitch_engb"
        yield ["trained on twitch_de, tested on twitch_engb", self.weave(german, "--test", english)]
        for name in ("reddit_misogyny", "tolokers"):
            yield [f"{name}, inductive", self.weave(self.data / name, "--protocol=inductive")]
        for name in ("reddit_misogyny", "pheme"):
            yield [f"{name}, by time", self.weave(self.data / name, "--protocol=time")]

    def encoder(self) -> Table:
        yield ["weave with the encoder", "ROC AUC / average precision", "seconds to encode"]
        for name in ("reddit_misogyny", "stormfront"):
            figures = self.weave(self.data / name, "--encoder", ENCODER, NO_STARTER)
            stages = json.loads((self.out / "run.json").read_text())["stages"]
            yield [
                name,
                figures,
                next(round(s["seconds"]) for s in stages if s["name"] == "encode_posts"),
            ]

    def orchestration(self) -> Table:
        import riskweave
        from riskweave.deployments.server import Server

        reddit = self.data / "reddit_misogyny"
        yield ["on reddit_misogyny, unless named", "seconds"]
        self.command("run", reddit)
        seconds = self.command("influence", self.data / "nethept", out="influence")
        yield ["`influence` on nethept", f"{seconds:.1f}"]
        yield ["a cached run, with no server running", f"{self.command('run', reddit):.1f}"]
        with Server(self.work / "home", port=0) as server:
            server.wait_until_ready()
            yield [
                "a cached run, on a running server",
                f"{self.command('run', reddit, **server.client_environment):.1f}",
            ]
        new = generate_network(1000, seed=5)
        new.pop("truth")
        score = partial(riskweave.score, new, self.out / "model", self.work / "scored", direct=True)
        yield [
            "1,000 new users scored from Python, after a first call",
            f"{min(timeit.repeat(score, number=1, repeat=3)):.2f}",
        ]
        (folder := self.work / "served").mkdir()
        (folder / "a.toml").write_text(
            f"source = {json.dumps(str(reddit))}\nstarter.enabled = false"
        )
        yield [
            "a served full run without the starter, new / again",
            " / ".join(f"{t:.1f}" for t in self._served(folder)),
        ]
        for what, options in (
            ("weave without the starter", ["--method=weave", "--baselines=none", NO_STARTER]),
            ("every method without the starter", [NO_STARTER]),
        ):
            homes = {n: f"{what} on {n}" for n in (1, 2)}
            for home in homes.values():  # so that Prefect's database is there
                self.command("influence", self.data / "dolphins", home=home, out="dolphins")
            one, two = (
                self.command("evaluate", reddit, *options, home=h, cores=n)
                for n, h in homes.items()
            )
            yield [
                f"evaluating {what}, one core / two",
                f"{one:.0f} / {two:.0f} ({one / two:.2f}x)",
            ]

    def _served(self, folder: Path) -> Iterator[float]:
        from riskweave.deployments.server import Server
        from riskweave.deployments.session import connected

        home = {"RISKWEAVE_HOME": str(self.work / "serving")}
        Path(home["RISKWEAVE_HOME"]).mkdir()
        with Server(self.work / "serving", port=0) as server:
            server.wait_until_ready()
            how = {
                "env": os.environ | home | server.client_environment,
                "stdout": subprocess.PIPE,
                "text": True,
            }
            with subprocess.Popen(
                [sys.executable, "-m", "riskweave", "serve", folder], **how
            ) as process:
                next(line for line in process.stdout if "Serving" in line)
                with connected(server):
                    from prefect.deployments import run_deployment

                    for _ in range(2):
                        time.sleep(10)  # meanwhile the next run's process imports its libraries
                        started = time.perf_counter()
                        done = run_deployment("riskweave-full-run/a", poll_interval=0.1)
                        assert done.state.is_completed()
                        yield time.perf_counter() - started
                process.terminate()


def ranking(row: dict) -> str:
    return f"{row['roc_auc']:.3f} / {row['average_precision']:.3f}"
