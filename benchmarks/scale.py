"""The tables of time and memory on large inputs."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
from commands import NO_STARTER, Bench, Table
from inputs import locate

from riskweave.tasks.numerics.memory import PROMPT_RETURN

# A large dataset's stages that together do the work of one stage on a small one.
_SAME_WORK = {
    "tokenise": "tokenise_(posts|part)|split_posts|sample_posts",
    "list_ids": r"list_ids_\w+",
    "stem_tokens": "stem_tokens|join_stems",
    **{name: f"(join_)?{name}" for name in ("describe_activity", "explain_text", "match_criteria")},
    **{
        f"fitting {view}": f"(fit|keep|gather)_{view}"
        for view in ("posts", "words", "vectors", "profile", "network", "position")
    },
}


class ScaleBench(Bench):
    def scale(self) -> Table:
        yield ["command", "data", "seconds", "peak GB", "GB stored"]
        posts = locate("1m", self.data, self.work) / "posts.parquet"
        pl.scan_parquet(posts).sink_csv(text := self.work / "posts.csv")
        rows = {
            "communities --graph paths": ["lastfm2k"],
            "communities --graph words --method louvain": ["pheme"],
            "coordination": ["1m"],
            "run": ["pheme", "100k"],
            f"run {NO_STARTER}": ["100k", "1m", "long", "skewed"],
        }
        yield ["`check`", "5 million posts as CSV", *self._watch("check", text)]
        for command, names in rows.items():
            for name in names:
                figures = self._watch(
                    *command.split(),
                    locate(name, self.data, self.work),
                    "--out",
                    self.out,
                    "--quiet",
                )
                yield [f"`{command}`", name, *figures]
                if name == "1m" and command.startswith("run"):
                    size = (self.out / "report.html").stat().st_size / 1e6
                    yield [
                        f"its report, of {size:.1f} MB, in Chromium",
                        name,
                        f"{self._open_report():.1f}",
                        "",
                        "",
                    ]
        direct = "run", "--direct", NO_STARTER
        figures = self._watch(*direct, posts.parent, "--out", self.out, "--quiet")
        yield [f"`{' '.join(direct)}`", "1m", *figures]

    def ten_million(self) -> Table:
        yield ["command", "data", "seconds", "peak GB", "GB stored"]
        folder = locate("10m", self.data, self.work)
        figures = self._watch("run", NO_STARTER, folder, "--out", self.out, "--quiet")
        yield [f"`run {NO_STARTER}`", "10m", *figures]

    def increments(self) -> Table:
        """The new posts are spread over all users. Each has a text that no earlier one had."""
        yield ["`score`", "first, seconds", "after 1% more posts", "ratio"]
        for name, options in (("500k", [NO_STARTER]), ("500k", [])):
            case = f"{name}, {'without' if options else 'with'} the starter"
            self.command("run", self.labelled["generated"], "--direct", *options, out="trained")
            folder, home = self.work / f"growing {case}", f"scoring {case}"
            shutil.copytree(locate(name, self.data, self.work), folder)
            self.command("influence", self.data / "dolphins", home=home, out="dolphins")
            run = "score", folder, "--model", self.work / "trained/model", *options
            first = self.command(*run, home=home, out=f"first {case}")
            posts = pl.read_parquet(folder / "posts.parquet")
            more = posts.sample(fraction=0.01, seed=0).with_columns(
                post_id="new" + pl.col("post_id"),
                text="Once more: " + pl.col("text"),
            )
            pl.concat([posts, more]).write_parquet(folder / "posts.parquet")
            later = self.command(*run, home=home, out=f"later {case}")
            yield [
                case,
                f"{first:.0f}",
                f"{later:.0f}",
                f"{later / first:.2f}",
            ]

    def exports(self) -> Table:
        """Pheme's texts, over and over, as a dump of Reddit's comments."""
        texts = pl.read_parquet(self.data / "pheme/posts.parquet")["text"]
        path, count = self.work / "comments.jsonl", 1_000_000

        def append(numbers: range) -> None:
            with path.open("a") as file:
                for n in numbers:
                    comment = {"id": f"c{n}", "author": f"u{n % 100_000}", "subreddit": "news"}
                    comment |= {"body": texts[n % len(texts)], "created_utc": 1_600_000_000 + n}
                    comment |= {"link_id": f"t3_{n // 50}", "parent_id": f"t1_c{n - 1}"}
                    print(json.dumps(comment), file=file)

        def measure() -> list[str]:
            seconds = self.command("influence", path, home="exports", out="exported")
            stages = json.loads((self.work / "exported/run.json").read_text())["stages"]
            reading = sum(
                stage["seconds"]
                for stage in stages
                if stage["name"].startswith("read_exports") and stage["state"] == "completed"
            )
            return [f"{seconds:.0f}", f"{reading:.0f}"]

        yield ["a million comments as JSON lines", "seconds", "reading, summed over its tasks"]
        self.command("influence", self.data / "dolphins", home="exports", out="dolphins")
        append(range(count))
        yield ["`check`", self._watch("check", path)[0], ""]
        yield ["`influence`", *measure()]
        append(range(count, count + count // 100))
        yield ["`influence`, after 1% more lines", *measure()]

    def growth(self) -> Table:
        """A first, small run loads every library and kernel."""
        folders = [locate(name, self.data, self.work) for name in ("generated", "100k", "1m")]
        script = [sys.executable, Path(__file__).with_name("growth.py"), *folders]
        _, small, large = json.loads(
            subprocess.check_output(script, env=os.environ | PROMPT_RETURN)
        )
        for figures in (small, large):
            for whole, pieces in _SAME_WORK.items():
                own = [figures.pop(name) for name in list(figures) if re.fullmatch(pieces, name)]
                figures[whole] = _together(own)
            figures["all stages"] = _together(figures.values())
        yield ["stage", "tasks", "seconds", "times 100k's", "peak MB", "times 100k's"]
        for name, (seconds, memory, tasks) in sorted(large.items(), key=lambda item: -item[1][0]):
            if name in small and (seconds >= 3 or memory >= 900):
                ratios = seconds / small[name][0], memory / max(small[name][1], 1)
                yield [
                    name,
                    tasks,
                    f"{seconds:.1f}",
                    f"{ratios[0]:.0f}",
                    f"{memory:,.0f}",
                    f"{ratios[1]:.0f}",
                ]

    def _open_report(self) -> float:
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            started = time.perf_counter()
            page.goto((self.out / "report.html").as_uri())
            page.locator("#calibration .trace").first.wait_for()
            return time.perf_counter() - started

    def _watch(self, *arguments: object) -> list[str]:
        """From an empty store. Memory is the sum over all processes, without shared files."""
        for folder in (self.work / "large", self.out):
            shutil.rmtree(folder, ignore_errors=True)
        started, peak = time.perf_counter(), 0
        environment = os.environ | {"RISKWEAVE_HOME": str(self.work / "large")}
        process = psutil.Popen(
            [sys.executable, "-m", "riskweave", *arguments],
            env=environment,
            stdout=subprocess.DEVNULL,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = (p.memory_info() for p in [process, *process.children(recursive=True)])
                peak = max(peak, sum(size.rss - size.shared for size in sizes))
            time.sleep(0.25)
        assert process.returncode == 0
        seconds, files = time.perf_counter() - started, (self.work / "large/store").rglob("*")
        stored = sum(path.stat().st_size for path in files)
        return [f"{seconds:.0f}", f"{peak / 1e9:.1f}", f"{stored / 1e9:.1f}"]


def _together(stages: Iterable[list]) -> list:
    seconds, memory, tasks = zip(*stages, strict=True)
    return [sum(seconds), max(memory), sum(tasks)]
