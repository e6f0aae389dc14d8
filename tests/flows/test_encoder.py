import numpy as np
import pytest
import torch
import transformers

import riskweave
from riskweave import InputError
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
