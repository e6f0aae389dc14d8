"""A Gini tree or a random forest whose confidence is leaf purity (HURI 4.1, IMMENSE 2.2)."""

import numpy as np
from pydantic import PositiveInt
from scipy import sparse

from ...artifacts.models import Forest
from ...artifacts.params import Params
from .kernels import kernel

_BLOCK = 4096


class ForestParams(Params):
    trees: PositiveInt = 100
    """The number of trees. 1 gives a single tree on all users and features."""
    depth: PositiveInt = 5
    """The greatest depth of a tree."""
    min_leaf: PositiveInt = 1
    """The fewest training users in a leaf."""


def grow_forest(
    x: np.ndarray | sparse.csr_array, y: np.ndarray, params: ForestParams, seed: int
) -> Forest:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    shape = {"max_depth": params.depth, "min_samples_leaf": params.min_leaf, "random_state": seed}
    if params.trees == 1:
        trees = [DecisionTreeClassifier(**shape).fit(x, y).tree_]
    else:
        trees = [t.tree_ for t in RandomForestClassifier(params.trees, **shape).fit(x, y)]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    feature, threshold, left, right, value = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("feature", "threshold", "children_left", "children_right", "value")
    )
    left, right = (np.where(c < 0, -1, c + np.repeat(roots, sizes)) for c in (left, right))
    risky = value[:, 0, 1] / value[:, 0].sum(axis=1)
    return Forest(roots, np.maximum(feature, 0), threshold, left, right, risky)


def apply_forest(forest: Forest, x: np.ndarray | sparse.csr_array) -> np.ndarray:
    """Predict each row's mean risky share, label and mean leaf purity."""
    inner = np.flatnonzero(forest.left >= 0)
    if (np.minimum(forest.left, forest.right)[inner] <= inner).any():
        raise ValueError("the forest has a branch that leads back up")
    used, feature = np.unique(forest.feature, return_inverse=True)
    nodes = forest.roots, feature, forest.threshold, forest.left, forest.right, forest.risky
    blocks = (x[at : at + _BLOCK][:, used] for at in range(0, x.shape[0], _BLOCK))
    dense = (block if isinstance(block, np.ndarray) else block.toarray() for block in blocks)
    return np.vstack([_descend(np.ascontiguousarray(block, np.float32), nodes) for block in dense])


# Bounds are checked because the nodes may come from a file.
@kernel(boundscheck=True)
def _descend(x: np.ndarray, nodes: tuple[np.ndarray, ...]) -> np.ndarray:
    roots, feature, threshold, left, right, risky = nodes
    outputs = np.zeros((len(x), 3))
    for row in range(len(x)):
        share = purity = 0.0
        for node in roots:
            while left[node] >= 0:
                node = left[node] if x[row, feature[node]] <= threshold[node] else right[node]
            share += risky[node]
            purity += max(risky[node], 1 - risky[node])
        outputs[row, 0] = share / len(roots)
        outputs[row, 1] = outputs[row, 0] > 0.5
        outputs[row, 2] = purity / len(roots)
    return outputs
