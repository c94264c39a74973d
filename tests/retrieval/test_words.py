"""Speech and printed text, with an index and without."""

import os
import shutil
import wave
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import pytest
import stamped
from coloured import colour_of, film
from PIL import Image, ImageDraw

import vidsift
from vidsift.cache import Parts
from vidsift.video.sources.digest import content_id


def subtitle(path, *lines):
    cues = (f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{t}\n" for n, t in enumerate(lines))
    path.write_text("\n".join(cues), "utf-8-sig")


@pytest.fixture(params=["files", "index"])
def search(request, library, model, here):
    talk = film(library / "talk.mp4", "blue", 4)
    subtitle(
        library / "talk.srt", "Hello.", "The red one is the", "adjusted R squared.", "神经网络"
    )
    if request.param == "files":
        return partial(vidsift.search, video=[str(talk), "videos/red.mp4"], **model)
    index = vidsift.Index("index", **model)
    index.add([talk, "videos/red.mp4"])
    return index.search


def test_what_is_said_and_seen_comes_in_one_list(search):
    hit = search("The Adjusted r-sqared")[0]
    assert (hit.match, hit.start, hit.end, hit.is_weak) == ("said", 1, 3, False)
    assert hit.words == "The red one is the adjusted R squared."
    assert hit.image().size == (96, 64)
    assert {each.why for each in search("red")[:2]} == {("words",), ("name", "picture")}
    assert [each.why for each in search("red", kinds="said")] == [("words",)]
    assert {each.match for each in search("adjusted R squared", kinds=["seen"])} == {"seen"}
    assert [search(text) for text in ('"adjusted squared"', '"red\') OR 1=1 --"')] == [[], []]
    assert [search(text)[0].time for text in ('"r squared"', "网络")] == [2, 3]
    assert all(each.is_weak == (round(each.score, 3) < 0.5) for each in search("red one", top=9))


def test_a_rerun_adds_new_subtitles_and_embeds_nothing(cli, flags, library, here, embedded):
    first = cli("index", "videos", "-o", "index", *flags)
    assert first.err.count("words extra") == 1
    embedded.clear()
    for said in ("I am a quick fox", "I am a lazy dog"):
        subtitle(library / "red.srt", said)
        assert "1 done, 2 skipped" in cli("index", "videos", "-o", "index").err
    shown = cli("search", "lazy dog", "index", "--in", "said").out
    assert ("said" in shown, "a lazy dog" in shown, embedded) == (True, True, [])
    for call in (("index", "videos", "-o", "index"), ("search", "dog", "videos", *flags)):
        assert "is for one video" in cli(*call, "--subtitles", "videos/red.srt").err
    index = vidsift.Index("index")
    (red,) = (video.id for video in index.list_videos() if "red" in video.name)
    assert index.cues(red) == [(0, 1, "I am a lazy dog", None)]


def test_an_exact_phrase_comes_before_a_clear_picture(library, model):
    subtitle(library / "green.srt", "Hello.", "It turns blue.")
    said, seen = vidsift.search(
        "blue", ["videos/green.mp4", (library / "blue.mp4").read_bytes()], 2, **model
    )
    assert (said.match, seen.match, seen.is_weak) == ("said", "seen", False)


def test_a_name_a_title_and_a_chapter_are_found(library, model, here):
    plain, named = (
        film(library.parent / "a.mp4", "red", 4, "blue", 4),
        library / "Week_7 Optics.mkv",
    )
    with av.open(plain) as source, av.open(named, "w") as target:
        target.metadata["title"] = "Lenses and mirrors"
        stream = target.add_stream_from_template(source.streams.video[0])
        edges = (0, 4, "Welcome"), (4, 8, "Total internal reflection")
        target.set_chapters(
            [
                {
                    "id": a + 1,
                    "start": a,
                    "end": b,
                    "time_base": Fraction(1),
                    "metadata": {"title": t},
                }
                for a, b, t in edges
            ]
        )
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            target.mux(packet)
    (index := vidsift.Index("index", **model)).add("videos")
    for search in index.search, partial(vidsift.search, video=named, **model):
        hits = [search(text)[0] for text in ("week 7", "mirrors", "internal reflection")]
        assert [(hit.why[0], hit.start, hit.end) for hit in hits] == [
            ("name", 0, 8),
            ("title", 0, 8),
            ("chapter", pytest.approx(4, abs=0.01), 8),
        ]
        assert colour_of(hits[2].image()) == "blue"
    named.rename(library / "Week_8.mkv")
    index.add("videos")
    assert [len(index.search(text, kinds="written")) for text in ("optics", "week 8")] == [0, 1]


def holders_of(word, *folders):
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in files if word.encode() in path.read_bytes()]


