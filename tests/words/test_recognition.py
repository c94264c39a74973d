"""Whisper base on real speech."""

import json
import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import spoken
from spoken import RATE, reading, sound_of, tune

import vidsift
from vidsift import Transcriber
from vidsift.words import WHISPER_BASE
from vidsift.words.voice import WINDOW, speech_windows
from vidsift.words.whisper import Whisper
from vidsift.words.whisper_files import runnable_folder

pytest.importorskip("faster_whisper")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not spoken.READINGS.exists() and not os.environ.get("VIDSIFT_TEST_ALL"),
        reason="needs Debian's pocketsphinx-testdata",
    ),
]


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Two sentences far apart, with music between them, in a sound track that starts late."""
    said = sound_of(40, {1: reading("young man"), 6: tune(20), 30: reading("rather selfish")})
    other = {0: sound_of(8, {1: reading("more respectable")}), "language": "eng"}
    return spoken.write(tmp_path_factory.mktemp("talk") / "talk.mkv", 43, {3: said}, other)


@pytest.fixture
def deaf(monkeypatch):
    return lambda: monkeypatch.setattr(Whisper, "_decode", None)


def test_speech_is_heard_at_its_time_and_cached(talk, tmp_path, deaf):
    seen, steps = [], []
    heard = Transcriber().transcribe(talk, on_cue=seen.append, progress=lambda *s: steps.append(s))
    assert (heard.language, heard.origin, heard.origin_name) == ("en", "recognised", WHISPER_BASE)
    assert "young man" in heard.between(4, 7).text
    assert "rather selfish" in heard.between(33, 39).text
    assert heard.between(0, 3.5).cues == heard.between(8, 32.5).cues == ()
    assert tuple(seen) == heard.cues
    assert steps == sorted(steps)
    assert steps[-1] == (43, 43)
    deaf()
    assert vidsift.transcribe(shutil.copy(talk, tmp_path / "copy.mkv")).cues == heard.cues
    assert vidsift.transcribe(talk, start=30).cues == heard.between(30, None).cues


def test_the_language_chooses_the_track_and_a_stopped_run_goes_on(talk, deaf):
    def stop(done, total):
        if done:
            raise InterruptedError

    transcriber = Transcriber(
        runnable_folder(WHISPER_BASE), language="en"
    )  # faster-whisper's layout
    with pytest.raises(InterruptedError):
        transcriber.transcribe(talk, progress=stop)
    deaf()
    assert "more respectable" in transcriber.transcribe(talk).text


def test_a_stretch_of_a_file_with_only_sound():
    sound = next(spoken.READINGS.glob("*-0890.wav"))
    heard = vidsift.transcribe(sound, language="en", start=3, end=4)
    assert "rather selfish" in heard.text
    assert heard.cues[0].start < 4


def test_a_loop_is_decoded_again_and_a_lone_noise_gives_no_word():
    def words(first_try, second_try, no_speech):
        def transcribe(samples, no_repeat_ngram_size=0, **_):
            texts = (second_try if no_repeat_ngram_size else first_try).split()
            timed = [SimpleNamespace(start=0, end=1, word=f" {t}", probability=1) for t in texts]
            return [SimpleNamespace(words=timed, no_speech_prob=no_speech)], None

        whisper = object.__new__(Whisper)
        whisper._model = SimpleNamespace(transcribe=transcribe)
        return "".join(word.text for word in whisper.words(tune(1), "en")).strip()

    assert words("and so " * 9, "and so on", 0.1) == "and so on"
    assert words("no no no", "", 0.1) == "no no no"
    assert words("Yeah.", "", 0.6) == ""


def test_music_needs_no_model(tmp_path, monkeypatch):
    monkeypatch.setattr("vidsift.words.recognition.load_whisper", None)
    heard = vidsift.transcribe(spoken.write(tmp_path / "a.mp4", 10, {0: tune(10)}))
    assert (heard.cues, heard.language) == ((), None)


@pytest.mark.parametrize("seed", range(3))
def test_windows_hold_all_speech_once(seed):
    random, piece = np.random.default_rng(seed), reading("rather selfish")
    starts = np.cumsum(len(piece) / RATE + random.choice([0, 0.3, 1, 9], 20))
    sound = sound_of(starts[-1] + 6, dict.fromkeys(starts, piece))
    heard = np.zeros(len(sound), int)
    for window in speech_windows(np.array_split(sound, 97), lambda seconds: None):
        assert len(window.samples) <= WINDOW
        for first, samples, *_ in window.stretches:
            assert np.array_equal(samples, sound[first : first + len(samples)])
            heard[first : first + len(samples)] += 1
    assert heard.max() == 1
    assert heard[abs(sound) > 0.05].all()


def test_a_wrong_model_is_one_line(talk, tmp_path, cli):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "wav2vec2"}))
    for name, cause in (tmp_path, "not a Whisper"), (talk, "is a file"), ("huge", "size of"):
        result = cli("transcribe", talk, "--model", name)
        assert result.status != 0
        assert cause in result.err
        assert result.err.count("\n") == 1
