import numpy as np
import pytest

from riskweave.tasks.review.remaining import SAMPLE_EVERY, draw_sample, estimate_remaining


@pytest.mark.parametrize("separation", [0, 1.5, 3])
def test_the_interval_covers_the_truth_however_good_the_scores_are(separation):
    covered, widths = [], []
    for rng in map(np.random.default_rng, range(30)):
        risky = rng.random(3000) < 0.1
        z = risky * separation + rng.normal(size=3000) - 3
        left, shown = np.argsort(-z).tolist(), []
        for number in range(1, 361):
            sampled = number % SAMPLE_EVERY == 0
            shown.append((left.pop(draw_sample(z[left], 1, rng)[0] if sampled else 0), sampled))
        rows, sampled = map(np.array, zip(*shown, strict=True))
        found = estimate_remaining(z[rows], risky[rows], sampled, z[left])
        covered.append(found.low <= risky[left].sum() <= found.high)
        widths.append(found.high - found.low)
    assert np.mean(covered) >= 0.85 and np.median(widths) < (250 if separation == 3 else 800)
