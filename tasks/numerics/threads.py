"""Parallelism inside a stage.

Numerical libraries run on one thread each, and a stage spreads independent pieces over the cores
instead. Sums then add up in one order, so results do not depend on the number of cores.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

MOST_THREADS = 8


def count_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def map_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    if len(items := list(items)) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(min(count_cores(), MOST_THREADS)) as pool:
        return list(pool.map(function, items))
