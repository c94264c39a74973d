import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidsift.words.cue import Cue
from vidsift.words.subtitle_cues import to_cues
from vidsift.words.subtitle_formats import parse_subtitles
from vidsift.words.subtitle_writer import to_srt, to_vtt

BOTH = [Cue(1, 2.5, "Hello there."), Cue(65, 67, "Fish & chips")]
ASS = """[Script Info]
Title: a --> b
[V4+ Styles]
Format: Name, Fontname
[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:01:05.00,0:01:07.00,Default,,0,0,0,,Fish\\h& {a translator's note}chips
Comment: 0,0:00:00.00,0:00:09.00,Default,,0,0,0,,unsaid
Dialogue: 0,0:00:01.00,0:00:02.50,Default,Ann,0,0,0,,{\\i1}Hello{\\i0}\\Nthere.
Dialogue: 1,0:00:01.00,0:00:02.50,Default,Ann,0,0,0,,{\\blur2}Hello\\Nthere.
Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,{\\p1}m 0 0 l 100 0{\\p0}
"""
SAVED = {
    "typed times": "1\n00:0:01 --> 0:0:2,5\nHello there.\n\n2\n1:05-->00:01:07:000\nFish & chips",
    "no blank lines": "1\n0:01 -> 0:02.5\nHello\nthere.\n2\n1:05 -> 1:07\nFish & chips\n",
    "doubled blank lines": "1\n\n0:01 --> 0:02.5\n\nHello\n\nthere.\n\n\n"
    "2\n\n1:05 --> 1:07\n\nFish & chips",
    "no numbers": "A title\n\n0:01 --> 0:02.5\nHello there.\n\n1:05 --> 1:07 Fish & chips\n",
    "tags": "1\n0:01 --> 0:02.5 X1:1 X2:9\n{\\an8}<I>Hello</I><br>"
    "<font color='red'>there.</font>\n\n"
    "2\n0:30 --> 0:40\n♪ [Music] ♪\n\n3\n1:05 --> 1:07\n\u200eFish&nbsp;&amp; chips\n",
    "vtt": "WEBVTT - a title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nfirst\n"
    "00:01.000 --> 00:02.500 align:start line:0%\nHello<00:00:02.000><c.red> there.</c>\n\n"
    "NOTE unsaid\nand unsaid\n\nthe second\n01:05.000 --> 01:07.000\nFish &amp; chips\n\nNOTE end",
    "ass": ASS,
    "ass in another order": "[Events]\nFormat: End, Start, Text\n"
    "Dialogue: 0:00:02.50,0:00:01.00,Hello there.\nDialogue: 0:01:07.00,0:01:05.00,Fish & chips",
    "odd arrows": "1\n00:00:01,000 - -> 00:00:02,500\nHello there.\n\n"
    "2\n00:01:05,000 00:01:07,000\nFish & chips\n\n3\n",
    "odd colons": "1\n00.00.01,000 --> 00.00.02,500\nHello there.\n\n"
    "2\n00\uff1a01\uff1a05\uff0c000 --> 00\uff1a01\uff1a07\uff0c000\nFish & chips",
    "sbv": "0:00:01.000,0:00:02.500\nHello\nthere.\n\n0:01:05.000,0:01:07.000\nFish & chips\n",
    "ttml": '<?xml version="1.0" encoding="UTF-16"?><tt xmlns="http://www.w3.org/ns/ttml" '
    'ttp:frameRate="24" ttp:tickRate="10"><body><div><p begin="10t" end="00:00:02:12">Hello<br/>'
    '<span>there.</span></p><div begin="1m"><p begin="5s" dur="48f">Fish &amp;\n chips</p></div>'
    "</div></body></tt>",
    "ttml on one clock": '<tt><body><div><p begin="1s" end="2.5s">Hello there.</p></div>'
    '<div begin="65s" end="67s"><p begin="1:05" end="1:07">Fish &amp; chips</p></div></body></tt>',
    "sami": "<SAMI><BODY>\n<SYNC Start=1000><P>Hello<br>there.\n<SYNC Start=2500><P>&nbsp;\n"
    "<SYNC Start=65000><P>Fish &amp; chips\n<SYNC Start=67000><P>&nbsp;\n</BODY></SAMI>",
    "lrc": "[00:01.00]Hello there.\n[00:02.50]\n[01:05.00]Fish & chips\n[01:07.00]\n",
}


def read(text):
    return to_cues(parse_subtitles(text).subtitles)


def srt(*texts):
    return "".join(f"{n}\n0:{n:02} --> 0:{n + 1:02}\n{text}\n\n" for n, text in enumerate(texts))


@pytest.mark.parametrize("kind", SAVED)
def test_files_as_people_save_them(kind):
    assert read(SAVED[kind]) == BOTH


