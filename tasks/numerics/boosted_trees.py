"""Scoring with LightGBM's trees, many rows at a time in vector registers, and without LightGBM."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .kernels import kernel

_BLOCK = 256
_DEFAULT_LEFT, _MISSING_KIND, _MISSING_IS_NAN = 0b10, 0b1100, 0b1000  # bits of a decision_type


class Trees(NamedTuple):
    """All trees' splits end to end. A child is a later split, or ``~i`` for leaf i."""

    starts: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray


def sum_trees(model: str, x: np.ndarray) -> np.ndarray:
    """Each row's raw score by a model in LightGBM's text format, which has no categorical split."""
    trees, constant = _parse(model)
    if trees.column.max(initial=-1) >= x.shape[1]:
        raise ValueError("the trees read a column that the table lacks")
    return _sum_leaves(np.ascontiguousarray(x, np.float32), trees) + constant


@lru_cache(maxsize=32)
def _parse(model: str) -> tuple[Trees, float]:
    """The trees that have a split, and the sum of those that have none."""

    def field(name: str, kind: type) -> list[np.ndarray]:
        return [np.array(line.split(), kind) for line in re.findall(rf"\n{name}=(.*)", model)]

    def joined(name: str, kind: type) -> np.ndarray:
        return np.concatenate([np.empty(0, kind), *field(name, kind)])

    leaves = field("leaf_value", float)
    constant = sum(float(values[0]) for values in leaves if len(values) == 1)
    leaves = [values for values in leaves if len(values) > 1]
    sizes = np.array([len(values) - 1 for values in leaves], np.int64)
    starts = np.append(0, sizes.cumsum())
    tree = np.repeat(np.arange(len(sizes)), sizes)
    children = np.array([joined(name, np.int64) for name in ("left_child", "right_child")])
    column, exact = joined("split_feature", np.int64), joined("threshold", float)
    decision, own = joined("decision_type", np.int64), np.arange(len(tree)) - starts[tree]
    # The kernel checks no bounds, and the model may come from a file.
    later = (children > own) & (children < sizes[tree])
    sound = np.where(children < 0, ~children <= sizes[tree], later) & (column >= 0)
    if not (len(column) == len(exact) == len(decision) == len(tree) and sound.all()):
        raise ValueError("the trees are damaged")
    left, right = np.where(children < 0, children - starts[tree] - tree, children + starts[tree])

    with np.errstate(over="ignore"):
        threshold = exact.astype(np.float32)
    threshold = np.where(threshold > exact, np.nextafter(threshold, -np.inf), threshold)
    # A split that saw no missing value takes one for 0.
    saw_missing = decision & _MISSING_KIND == _MISSING_IS_NAN
    missing_left = np.where(saw_missing, decision & _DEFAULT_LEFT > 0, exact >= 0)
    nodes = threshold, missing_left, left.astype(np.int32), right.astype(np.int32)
    return Trees(starts, column, *nodes, np.concatenate([np.empty(0), *leaves])), constant


@kernel()
def _sum_leaves(x: np.ndarray, trees: Trees) -> np.ndarray:
    """Each split moves the rows that stand at it: more work than descending, but no branch."""
    sums, at = np.zeros(len(x)), np.empty(_BLOCK, np.int32)
    # Each column twice: as it is, where a missing value goes right, and with -inf for those.
    columns = np.zeros((x.shape[1], 2, _BLOCK), np.float32)
    for first in range(0, len(x), _BLOCK):
        rows = min(_BLOCK, len(x) - first)
        for row in range(rows):
            for column in range(x.shape[1]):
                columns[column, 0, row] = value = x[first + row, column]
                columns[column, 1, row] = value if value == value else -np.inf
        for tree in range(len(trees.starts) - 1):
            at[:] = trees.starts[tree]
            for split in range(trees.starts[tree], trees.starts[tree + 1]):
                feature, copy = np.uint32(trees.column[split]), np.uint32(trees.missing_left[split])
                here, threshold = np.int32(split), trees.threshold[split]
                left, right = trees.left[split] - here, trees.right[split] - here
                for row in range(rows):
                    step = left if columns[feature, copy, row] <= threshold else right
                    at[row] += step * (at[row] == here)  # a masked store would be slower
            for row in range(rows):
                sums[first + row] += trees.values[np.uint32(~at[row])]
    return sums
