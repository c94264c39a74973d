"""Real speech, heard by Whisper base unless a test says otherwise."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import spoken
from spoken import french, reading, sound_of, tune, write_wav

import vidsift
from vidsift import Transcriber
from vidsift.models import PARAKEET
from vidsift.words import WHISPER_BASE, WHISPER_TURBO
from vidsift.words.recognisers import Heard, parakeet
from vidsift.words.recognisers.whisper import Whisper, _second_opinion
from vidsift.words.sentences import Word
from vidsift.words.whisper_files import runnable_folder

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_speech")]


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Two sentences far apart, with music between them, in a sound track that starts late."""
    said = sound_of(40, {1: reading("young man"), 6: tune(20), 30: reading("rather selfish")})
    return spoken.write(tmp_path_factory.mktemp("talk") / "talk.mkv", 43, {3: said})


@pytest.fixture
def deaf(monkeypatch):
    return lambda: monkeypatch.setattr(Whisper, "hear", None)


@pytest.fixture
def defaults(monkeypatch):
    monkeypatch.delenv("VIDSIFT_SPEECH_MODEL")


def test_speech_is_heard_at_its_time_and_stored(talk, tmp_path, deaf):
    seen, steps = [], []
    assert Transcriber().stored(talk)[1] == 0
    heard = Transcriber().transcribe(talk, on_cue=seen.append, progress=lambda *s: steps.append(s))
    assert (heard.language, heard.origin, heard.origin_name) == ("en", "recognised", WHISPER_BASE)
    assert "young man" in heard.between(4, 7).text
    assert "rather selfish" in heard.between(33, 39).text
    assert heard.between(0, 3.5).cues == heard.between(8, 32.5).cues == ()
    assert tuple(seen) == heard.cues
    assert steps == sorted(steps)
    assert steps[-1] == (43, 43)
    deaf()
    assert Transcriber().stored(talk) == (heard, None)
    assert vidsift.transcribe(shutil.copy(talk, tmp_path / "copy.mkv")).cues == heard.cues
    assert vidsift.transcribe(talk, start=30).cues == heard.between(30, None).cues
    assert vidsift.transcribe(talk, end=30).cues == heard.between(0, 30).cues


def test_parakeet_hears_each_language_and_a_quiet_voice(tmp_path, defaults):
    said = {0: reading("rather selfish"), 5.5: reading("more respectable") / 16, 12: french(14)}
    heard = vidsift.transcribe(write_wav(tmp_path / "a.wav", sound_of(27, said)))
    assert (heard.origin_name, heard.warnings) == (PARAKEET, ())
    english, rest = heard.between(0, 11.5), heard.between(12, None)
    assert "rather selfish" in english.between(0, 5.5).text
    assert "more respectable" in english.text
    assert "installé et exécuté" in rest.text
    assert [{cue.language for cue in part.cues} for part in (english, rest)] == [{"en"}, {"fr"}]


def test_turbo_hears_other_languages_and_corrects_a_wrong_guess(tmp_path, defaults, monkeypatch):
    monkeypatch.setattr(Whisper, "language_probabilities", lambda *_: {"cy": 0.9})
    heard = vidsift.transcribe(write_wav(tmp_path / "a.wav", reading("rather selfish")))
    assert (heard.origin_name, heard.language) == (WHISPER_TURBO, "en")
    assert "rather selfish" in heard.text


def test_hindi_does_not_turn_into_urdu_for_one_window():
    assert _second_opinion({"ur": 0.99, "hi": 0.01}, "hi") == "hi"
    assert _second_opinion({"ur": 0.99, "hi": 0.01}, "ja") == "ur"


def test_a_stretch_is_heard_alone_and_a_stopped_run_goes_on(tmp_path, monkeypatch):
    def hear(self, samples, language, is_guess):
        lengths.append(len(samples))
        return Heard("en", [Word(0, 99, " Words.")])

    def stop(cue):
        raise InterruptedError

    lengths, said = [], dict.fromkeys((10, 118, 250), reading("rather selfish"))
    monkeypatch.setattr(Whisper, "hear", hear)
    monkeypatch.setattr("vidsift.words.recognition._HEARINGS", 1)
    path = write_wav(tmp_path / "a.wav", sound_of(260, said))
    transcriber = Transcriber(language="en", threads=1)
    assert [round(cue.start) for cue in transcriber.transcribe(path, start=200).cues] == [250]
    assert len(lengths) == 1
    with pytest.raises(InterruptedError):
        transcriber.transcribe(path, on_cue=stop)
    assert len(transcriber.transcribe(path).cues) == len(lengths) == 2


def test_a_voice_that_was_passed_over_is_heard_again(tmp_path, monkeypatch):
    hear = Whisper.hear

    def ending_early(self, samples, language, is_guess):
        language, words = hear(self, samples, language, is_guess=is_guess)
        return Heard(language, [word for word in words if word.end < 6.2])

    monkeypatch.setattr(Whisper, "hear", ending_early)
    sound = sound_of(11, {0: reading("rather selfish"), 7: reading("young man")})
    text = vidsift.transcribe(write_wav(tmp_path / "a.wav", sound)).text
    assert (text.count("rather selfish"), text.count("young man")) == (1, 1)


