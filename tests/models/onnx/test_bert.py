import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, strategies
from small.weights import unsettled
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from vidsift.errors import ModelError
from vidsift.models import SENTENCE_ENCODER
from vidsift.models.onnx.bert import SentenceEncoder
from vidsift.models.onnx.store import converted_model, is_converted
from vidsift.models.onnx.vocabulary import Unigram

pytestmark = pytest.mark.slow

WORDS = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "a", "red", "green", "wall", "ball"]
TEXTS = ["a red wall", "green ball green zebra", "", "a ball " * 40]
PASSAGES = [
    "The model overfits when it learns the noise in its training data.",
    "Die Fähre nach Hongkong legt jede Stunde ab.",
    "過学習を防ぐには、データを増やします。",
    "chmod changes who may read, write or run a file. " * 12,
]


def small(folder, architecture, files=None, **settings):
    """Write a model with random weights, and return what runs it on transformers."""
    kind = getattr(transformers, architecture)
    sizes = {"hidden_size": 96, "intermediate_size": 80, "num_attention_heads": 3}
    sizes |= {"num_hidden_layers": 3, "max_position_embeddings": 34, "vocab_size": len(WORDS)}
    torch.manual_seed(0)
    config = kind.config_class(**sizes, num_labels=1, initializer_range=0.1, **settings)
    (model := unsettled(kind(config))).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordPiece({word: n for n, word in enumerate(WORDS)}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    for name, content in (files or {}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return reference(model, tokenizer)


def reference(model, tokenizer):
    def run(max_tokens, text):
        tokenizer.enable_truncation(max_tokens)
        with torch.inference_mode():
            return model(torch.tensor([tokenizer.encode(text).ids]))[0][0].numpy()

    return run


def published(name, kind):
    folder = converted_model(name, "xlm-roberta").source
    model = kind.from_pretrained(folder, dtype=torch.float32)
    return reference(model, Tokenizer.from_file(str(folder / "tokenizer.json")))


def cosines(ours, theirs):
    return np.vecdot(ours, theirs) / np.linalg.norm(theirs, axis=1)


@pytest.mark.parametrize(
    ("architecture", "files", "max_tokens", "pooled"),
    [
        ("BertModel", {}, 34, slice(None)),
        ("RobertaModel", {"sentence_bert_config.json": {"max_seq_length": 9}}, 9, slice(None)),
        ("XLMRobertaModel", {"1_Pooling/config.json": {"pooling_mode_cls_token": True}}, 32, [0]),
    ],
)
def test_embeddings_match_transformers(tmp_path, architecture, files, max_tokens, pooled):
    run = small(tmp_path, architecture, files, layer_norm_eps=0.01)
    theirs = [run(max_tokens, text)[pooled].mean(axis=0) for text in TEXTS]
    assert cosines(SentenceEncoder(str(tmp_path)).embed(TEXTS), theirs).min() > 0.9995
    assert is_converted(str(tmp_path))


def test_a_result_depends_on_neither_batch_nor_threads(tmp_path):
    small(tmp_path, "BertModel")
    model = SentenceEncoder(str(tmp_path), threads=3)
    alone = np.concatenate([model.embed([text]) for text in TEXTS])
    assert (model.embed(TEXTS) == alone).all()
    assert model.embed([]).shape == (0, 96)
    assert (model.embed(["a red\udcffwall"]) == alone[0]).all()


@pytest.mark.parametrize(
    ("files", "settings", "cause"),
    [
        ({"1_Pooling/config.json": {"pooling_mode_max_tokens": True}}, {}, "max_tokens"),
        ({"modules.json": []}, {}, "lacks 1_Pooling"),
        ({"2_Dense/config.json": {}}, {}, "dense layer"),
        ({}, {"hidden_act": "relu"}, "hidden_act is relu"),
    ],
)
def test_what_would_give_other_embeddings_is_refused(tmp_path, files, settings, cause):
    small(tmp_path, "BertModel", files, **settings)
    with pytest.raises(ModelError, match=cause):
        SentenceEncoder(str(tmp_path))


def test_another_kind_of_model_is_refused(tmp_path, siglip):
    small(tmp_path, "BertForSequenceClassification")
    with pytest.raises(ModelError, match="no sentence encoder"):
        SentenceEncoder(str(tmp_path))
    with pytest.raises(ModelError, match="is a siglip model"):
        SentenceEncoder(str(siglip.folder))


def test_the_real_encoder_stays_close_to_float32():
    run = published(SENTENCE_ENCODER, transformers.AutoModel)
    theirs = [run(512, text)[0] for text in PASSAGES]
    assert cosines(SentenceEncoder(SENTENCE_ENCODER).embed(PASSAGES), theirs).min() > 0.998


@pytest.fixture(scope="module")
def tokenizers():
    converted = converted_model(SENTENCE_ENCODER, "xlm-roberta")
    whole = Tokenizer.from_file(str(converted.source / "tokenizer.json"))
    whole.enable_truncation(24)
    return Unigram(converted.file("vocabulary.sqlite"), 24), whole


PIECES = strategies.sampled_from([*" \n\0ﬁ🙂\u0301\u200b", "  ", *" ".join(PASSAGES).split()])
SENTENCES = strategies.lists(PIECES | strategies.text(max_size=4), max_size=30).map("".join)


@given(SENTENCES)
def test_the_small_tokenizer_gives_the_tokens_of_the_whole_one(tokenizers, text):
    ours, whole = tokenizers
    assert ours.encode(text) == whole.encode(text).ids


def test_threads_share_the_small_tokenizer_and_marks_stay_text(tokenizers):
    ours, whole = tokenizers
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(ours.encode, PASSAGES * 5))
    assert found == [whole.encode(text).ids for text in PASSAGES] * 5
    assert whole.decode(ours.encode("a </s> b")) == "a </s> b"
