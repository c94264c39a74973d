"""Which subtitles are taken, and the command. Nothing here needs the `words` extra."""

import shutil
import sys
from pathlib import Path

import pytest
import spoken
import stamped

import vidsift
from vidsift import Cue, Transcriber
from vidsift.corpus.items import list_items
from vidsift.corpus.tasks.transcribe import TranscribeTask
from vidsift.words.subtitle_writer import to_srt, to_vtt

RELEASED = Path(__file__).parents[1] / "released"


def subtitle(path, text=None):
    path.write_text(f"1\n00:00:01,000 --> 00:00:02,500\n{text or path.name}\n", "utf-8")
    return path


@pytest.fixture
def talk(plain, tmp_path):
    return Path(shutil.copy(plain, tmp_path / "talk.mp4"))


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    path = tmp_path_factory.mktemp("german") / "talk.mkv"
    return spoken.write(path, 4, {0: spoken.sound_of(4, {}), "language": "ger"})


@pytest.fixture
def without_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "faster_whisper", None)


@pytest.mark.parametrize(
    ("names", "language", "taken", "its_language"),
    [
        (["talk.de.srt", "talk.srt"], None, "talk.srt", None),
        (["talk.de.srt", "talk.en-GB.VTT"], None, "talk.en-GB.VTT", "en"),
        (["talk.ger.srt", "talk.srt", "talk.en.srt"], "German", "talk.ger.srt", "de"),
        (["talk.de-orig.vtt", "talk.en.vtt"], None, "talk.de-orig.vtt", "de"),
        (
            ["talk.en.forced.srt", "talk.en.hi.srt", "talk.mp4.en.srt"],
            None,
            "talk.mp4.en.srt",
            "en",
        ),
        (["talk_French.srt"], None, "talk_French.srt", "fr"),
        (["talk.srt"], "hi", "talk.srt", "hi"),
        (["talk.en.srt"], "hi", "", "hi"),
        (["talk2.srt", "talk.part2.srt", "talk.old.srt", "talk.forced.srt"], None, "", None),
        (["talk.de.srt", "talk.de.mp4"], None, "", None),
    ],
)
def test_the_best_file_is_taken(talk, names, language, taken, its_language):
    for name in names:
        subtitle(talk.with_name(name))
    transcript = vidsift.transcribe(talk, language=language)
    assert (transcript.text, transcript.language) == (taken, its_language)
    assert transcript.origin == ("subtitle_file" if taken else "none")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8-sig", "दोस्तों, आपका स्वागत है।"),
        ("utf-16", "Schöne Grüße"),
        ("cp1252", "Voilà, c'est déjà très compliqué."),
        ("cp1251", "Сегодня мы поговорим про основные команды и про файлы."),
    ],
)
def test_encodings(talk, encoding, text):
    talk.with_suffix(".srt").write_text(f"1\n0:01 --> 0:02\n{text}\n", encoding, newline="\r\n")
    assert vidsift.transcribe(talk).cues == (Cue(1, 2, text),)


@pytest.mark.parametrize(
    ("name", "language", "encoding", "text"),
    [
        ("talk.pl.srt", None, "cp1250", "Dzień dobry, dziś mówimy o powłoce i błędach."),
        ("talk.srt", "tr", "cp1254", "Bugün şunu öğreneceğiz."),
    ],
)
def test_the_language_tells_the_code_page(talk, name, language, encoding, text):
    talk.with_name(name).write_text(f"1\n0:01 --> 0:02\n{text}\n", encoding)
    assert vidsift.transcribe(talk, language=language).text == text


def test_the_best_track_is_taken(german, tmp_path):
    def with_tracks(*tracks):
        files = [(subtitle(tmp_path / f"{n}.srt", f"<i>{n}</i>"), *t) for n, t in enumerate(tracks)]
        return spoken.with_subtitles(german, tmp_path / "film.mkv", *files)

    film = with_tracks(("ger", "forced"), ("eng", ""), ("ger", ""))
    found = vidsift.transcribe(film)
    assert (found.text, found.language, found.origin) == ("2", "de", "subtitle_track")
    assert (found.cues[0].start, found.cues[0].end) == pytest.approx((1, 2.5), abs=0.01)
    assert vidsift.transcribe(film.read_bytes(), language="en").text == "1"
    assert vidsift.transcribe(film, start=3).cues == ()
    assert vidsift.transcribe(with_tracks(("ger", ""), ("fre", "default"))).text == "1"
    subtitle(tmp_path / "film.de.srt")
    assert vidsift.transcribe(with_tracks(("ger", "default"))).text == "film.de.srt"


def test_a_file_is_on_the_players_clock(tmp_path):
    talk = spoken.write(tmp_path / "a.mkv", 4, {0: spoken.sound_of(5, {})}, first_frame=10)
    talk.with_suffix(".srt").write_text("0:03 --> 0:04\nHello")
    assert vidsift.transcribe(talk).cues[0].start == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("name", ["captions.vtt", "captions.srt"])
