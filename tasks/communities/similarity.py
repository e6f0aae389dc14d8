"""Which objects are alike: by their tags, their text, given vectors or their images."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from ...artifacts.outcomes import Skip
from ..caching import cached_task
from ..ingest.lookup import positions
from ..numerics.matrices import (
    binary,
    count_pairs,
    entry_rows,
    reciprocal,
    scale_rows,
    with_values,
)
from ..numerics.products import paired_products, strongest_products
from ..numerics.ranking import nearest_vectors
from ..text.stems import TextParams, stem_tokens
from ..text.tokenise import tokenise_posts
from ..text.user_vectors import count_words

_NEAREST = 10


@cached_task
def compare_objects(
    interactions: pl.DataFrame,
    objects: pl.DataFrame | None,
    images: dict[str, Any] | None,
    text: TextParams,
    seed: int,
) -> pl.DataFrame:
    """Each object's ten nearest others by each kind of evidence, with their cosine as weight."""
    tags = interactions.filter(pl.col("tag") != "").select("object_id", "tag")
    if objects is not None:
        tags = pl.concat(
            [tags, objects.select("object_id", tag="tags").explode("tag").drop_nulls()]
        )

    def cosines() -> Iterator[tuple[str, pl.Series, sparse.csr_array]]:
        if len(tags):
            ids, names = (column.unique().sort() for column in tags)
            at = positions(tags["object_id"], ids), positions(tags["tag"], names)
            yield "tags", ids, _nearest_terms(count_pairs(*at, (len(ids), len(names))), seed)
        if objects is not None:
            with suppress(Skip):
                stems = stem_tokens(tokenise_posts(objects.rename({"object_id": "user_id"})), text)
                ids = objects["object_id"]
                yield "text", ids, _nearest_terms(count_words(stems, ids), seed)
            if len(given := objects.filter(pl.col("vector").list.len() > 0)):
                vectors = given["vector"].explode().to_numpy().reshape(len(given), -1)
                yield "vector", given["object_id"], nearest_vectors(vectors, _NEAREST, seed)
        if images:
            yield (
                "image",
                pl.Series(images["ids"]),
                nearest_vectors(images["vectors"], _NEAREST, seed),
            )

    found = [
        pl.DataFrame(
            {"source": ids.gather(entry_rows(m)), "target": ids.gather(m.indices), "weight": m.data}
        ).with_columns(kind=pl.lit(kind))
        for kind, ids, m in cosines()
    ]
    if not found:
        raise Skip("the objects have no tags, text, vectors or images")
    return pl.concat(found)


def _nearest_terms(counts: sparse.csr_array, seed: int) -> sparse.csr_array:
    rarity = np.log1p(counts.shape[0] * reciprocal(binary(counts).sum(axis=0)))
    weights = with_values(counts, np.log1p(counts.data) * rarity[counts.indices])
    weights = scale_rows(weights, reciprocal(np.sqrt(weights.power(2).sum(axis=1))))
    pairs = strongest_products(weights, weights.T.tocsr(), _NEAREST, seed)
    return with_values(pairs, paired_products(weights, pairs).clip(0, 1))
