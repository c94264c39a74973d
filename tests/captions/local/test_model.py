import json
import shutil

import pytest
import stamped
import torch
import transformers
from PIL import Image, ImageDraw
from processes import served

import vidsift
from vidsift.captions.answer import Answer
from vidsift.captions.presets import PRESETS, choose_preset
from vidsift.evaluation.captions.truth import names_a_person
from vidsift.models import DEFAULT_CAPTIONER, SMOLVLM_SMALL

pytestmark = pytest.mark.slow

SHORT = (
    "Generate one short sentence (under 12 words) describing what is happening, "
    "like 'a man is playing guitar' or 'a woman is cooking'."
)
PAPER = {
    "Qwen2.5-VL-3B-Instruct": ("Describe this video in one sentence.", 50),
    "Qwen2.5-VL-7B-Instruct": (SHORT, 50),
    "SmolVLM2-2.2B-Instruct": (SHORT, 50),
    "Qwen3.5-4B": (
        "Write a single short caption (5\N{EN DASH}10 words) describing the main action "
        "in the video.",
        20,
    ),
}


@pytest.mark.parametrize("name", PAPER)
def test_a_preset_answers_as_the_supplements_protocol_does(checkpoints, plain, name, monkeypatch):
    monkeypatch.setattr("vidsift.captions.local.torch_network.fast_dtype", lambda _: torch.float32)
    ours = vidsift.caption(plain, model=checkpoints / name, selector="uniform", device="cpu")
    prompt, limit = PAPER[name]
    processor = transformers.AutoProcessor.from_pretrained(checkpoints / name)
    model = transformers.AutoModelForImageTextToText.from_pretrained(checkpoints / name)
    content = [{"type": "image", "image": frame.image} for frame in ours.frames]
    inputs = processor.apply_chat_template(
        [{"role": "user", "content": [*content, {"type": "text", "text": prompt}]}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        enable_thinking=False,
    )
    tokens = model.generate(**inputs, do_sample=False, max_new_tokens=limit, use_cache=True)
    theirs = processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
    assert (ours.text, ours.prompt) == (theirs.strip(), prompt)
    assert ours.warnings == (f"the answer was cut at {limit} tokens: see --max-tokens",)


@pytest.mark.parametrize(
    ("stops", "last", "was_cut"),
    [(1, 1, False), ([0, 1], 1, False), (1, 6, False), (1, 2, True), (None, 1, True), (1, 9, True)],
)
def test_a_full_answer_was_cut_unless_it_ends_in_a_stop_or_padding(
    checkpoints, monkeypatch, stops, last, was_cut
):
    def generate(_, input_ids, **__):
        return torch.cat([input_ids, torch.tensor([[20, last]])], dim=1)

    monkeypatch.setattr(transformers.Qwen2_5_VLForConditionalGeneration, "generate", generate)
    captioner = vidsift.Captioner(checkpoints / "Qwen2.5-VL-3B-Instruct", max_tokens=2)
    captioner.model.network._model.generation_config.eos_token_id = stops
    assert captioner.describe([Image.new("RGB", (64, 64))]).was_cut == was_cut


def test_qwen_as_published_stops_at_the_end_of_its_turn(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints / "Qwen3.5-4B", tmp_path / "Qwen3.5-4B")
    (folder / "generation_config.json").unlink()
    config = json.loads((folder / "config.json").read_text())
    config["text_config"]["eos_token_id"] = 6  # the end of a text, which no turn ends with
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, eos_token="<|im_end|>")
    tokenizer.save_pretrained(folder)
    captioner = vidsift.Captioner(folder, max_tokens=4)

    script = iter(tokenizer.convert_tokens_to_ids(["r", "<|im_end|>", "w", "w"]))
    captioner.model.network._model.lm_head.register_forward_hook(
        lambda _, __, logits: torch.zeros_like(logits).index_fill(-1, torch.tensor(next(script)), 9)
    )
    assert captioner.describe([Image.new("RGB", (64, 64))]) == Answer("r")


@pytest.mark.parametrize(
    ("model", "preset"),
    [
        ("Qwen/Qwen2.5-VL-7B-Instruct@main", "qwen2.5-vl-7b"),
        ("Qwen/Qwen3.5-4B@refs/pr/3", "qwen3.5-4b"),
        ("qwen2.5vl:3b", "qwen2.5-vl-3b"),
        ("hub/models--Qwen--Qwen3.5-4B/snapshots/abc", "qwen3.5-4b"),
        (DEFAULT_CAPTIONER, "smolvlm2-500m"),
        ("owner/action-model", "generic"),
        ("Qwen/Qwen2.5-VL-32B-Instruct", "generic"),
    ],
)
def test_the_preset_follows_the_name(model, preset):
    assert choose_preset(model) == PRESETS[preset]


