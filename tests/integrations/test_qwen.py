"""Through the real `process_vision_info`, and the real processor classes."""

import re

import pytest
import scenery
import stamped
import transformers
from PIL import Image
from qwen_vl_utils import process_vision_info, vision_process
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import vidsift
from vidsift.integrations import qwen

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _restored_host(monkeypatch):
    monkeypatch.setattr(
        vision_process, "VIDEO_READER_BACKENDS", dict(vision_process.VIDEO_READER_BACKENDS)
    )
    monkeypatch.setattr(vision_process, "FORCE_QWENVL_VIDEO_READER", None)
    yield
    vision_process.get_video_reader_backend.cache_clear()


def read(video, patch=16, **settings):
    messages = [{"role": "user", "content": [{"type": "video", "video": str(video), **settings}]}]
    _, ((pixels, metadata),), options = process_vision_info(messages, True, True, patch)
    images = map(Image.fromarray, pixels.byte().permute(0, 2, 3, 1).numpy())
    given = {"videos": [pixels], "video_metadata": [metadata], "do_resize": False} | options
    return [stamped.number_of(image) / stamped.RATE for image in images], given


def processor(kind, video_processor):
    letters = {letter: n for n, letter in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    core = Tokenizer(models.BPE(letters, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    marks = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, extra_special_tokens=marks
    )
    return kind(transformers.Qwen2VLImageProcessor(), tokenizer, video_processor)


PROMPT = "<|vision_start|><|video_pad|><|vision_end|>"


def test_qwen3_reads_each_frames_true_time_in_its_prompt(uneven):
    qwen.install(repeat=2)
    shown, given = read(f"file://{uneven}", nframes=8)
    host = processor(transformers.Qwen3VLProcessor, transformers.Qwen3VLVideoProcessor())
    prompt = host.decode(host(text=PROMPT, **given)["input_ids"][0])
    assert len(set(shown)) == 4
    assert list(map(float, re.findall(r"<([\d.]+) seconds>", prompt))) == pytest.approx(shown[::2])


def test_qwen25_gets_the_time_step_of_the_stretch(plain):
    qwen.install()
    shown, given = read(plain, 14, fps=2, video_start=2, video_end=5)
    assert shown == sorted(set(shown))
    assert (len(shown), shown[0] >= 2, shown[-1] < 5) == (6, True, True)
    host = processor(transformers.Qwen2_5_VLProcessor, transformers.Qwen2VLVideoProcessor())
    assert list(host(text=PROMPT, **given)["second_per_grid_ts"]) == pytest.approx([1])


def test_an_odd_number_of_scenes_is_made_even(tmp_path):
    qwen.install()
    scenery.show(path := tmp_path / "a.mp4", [scenery.photo(n) for n in range(3)], [6, 3, 6])
    pixels, metadata = vision_process.fetch_video(
        {"video": str(path), "nframes": "auto"}, return_video_metadata=True
    )
    assert (len(pixels), len(metadata["frames_indices"]), len(set(metadata["frames_indices"]))) == (
        4,
        4,
        3,
    )


def test_our_failure_is_not_hidden_by_the_fallback(tmp_path):
    qwen.install()
    qwen.install()
    (path := tmp_path / "a.mp4").write_text("some text")
    with pytest.raises(vidsift.VideoError, match="it is text"):
        read(path)
