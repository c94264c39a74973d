"""What must hold on ONNX Runtime and on PyTorch alike, and what tells their results apart."""

import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import vidsift
from vidsift.captions.answer import Question
from vidsift.captions.pruning import Pruning
from vidsift.models import SMOLVLM_SMALL
from vidsift.tokens.arrays import as_numpy

pytestmark = pytest.mark.slow

WITHOUT_THE_TORCH_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "jinja2"]))
from vidsift.cli.main import main
main()
"""


@pytest.fixture
def model(checkpoints):
    return checkpoints / "SmolVLM2-small"


@pytest.fixture
def call(model, plain):
    return "caption", plain, "--model", model, "--max-tokens", 2, "--selector", "uniform", "--json"


def pictures(count):
    colours = np.random.default_rng(0).integers(256, size=(count, 6, 8, 3), dtype=np.uint8)
    return [Image.fromarray(each).resize((320, 240)) for each in colours]


def in_the_base_install(*arguments):
    command = [sys.executable, "-c", WITHOUT_THE_TORCH_EXTRA, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "pruning", [Pruning(), *(Pruning(0.5, name) for name in ("motion", "resize", "best"))], ids=str
)
def test_both_build_the_same_prompt(model, pruning):
    question = Question(pictures(2), pruning, (1, 0), ("Early:", "Very much later:"))
    captioners = [vidsift.Captioner(model, runtime=name) for name in ("onnx", "torch")]
    ours, theirs = (each.model.prompt(question, each.preset)[0] for each in captioners)
    assert ours.ids.tolist() == theirs.ids.tolist()
    assert ours.positions.tolist() == theirs.positions.tolist()
    exact = as_numpy(theirs.image_values)
    assert np.linalg.norm(ours.image_values - exact) < 0.1 * np.linalg.norm(exact)
    text = captioners[0].model.network._model.decode(ours.ids.tolist())
    assert ("Early:" in text, "Very much later:" in text) == (pruning.scorer != "best", True)


def test_a_question_gets_a_whole_answer_about_frames_with_their_times(
    model, plain, runtime, monkeypatch
):
    captioner, asked = vidsift.Captioner(model, preset="smolvlm2-256m", runtime=runtime), []
    network = captioner.model.network
    answer_unpruned = network.answer_unpruned
    monkeypatch.setattr(
        network, "answer_unpruned", lambda *given: asked.append(given) or answer_unpruned(*given)
    )
    answer = captioner.ask(
        vidsift.select(plain, 2, selector="uniform"), "Who?", ["", "an\n<image> tag"]
    )
    (((question,), preset),) = asked
    assert question.labels == ("Frame at 0:01.50:", "Frame at 0:04.50: an < image> tag")
    assert (preset.prompt, preset.one_sentence, answer.runtime) == ("Who?", False, runtime)
    assert answer.warnings == ("the answer was cut at 128 tokens: see --max-tokens",)


def test_a_folder_names_its_runtime_and_goes_on_with_it(cli, call, tmp_path, runtime):
    call += "-o", tmp_path
    (record,) = cli(*call, "--runtime", runtime).records
    settings = json.loads((tmp_path / "vidsift.json").read_bytes())["settings"]
    assert record["runtime"] == settings["runtime"] == runtime
    del record["timings"]  # They are not stored.
    assert cli(*call).records == [record]
    other = cli(*call, "--runtime", "torch" if runtime == "onnx" else "onnx")
    assert (other.status, f"runtime was {runtime}" in other.err) == (2, True)


def test_the_base_install_captions_prunes_and_draws(call, tmp_path):
    more = "--runtime", "onnx", "--keep", 0.5, "--show", "-o", tmp_path
    result = in_the_base_install(*call, *more)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["tokens"] == 32
    assert (tmp_path / "plain/tokens.png").exists()


def test_workers_caption_as_the_command_itself_does(cli, call, plain, tmp_path):
    call += "--runtime", "onnx", "--keep", 0.5
    (alone,) = cli(*call).records
    copy = shutil.copy(plain, tmp_path / "copy.mp4")
    result = in_the_base_install(*call, copy, "--workers", 2)
    records = list(map(json.loads, result.stdout.splitlines()))
    assert [(r["caption"], r["runtime"]) for r in records] == [(alone["caption"], "onnx")] * 2


def test_a_worker_keeps_the_runtime_that_was_chosen(model, runtime):
    copy = pickle.loads(pickle.dumps(vidsift.Captioner(model, runtime=runtime)))
    assert copy.model.runtime == runtime


def test_a_prompt_that_is_too_long_is_refused_before_the_tower_runs(model, monkeypatch):
    captioner = vidsift.Captioner(model, runtime="onnx")
    monkeypatch.setattr(captioner.model.network._model, "see", None)
    with pytest.raises(vidsift.ModelError, match="takes 8192: lower -k"):
        captioner.describe(pictures(1) * 500)


@pytest.mark.parametrize(
    ("name", "more", "status", "cause"),
    [
        ("SmolVLM2-2.2B-Instruct", (), 2, "--preset generic"),
        ("Qwen2.5-VL-3B-Instruct", ("--preset", "generic"), 1, "use --runtime torch"),
        ("SmolVLM2-small", ("--device", "cuda"), 2, "runs on the CPU"),
    ],
)
def test_what_onnx_runtime_cannot_do_is_one_line(
    cli, checkpoints, plain, name, more, status, cause
):
    result = cli("caption", plain, "--model", checkpoints / name, "--runtime", "onnx", *more)
    assert (result.status, len(result.err.splitlines())) == (status, 1)
    assert cause in result.err


def test_a_preset_with_tiles_takes_smolvlm_to_pytorch():
    assert (
        vidsift.Captioner(SMOLVLM_SMALL, preset="smolvlm2-2.2b", device="cpu").model.runtime
        == "torch"
    )


def test_rays_gpus_take_smolvlm_to_pytorch(cli, plain, monkeypatch):
    runtimes = []
    monkeypatch.setattr(
        "vidsift.cli.batch.Batch.run",
        lambda _, task, *__: runtimes.append(task.settings["runtime"]),
    )
    cli("caption", plain, "--model", SMOLVLM_SMALL, "--engine", "ray", "--gpus", 1)
    assert runtimes == ["torch"]
