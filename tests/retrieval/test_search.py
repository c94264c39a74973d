import json
import os
import subprocess
import sys
from types import SimpleNamespace

import av
import numpy as np
import pytest
from coloured import colour_of, film, picture
from file_server import file_server
from hypothesis import given
from hypothesis import strategies as st
from small.colours import write_colour_model

import vidsift
from vidsift.frames.moments import Moment
from vidsift.retrieval.picture_hits import seen_hits
from vidsift.retrieval.pruned import PrunedEmbedder


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("vidsift.cache.cache_folder", lambda: tmp_path / "cache")


def test_hits_are_different_moments_with_their_stretches(story, model):
    hits = vidsift.search("Red", story, **model)
    assert [colour_of(hit.image()) for hit in hits[:1]] == ["red"]
    assert sorted(colour_of(hit.image(32)) for hit in hits) == ["blue", "green", "red"]
    np.testing.assert_allclose(hits[0].spans, [(0, 4), (7, 10)], atol=0.5)
    assert all(hit.start <= hit.time < hit.end and hit.source == str(story) for hit in hits)
    assert [hit.is_weak for hit in hits] == [False, True, True]
    assert vidsift.search("red", story, 1, start=5, **model)[0].start == pytest.approx(7, abs=0.5)


def test_a_second_question_decodes_nothing_until_the_file_changes(
    tmp_path, model, embedded, monkeypatch
):
    video = film(tmp_path / "a.mp4", "red", 4, "blue", 4)
    first = vidsift.search("red", video, **model)
    assert len(embedded) == 2
    with monkeypatch.context() as patch:
        patch.setattr("vidsift.video.reader.Video.map", None)
        assert vidsift.search("red", video, **model) == first
        assert vidsift.search("blue", video, **model)[0].time >= 4
    assert vidsift.search("blue", video.read_bytes(), **model)[0].source == "<bytes>"
    assert len(embedded) == 2
    film(video, "blue", 4, "red", 4)
    assert vidsift.search("blue", video, **model)[0].time < 4