def test_a_window_with_more_tokens_than_whisper_has_room_for(tmp_path, monkeypatch):
    monkeypatch.setattr("vidsift.words.recognisers.whisper._MOST_TOKENS", 20)
    sound = np.r_[reading("rather selfish"), reading("young man")]
    whisper = Whisper(WHISPER_BASE, 1)
    words = whisper.hear(sound, "en", is_guess=False).words
    assert "young man" in "".join(word.text for word in words if word.start > 5)


def test_a_loop_is_decoded_again_and_a_lone_noise_gives_no_word(monkeypatch):
    whisper = Whisper(WHISPER_BASE, 1)
    encoded = whisper._encoded(sound := tune(1), 2 * len(sound))
    monkeypatch.setattr(whisper, "_encoded", lambda *_: encoded)

    def words(first_try, second_try, no_speech):
        def generate(encoded, tokenizer, no_repeat_ngram_size=0):
            return tokenizer.encode(second_try if no_repeat_ngram_size else first_try), no_speech

        monkeypatch.setattr(whisper, "_generate", generate)
        return "".join(word.text for word in whisper.hear(sound, "en", is_guess=False).words)

    assert words("and so " * 9, "and so on", 0.1) == "and so on"
    assert words("no no no", "", 0.1) == "no no no"
    assert words("Yeah.", "", 0.6) == ""


@pytest.mark.parametrize(("tag", "written"), [("zh-CN", "机器学习"), ("zh-TW", "機器學習")])
def test_chinese_is_in_the_script_of_its_tag(talk, tmp_path, monkeypatch, tag, written):
    monkeypatch.setattr(Whisper, "hear", lambda *_, **__: Heard("zh", [Word(0, 9, "機器学习")]))
    path = write_wav(tmp_path / "a.wav", reading("young man") / 2)
    assert [(c.text, c.language) for c in vidsift.transcribe(path, language=tag).cues] == [
        (written, "zh")
    ]


def test_the_track_with_speech_is_heard(tmp_path):
    music, microphone = {0: tune(6), "language": "eng"}, {1: reading("young man")}
    path = spoken.write(tmp_path / "obs.mkv", 6, music, microphone)
    for language in None, "en":
        heard = vidsift.transcribe(path, language=language)
        assert ("young man" in heard.text, heard.warnings) == (True, ())
    assert vidsift.transcribe(path, track=1).cues == ()


def test_a_dub_is_named_and_not_mixed_in(tmp_path, cli):
    original, dub = {0: reading("rather selfish")}, {0: french(6), "language": "fra"}
    path = spoken.write(tmp_path / "film.mkv", 6, original, dub)
    heard = vidsift.transcribe(path)
    assert heard.language == "en"
    assert "tracks 1 and 2 (fr) have speech: track 1 was heard" in heard.warnings[0]
    dubbed = vidsift.transcribe(path, language="fr")
    assert ("selfish" in dubbed.text, bool(dubbed.cues), dubbed.warnings) == (False, True, ())
    assert "no sound track 3: the file has 2" in cli("transcribe", path, "--track", 3).err


def test_music_needs_no_model(tmp_path, monkeypatch):
    monkeypatch.setattr("vidsift.words.recognisers.Slot.load", None)
    heard = vidsift.transcribe(spoken.write(tmp_path / "a.mp4", 10, {0: tune(10)}))
    assert (heard.cues, heard.language) == ((), None)


def test_a_folder_of_sound_files_and_naming_a_model_means_listening(tmp_path, cli):
    write_wav(tmp_path / "a.wav", reading("young man"))
    (tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:02,000\nSubtitled.\n")
    assert [r["origin"] for r in cli("transcribe", tmp_path, "--json").records] == ["subtitle_file"]
    [record] = cli("transcribe", tmp_path, "--json", "--model", "base").records
    assert "young man" in record["cues"][0]["text"]


def test_a_distilled_whisper_that_lists_its_teachers_layers(tmp_path):
    for file in runnable_folder(WHISPER_BASE).iterdir():
        shutil.copy(file, tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"alignment_heads": [[25, 6]]}))
    path = write_wav(tmp_path / "a.wav", reading("young man"))
    assert "young man" in vidsift.transcribe(path, model=tmp_path).text


def test_telemetry_is_off_before_onnx_runtime_loads(tmp_path):
    script = """
import os, sys, vidsift
def check(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(check)
vidsift.transcribe(sys.argv[1])
"""
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    call = [sys.executable, "-c", script, write_wav(tmp_path / "a.wav", tune(2))]
    assert subprocess.check_output(call, env=environment, text=True).split()[0] == "1"


def test_a_wrong_model_or_language_is_one_line(talk, tmp_path, cli):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "wav2vec2"}))
    for options, cause in (
        ([tmp_path], "not a Whisper"),
        ([talk], "is a file"),
        (["huge"], "size of"),
        (["base", "--language", "yue"], "does not know the language yue"),
        (["parakeet", "--language", "ja"], "does not know the language ja"),
    ):
        result = cli("transcribe", talk, "--model", *options)
        assert result.status != 0
        assert cause in result.err
        assert result.err.count("\n") == 1


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_that_does_not_work_leaves_the_work_to_the_cpu(monkeypatch):
    import ctranslate2

    if ctranslate2.get_cuda_device_count():
        pytest.skip("this machine's GPU works")
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    assert Whisper(WHISPER_BASE, 1)._model.model.device == "cpu"
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    assert parakeet._on_gpu(parakeet.download(PARAKEET), providers) is None