def test_released_descriptions_are_not_speech(talk, name):
    files = list(RELEASED.rglob(name))
    assert files
    for file in files:
        shutil.copy(file, beside := talk.with_suffix(file.suffix))
        video = stamped.write(talk, numbers=range(40))
        transcript = vidsift.transcribe(video)
        assert transcript.cues == ()
        assert "descriptions" in transcript.warnings[0]
        assert vidsift.transcribe(video, subtitles=beside).cues


def test_descriptions_and_speech_of_one_shape(talk):
    def transcribed(suffix, text):
        talk.with_suffix(suffix).write_text(text)
        return vidsift.transcribe(talk).text

    said = [Cue(0, 2, "Welcome back."), Cue(2, 6, "The shell reads your commands.")]
    assert not transcribed(".vtt", to_vtt(said, descriptions=True))
    assert not transcribed(".srt", to_srt([Cue(0, 1.3, "A slide."), Cue(1.3, 6, "Two men talk.")]))
    assert transcribed(".srt", to_srt(said)).startswith("Welcome")


def test_a_drones_log_is_not_speech(talk):
    subtitle(talk.with_suffix(".SRT"), "FrameCnt: 1, DiffTime: 33ms\n[iso: 100] [latitude: 4.5]")
    assert vidsift.transcribe(talk).cues == ()


def test_a_broken_file_is_named_and_the_next_is_taken(talk, cli):
    talk.with_suffix(".srt").write_text("<html>Not found</html>")
    subtitle(talk.with_name("talk.en.srt"))
    transcript = vidsift.transcribe(talk)
    assert transcript.text == "talk.en.srt"
    assert "talk.srt: it holds no SRT" in transcript.warnings[0]
    assert cli("transcribe", talk, "--subtitles", talk.with_suffix(".srt")).status == 1


def test_a_refused_file_is_not_read(talk):
    file = subtitle(talk.with_suffix(".srt"))
    assert Transcriber(may_read=lambda path: path != str(file)).transcribe(talk).origin == "none"
    with pytest.raises(vidsift.UsageError, match="may not be read"):
        Transcriber(subtitles=file, may_read=lambda path: False)


def test_without_the_extra(german, talk, without_extra):
    with pytest.raises(vidsift.UsageError, match="words extra"):
        vidsift.transcribe(german)
    left_out = Transcriber(recognise="if_installed").transcribe(german)
    assert left_out.needs_extra
    assert "words extra" in left_out.warnings[0]
    assert Transcriber(recognise=False).transcribe(german).warnings == ()
    assert vidsift.transcribe(talk).origin == "none"  # without sound, nothing is missing


def test_the_command_prints_each_format(talk, cli):
    subtitle(talk.with_name("talk.en.srt"), "a &lt; b")
    assert cli("transcribe", talk).out == "WEBVTT\n\n00:00:01.000 --> 00:00:02.500\na &lt; b\n"
    assert cli("transcribe", talk, "--format", "srt").out.startswith("1\n00:00:01,000 --> ")
    assert cli("transcribe", talk, "--format", "text").out == "a < b\n"
    [record] = cli("transcribe", talk, "--json").records
    assert record["cues"] == [
        {"start": 1, "end": 2.5, "text": "a < b", "speaker": None, "language": None}
    ]
    assert (record["language"], record["origin"]) == ("en", "subtitle_file")
    for option in ("--start", "3"), ("--subtitles", "none"):
        assert cli("transcribe", talk, "--json", *option).records[0]["cues"] == []


@pytest.mark.parametrize(
    "wrong", [("--language", "klingon"), ("--subtitles", "absent.srt"), ("-o", "talk.srt")]
)
def test_a_wrong_call_is_one_line(talk, cli, wrong):
    result = cli("transcribe", talk, *wrong)
    assert (result.status, result.err.count("\n")) == (2, 1)


def test_one_subtitle_file_is_not_given_to_many_videos(talk, cli):
    result = cli("transcribe", talk.parent, "--subtitles", subtitle(talk.with_name("a.srt")))
    assert result.status == 2
    assert "one video" in result.err


def test_in_a_folder_the_missing_extra_fails_only_its_video(german, without_extra):
    [item] = list_items([str(german.parent)])
    outcome = TranscribeTask(Transcriber(), None, 0, None).attempt(item)
    assert (type(outcome), outcome.kind) == (vidsift.VideoError, "missing_extra")


def test_a_changed_file_puts_a_stored_result_out_of_date(talk, tmp_path, cli):
    def run():
        result = cli("transcribe", talk, "-o", tmp_path / "out")
        return (tmp_path / "out/talk/talk.txt").read_text(), "1 skipped" in result.err

    assert run() == ("", False)
    subtitle(talk.with_suffix(".srt"), "added")
    assert [run(), run()] == [("added\n", False), ("added\n", True)]
    subtitle(talk.with_suffix(".srt"), "and edited")
    assert run() == ("and edited\n", False)
