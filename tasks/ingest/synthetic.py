"""A generated network with known communities, places and risky users.

Risky users keep each other's company. They post mild insults, threats or spam, or they recruit for
a pyramid scheme in polite words, which only labels can teach. Borderline users write the same, but
keep safe company. Silent users write nothing. A ring of safe users promotes an event together.
"""

from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from ...artifacts.manifest import check_files, write_files
from ...artifacts.outcomes import InputError
from ...artifacts.unlisted import GENERATED
from ..text.patterns import expand_patterns

_FILES = {name: f"{name}.parquet" for name in ("posts", "edges", "labels")}
_FILES["truth"] = "planted/truth.parquet"

_PATTERNS = Path(__file__).parent / "assets" / "demo.txt"
_HARMS = {"insult": 0.35, "threat": 0.1, "spam": 0.2, "scheme": 0.35}
_HOBBIES = """chess pottery sailing knitting astronomy birdwatching calligraphy beekeeping juggling
origami climbing woodwork fencing geology painting rowing weaving theatre genealogy photography"""

RISKY_SHARE, BORDERLINE_SHARE, SILENT_SHARE, LOCATED_SHARE = 0.15, 0.05, 0.10, 0.40
_COMMUNITY_SIZE, _RING_SIZE, _RING_FROM = 250, 6, 1000
_RING_TEXTS = [
    "The riverside lantern festival opens on Saturday and the whole town should come along",
    "Only two days are left to vote for the lantern festival as event of the year",
    "Our friends at the lantern festival have added a second evening with music on the bridge",
    "Thank you all for making the first lantern festival such a wonderful weekend",
]
_RING_ENDINGS = [".", "!", ", everyone.", ". Pass it on.", ", friends!", "."]


def write_network(folder: Path, users: int, seed: int, **sizes: float) -> Path:
    """Write a dataset to `folder`, which must be empty or hold an earlier generated one."""
    if not 100 <= users <= 10_000_000 or seed < 0:
        raise InputError("a generated network needs 100 to 10,000,000 users and a seed from 0 up")
    settings = folder / "riskweave.toml"
    generated = settings.is_file() and GENERATED in settings.read_bytes()
    if not generated and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other data: choose another output folder")
    check_files(folder, _FILES.values())
    tables = generate_network(users, seed, **sizes)
    files = {_FILES[name]: rows for name, rows in tables.items() if len(rows)}
    about = {} if generated else {settings.name: GENERATED}
    write_files(folder, {**about, **files}, remove=set(_FILES.values()) - files.keys())
    return folder


