"""From samples to windows of one language: no voice may be lost, or heard twice."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import spoken
from hypothesis import given
from hypothesis import strategies as st
from spoken import RATE, reading, sound_of, tune

from vidsift.video.recording import Recording
from vidsift.video.sound import SoundReader
from vidsift.words.levels import levelled, mono
from vidsift.words.sentences import Word
from vidsift.words.speech_map import SpeechMap
from vidsift.words.spoken_language import Evidence, gather_probabilities, likeliest_languages
from vidsift.words.voice import WINDOW, Utterance, Window, find_utterances


@given(st.integers(0, 9000), st.sampled_from([(1, 1), (1, -1), (2, 0), (0, 2), (1.5, -0.5)]))
def test_a_sound_is_kept_wherever_it_stands(length, gains):
    sound = np.random.default_rng(length).normal(0, 0.1, length).astype(np.float32)
    mixed = mono(np.outer(np.float32(gains), sound))
    assert abs(mixed) == pytest.approx(abs(sound), abs=1e-5)
    assert len(levelled(mixed)) == length


def test_a_voice_in_opposite_phase_is_kept_under_music_that_is_not(real_speech):
    voice = reading("rather selfish")[: 4 * RATE]
    music = tune(4) * 1.5 * voice.std() / tune(4).std()
    mixed = mono(np.stack([music + voice, music - voice]))
    assert mixed @ voice / (voice @ voice) > 0.7


def test_a_quiet_voice_is_raised_and_silence_is_not():
    noise = np.random.default_rng(0).normal(0, 0.1, 4 * RATE).astype(np.float32)
    loud, quiet, silence = np.split(levelled(np.r_[noise, noise / 16, 0 * noise]), 3)
    assert quiet[RATE:].std() == pytest.approx(loud.std(), rel=0.1)
    assert not silence.any()


def test_a_language_changes_for_sentences_and_not_for_a_doubtful_word():
    english, german = Evidence(4, {"en": 0.9}), Evidence(4, {"de": 0.9})
    word = Evidence(1, {"nl": 0.9})
    found = likeliest_languages([english, german, german, word, german, word])
    assert found == ["en"] + ["de"] * 5
    assert likeliest_languages([Evidence(0.3, {"nn": 0.6, "en": 0.1})]) == ["en"]


@given(st.lists(st.tuples(st.sampled_from(["en", "de", "ja"]), st.integers(3, 9)), min_size=1))
def test_utterances_that_are_skipped_hide_no_change_of_language(runs):
    truth = [code for code, count in runs for _ in range(count)]
    found = gather_probabilities([2.0] * len(truth), lambda number: {truth[number]: 0.99})
    assert all(set(each) <= {code} for each, code in zip(found, truth, strict=True))
    changes = [n for n in range(1, len(truth)) if truth[n] != truth[n - 1]]
    assert all(found[n - 1] and found[n] for n in changes)
    assert not all(found)


@pytest.mark.parametrize("seconds", [28.1, 29.5, 61])
def test_speech_without_a_pause_is_cut_to_fit(monkeypatch, seconds):
    sound = tune(seconds)
    monkeypatch.setattr(
        "vidsift.words.voice._voice_probabilities", lambda s: np.ones(len(s) // 512)
    )
    found = find_utterances(sound)
    assert [each.first for each in found] == [0] + [each.last for each in found[:-1]]
    assert all(RATE / 2 < each.last - each.first <= WINDOW for each in found)


def test_short_sentences_without_a_word_are_heard_again():
    starts = range(0, 8 * RATE, 2 * RATE)
    window = Window(tuple(Utterance(at, at, at + RATE * 4 // 5, at + RATE) for at in starts))
    words = [Word(at / RATE, at / RATE + 0.5, " Yes.") for at in starts]
    assert window.unheard(words) is None
    assert window.unheard(words[2:]) == Window(window.utterances[:2])


@pytest.mark.parametrize(("seed", "suffix"), [(0, "wav"), (1, "mkv")])
def test_windows_hold_all_speech_once(real_speech, tmp_path, monkeypatch, seed, suffix):
    monkeypatch.setattr("vidsift.words.speech_map.SECTION", 40 * RATE)
    random, piece = np.random.default_rng(seed), reading("rather selfish")
    starts = np.cumsum(len(piece) / RATE + random.choice([0, 0, 0.3, 1, 9], 14))
    sound, path = sound_of(starts[-1] + 6, dict.fromkeys(starts, piece)), tmp_path / f"a.{suffix}"
    spoken.write_wav(path, sound) if suffix == "wav" else spoken.write(path, 1, {0: sound})
    heard = np.zeros(len(sound) + RATE, int)
    with (
        Recording(path) as recording,
        closing(SoundReader(recording, recording.sound_tracks[0], RATE)) as reader,
    ):
        speech = SpeechMap(reader, SimpleNamespace(), lambda compute, *key: compute())
        for section in speech.sections(0, None):
            for _, window in speech.windows(section, "en"):
                assert len(window.cut_from(speech.sound(section))) <= WINDOW
                for utterance in window.utterances:
                    heard[round(section.start * RATE) :][utterance.first : utterance.last] += 1
    assert heard.max() == 1
    assert heard[: len(sound)][abs(sound) > 0.05].all()
