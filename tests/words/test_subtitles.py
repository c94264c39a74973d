"""Which subtitles are taken, and the command. Nothing here needs the `words` extra."""

import shutil
import sys
from fractions import Fraction
from mimetypes import guess_type
from pathlib import Path

import av
import pytest
import spoken
import stamped
from file_server import file_server

import vidsift
from vidsift import Cue, Transcriber
from vidsift.corpus.items import list_items
from vidsift.corpus.tasks.transcribe import TranscribeTask
from vidsift.words.subtitle_writer import to_srt, to_vtt

RELEASED = Path(__file__).parents[1] / "released"


def subtitle(path, text=None):
    path.parent.mkdir(parents=True, exist_ok=True)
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
        (["TALK.EN.SRT"], None, "TALK.EN.SRT", "en"),
        (["Talk.srt", "Talk.mov"], None, "", None),
        (["talk.English - SDH.srt"], None, "talk.English - SDH.srt", "en"),
        (["talk - English (US).srt"], None, "talk - English (US).srt", "en"),
        (["talk.subgen.large-v3.de.srt"], None, "talk.subgen.large-v3.de.srt", "de"),
        (["talk.draft.en.srt", "talk.en.srt"], None, "talk.en.srt", "en"),
        (["talk.sw.srt"], None, "talk.sw.srt", "sw"),
        (["talk-to-python.srt", "talk.to.python.srt", "talk-ml.srt"], None, "", None),
        (["talk-it-through.srt", "talk.part2.en.srt", "talk.en.commentary.srt"], None, "", None),
        (["Subs/2_English.srt", "Subs/other.srt"], None, "Subs/2_English.srt", "en"),
        (["Subs/2_English.srt", "other.mp4"], None, "", None),
        (["subs/talk/3_German.srt", "other.mp4"], None, "subs/talk/3_German.srt", "de"),
        (["Subtitles/talk.srt", "other.mp4"], None, "Subtitles/talk.srt", None),
    ],
)
def test_the_best_file_is_taken(talk, names, language, taken, its_language):
    for name in names:
        subtitle(talk.parent / name, name)
    transcript = vidsift.transcribe(talk, language=language)
    assert (transcript.text, transcript.language) == (taken, its_language)
    assert transcript.origin == ("subtitle_file" if taken else "none")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8-sig", "दोस्तों, आपका स्वागत है।"),
        ("utf-16", "Schöne Grüße"),
        ("cp1252", "Voilà, c'est déjà très compliqué."),
        ("cp1250", "Dzień dobry, dziś mówimy o powłoce i błędach."),
        ("cp1251", "Сегодня мы поговорим про основные команды и про файлы."),
    ],
)
def test_encodings(talk, encoding, text):
    talk.with_suffix(".srt").write_text(f"1\n0:01 --> 0:02\n{text}\n", encoding, newline="\r\n")
    assert vidsift.transcribe(talk).cues == (Cue(1, 2, text),)


def test_a_bad_byte_in_webvtt_costs_one_letter(talk):
    cue = "WEBVTT\n\n00:01.000 --> 00:02.000\nSchöne Grüße".encode()
    talk.with_suffix(".vtt").write_bytes(cue + b"\xff aus Bonn")
    transcript = vidsift.transcribe(talk)
    assert transcript.text == "Schöne Grüße\ufffd aus Bonn"
    assert "line 4" in transcript.warnings[0]


@pytest.mark.parametrize("video", ["_1920x1080.mp4", "_gallery_640x360.mp4", ".mp4"])
def test_a_zoom_meeting(talk, cli, video):
    meeting = "GMT20240102-090000_Recording"
    subtitle(talk.with_name(f"{meeting}.transcript.vtt"), "Ann Lee: Good morning.")
    talk.with_name(f"{meeting}.m4a").touch()
    talk = talk.rename(talk.with_name(meeting + video))
    assert vidsift.transcribe(talk).cues == (Cue(1, 2.5, "Good morning.", "Ann Lee"),)
    assert cli("transcribe", talk, "--format", "text").out == "Ann Lee: Good morning.\n"


def test_of_two_files_in_one_language_the_fuller_is_taken(talk):
    subtitle(talk.parent / "Subs/2_English.srt", "Forced.")
    subtitle(talk.parent / "Subs/3_English.srt", "All that is said.")
    assert vidsift.transcribe(talk).text == "All that is said."