def generate_network(
    users: int,
    seed: int,
    posts_per_user: float = 5,
    edges_per_user: float = 10,
    labelled: float = 0.6,
) -> dict[str, pl.DataFrame]:
    """The tables posts, edges and labels, and `truth`: all that was planted, for every user."""
    rng = np.random.default_rng(seed)
    ids = "synthetic-" + pl.int_range(users, eager=True).cast(pl.String).str.zfill(len(str(users)))
    communities = max(users // _COMMUNITY_SIZE, 4)
    community = rng.integers(communities, size=users)
    leaning = rng.permutation(np.linspace(0.2, 1.8, communities))[community]
    risky = rng.random(users) < RISKY_SHARE * leaning
    borderline = ~risky & (rng.random(users) < BORDERLINE_SHARE / (1 - RISKY_SHARE))
    silent = ~borderline & (rng.random(users) < SILENT_SHARE)

    truth = pl.DataFrame(
        {
            "user_id": ids,
            "label": pl.Series(risky).cast(pl.Int8).replace_strict({1: "risky", 0: "safe"}),
            "borderline": borderline,
            "silent": silent,
            "community": community,
        }
    )
    source, target = _draw_edges(community, risky, int(users * edges_per_user), rng)
    count = int(users * posts_per_user)
    posts = _draw_posts(ids, community, risky | borderline, silent, count, rng)
    ring = ids.filter(~(risky | borderline | silent)).head(_RING_SIZE * (users >= _RING_FROM))
    truth = truth.with_columns(ring=ids.is_in(ring.implode()))
    return {
        "posts": pl.concat([posts, _draw_ring_posts(ring, seed)], how="diagonal"),
        "edges": pl.DataFrame({"source": ids.gather(source), "target": ids.gather(target)}),
        "labels": truth.select("user_id", "label", "borderline").filter(
            rng.random(users) < labelled
        ),
        "truth": truth,
    }


def _draw_edges(
    community: np.ndarray, risky: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    users = len(community)
    source = rng.integers(users, size=count)
    home = np.where(rng.random(count) < 0.85, community[source], rng.choice(community, count))
    wanted = 2 * home + (rng.random(count) < np.where(risky[source], 0.45, 0.07))
    # Within a community and class, a few popular users draw most of the followers.
    block = 2 * community + risky
    order = np.argsort(block, kind="stable")
    bounds = np.searchsorted(block[order], np.arange(2 * community.max() + 3))
    size = bounds[wanted + 1] - bounds[wanted]
    target = order[
        np.minimum(bounds[wanted] + (size * rng.random(count) ** 2).astype(int), users - 1)
    ]
    pairs = np.sort((source * users + target)[(size > 0) & (source != target)])
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return pairs // users, pairs % users


def _draw_posts(
    ids: pl.Series,
    community: np.ndarray,
    marked: np.ndarray,
    silent: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> pl.DataFrame:
    users, writers = len(ids), np.flatnonzero(~silent)
    keenness = rng.lognormal(0, 0.8, len(writers))
    more = rng.choice(writers, max(count - len(writers), 0), p=keenness / keenness.sum())
    author = np.sort(np.concatenate([writers, more]))
    rate = np.where(marked, rng.uniform(0.4, 0.9, users), rng.uniform(0, 0.02, users))
    harm = rng.choice(len(_HARMS), users, p=list(_HARMS.values()))
    text = _draw_text(community[author], harm[author], rate[author], rng)
    centres = rng.uniform([-50, -170], [60, 170], (community.max() + 1, 2))
    homes = (centres[community] + rng.normal(0, 0.3, (users, 2))).round(2)
    homes[rng.random(users) > LOCATED_SHARE] = np.nan
    seconds = rng.integers(180 * 86400, size=len(author))
    columns = {
        "post_id": "p" + pl.int_range(len(author), eager=True).cast(pl.String),
        "user_id": ids.gather(author),
        "text": text,
        "created_at": np.datetime64("2024-01-01", "us") + seconds.astype("timedelta64[s]"),
        "lat": homes[author, 0],
        "lon": homes[author, 1],
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _draw_ring_posts(ring: pl.Series, seed: int) -> pl.DataFrame:
    """On four days, all members but one post a text within a minute, each with their own ending."""
    rng, start = np.random.default_rng(seed), datetime(2024, 3, 1, 18)
    rows = [
        (
            f"ring{day}-{at}",
            user,
            text + _RING_ENDINGS[at],
            start + timedelta(9 * day, int(rng.integers(50))),
        )
        for day, text in enumerate(_RING_TEXTS)
        for at, user in enumerate(ring)
        if at != day
    ]
    schema = dict.fromkeys(["post_id", "user_id", "text"], pl.String)
    return pl.DataFrame(rows, schema | {"created_at": pl.Datetime("us")}, orient="row")


def _draw_text(
    community: np.ndarray, harm: np.ndarray, rate: np.ndarray, rng: np.random.Generator
) -> pl.Series:
    """A post is of its author's kind of `harm` at their `rate`, and else everyday or on a hobby."""
    by_kind = expand_patterns(_PATTERNS, 60, rng)
    pools = [by_kind[name] for name in (*_HARMS, "everyday", "hobby")]
    sizes, sentences = np.array(list(map(len, pools))), pl.Series(list(chain(*pools)))
    harmless = len(_HARMS) + rng.integers(2, size=len(rate))
    kind = np.where(rng.random(len(rate)) < rate, harm, harmless)
    chosen = (sizes.cumsum() - sizes)[kind] + rng.integers(sizes[kind])
    hobbies = pl.Series(_HOBBIES.split())
    hobby, number = (
        hobbies.gather(community % len(hobbies)),
        pl.Series(community + 1).cast(pl.String),
    )
    start, rest = (
        sentences.str.extract(p).fill_null("").gather(chosen)
        for p in ("^(.*?)(?:TOPIC|$)", "TOPIC(.*)CLUB")
    )
    named = pl.select(pl.concat_str(start, hobby, rest, pl.lit("#club"), number)).to_series()
    return named.zip_with(rest != "", sentences.gather(chosen))