def test_a_cache_that_cannot_be_used_stops_nothing(story, model, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file")
    assert vidsift.search("blue", story, **model)[0].time >= 10
    assert "cannot use the cache" in caplog.text


def test_an_exception_from_progress_cancels(story, model, embedded):
    def cancel(done, total):
        raise KeyError(total)

    with pytest.raises(KeyError, match="14"):
        vidsift.search("red", story, progress=cancel, **model)
    assert embedded == []
    steps = []
    vidsift.search("red", story, progress=lambda *step: steps.append(step), **model)
    assert (steps, steps[-1]) == (sorted(steps), (14, 14))


def test_a_frame_that_lasts_across_pieces_is_one_moment(tmp_path, model, monkeypatch):
    monkeypatch.setattr("vidsift.frames.every_scene._PIECE_SECONDS", 120)
    scenes = "red", 400, "green", 2, "blue", 98
    video = film(tmp_path / "a.mp4", *scenes, rate=1, numbers=[0, 400, 402, 499])
    red, green = (vidsift.search(colour, video, **model)[0] for colour in ("red", "green"))
    assert (red.time, red.start, green.time) == (0, 0, 400)
    assert [red.end, green.start, green.end] == pytest.approx([400, 400, 402], abs=0.5)


def test_a_video_past_the_limit_is_refused(story, model, monkeypatch):
    monkeypatch.setattr("vidsift.frames.every_scene.MAX_SECONDS", 10)
    with pytest.raises(vidsift.VideoError, match="limited to"):
        vidsift.search("red", story, **model)
    assert vidsift.search("red", story, end=9, **model)


def test_select_finds_two_seconds_in_minutes_and_embeds_them_once(tmp_path, model, embedded):
    shown = sorted({*range(0, 300, 5), 183, 184})
    scenes = "red", 100, "blue", 83, "green", 2, "blue", 115
    video = film(tmp_path / "a.mp4", *scenes, rate=1, numbers=shown)
    asked = {"query_model": model["model"], "runtime": "onnx"}
    chosen = vidsift.Selector(query="green", **asked).select(video, 3)
    assert sorted(map(colour_of, chosen.images)) == ["blue", "green", "red"]
    assert max(chosen.frames, key=lambda frame: frame.score).time in (183, 184)
    assert chosen.embeddings.shape[0] == 3
    edges = [edge for span in sorted(s for f in chosen.frames for s in f.spans) for edge in span]
    assert (edges[0], edges[1:-1:2], edges[-1]) == (0, edges[2::2], chosen.duration)
    before = len(embedded)
    assert vidsift.Selector(query="green", **asked).select(video, 3).times == chosen.times
    assert len(embedded) == before < 30
    assert vidsift.search("green", video, **model)[0].time in (183, 184)


def test_select_takes_a_query_on_frames_in_memory(model):
    frames = [picture("red")] * 5 + [picture("blue")] * 2 + [picture("green")] * 5
    selector = vidsift.Selector(query="blue", query_model=model["model"], runtime="onnx")
    assert selector.select(frames, "auto", fps=1).times in ([5], [6])
    assert len(selector.select(frames, 12, fps=1).frames) == 12


@given(st.lists(st.tuples(st.floats(0, 3), st.integers(1, 9)), min_size=1, max_size=12))
def test_hits_never_overlap_and_the_best_moment_comes_first(parts):
    edges = np.cumsum([0, *(seconds for _, seconds in parts)]).tolist()
    moments = [
        Moment(edges[n], ((edges[n], edges[n + 1]),), np.array([np.cos(angle), np.sin(angle)]))
        for n, (angle, _) in enumerate(parts)
    ]
    query = SimpleNamespace(fits=lambda rows: rows[:, 0], probability=lambda _: None, wanted=None)
    hits = list(seen_hits(moments, query))
    scores = [hit.score for hit in hits]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] == pytest.approx(max(m.embedding[0] for m in moments), abs=1e-6)
    covered = [edge for span in sorted(s for hit in hits for s in hit.spans) for edge in span]
    assert covered == sorted(covered)
    assert all(hit.start <= hit.time < hit.end for hit in hits)


def test_the_command_passes_over_a_bad_file_and_warns_of_a_weak_match(cli, flags, story, tmp_path):
    (tmp_path / "bad.mp4").write_text("no video")
    result = cli("search", "blue", tmp_path / "bad.mp4", story, "--top", 2, "--json", *flags)
    failure, best, _ = result.records
    assert (result.status, failure["error"]["kind"]) == (1, "not_a_video")
    assert (best["source"], best["end"], best["weak"]) == (str(story), 14, False)
    assert "nothing matches" not in result.err
    absent = cli("search", "a giraffe", story, *flags)
    assert (absent.status, absent.out.count("weak")) == (0, 3)
    assert "nothing matches well" in absent.err


def test_an_unrelated_picture_is_weak(cli, flags, story, tmp_path):
    picture("yellow").save(tmp_path / "example.png")
    result = cli("search", "--image", tmp_path / "example.png", story, "--json", *flags)
    assert [record["weak"] for record in result.records] == [True] * 3
    assert "nothing matches well" in result.err