def test_without_memory_the_pixel_cap_falls_once(checkpoints, monkeypatch):
    pixels = []

    def generate(_, image_grid_thw, **__):
        pixels.append(int(image_grid_thw[0].prod()) * 16 * 16)
        raise torch.OutOfMemoryError

    monkeypatch.setattr(transformers.Qwen3_5ForConditionalGeneration, "generate", generate)
    with pytest.raises(vidsift.ModelError, match="ran out of memory"):
        vidsift.Captioner(checkpoints / "Qwen3.5-4B").describe([Image.new("RGB", (1280, 720))])
    first, second = pixels
    assert 0.9 * 401_408 < first <= 401_408
    assert 0.85 * 200_704 < second <= 200_704


@pytest.mark.parametrize(
    ("name", "runtime"),
    [
        ("SmolVLM2-2.2B-Instruct", "torch"),
        ("Qwen2.5-VL-3B-Instruct", "torch"),
        ("SmolVLM2-small", "onnx"),
    ],
)
def test_a_batch_answers_as_single_calls_do(checkpoints, plain, name, runtime, monkeypatch):
    monkeypatch.setattr("vidsift.captions.local.torch_network.fast_dtype", lambda _: torch.float32)
    options = {"preset": "generic", "max_tokens": 8, "device": "cpu", "runtime": runtime}
    captioner, stored = vidsift.Captioner(checkpoints / name, **options), {}
    a, b, c = vidsift.select(plain, 3, selector="uniform").images
    batch = captioner.describe_all(
        [[a, b], [b, c]], lambda key, make: stored.setdefault(key, make())
    )
    assert batch == [captioner.describe([a, b]), captioner.describe([b, c])]
    assert len(stored) == (3 if name.startswith("Smol") else 0)


@pytest.mark.parametrize("model", ["nonsense", "nobody/nothing", "teacher"])
def test_a_model_that_cannot_caption_is_one_line(cli, plain, teacher, hub, model):
    result = cli("caption", plain, "--model", teacher if model == "teacher" else model)
    assert (result.status, result.out, len(result.err.splitlines())) == (1, "", 1)


def test_a_real_model_writes_one_sentence_with_nobody_in_it_and_loads_once(tmp_path):
    """It is the default model's smaller sibling, which is half the download."""
    slide = Image.new("RGB", (320, 240), "white")
    ImageDraw.Draw(slide).text(
        (20, 20), "Types of commands\n- internal\n- external", 0, font_size=28
    )
    video = stamped.write(tmp_path / "slide.mp4", picture=lambda _: slide)
    first = vidsift.caption(video, k=1, model=SMOLVLM_SMALL, device="cpu")
    assert (first.runtime, first.warnings, names_a_person(first.text)) == ("onnx", (), False)
    assert (first.text.count("."), 3 <= len(first.text.split()) <= 25) == (1, True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vidsift.captions.local.model.LocalModel._new_network", None)
        assert vidsift.caption(video, k=1, model=SMOLVLM_SMALL, device="cpu").text == first.text


@pytest.mark.parametrize(
    ("options", "gigabytes", "workers"),
    [
        (("--device", "cpu"), 8, 2),
        (("--device", "cpu"), 2, 1),
        (("--device", "cpu", "--workers", 1), 8, 1),
        (("--device", "cuda"), 8, 1),
        (("--runtime", "onnx"), 2, 2),
        (("--runtime", "onnx"), 0.8, 1),
    ],
)
def test_a_small_captioner_on_the_cpu_gets_more_workers(
    cli, checkpoints, videos, monkeypatch, options, gigabytes, workers
):
    pools = []

    def pool(orders, count, _):
        pools.append((count, orders.threads))
        raise KeyboardInterrupt

    monkeypatch.setenv("VIDSIFT_THREADS", "2")
    monkeypatch.setattr("vidsift.corpus.capacity.spare_memory", lambda: gigabytes * 10**9)
    monkeypatch.setattr("vidsift.corpus.engine._run_in_pool", pool)
    cli("caption", videos, "--model", checkpoints / "SmolVLM2-small", *options)
    assert pools == [(workers, 2 // workers)]


def test_a_real_server(cli, checkpoints, plain):
    model = checkpoints / "SmolVLM2-2.2B-Instruct"
    with served(model) as url:
        endpoint = "--endpoint", url, "--model", model
        result = cli("caption", plain, *endpoint, "--every", 3, "--max-tokens", 6, "--json")
    assert result.status == 0, result.err
    first, second = (window["caption"] for window in result.records[0]["windows"])
    assert 0 < len(first.split()) <= 6
    assert 0 < len(second.split()) <= 6