@pytest.mark.parametrize("deleted", ["red.srt", "red.mp4"])
def test_the_words_of_what_was_deleted_leave_the_disk(cli, flags, library, here, deleted):
    subtitle(library / "red.srt", "Hello.", "My password is xylophone")
    subtitle(library / "blue.srt", "Hello.", "Our harbour opens")
    cli("index", "videos", "-o", "index", *flags)
    assert holders_of("xylophone", "index")
    os.remove(library / deleted)
    assert cli("index", "videos", "-o", "index", "--prune").status == 0
    index = vidsift.Index("index")
    assert [len(index.search(word, kinds="said")) for word in ('"xylophone"', '"harbour"')] == [
        0,
        1,
    ]
    assert holders_of("xylophon", "index", os.environ["VIDSIFT_CACHE"]) == []


def test_a_removed_video_is_forgotten_by_the_cache(library, model, here):
    index = vidsift.Index("index", **model)
    index.add("videos")
    (parts := Parts(content_id("videos/red.mp4"))).put(["heard words"], "speech")
    index.remove("videos/red.mp4")
    assert parts.get("speech") is None


def test_a_sound_file_is_found_by_its_words(cli, flags, library, here):
    with wave.open("videos/podcast.wav", "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(80_000))
    subtitle(library / "podcast.srt", "Hello.", "The harbour opens at dawn.")
    assert "4 done" in cli("index", "videos", "-o", "index", *flags).err
    assert "0 done, 4 skipped" in cli("index", "videos", "-o", "index").err
    for place in (["videos", *flags], ["index"]):
        hit = cli("search", "harbour opens", *place, "--json").records[0]
        assert (hit["source"], hit["match"], hit["time"]) == ("videos/podcast.wav", "said", 1)


def test_copies_are_one_hit_without_an_index_too(cli, flags, library, here):
    shutil.copy(library / "red.mp4", library / "again.mp4")
    best, second = cli("search", "red", "videos", "--top", 2, "--json", *flags).records
    assert (best["places"], second["weak"]) == (["videos/again.mp4", "videos/red.mp4"], True)
    assert best["why"] == ["name", "picture"]


@pytest.mark.slow
def test_the_extra_adds_printed_text_to_an_index(tmp_path, model, words_extra, embedded):
    def slide(number):
        image = Image.new("RGB", (480, 270), ("white", "khaki")[number // 8])
        text = ("Gradient descent", "Results\nand outlook")[number // 8]
        ImageDraw.Draw(image).text((40, 60 + 10 * (number // 8)), text, "black", font_size=40)
        return image

    talk = stamped.write(tmp_path / "talk.mp4", stamped.X264, range(16), picture=slide, rate=1)
    index = vidsift.Index(tmp_path / "index", **model)
    index.add(talk)
    assert index.search("outlook", kinds="written") == []
    words_extra()
    embedded.clear()
    assert (index.add(talk).new, embedded, index.count_without_words()) == ([str(talk)], [], 0)
    for hit in (index.search("outlook")[0], vidsift.search("outlook", talk, **model)[0]):
        assert (hit.match, hit.words, hit.end) == ("written", "and outlook", 16)
        assert hit.start == pytest.approx(8, abs=1)
