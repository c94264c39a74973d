"""Search by meaning, with the real encoder."""

import shutil
from functools import cache
from pathlib import Path

import pytest
from coloured import film

import vidsift
from vidsift.errors import ModelError
from vidsift.retrieval import meaning
from vidsift.retrieval.pages import page_texts
from vidsift.retrieval.passages import spoken_passages, written_passage
from vidsift.words.cue import Cue

TALKS = {
    "island": [
        "Good morning, and welcome to all of you who came today.",
        "The island lies about an hour to the west of the harbour.",
        "A ferry ticket is twelve euros, and children travel free.",
        "The old mill was built in the seventeenth century.",
    ],
    "kitchen": [
        "Zuerst schneiden wir die Zwiebeln in feine Ringe.",
        "Der Kuchen bleibt vierzig Minuten bei 180 Grad im Ofen.",
    ],
}
FERRY = "how much does the boat trip cost"


@pytest.fixture
def talks(tmp_path, here):
    for (name, lines), colour in zip(TALKS.items(), ("red", "blue"), strict=True):
        video = film(tmp_path / f"talks/{name}.mp4", colour, 10)
        cues = (f"00:0{2 * n}.000 --> 00:0{2 * n + 1}.{n}00\n{t}\n" for n, t in enumerate(lines))
        video.with_suffix(".vtt").write_text("\n".join(["WEBVTT\n", *cues]), "utf-8")
    return sorted((tmp_path / "talks").glob("*.mp4"))


@pytest.fixture
def turn(monkeypatch):
    return lambda setting: monkeypatch.setenv("VIDSIFT_MEANING", setting)


@pytest.mark.slow
def test_other_words_and_languages_find_the_sentence(talks, model, tmp_path, turn):
    turn("on")
    (index := vidsift.Index(tmp_path / "index", **model)).add(talks)
    for question, talk, line in (FERRY, "island", 2), ("how long to bake the cake", "kitchen", 1):
        best = index.search(question)[0]
        assert (best.words, best.time) == (TALKS[talk][line], 2 * line)
        assert (best.why[0], best.is_weak) == ("meaning", False)
    assert all(hit.is_weak for hit in index.search("why do black holes evaporate"))
    assert index.search('"boat trip"') == []
    for question in FERRY, "old mill", "Zwiebel schneiden", "red":
        for kinds in None, "said":
            of_files = vidsift.search(question, talks, kinds=kinds, **model)
            of_index = index.search(question, kinds=kinds)
            assert [(h.time, h.score, h.why) for h in of_files] == [
                (h.time, h.score, h.why) for h in of_index
            ]
            assert index.search(question, 2, kinds=kinds) == of_index[:2]


@pytest.mark.slow
def test_an_index_gains_meaning_from_its_words_alone(cli, flags, talks, tmp_path, turn, embedded):
    turn("off")
    cli("index", *talks, "-o", tmp_path / "index", *flags)
    turn("on")
    meanwhile = cli("search", "ferry ticket", tmp_path / "index")
    assert ("twelve euros" in meanwhile.out, "by meaning yet" in meanwhile.err) == (True, True)
    talks[0].unlink()
    embedded.clear()
    assert (cli("index", talks[1], "-o", tmp_path / "index").status, embedded) == (0, [])
    after = cli("search", FERRY, tmp_path / "index", "--json")
    assert (after.records[0]["words"], "meaning" in after.err) == (TALKS["island"][2], False)


@pytest.mark.slow
def test_an_index_of_version_2_keeps_its_words_and_gains_meaning(tmp_path, monkeypatch, turn, here):
    turn("on")
    shutil.copytree(Path(__file__).parents[1] / "released/0.3.0/project", tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    index = vidsift.Index("index", model="siglip", create=False)
    before = {video.id: index.cues(video.id) for video in index.list_videos()}
    text = next(cue[2] for cues in before.values() for cue in cues)
    assert (index.search(text)[0].why, index.count_without_meaning() > 0) == (("words",), True)
    index.add(film(tmp_path / "new.mp4", "red", 1))
    assert {key: index.cues(key) for key in before} == before
    assert (index.search(text)[0].why, index.count_without_meaning()) == (("words",), 0)
    assert "meaning" in index.search("etwas ganz anderes", kinds="said")[0].why


def test_without_the_models_a_search_goes_on_by_words(talks, model, turn, monkeypatch, caplog):
    def refuse(*_):
        raise ModelError("there is no network", "download_failed")

    turn("on")
    monkeypatch.setattr("vidsift.cache.cache_folder", lambda: talks[0].parent / "cache")
    monkeypatch.setattr("vidsift.models.onnx.bert.SentenceEncoder", refuse)
    monkeypatch.setattr(meaning, "_encoder", cache(meaning._encoder.__wrapped__))
    assert vidsift.search("ferry tickets", talks, **model)[0].time == 4
    assert caplog.text.count("meaning is left out: there is no network") == 1


def test_a_wrong_setting_is_one_line(cli, flags, talks, turn):
    turn("yes")
    result = cli("search", "ferry", talks[0], *flags)
    assert (result.status, "on or off" in result.err) == (2, True)


def test_a_page_is_a_slide_with_what_is_said_about_it():
    slides = written_passage(9, ((0, 20),), "Prices"), written_passage(50, ((20, 60),), "Thanks")
    cues = Cue(1, 3, "It is cheap."), Cue(70, 72, "Any questions?")
    pages = page_texts([*slides, *spoken_passages(cues)])
    both = "Prices It is cheap."
    assert list(pages.values()) == [both, "Thanks", both, "Any questions?"]
