from itertools import pairwise

import numpy as np
import polars as pl
import pytest
import Stemmer
from gensim.models import Word2Vec
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from riskweave.artifacts.models import WordVectors
from riskweave.tasks.text.grams import hash_grams
from riskweave.tasks.text.skipgram import train_skipgram
from riskweave.tasks.text.stems import LANGUAGES, TextParams, stem_tokens
from riskweave.tasks.text.tokenise import split_words, tokenise_part, tokenise_posts
from riskweave.tasks.text.user_vectors import sum_post_vectors, sum_word_vectors
from riskweave.tasks.text.word2vec import Word2VecParams, train_word2vec


def tokenise(*texts, users=None):
    return tokenise_posts(pl.DataFrame({"user_id": users or ["u"] * len(texts), "text": texts}))


def spell(tokens):
    return [tokens.words.gather(i).to_list() for i in np.split(tokens.ids, tokens.offsets[1:-1])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t SHOUT @bob https://x.y/z?a=1 #Tag!", ["don't", "shout", "#tag", "!"]),
        ("tea &amp; u/someone cake", ["tea", "cake"]),
        ("👍🏽👩‍👩‍👧🇮🇹❤️", ["👍🏽", "👩‍👩‍👧", "🇮🇹", "❤"]),
        ("Привет مرحبا नमस्ते 안녕", ["привет", "مرحبا", "नमस्ते", "안녕"]),
        ("我爱tea", ["我", "爱", "tea"]),
        ("𝐁𝐨𝐥𝐝 cafe\u0301 İyi", ["bold", "café", "iyi"]),
    ],
)
def test_tokens(text, expected):
    assert spell(tokenise("", text, "...")) == [[], expected, []]


def test_stems_drop_retweets_and_stop_words_but_keep_hashtags_and_emoji():
    tokens = tokenise("RT @a: gardens", "The gardens are blooming #gardens 🌱!")
    assert spell(stem_tokens(tokens, TextParams())) == [[], ["garden", "bloom", "#gardens", "🌱"]]
    german = stem_tokens(tokenise("die Katzen und Häuser"), TextParams(language="de"))
    assert spell(german) == [["katz", "haus"]]


def test_every_snowball_language_works():
    assert set(LANGUAGES) <= set(Stemmer.algorithms())
    for language in Stemmer.algorithms():
        assert spell(stem_tokens(tokenise("#tag 🌱"), TextParams(language=language))) == [
            ["#tag", "🌱"]
        ]


def topic_purity(vectors, topic):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return (topic[np.argsort(-unit @ unit.T)[:, 1:6]] == topic[:, None]).mean()


def test_skipgram_finds_topics_as_well_as_gensim(rng):
    topic = np.arange(400) // 20
    own = rng.integers(20, size=(3000, 1)) * 20 + rng.integers(20, size=(3000, 12))
    text = np.where(rng.random(own.shape) < 0.45, own, rng.integers(400, size=own.shape))
    bounds = np.arange(3001) * 12
    _, ours = train_skipgram(text.ravel(), np.c_[bounds[:-1], bounds[1:]], 32, 5, 5, 1, 0)
    peer = Word2Vec(text.astype(str).tolist(), vector_size=32, sg=1, min_count=1, workers=1)
    theirs = topic_purity(peer.wv[np.arange(400).astype(str).tolist()], topic)
    assert theirs > 0.5 and topic_purity(ours, topic) > theirs - 0.05


def test_words_past_the_ten_thousandth_are_learned(rng):
    ids = np.concatenate([rng.integers(200, size=12_000), 200 + rng.integers(50, size=3000)])
    _, vectors = train_skipgram(ids, np.array([[0, len(ids)]]), 16, 5, 5, 1, 0)
    assert topic_purity(vectors, np.arange(250) >= 200) > 0.95


def test_a_large_corpus_is_sampled_repeatably(rng):
    tokens = tokenise(" ".join(f"w{n}" for n in range(9000)))
    params = Word2VecParams(size=4, min_count=1, max_tokens=3000)
    first, again = (train_word2vec(tokens, params, 1) for _ in range(2))
    assert len(first.words) == 3000 and np.array_equal(first.vectors, again.vectors)


def test_a_user_vector_is_the_direction_of_the_sum():
    words = WordVectors(pl.Series(["b", "a"]), np.array([[0, 4], [1, 0]], np.float32))
    tokens = tokenise("a a b", "a unknown", "unknown", users=["x", "x", "z"])
    vectors = sum_word_vectors(tokens, words, pl.Series(["x", "y", "z"]))
    assert np.allclose(vectors.values, [[0.6, 0.8], [0, 0], [0, 0]])
    assert vectors.present.tolist() == [True, False, False]
    posts = sum_post_vectors(tokens, words, pl.Series(["x", "y", "z"]))
    assert np.allclose(posts.take(np.arange(2)), [np.array([2, 4]) / 20**0.5, [1, 0]])
    assert posts.author.tolist() == [0, 0]


def test_hashed_grams_give_scikit_learns_inner_products():
    texts = ["banana band", "a banana band plays", "привет band"]
    grams = hash_grams(tokenise(*texts), pl.Series(["u"]))
    ours = grams.counts @ grams.spelling
    letters = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5)).fit_transform(texts)
    words = CountVectorizer(ngram_range=(1, 2), token_pattern=r"\w+").fit_transform(texts)
    expected = letters @ letters.T + 2.2**2 * words @ words.T
    assert np.allclose((ours @ ours.T).toarray(), expected.toarray())


def test_vectors_stay_bounded_where_a_phrase_repeats_endlessly(rng):
    ids = np.concatenate(
        [np.tile([0, 1, 2], 20), *(rng.integers(3, 2000, 60) for _ in range(4))] * 400
    )
    spans = np.arange(len(ids)).reshape(-1, 60)[:, [0, -1]]
    assert np.linalg.norm(train_skipgram(ids, spans, 16, 10, 30, 1, 0)[1], axis=1).max() < 20


PIECES = [*" \t/(@#'Σ\u0301\u200d\u200b¨😀中!", " ", " ", "u/", "ab", "http://", "&nbsp;", "www."]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), max_size=20))
def test_splitting_at_spaces_first_gives_the_tokens_of_the_whole_text(texts):
    posts = pl.DataFrame({"text": pl.Series(texts, dtype=pl.String)}).with_columns(user_id=1)
    tokens = tokenise_part(posts)
    found = [tokens.words.gather(tokens.ids[a:b]).to_list() for a, b in pairwise(tokens.offsets)]
    assert found == split_words(posts["text"]).to_list()
