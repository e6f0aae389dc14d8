from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

import riskweave
from riskweave import InputError
from riskweave.flows.jobs.saved_model import for_scoring
from riskweave.flows.settings import Settings
from riskweave.tasks.text.encoder import EncoderParams, encode_posts


@pytest.fixture
def encoder(tables, tmp_path):
    """A tiny untrained BERT: its mean over tokens still tells which words were used."""
    words = sorted(set(" ".join(tables["posts"]["text"]).split()))
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    (folder := tmp_path / "tiny").mkdir()
    (folder / "vocab.txt").write_text("\n".join(vocabulary), "utf-8")
    torch.manual_seed(0)
    shape = {
        "hidden_size": 96,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 8,
    }
    transformers.BertModel(
        transformers.BertConfig(vocab_size=len(vocabulary), **shape)
    ).save_pretrained(folder)
    return folder


@pytest.fixture
def configured(encoder):
    """The same network, set up with max pooling, a head and a default prompt."""
    modules = [Transformer(str(encoder)), Pooling(96, "max"), Dense(96, 80)]
    model = SentenceTransformer(modules=modules, prompts={"a": "rain "}, default_prompt_name="a")
    model.save(str(folder := encoder.with_name("configured")), create_model_card=False)
    return folder


def encode(source, *texts, **params):
    posts = pl.DataFrame({"user_id": "a", "text": texts})
    return encode_posts(posts, posts["user_id"][:1], source, EncoderParams(**params)).values


def test_pooling_heads_and_prompts_are_the_models_own(encoder, configured):
    texts = ["tea and cheese", "tea"]
    expected = SentenceTransformer(str(configured)).encode(texts, normalize_embeddings=True)
    assert expected.shape == (2, 80)
    assert np.allclose(encode(configured, *texts), expected, atol=1e-6)
    assert not np.allclose(encode(configured, *texts, prompt=""), expected, atol=1e-6)
    prompted = encode(encoder, "query: tea")
    assert np.allclose(encode(encoder.rename(encoder.with_name("e5-base-v2")), "tea"), prompted)


@pytest.mark.parametrize("pooling", ["configured", "mean"])
def test_a_post_is_cut_where_the_model_ends(encoder, pooling):
    vectors = encode(encoder, "tea " * 600, "tea " * 510, max_tokens=5000, pooling=pooling)
    assert np.allclose(*vectors, atol=1e-6)


def test_a_model_of_release_0_2_keeps_averaging_the_last_layer(configured):
    tokens = transformers.AutoTokenizer.from_pretrained(configured)("tea and", return_tensors="pt")
    layer = transformers.AutoModel.from_pretrained(configured)(**tokens).last_hidden_state
    mean = torch.nn.functional.normalize(layer.mean(1)).detach()
    saved = Path(__file__).parents[1] / "artifacts" / "format-1" / "weave.safetensors"
    params = for_scoring(saved, Settings()).encoder.model_dump()
    assert np.allclose(encode(configured, "tea and", **params), mean, atol=1e-6)


def test_a_posts_vector_does_not_depend_on_its_batch(encoder, clean):
    posts = clean("posts", user_id=["a", "b", "c"], text=["tea and cheese with rain", "tea", " "])
    both = encode_posts(posts, posts["user_id"], encoder, EncoderParams())
    alone = encode_posts(posts[1], posts["user_id"], encoder, EncoderParams())
    assert both.author.tolist() == [0, 1] and not np.allclose(*both.values, atol=0.01)
    assert np.allclose(both.values[1], alone.values[0], atol=1e-5)


def test_an_encoder_is_a_view_and_the_saved_model_needs_it(encoder, tables, tmp_path):
    settings = {"encoder.model": str(encoder), "views": ["meaning"]}
    result = riskweave.run(tables, tmp_path / "out", settings=settings, direct=True)
    assert result.manifest["held_out"]["roc_auc"] > 0.6
    scored = riskweave.score(tables, result.model, tmp_path / "scored", direct=True).scores
    both = result.scores[result.scores.known_label.isna()].merge(scored, on="user_id")
    assert np.allclose(both.risk_x, both.risk_y, atol=1e-4)
    cut = riskweave.score(
        tables, result.model, tmp_path / "cut", settings={"part_mb": 0.1}, direct=True
    )
    assert np.allclose(cut.scores.set_index("user_id").risk[scored.user_id], scored.risk, atol=1e-4)
    (encoder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="cannot be loaded"):
        riskweave.score(tables, result.model, tmp_path / "scored", direct=True)
