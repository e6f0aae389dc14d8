"""The training table: a target and a weight for each post and each of the model's outputs."""

from pathlib import Path

import numpy as np
import polars as pl

from ....artifacts.outcomes import InputError
from ...caching import cached_task
from ..model import CATEGORIES, OUTPUTS
from ..normalise import normalise
from .examples import written_examples
from .params import StarterTrainingParams

# The only corpora that are read. `hatecheck` is a test, and `davidson` calls African-American
# English offensive.
GENERAL = [
    *("cad", "civil_comments", "cold", "convabuse", "germeval2018", "hatexplain", "korean_beep"),
    *("mlma", "ro_offense", "roman_urdu", "surge_toxicity", "told_br", "uli"),
    *("wikipedia_context", "wikipedia_multilingual", "wikipedia_toxic"),
]
WRITTEN_HATE = ["dynahate", "gahd", "hatemoji"]
FOUND_HATE = ["edos", "measuring_hate"]
SPAM = ["sms_spam", "spam"]
ONLY_HARMFUL = ["civil_comments"]
_BROAD_HATE = ["germeval2018", "korean_beep", "mlma", "ro_offense", "uli"]
NOISY = ["hatexplain", "mlma", "uli"]
WEIGHTS = [f"{output}_weight" for output in OUTPUTS]
OFFSETS = [f"{output}_offset" for output in OUTPUTS]


def find_corpora(folder: Path, params: StarterTrainingParams) -> dict[str, Path]:
    """The file of each corpus that is not left out."""
    names = [*GENERAL, *WRITTEN_HATE, *FOUND_HATE, "sms_spam"]
    if unknown := {name for name in params.leave_out if len(name) > 2} - set(names):
        raise InputError(f"there is no corpus {min(unknown)!r} to leave out")
    files = {name: folder / f"{name}.parquet" for name in names if name not in params.leave_out}
    if params.spam:
        files |= {name: Path(params.spam, f"{name}.parquet") for name in ("posts", "post_labels")}
    for path in files.values():
        if not path.is_file():
            raise InputError(f"{path} is missing: add it, or leave its corpus out")
    return files


@cached_task
def read_corpora(files: dict[str, Path], leave_out: list[str], seed: int) -> pl.DataFrame:
    """The corpora in `files` and the written examples, normalised and with their targets."""
    tables = {name: pl.read_parquet(path) for name, path in files.items()}
    if "posts" in tables:
        tables["spam"] = _as_corpus(tables.pop("posts"), tables.pop("post_labels"))
    tables["written"] = written_examples(np.random.default_rng(seed))
    table = pl.concat(_with_targets(posts, name) for name, posts in tables.items())
    table = table.filter(~pl.col("language").is_in(leave_out))
    return table.with_columns(*map(_offset, OUTPUTS), text=normalise(table["text"]))


def _as_corpus(posts: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    posts = posts.join(labels, on="post_id", maintain_order="left")
    return posts.unique("text", keep="first", maintain_order=True).select(
        "text",
        *(pl.lit(None, pl.Boolean).alias(name) for name in ["harmful", *CATEGORIES[:-1]]),
        language=pl.lit("id"),
        spam=pl.col("label") == "risky",
    )


def _with_targets(posts: pl.DataFrame, corpus: str) -> pl.DataFrame:
    """Take a corpus's labels. Where it has none, assume a 0 at a low weight if that is safe."""
    harmful = pl.col("harmful")
    labels = {"offensive": harmful} | {name: pl.col(name) for name in CATEGORIES}
    assumed = dict.fromkeys(OUTPUTS, pl.lit(0.0)) | {"spam": pl.lit(0.3)}
    if corpus in GENERAL:
        assumed |= dict.fromkeys(CATEGORIES[:-1], pl.when(harmful).then(0.0).otherwise(1.0))
    elif corpus in SPAM:
        labels["offensive"] = pl.lit(None, pl.Boolean)
        assumed |= dict.fromkeys(OUTPUTS, pl.lit(0.1))
    elif corpus != "written":  # a post that is not hate may still be abuse
        labels["offensive"] = pl.when(harmful).then(True)
        if corpus in WRITTEN_HATE:
            assumed |= dict.fromkeys(OUTPUTS[:-1], pl.when(harmful).then(0.0).otherwise(0.4))
    if corpus in _BROAD_HATE:  # its class also holds personal abuse
        labels["hate"] = pl.when(~pl.col("hate")).then(False)
    trust = 0.4 if corpus in NOISY else 1.0
    weights = {
        weight: trust * pl.when(labels[name].is_null()).then(assumed[name]).otherwise(1.0)
        for name, weight in zip(OUTPUTS, WEIGHTS, strict=True)
    }
    numbers = {name: label.fill_null(False) for name, label in labels.items()} | weights
    return posts.select(
        "text",
        "language",
        *(number.cast(pl.Float32).alias(name) for name, number in numbers.items()),
        corpus=pl.lit(corpus),
    )


def _offset(output: str) -> pl.Expr:
    """Part of the log-odds by which a corpus has more positives than the others.

    It is added to the logit in training only. How a corpus was sampled then explains its rate,
    and the model has less reason to take its topics and style for harm.
    """
    weight = pl.col(f"{output}_weight")
    rate = (((pl.col(output) * weight).sum() + 1) / (weight.sum() + 2)).clip(0.01, 0.99)
    log_odds = (rate / (1 - rate)).log()
    offset = ((log_odds.over("corpus", "language") - log_odds) / 2).clip(-1, 2)
    sampled = ~pl.col("corpus").is_in(["written", *SPAM, *ONLY_HARMFUL]) & (output != "spam")
    return pl.when(sampled).then(offset).otherwise(0).cast(pl.Float32).alias(f"{output}_offset")
