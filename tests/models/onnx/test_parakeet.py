"""Random weights, with transformers as the reference. The real ones are heard in tests/words."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
import transformers
from small.weights import unsettled

from vidsift.errors import ModelError
from vidsift.models.onnx.convert.fill import EXPORTED
from vidsift.models.onnx.convert.parakeet import ENCODER_SIZES
from vidsift.models.onnx.store import converted_model
from vidsift.models.onnx_model import import_runtime

pytestmark = pytest.mark.slow

PIECES = ["▁a", "▁é", "b", "c"]
for_cpu_and_gpu = pytest.mark.parametrize("suffix", [".int8.onnx", ".onnx"])


@pytest.fixture(scope="module")
def parakeet(tmp_path_factory):
    source = tmp_path_factory.mktemp("parakeet")
    encoder = ENCODER_SIZES | {"num_hidden_layers": 2, "intermediate_size": 64}
    config = transformers.ParakeetTDTConfig(encoder_config=encoder, vocab_size=5, blank_token_id=4)
    torch.manual_seed(0)
    model = unsettled(transformers.ParakeetForTDT(config))
    for layer in model.encoder.layers:
        layer.conv.norm.running_mean.normal_(std=0.2)
        layer.conv.norm.running_var.uniform_(0.5, 2)
    model.save_pretrained(source)
    vocabulary = {"model": {"vocab": {piece: n for n, piece in enumerate(PIECES)}}}
    (source / "tokenizer.json").write_text(json.dumps(vocabulary))
    folder = converted_model(str(source), "parakeet_tdt").file("")
    return SimpleNamespace(source=source, folder=folder, theirs=model)


def run(path, **inputs):
    session = import_runtime().InferenceSession(path, providers=["CPUExecutionProvider"])
    return session.run(None, {name: np.asarray(values) for name, values in inputs.items()})


def error(ours, theirs):
    return np.linalg.norm(ours - theirs.numpy()) / theirs.norm().item()


@for_cpu_and_gpu
@pytest.mark.parametrize("lengths", [[203, 90], [1]])
def test_the_encoder_matches_transformers(parakeet, suffix, lengths):
    features, lengths = torch.randn(len(lengths), 128, max(lengths)), torch.tensor(lengths)
    is_sound = torch.arange(features.shape[2]) < lengths[:, None]
    theirs = parakeet.theirs.get_audio_features(features.mT, is_sound)
    path = parakeet.folder / f"encoder-model{suffix}"
    ours, steps = run(path, audio_signal=features, length=lengths)
    assert steps.tolist() == theirs.attention_mask.sum(-1).tolist()
    for row, count in enumerate(steps):
        assert error(ours[row].T[:count], theirs.pooler_output[row, :count]) < 0.03


@for_cpu_and_gpu
def test_the_decoder_matches_transformers_step_by_step(parakeet, suffix):
    tokens, encoded = torch.tensor([[4, 1, 3]], dtype=torch.int32), torch.randn(1, 640) / 10
    theirs = parakeet.theirs.joint(parakeet.theirs.decoder(tokens)[0], encoded)
    states = np.zeros((2, 2, 1, 640), np.float32)
    for step in range(3):
        logits, *states = run(
            parakeet.folder / f"decoder_joint-model{suffix}",
            encoder_outputs=encoded[..., None],
            targets=tokens[:, step : step + 1],
            target_length=np.int32([1]),
            input_states_1=states[0],
            input_states_2=states[1],
        )
        assert error(logits[0], theirs[step]) < 0.01
    _, exact = parakeet.theirs.decoder.lstm(parakeet.theirs.decoder.embedding(tokens))
    assert max(map(error, states, exact)) < 0.01


@pytest.mark.parametrize("name", ["encoder-model.onnx", "decoder_joint-model.onnx"])
def test_the_graphs_for_a_gpu_hold_only_standard_operators(parakeet, name):
    nodes = onnx.load(parakeet.folder / name, load_external_data=False).graph.node
    assert {node.domain for node in nodes} == {""}


def test_other_sizes_are_refused(parakeet, tmp_path):
    for file in parakeet.source.iterdir():
        (tmp_path / file.name).symlink_to(file)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").unlink()
    (tmp_path / "config.json").write_text(json.dumps(config | {"durations": [0, 2]}))
    with pytest.raises(ModelError, match=r"its durations is \[0, 2\]"):
        converted_model(str(tmp_path), "parakeet_tdt")


def test_the_script_still_exports_what_is_shipped():
    script = runpy.run_path(str(Path(__file__).parents[3] / "scripts/export_graphs.py"))
    assert {part.__name__ for part in script["PARTS"]} == {path.stem for path in EXPORTED.iterdir()}
    anew = onnx.load_from_string(script["export"](script["bert_layer"]()))
    shipped = onnx.load(EXPORTED / "bert_layer.onnx")
    weights = [[each.name for each in model.graph.input[1:]] for model in (anew, shipped)]
    assert weights[0] == weights[1]
