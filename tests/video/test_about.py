import json
from fractions import Fraction
from urllib.parse import unquote_to_bytes

import pytest
import stamped
from hypothesis import given
from hypothesis import strategies as st

from vidsift.video.about import about, link_at
from vidsift.video.recording import Recording


def described(title, *chapters):
    def configure(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = title
        timed = [
            {
                "id": n,
                "start": at,
                "end": at + 2,
                "time_base": Fraction(1),
                "metadata": {"title": name},
            }
            for n, (at, name) in enumerate(chapters, 1)
        ]
        stream.container.set_chapters(timed)

    return configure


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_a_file_gives_its_title_and_chapters(tmp_path, name):
    configure = described("Über\nStröme", (0, "Start"), (2, "終わり"))
    path = stamped.write(tmp_path / name, configure=configure)
    assert about(path) == ("Über Ströme", ((0, "Start"), (2, "終わり")))


def test_chapters_count_from_the_first_frame(tmp_path, plain):
    path = stamped.write(tmp_path / "a.mkv", offset=100, configure=described("", (12, "Late")))
    assert about(path).chapters == ((2, "Late"),)
    assert about(plain) == ("", ())


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi", "a.nut"])
def test_a_file_whose_tags_are_not_utf8_opens_and_can_be_printed(tmp_path, cli, name):
    def configure(stream):
        described("caf??", (0, "caf??"))(stream)
        sound = stream.container.add_stream("mp2", 32000)
        sound.metadata.update(title="caf??", language="fra")
        stamped.write_silence(stream.container, sound, 1)

    path = stamped.write(tmp_path / name, stamped.MPEG4, configure=configure)
    path.write_bytes(path.read_bytes().replace(b"caf??", b"caf\xe9\xff"))
    assert cli("select", path, "-k", 2, "--json").status == 0
    with Recording(path) as recording:
        tracks = [(track.title, track.language) for track in recording.sound_tracks]
        found = about(recording)
    assert found.title.startswith("caf\N{REPLACEMENT CHARACTER}")
    assert json.dumps([found, tracks], ensure_ascii=False).encode()


@pytest.mark.parametrize(
    ("location", "link"),
    [
        ("talk.mp4", "talk.mp4#t=3693"),
        ("../a b/#1 (x)?.mp4", "../a%20b/%231%20%28x%29%3F.mp4#t=3693"),
        ("javascript:alert(1).mp4", "javascript%3Aalert%281%29.mp4#t=3693"),
        ("https://u:p@a.invalid/v.mp4?token=x#t=5", "https://a.invalid/v.mp4#t=3693"),
        ("https://a.invalid/#/talk/1", "https://a.invalid/#/talk/1&t=3693"),
        ("https://www.youtube.com/watch?v=a&t=9s", "https://www.youtube.com/watch?v=a&t=3693s"),
        ("https://youtu.be/a", "https://youtu.be/a?t=3693s"),
        ("https://www.youtube.com/embed/a", "https://www.youtube.com/embed/a?start=3693"),
        ("https://vimeo.com/1#t=2s", "https://vimeo.com/1#t=3693s"),
        ("https://www.twitch.tv/videos/1", "https://www.twitch.tv/videos/1?t=1h1m33s"),
        ("https://notyoutube.com/a", "https://notyoutube.com/a#t=3693"),
    ],
)
def test_a_link_plays_from_a_time(location, link):
    assert link_at(location, 3693.9) == link


@given(st.text(), st.sampled_from(["", "https://a.invalid/", "https://youtu.be/"]))
def test_no_name_breaks_out_of_a_link(name, start):
    link = link_at(start + name, 1)
    assert link.isascii()
    assert not set(link) & set(" \n\t\"'<>()[]`\\")
    assert start or unquote_to_bytes(link.removesuffix("#t=1")) == name.encode()