def test_a_picture_finds_its_like(cli, flags, story, tmp_path):
    picture("green").convert("P").save(tmp_path / "example.png")
    best = cli("search", "--image", tmp_path / "example.png", story, "--json", *flags).records[0]
    assert (4 <= best["time"] < 7, best["score"] > 0.99, best["probability"]) == (True, True, None)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (["red"], "needs a text, and then"),
        ([" ", "a.mp4"], "empty"),
        (["red " * 600, "a.mp4"], "limited to"),
        (["a.mp4", "a red bird"], "the text comes first: vidsift search 'a red bird' a.mp4"),
        (["a.mp4", "a", "bird"], "the text comes first: vidsift search 'a bird' a.mp4"),
        (["a", "red", "bird", "a.mp4"], "in quotes: vidsift search 'a red bird' a.mp4"),
        (["red", "a.mp4", "--in", "heard"], "seen, said and written"),
        (["red", "a.mp4", "--keep", 2], "at most 1"),
        (["red", "a.mp4", "--top", 0], "--top"),
        (["red", "a.mp4", "--clips"], "needs -o"),
        (["red", "a.mp4", "--only", "a*"], "for an index"),
        (["--image", __file__, "a.mp4"], "not a picture"),
        (["--image", "gone.jpg", "a.mp4"], "cannot read gone.jpg"),
    ],
)
def test_a_wrong_call_is_one_line(cli, call, cause):
    result = cli("search", *call)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_saved_hits_replace_only_their_own(cli, flags, story, tmp_path):
    out = tmp_path / "out"
    best = cli("search", "green", story, "-o", out, "--clips", "--json", *flags).records[0]
    assert json.loads((out / "hits.jsonl").read_text().splitlines()[0]) == best
    with av.open(best["clip"]) as clip:
        assert clip.duration / 1e6 == pytest.approx(best["end"] - best["start"], abs=0.6)
        assert clip.streams.audio[0].codec_context.name == "aac"
        assert [colour_of(f.to_image()) for f in clip.decode(video=0)][1:-1].count("red") == 0
    assert cli("search", "red", story, "-o", out, *flags).status == 2
    (out / "mine.txt").write_text("mine")
    assert cli("search", "green", story, "-o", out, "--top", 1, *flags).status == 0
    names = "hit-01.jpg hits.jsonl mine.txt search.html sheet.png vidsift.json"
    assert sorted(os.listdir(out)) == names.split()
    (out / "hit-02.jpg").write_text("mine")
    assert "not ours" in cli("search", "red", story, "-o", out, "--overwrite", *flags).err


def test_a_pipe_is_searched_without_the_extras(flags, story, tmp_path):
    without = "import sys; sys.modules.update(dict.fromkeys(['lancedb', 'pyarrow', 'torch']))"
    command = [sys.executable, "-c", f"{without}; from vidsift.cli.main import main; main()"]
    call = [*command, "search", "blue", "-", "--json", "-o", tmp_path / "out", *flags]
    run = subprocess.run(call, input=story.read_bytes(), capture_output=True, check=True)
    best = json.loads(run.stdout.splitlines()[0])
    assert (best["source"], os.path.getsize(best["path"]) > 0) == ("-", True)
    run = subprocess.run([*command, "index", story, "-o", tmp_path / "i"], capture_output=True)
    assert (run.returncode, b"the search extra" in run.stderr) == (2, True)


def test_a_url_keeps_its_secret(cli, flags, story, tmp_path):
    with file_server(story.read_bytes()) as server:
        url = f"{server.url}/a.mp4?token=hunter2"
        result = cli("search", "blue", url, "-o", tmp_path / "out", "--clips", *flags)
        added = cli("index", url, "-o", tmp_path / "index", *flags)
        found = cli("search", "blue", tmp_path / "index", "--json")
    assert (result.status, added.status, found.records[0]["source"]) == (0, 0, url.split("?")[0])
    assert "hunter2" not in result.out + result.err + added.out + added.err
    assert not any(b"hunter2" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


@pytest.mark.parametrize("keep", [1, 0.5])
def test_a_picture_has_the_publishers_size_though_the_patches_cover_less(tmp_path, keep):
    folder = write_colour_model(tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    config["vision_config"]["image_size"] = 20
    (folder / "config.json").write_text(json.dumps(config))
    embedder = PrunedEmbedder(str(folder), "onnx", keep=keep)
    assert embedder.model.prepare(picture("red")).shape == (3, 20, 20)
    fits = embedder.images([picture("red"), picture("blue")]) @ embedder.text("red")
    assert fits == pytest.approx([1, -1 / 3], abs=0.1)
