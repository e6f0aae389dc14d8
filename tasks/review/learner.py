"""Ranking the review queue again after each verdict.

The classifier of the view `posts` is fitted twice: on the labels that the last run knew, and on
those of now. The difference moves the run's log-odds, and so do the verdicts on neighbours. The
sizes below keep this under a second on any dataset. A full run then ranks everyone.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from ...artifacts.data import RISKY, SAFE, UNKNOWN, PostLabels
from ..numerics.logistic import fit_logistic
from ..numerics.matrices import binary
from ..text.grams import hash_grams
from ..text.tokenise import tokenise_part
from ..views.pooling import gather_posts, pool_posts
from ..views.posts import PostClassifier
from ..views.terms import PostScorer, TermParams
from .corpus import Corpus

_POSTS_PER_USER, _LONGEST_POST = 20, 4000
_RANKED_BYTES, _TRAINING_BYTES, _BYTES_PER_POST = 12_000_000, 1_500_000, 60
_MOST_PRESUMED, _PRESUMED_RISKY = 300, 3
_NEIGHBOUR_PRECISION = 2.0


@dataclass(frozen=True)
class Ranking:
    """Log-odds of each user and of each post."""

    users: np.ndarray
    posts: np.ndarray


class Learner:
    def __init__(
        self,
        corpus: Corpus,
        log_odds: np.ndarray,
        known: np.ndarray,
        graph: sparse.csr_array | None,
    ) -> None:
        """`log_odds` are the last run's, and `known` the labels that it had."""
        self.corpus, self.known, self.graph = corpus, known, graph
        self.start = Ranking(log_odds, corpus.log_odds)
        self._size = corpus.posts["text"].str.len_bytes().to_numpy().clip(max=_LONGEST_POST)
        writers = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(corpus.bounds)))
        self._shuffled = writers
        ranked = writers[np.lexsort((-log_odds[writers], known[writers] != UNKNOWN))]
        self._ranked_posts = self._choose_posts(ranked, _RANKED_BYTES)
        self._ranked = np.unique(corpus.author[self._ranked_posts])
        if len(self._ranked):
            self._view = self._classifier(self._ranked_posts, self._ranked, None)
            before = self._fit(known, {})
            self._before = before.users if before else log_odds[self._ranked]

    def warm_up(self) -> None:
        """Fit once on made-up labels, which loads the compiled kernels."""
        labels = np.full(len(self.known), UNKNOWN, np.int8)
        labels[self._ranked[:1]] = RISKY
        self.rank(labels, {})

    def rank(self, labels: np.ndarray, post_labels: dict[int, int]) -> Ranking:
        """`labels` has each user's label or UNKNOWN, and `post_labels` those of some posts."""
        users, posts = self.start.users.copy(), self.start.posts.copy()
        if not (post_labels or (labels != self.known).any()):
            return self.start
        if len(self._ranked) and (now := self._fit(labels, post_labels)):
            users[self._ranked] += _centred(now.users - self._before)
            posts[self._ranked_posts] += _centred(now.posts - posts[self._ranked_posts])
        return Ranking(users + self._from_neighbours(labels), posts)

    def _fit(self, labels: np.ndarray, post_labels: dict[int, int]) -> Ranking | None:
        """The log-odds of the users and posts that are ranked again, if there is any label."""
        labelled = self._shuffled[labels[self._shuffled] != UNKNOWN]
        if not len(labelled) and not post_labels:
            return None
        labels, presumed = labels.copy(), self._presume(labels, labelled, post_labels)
        labels[list(presumed)] = list(presumed.values())
        new_first = labelled[np.argsort(labels[labelled] == self.known[labelled], kind="stable")]
        given = np.array(list(post_labels)[-2000:], np.int64)
        users = np.append(np.array(list(presumed), np.int64), new_first)
        posts = np.union1d(self._choose_posts(users, _TRAINING_BYTES), given)
        users = np.unique(self.corpus.author[posts])

        of_posts = np.full(len(posts), UNKNOWN, np.int8)
        of_posts[np.searchsorted(posts, given)] = [post_labels[row] for row in given]
        alone = labels[self.corpus.author[posts]] == UNKNOWN
        classifier = self._classifier(posts, users, PostLabels(of_posts, alone))
        classifier.fewest_users = 1  # so that the very first verdict counts
        rows = np.flatnonzero(labels[users] != UNKNOWN)
        if len({*labels[users[rows]], *of_posts} - {UNKNOWN}) < 2:
            return None
        model = classifier.fit(rows, labels[users], np.random.default_rng(0))
        z = PostScorer(self._view, model).log_odds(np.arange(len(self._ranked_posts)))
        bags = gather_posts(self._view.grams.author, np.arange(len(self._ranked)))
        return Ranking(pool_posts(z, bags, model.pooling.volume)[0], z)

    def _presume(
        self, labels: np.ndarray, labelled: np.ndarray, post_labels: dict[int, int]
    ) -> dict[int, int]:
        """Labels for some users far down the queue, since reviewers see little but its head.

        Until anything is found, some near its head stand in for the risky ones.
        """
        open_ = self._shuffled[labels[self._shuffled] == UNKNOWN][:20_000]
        if not len(open_):
            return {}
        z = self.start.users[open_]
        middle, high = np.quantile(z, [0.5, 0.9])
        count = min(len(labelled) + len(post_labels) + 10, _MOST_PRESUMED, len(open_) // 10 + 1)
        found = RISKY in labels[labelled] or RISKY in post_labels.values()
        risky = open_[z >= high][::-1][: 0 if found else _PRESUMED_RISKY]
        return dict.fromkeys(open_[z <= middle][:count], SAFE) | dict.fromkeys(risky, RISKY)

    def _choose_posts(self, users: np.ndarray, budget: int) -> np.ndarray:
        """The riskiest posts of as many of the first `users` as the budget of bytes allows."""
        users = users[: budget // _BYTES_PER_POST]
        bags = gather_posts(self.corpus.author, users)
        order = np.lexsort((-self.corpus.log_odds[bags.posts], owner := bags.owner))
        rank = np.arange(len(order)) - (bags.sampled.cumsum() - bags.sampled)[owner]
        posts, owner = bags.posts[order][rank < _POSTS_PER_USER], owner[rank < _POSTS_PER_USER]
        cost = np.bincount(owner, self._size[posts] + _BYTES_PER_POST).cumsum()
        return np.sort(posts[cost[owner] <= budget])

    def _classifier(
        self, posts: np.ndarray, users: np.ndarray, post_labels: PostLabels | None
    ) -> PostClassifier:
        rows = self.corpus.posts.select("user_id", "text")[posts]
        tokens = tokenise_part(rows.with_columns(rows["text"].str.head(_LONGEST_POST)))
        grams = hash_grams(tokens, self.corpus.users.gather(users))
        scores = None if self.corpus.scores is None else self.corpus.scores[posts]
        return PostClassifier(grams, TermParams(), None, scores, post_labels)

    def _from_neighbours(self, labels: np.ndarray) -> np.ndarray | float:
        """How much riskier than expected each user's newly labelled neighbours turned out."""
        new = np.flatnonzero((labels != UNKNOWN) & (labels != self.known))
        if self.graph is None or not len(new):
            return 0.0
        z, y = self.start.users[new].astype(float), labels[new]
        slope, intercept = fit_logistic(z[:, None], y, np.array([1.0, 0]), np.ones(2))
        expected, ties = expit(slope * z + intercept), binary(self.graph[new]).T
        return ties @ (y - expected) / (ties @ (expected * (1 - expected)) + _NEIGHBOUR_PRECISION)


def _centred(change: np.ndarray) -> np.ndarray:
    """Without the shift that is common to all, which those outside the ranked part would miss."""
    return change - change.mean()