def test_what_only_looks_like_markup_stays():
    said = ["#include <stdio.h>", "a < b and c > d", "?x=1&copy=2", "42", "{x}", "[1, 2]", "7"]
    said += ["[x for x in names]", "[sound for sound in files]", "[Events]", "[dependencies]"]
    said += ["a vector<S> or a Map<V>", "the <b> tag", "10:30 -> lunch", "00:00:01.500"]
    said += ["Dialogue: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,Hello", "C:\\home\\New"]
    assert [cue.text for cue in read(srt(*said))] == said


def test_rolling_captions_give_each_line_once():
    automatic = (
        "WEBVTT\n\n00:00.000 --> 00:01.990\n \nso<00:00:00.500><c> today</c>\n\n"
        "00:01.990 --> 00:02.000\nso today\n \n\n00:02.000 --> 00:03.990\nso today\nwe look at\n\n"
        "00:03.990 --> 00:04.000\nwe look at\n \n\n00:04.000 --> 00:06.000\nwe look at\nfiles\n"
    )
    assert read(automatic) == [Cue(0, 2, "so today"), Cue(2, 4, "we look at"), Cue(4, 6, "files")]
    growing = read(srt("so", "so today", "so today we", "look", "look at"))
    assert " ".join(cue.text for cue in growing) == "so today we look at"


@pytest.mark.parametrize("said", [["No.", "No.", "No."], ["No.", "No. Never.", "Why?"]])
def test_a_line_that_is_said_twice_stays(said):
    assert [cue.text for cue in read(srt(*said))] == said


@pytest.mark.parametrize(
    "note", ["[door slams]", "[ Applause ]", "[Musik]", "[音楽]", "[BLANK_AUDIO]"]
)
def test_a_sound_is_not_speech(note):
    assert read(srt(note)) == []


def test_a_mistyped_time_costs_no_words():
    parsed = parse_subtitles(srt("one", "two", "three").replace("0:01 -->", "0:xx -->"))
    assert to_cues(parsed.subtitles) == [Cue(0, 1, "one"), Cue(1, 2, "two"), Cue(2, 3, "three")]
    assert parsed.bad_lines == [6]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, 28), st.integers(0, 3), st.text("0Olx:.,;- >", max_size=2), st.booleans())
def test_no_piece_of_a_timing_line_becomes_speech(at, removed, typed, as_vtt):
    cues = [Cue(10 * n, 10 * n + 5, text) for n, text in enumerate(["one", "two", "three"])]
    text = to_vtt(cues) if as_vtt else to_srt(cues)
    at += text.index("00:00:10")
    end = min(at + removed, text.index("\ntwo"))
    assert sorted(cue.text for cue in read(text[:at] + typed + text[end:])) == [
        "one",
        "three",
        "two",
    ]


def test_speakers():
    def turns(text):
        return [(cue.speaker, cue.text) for cue in read(text)]

    teams = (
        "WEBVTT\n\nab-1/7-0\n0:01 --> 0:02\n<v O&apos;Hara, Ann>Ready\nnow?</v>\n<v.loud\xa0Bo>Yes"
    )
    assert turns(teams) == [("O'Hara, Ann", "Ready now?"), ("Bo", "Yes")]
    zoom = srt("Ann Lee (she/her): Note: it is 3:10.", "Bo: Yes.", "Hm.", "Bo: Go on.")
    assert turns(zoom)[::2] == [("Ann Lee (she/her)", "Note: it is 3:10."), (None, "Hm.")]
    for said in ["Step one: cut.", "Step two: fold."], ["Note: cut.", "Then fold.", "Note: glue."]:
        assert turns(srt(*said)) == [(None, text) for text in said]


def test_speakers_are_written_and_read_back():
    cues = [Cue(0, 1, "Ready?", "Ann"), Cue(1, 2, "Yes.", "R&D"), Cue(2, 3, "Go.", "Ann")]
    assert read(to_vtt(cues)) == read(to_srt(cues)) == cues


def test_a_playlist_is_not_opened(plain):
    assert parse_subtitles(f"ffconcat version 1.0\nfile {plain}\n") is None


def test_a_cue_without_a_length_gets_one():
    assert read("0:05 --> 0:05\nfifteen letters") == [Cue(5, 6, "fifteen letters")]


@given(st.lists(st.text("ab1 <>/&-{\\:i\n", min_size=1), max_size=5), st.integers(0, 10**8))
def test_what_is_written_reads_back(texts, first):
    cues = [
        Cue(first / 1000 + 2 * n, first / 1000 + 2 * n + 1, " ".join(f"say {text}".split()))
        for n, text in enumerate(texts)
    ]
    for written in to_vtt(cues), to_srt(cues):
        assert [cue.text for cue in read(written)] == [cue.text for cue in cues]
        assert [cue.start for cue in read(written)] == pytest.approx([cue.start for cue in cues])
