import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from riskweave.tasks.evaluate.intervals import auc_interval, difference_interval
from riskweave.tasks.report.publication import write_latex


def test_the_paired_interval_matches_a_bootstrap(rng):
    y = rng.random(400) < 0.3
    first = (y + rng.normal(size=400)).round(1)
    second = first + rng.normal(size=400)

    def difference(rows):
        return roc_auc_score(y[rows], first[rows]) - roc_auc_score(y[rows], second[rows])

    found, *ends = difference_interval(y, np.zeros(400), first, second)
    drawn = [difference(rng.integers(400, size=400)) for _ in range(300)]
    assert found == pytest.approx(difference(slice(None)))
    assert ends == pytest.approx(np.quantile(drawn, [0.025, 0.975]), abs=0.01)


def test_noise_is_seldom_called_better_than_chance(rng):
    for users in (6, 20, 200):
        y, fold = np.arange(users) % 2, np.arange(users) // 2 % 3
        lows = [auc_interval(y, fold, rng.random(users))[0] for _ in range(300)]
        assert np.mean(np.array(lows) > 0.5) < 0.06


def test_users_text_stays_text_in_latex():
    latex = write_latex({"T": [{"Group": r"\input{x} 5% a_b & $"}]}, "my_data").decode()
    assert r"\textbackslash{}input\{x\} 5\% a\_b \& \$ \\" in latex and r"my\_data" in latex
