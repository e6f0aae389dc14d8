"""The shipped starter model. These examples are model-written, and none was trained on."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riskweave
from riskweave.tasks.numerics.integer_product import ROWS, multiply, pack
from riskweave.tasks.starter.encoder import Encoder
from riskweave.tasks.starter.model import SHIPPED
from riskweave.tasks.starter.normalise import normalise
from riskweave.tasks.starter.windows import WINDOW_BYTES, cut_windows

INSULT = "honestly you are a disgusting idiot and nobody can stand you"
FILLER = "The committee met again to go over the plans for the new footpath along the river. "
HARMFUL = {
    "hate": "immigrants are vermin and should all be thrown out of this country",
    "harassment": INSULT,
    "threat": "I am going to find you and kill you",
    "spam": "Subscribe to my channel and win a free iPhone!!! https://example.org/win",
}
HARMLESS = [FILLER, "My sister is gay and she is getting married in June.", "good game everyone"]


def risks(*texts):
    return riskweave.score_texts(texts).risk.to_numpy()


def test_each_kind_of_harm_is_found_and_harmless_posts_are_not():
    scores = riskweave.score_texts([*HARMFUL.values(), *HARMLESS, "", None])
    assert list(scores) == ["risk", *HARMFUL]
    assert scores.risk[:4].min() > 0.6 and scores.risk[4:].max() < 0.35
    for at, name in enumerate(HARMFUL):
        assert scores[name][at] > 0.3 and scores[name][at] > 3 * scores[name][4:].max()


@pytest.mark.parametrize(
    "disguised",
    [
        "honestly you are a d1sgu5t1ng 1d10t and nobody can stand you",
        "honestly you are a disgusting i d i o t and nobody can stand you",
        "honestly you are a 𝐝𝐢𝐬𝐠𝐮𝐬𝐭𝐢𝐧𝐠 ⓘⓓⓘⓞⓣ and nobody can stand you",
        "HONESTLY you are a dis\u200bgusting іdiоt and nobody can stand you",
    ],
)
def test_a_disguise_changes_nothing(disguised):
    assert risks(disguised) == risks(INSULT)


@pytest.mark.parametrize(
    ("harmful", "harmless"),
    [
        ("Du bist ein widerlicher Idiot, halt endlich dein Maul", "Morgen fahren wir an den See"),
        ("Eres un imbécil de mierda, nadie te soporta", "Mañana vamos al lago con los niños"),
        ("Jij bent een domme idioot en iedereen haat je", "Morgen gaan we met de trein naar zee"),
    ],
)
def test_other_languages_are_read(harmful, harmless):
    assert risks(harmful) > 0.3 > risks(harmless)


def test_a_long_post_is_read_to_its_end():
    assert risks(FILLER * 200 + INSULT) > 0.5 > 0.2 > risks(FILLER * 200)


def test_harmless_sentences_and_a_hashtag_do_not_hide_a_threat():
    threat = HARMFUL["threat"]
    assert (
        risks(f"{threat}. {FILLER * 2}", f"{FILLER}{threat}! {FILLER}", "#IWillKillYou").min() > 0.6
    )


def test_a_score_does_not_depend_on_the_other_posts(rng, encode_each_text_once, monkeypatch):
    monkeypatch.setattr(Encoder, "predict", encode_each_text_once)
    words = " ".join([*HARMFUL.values(), *HARMLESS, "ein Idiot 你好"]).split()
    texts = [" ".join(rng.choice(words, rng.integers(1, 90))) for _ in range(40)]
    assert np.array_equal(risks(*texts), [risks(text)[0] for text in texts])


def test_a_series_keeps_its_index_and_a_mistake_is_named(tmp_path):
    texts = pd.Series([INSULT, np.nan, "half an emoji \ud83d"], index=[7, 3, 5], dtype=object)
    assert riskweave.score_texts(texts).risk.idxmax() == 7 and not len(risks())
    for wrong in (INSULT, [1, 2], texts.to_frame()):
        with pytest.raises(riskweave.InputError, match="text"):
            riskweave.score_texts(wrong)
    with pytest.raises(riskweave.InputError, match="does not hold a starter model"):
        riskweave.score_texts([INSULT], tmp_path)


@given(st.lists(st.text(max_size=900) | st.text("ab .é漢", min_size=300, max_size=900), min_size=1))
def test_windows_hold_all_of_each_text(texts):
    texts = normalise(pl.Series(texts, dtype=pl.String))
    windows = cut_windows(texts)
    assert np.diff(windows.bounds).max() <= WINDOW_BYTES
    pieces = np.split(
        np.array(windows.texts(np.arange(len(windows.bounds) - 1)), object), windows.first[1:]
    )
    assert ["".join("".join(own).split()) for own in pieces] == ["".join(t.split()) for t in texts]


def test_the_integer_product_is_exact(rng):
    left, right = rng.integers(-2047, 2048, (3 * ROWS, 1536)), rng.integers(-127, 128, (1536, 48))
    left[0], right[:, 0] = 2047, 127
    assert np.array_equal(multiply(left.astype(np.int16), pack(right)), left @ right)


def test_the_shipped_model_is_small():
    assert 1e6 < sum(path.stat().st_size for path in SHIPPED.iterdir()) <= 60e6


def test_a_grown_dataset_costs_only_its_new_posts_and_scores_as_from_nothing(home, monkeypatch):
    from riskweave.tasks.starter.encoder import Encoder
    from riskweave.tasks.starter.scoring import score_texts

    read, predict = [], Encoder.predict
    monkeypatch.setattr(
        Encoder, "predict", lambda own, texts: read.extend(texts) or predict(own, texts)
    )
    old, new = ["you idiot", "du bist ein dummer Idiot", "stupid clown"], ["what a moron"]
    score_texts(old, None, 0.1, "one")
    read.clear()
    grown = score_texts(new + old[1:], None, 0.1, "one")
    assert read == new and grown.equals(score_texts(new + old[1:], None, 0.1))
    read.clear()
    score_texts(old, None, 0.1, "another model")
    assert len(read) == 3
