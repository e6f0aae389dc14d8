"""Each stage of `riskweave run` alone on the machine: its seconds, and the memory that it adds.

python benchmarks/growth.py DATASET... prints them as JSON. The parts of a stage add up in time.
"""

import json
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from stages import memory, reset_peak

from riskweave.artifacts.store import Store
from riskweave.flows.detect import run
from riskweave.flows.jobs.decorator import wiring_of
from riskweave.flows.settings import Settings
from riskweave.tasks.caching import Run
from riskweave.tasks.numerics.memory import return_memory


class Measured(Run):
    def __init__(self, store):
        super().__init__()
        self.store, self.figures = store, defaultdict(lambda: [0, 0, 0])

    def _produce(self, call, record, upstream):
        return_memory()
        reset_peak()
        started, before = time.perf_counter(), memory("VmRSS")
        ref = call.execute(self.store)
        figures = self.figures[call.name.partition(" #")[0]]
        figures[0] += time.perf_counter() - started
        figures[1] = max(figures[1], memory("VmHWM") - before)
        figures[2] += 1
        return ref


def measure(dataset):
    """Per stage: seconds, peak MB and tasks."""
    with tempfile.TemporaryDirectory() as folder, (measured := Measured(Store(folder))).active():
        wiring_of(run)(str(Path(dataset).resolve()), folder, Settings(starter={"enabled": False}))
    return measured.figures


if __name__ == "__main__":
    print(json.dumps(list(map(measure, sys.argv[1:]))))
