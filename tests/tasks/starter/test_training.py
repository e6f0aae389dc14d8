"""Training a starter model, from a tiny untrained encoder and made-up corpora."""

import numpy as np
import polars as pl
import pytest

import riskweave
from riskweave.tasks.starter.quantise import Embeddings
from riskweave.tasks.starter.training.corpora import FOUND_HATE, GENERAL, WRITTEN_HATE

pytestmark = pytest.mark.slow
WORDS = ["the", "tea", "is", "nice", "warm", "today", "blorp"]


@pytest.fixture
def encoder(tmp_path):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(0)
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    BertTokenizer(vocab={word: at for at, word in enumerate(vocabulary)}).save_pretrained(
        tmp_path / "bert"
    )
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=2, initializer_range=0.2, **sizes
    )
    BertModel(config).save_pretrained(tmp_path / "bert")
    return tmp_path / "bert"


def test_the_integer_encoder_matches_torch(encoder):
    from riskweave.tasks.starter.training.classifier import Classifier, TokenisedTexts
    from riskweave.tasks.starter.training.encoders import export_encoder
    from riskweave.tasks.text.pretrained import load_pretrained

    reader, network = load_pretrained(encoder, "AutoTokenizer")
    table = network.get_input_embeddings().weight
    embeddings = Embeddings.quantise(table.numpy(force=True))
    table.data = table.new_tensor(embeddings.look_up(np.arange(len(table))))
    classifier = Classifier(network, reader.backend_tokenizer, 1000, 0).eval()
    texts = ["tea", "the tea is nice today", "blorp " * 30]
    expected = TokenisedTexts(pl.Series(texts), classifier.tokenizer).apply(
        classifier, np.arange(3)
    )
    found = export_encoder(classifier, embeddings).predict(texts)
    assert np.ptp(found, axis=0).max() > 0.3
    assert np.allclose(found, expected.numpy(force=True), atol=0.03)


def test_one_command_trains_a_model_that_a_run_can_use(command, encoder, rng, tables, tmp_path):
    (corpora := tmp_path / "corpora").mkdir()
    for name in [*GENERAL, *WRITTEN_HATE, *FOUND_HATE, "sms_spam"]:
        texts = pl.Series([" ".join(rng.choice(WORDS, 5)) for _ in range(400)])
        harmful = texts.str.contains("blorp")
        pl.DataFrame({"text": texts, "harmful": harmful, "hate": harmful}).with_columns(
            *(pl.lit(None, pl.Boolean).alias(name) for name in ("harassment", "threat", "spam")),
            language=pl.lit("de" if name == "gahd" else "en"),
        ).write_parquet(corpora / f"{name}.parquet")
    sizes = {"english": "bert", "multilingual": "bert", "multilingual_posts": 300}
    sizes |= {"english_posts": 6000, "batch_tokens": 256, "epochs": 3}
    command(
        "train-starter",
        "corpora",
        "--direct",
        *(f"--set=train_starter.{k}={v}" for k, v in sizes.items()),
    )
    own = tmp_path / "starter"
    harmful, harmless = riskweave.score_texts(
        ["the blorp is warm today", "the tea is nice today"], own
    ).risk
    assert harmful > harmless + 0.2

    settings = {"starter.model": str(own), "influence.simulations": 100}
    model = riskweave.run(
        tables["posts"].head(200), tmp_path / "out", settings=settings, direct=True
    ).model
    moved = own.rename(tmp_path / "moved")
    posts, how = tables["posts"].tail(50), {"out": tmp_path / "new", "direct": True}
    assert len(riskweave.score(posts, model, settings={"starter.model": str(moved)}, **how).scores)
    shipped = {"starter.model": str(riskweave.tasks.starter.model.SHIPPED)}
    with pytest.raises(riskweave.InputError, match="another starter model"):
        riskweave.score(posts, model, settings=shipped, **how)