@pytest.mark.parametrize(
    ("length", "stated", "starts"),
    [
        (10, [3601, 3605], [1, 5]),
        (10, [36001], [1]),
        (5400, [3601, 8990], [1, 5390]),
        (5400, [3601, 5410], [3601, 5410]),  # an hour of silence, and then speech
    ],
)
def test_times_of_an_editors_timeline(tmp_path, length, stated, starts):
    with av.open(video := str(tmp_path / "talk.mkv"), "w") as container:
        stream = container.add_stream("mpeg4", rate=1, width=16, height=16)
        for time in range(0, length + 1, length // 2):
            frame = av.VideoFrame(16, 16, "yuv420p")
            frame.pts = time
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    (tmp_path / "talk.srt").write_text(to_srt(Cue(time, time + 1, str(time)) for time in stated))
    assert [cue.start for cue in vidsift.transcribe(video).cues] == starts


@pytest.mark.parametrize("kind", ["vtt", "srt"])
def test_our_transcript_stands_only_for_what_it_covers(talk, tmp_path, cli, kind):
    said = tmp_path / "said.en.srt"
    said.write_text(to_srt(Cue(n, n + 1, f"Line {n}.") for n in range(5)))

    def printed(*options):
        return cli("transcribe", talk, "--subtitles", said, "--format", kind, *options).out

    def is_taken(text, **asked):
        talk.with_suffix(f".{kind}").write_text(text)
        return vidsift.transcribe(talk, **asked).origin == "subtitle_file"

    whole = printed()
    assert is_taken(whole)
    assert is_taken(whole.replace("Line 2.", "A longer, corrected line.").replace("\n", "\r\n"))
    assert not any(is_taken(whole[:size]) for size in range(0, whole.index("00:00:05"), 7))
    assert not is_taken(printed("--end", "2"))
    assert not is_taken(printed("--start", "2"))
    assert "only a part" in vidsift.transcribe(talk).warnings[0]
    assert vidsift.transcribe(talk, subtitles=talk.with_suffix(f".{kind}")).cues
    assert not is_taken(whole, language="de")
    assert not is_taken(whole, language="en")
    assert not is_taken("")
    assert vidsift.transcribe(talk).warnings == ()
    if kind == "vtt":  # SRT has no room for a stretch
        assert is_taken(printed("--end", "2"), end=1)


def test_a_track_of_broadcast_captions(talk, tmp_path):
    def pairs(text):
        return bytes(b | (b.bit_count() + 1) % 2 << 7 for b in text.encode()).hex(" ", 2)

    said = ["so today we look", "at files, then", "at folders"]
    rows = (f"00:00:0{n}:00\t9425 94ad 9470 {pairs(text)}" for n, text in enumerate(said, 1))
    (file := tmp_path / "rolling.scc").write_text(
        "\n\n".join(["Scenarist_SCC V1.0", *rows, "00:00:04:00\t9470\n"])
    )
    film = spoken.with_subtitles(talk, tmp_path / "film.mov", (file, "eng", ""))
    for found in vidsift.transcribe(film), vidsift.transcribe(talk, subtitles=file):
        assert [cue.text for cue in found.cues] == said
        assert [cue.start for cue in found.cues] == pytest.approx([1, 2, 3], abs=0.1)


def test_the_subtitles_of_a_web_page(plain, tmp_path, cli):
    pytest.importorskip("yt_dlp")
    files = {
        "/watch": b'<html><video src="/a.mp4"><track kind="captions" srclang="de" src="/a.vtt">'
        b"</video></html>",
        "/a.mp4": plain.read_bytes(),
        "/a.vtt": to_vtt([Cue(1, 2, "Guten Tag.")]).encode(),
    }
    with file_server(b"") as server:

        def data(request):
            path = request.path.partition("?")[0]
            server.headers = {"Content-Type": guess_type(path)[0] or "text/html"}
            return files[path]

        server.data, url = data, f"{server.url}/watch?v=abc"
        [record] = cli("transcribe", url, "-o", tmp_path / "out", "--json").records
    assert (record["language"], record["origin_name"]) == ("de", url)
    assert (tmp_path / "out/abc/abc.txt").read_text() == "Guten Tag.\n"


def test_a_ttml_track(talk, tmp_path):
    with av.open(talk) as source, av.open(film := tmp_path / "film.mp4", "w") as container:
        video = container.add_stream_from_template(source.streams.video[0])
        packet = av.Packet(b'<tt><body><p begin="1s" dur="1.5s">Hello<br/>there.</p></body></tt>')
        packet.stream = container.add_mux_stream("ttml")
        packet.pts = packet.dts = 1000
        packet.duration, packet.time_base = 1500, Fraction(1, 1000)
        container.mux(packet)
        for packet in (each for each in source.demux(video=0) if each.size):
            packet.stream = video
            container.mux(packet)
    assert vidsift.transcribe(film).cues == (Cue(1, 2.5, "Hello there."),)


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
        if "NOTE" not in file.read_text():  # only a guess can be overruled
            assert vidsift.transcribe(video, subtitles=beside).cues


def test_descriptions_and_speech_of_one_shape(talk):
    def transcribed(suffix, text):
        talk.with_suffix(suffix).write_text(text)
        return vidsift.transcribe(talk).text

    said = [Cue(0, 2, "Welcome back."), Cue(2, 6, "The shell reads your commands.")]
    assert not transcribed(".vtt", to_vtt(said, descriptions=True))
    assert not transcribed(".srt", to_srt([Cue(0, 1.3, "A slide."), Cue(1.3, 6, "Two men talk.")]))
    assert not transcribed(".srt", to_srt(said, descriptions=True))
    assert transcribed(".srt", to_srt(said)).startswith("Welcome")
    assert transcribed(".srt", to_srt([Cue(0, 6, "The password is xylophone")]))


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
    assert cli("transcribe", talk).out == (
        "WEBVTT\n\nNOTE vidsift transcript (en) from 0.000 s to the end\n\n"
        "00:00:01.000 --> 00:00:02.500\na &lt; b\n\nNOTE end of the vidsift transcript\n"
    )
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
