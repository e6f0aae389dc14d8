"""Runs each side of each contest in a process of its own, for its time and its memory."""

import json
import os
import re
import subprocess
import sys
import time
import warnings
from pathlib import Path

import learning
import networks
from inputs import Dataset, locate

CONTESTS = learning.CONTESTS | networks.CONTESTS
_WORTH_REPEATING = 7


def table(data: Path, work: Path, only: str = ""):
    yield ["stage", "input", "by", "seconds", "peak MB", "quality", "times ours"]
    for title, (_, inputs) in CONTESTS.items():
        for name in inputs if only.lower() in title.lower() else []:
            folder, results = locate(name, data, work), []
            while not results or len(results) < results[0]["sides"]:
                asked = [sys.executable, __file__, title, folder, str(len(results))]
                results.append(json.loads(subprocess.check_output(asked).splitlines()[-1]))
            for at, r in enumerate(results):
                ratio = f"{r['seconds'] / results[0]['seconds']:.1f}" if at else ""
                head = ["", ""] if at else [title, name]
                yield [
                    *head,
                    r["name"],
                    f"{r['seconds']:.3g}",
                    f"{r['memory']:,.0f}",
                    r["quality"],
                    ratio,
                ]


def memory(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def reset_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def _measure(title: str, folder: str, side: str) -> None:
    """The best of up to three calls, so that no side pays for imports or compiling."""
    from threadpoolctl import threadpool_limits

    warnings.simplefilter("ignore")
    sides, quality = CONTESTS[title][0](Dataset(Path(folder)))
    name, call = list(sides.items())[int(side)]
    reset_peak()
    times = []
    with threadpool_limits(os.cpu_count() if int(side) else 1, "blas"):  # ours as in a run
        while len(times) < 3 and sum(times) < _WORTH_REPEATING:
            started, result = time.perf_counter(), call()
            times.append(time.perf_counter() - started)
    found = {"name": name, "seconds": min(times), "memory": memory("VmHWM")}
    print("\n" + json.dumps(found | {"quality": quality(result), "sides": len(sides)}))


if __name__ == "__main__":
    _measure(*sys.argv[1:])
