"""Coordination:  timed posts, interactions ─ matches ─ permutation test ─ pairs ─ rings."""

from ..tasks.caching import gather
from ..tasks.coordination.pairs import find_all_pairs
from ..tasks.coordination.rings import describe_rings, list_ring_posts
from ..tasks.coordination.times import describe_times
from .dataset import Dataset, open_dataset
from .jobs.decorator import flow
from .jobs.perform import Outcome
from .jobs.results import Results, as_files, gather_facts
from .settings import DEFAULTS, Settings


@flow
def coordination(dataset: str, out: str, settings: Settings = DEFAULTS) -> Outcome:
    results = find_coordination(open_dataset(dataset, settings, labels=False))
    results["rings"].result()
    return Outcome(gather_facts(dataset, settings), as_files(results))


def find_coordination(data: Dataset) -> Results:
    params, users, tables = data.settings.coordination, data.users(), data.tables
    every = find_all_pairs.submit(*data.timed_tables(), users, params) if params.all_pairs else None
    describe_times.submit(gather({n: tables[n] for n in ("posts", "interactions")}), params.window)
    (pairs, strengths, actions), rings = data.coordination(), data.rings()
    shared = list_ring_posts.submit(rings, actions, tables["posts"], tables["interactions"], users)
    return {
        "coordinated_pairs": every or pairs,
        "rings": rings,
        "ring_posts": shared,
        "ring_summary": describe_rings.submit(rings, strengths, shared, users),
    }
