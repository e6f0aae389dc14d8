"""A generated network with known communities, places and risky users, and harmless text.

Risky users favour a set of invented words and each other's company. Borderline users write the
same words, but keep safe company. Silent users write nothing.
"""

from pathlib import Path

import numpy as np
import polars as pl

from ...artifacts.manifest import check_files, write_files
from ...artifacts.outcomes import InputError
from ...artifacts.unlisted import GENERATED

_FILES = {name: f"{name}.parquet" for name in ("posts", "edges", "labels")}
_FILES["truth"] = "planted/truth.parquet"

# Model-written word lists.
_EVERYDAY = """the a and with after before today again really maybe garden coffee train bread river
window music morning weekend market bicycle library soup rain sunshine neighbour kitchen letter
puzzle holiday picture walk lunch tea bridge forest song recipe blanket candle notebook harbour
tomato festival ticket meadow painting pancake lantern orchard umbrella station cheese chess
mountain beach evening cousin museum concert postcard teapot pillow ladder balcony picnic biscuit
quiet warm bright slow lovely early fresh tiny green busy found made visited baked watched fixed
planted borrowed shared enjoyed 🌱 ☕ 🚲 🎉"""
_INVENTED = """zorble quindle fraxit glomber snerk wibbet dravel plonkish murble trazzle yarnok
blivet skroon fendle grumpet vozzle thrimble klaxo nurdish ombrel prazzy jintle hobrix luffo"""
_SYLLABLES = "ba de fi go hu ka le mi no pu ra se ti vo wu"

RISKY_SHARE, BORDERLINE_SHARE, SILENT_SHARE, LOCATED_SHARE = 0.15, 0.05, 0.10, 0.40
_COMMUNITY_SIZE, _TOPIC_WORDS, _BLOCK = 250, 12, 200_000


def write_network(folder: Path, users: int, seed: int, **sizes: float) -> Path:
    """Write a dataset to `folder`, which must be empty or hold an earlier generated one."""
    if not 100 <= users <= 5_000_000 or seed < 0:
        raise InputError("a generated network needs 100 to 5,000,000 users and a seed from 0 up")
    settings = folder / "riskweave.toml"
    generated = settings.is_file() and GENERATED in settings.read_bytes()
    if not generated and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other data: choose another output folder")
    check_files(folder, _FILES.values())
    tables = generate_network(users, seed, **sizes)
    files = {} if generated else {settings.name: GENERATED}
    write_files(folder, {**files, **{_FILES[name]: rows for name, rows in tables.items()}})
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
    return {
        "posts": _draw_posts(ids, community, risky | borderline, silent, count, rng),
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
    pairs = np.unique((source * users + target)[(size > 0) & (source != target)])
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
    zeal = np.where(marked, rng.uniform(0.04, 0.2, users), rng.uniform(0, 0.03, users))
    text = [
        _draw_text(community[block], zeal[block], rng)
        for block in np.split(author, range(_BLOCK, len(author), _BLOCK))
    ]
    centres = rng.uniform([-50, -170], [60, 170], (community.max() + 1, 2))
    homes = (centres[community] + rng.normal(0, 0.3, (users, 2))).round(2)
    homes[rng.random(users) > LOCATED_SHARE] = np.nan
    seconds = rng.integers(180 * 86400, size=len(author))
    columns = {
        "post_id": "p" + pl.int_range(len(author), eager=True).cast(pl.String),
        "user_id": ids.gather(author),
        "text": pl.concat(text),
        "created_at": np.datetime64("2024-01-01", "us") + seconds.astype("timedelta64[s]"),
        "lat": homes[author, 0],
        "lon": homes[author, 1],
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _draw_text(community: np.ndarray, zeal: np.ndarray, rng: np.random.Generator) -> pl.Series:
    everyday, invented, syllables = _EVERYDAY.split(), _INVENTED.split(), _SYLLABLES.split()
    topics = [a + b + c for a in syllables for b in syllables for c in syllables]
    topics[::_TOPIC_WORDS] = [f"#{word}" for word in topics[::_TOPIC_WORDS]]
    post = np.repeat(np.arange(len(zeal)), rng.integers(6, 19, size=len(zeal)))
    pick, roll = rng.random(len(post)), rng.random(len(post))
    topic = (community[post] * _TOPIC_WORDS + pick * _TOPIC_WORDS) % len(topics)
    word = np.select(
        [roll < zeal[post], roll > 0.8],
        [len(everyday) + pick * len(invented), len(everyday) + len(invented) + topic],
        pick**2 * len(everyday),
    )
    words = pl.Series(everyday + invented + topics).gather(word.astype(int))
    posts = pl.DataFrame({"post": post, "text": words}).group_by("post", maintain_order=True)
    return posts.agg(pl.col("text").str.join(" "))["text"]
