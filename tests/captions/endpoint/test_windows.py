"""`caption --every`: windows that fail, windows by scene, and what walking through them costs."""

import base64
import io
import json
import re

import numpy as np
import pytest
import scenery
import stamped
from chat import says
from PIL import Image
from processes import results_in

import vidsift
from vidsift.video.decoding.decoder import Run

EVERY = "--every", "2s", "-k", 1, "--selector", "uniform"
REFUSAL = 400, {"error": {"message": "flagged by a filter"}}


def frame_in(body):
    _, _, data = body["messages"][0]["content"][0]["image_url"]["url"].partition(",")
    return stamped.number_of(Image.open(io.BytesIO(base64.b64decode(data))))


def refusing(*frames):
    return lambda body: REFUSAL if frame_in(body) in frames else says(f"Frame {frame_in(body)}")


def cues(subtitles):
    return re.findall(r"Frame \d+", subtitles)


def test_a_refused_window_costs_no_other(cli, server, plain):
    server.then = refusing(30)
    result = cli("caption", plain, *EVERY, *server.options)
    assert (result.status, cues(result.out)) == (1, ["Frame 10", "Frame 50"])
    (line,) = result.err.splitlines()
    assert ("0:02.00" in line, "flagged by a filter" in line) == (True, True)

    options = {"endpoint": server.url, "model": "m", "selector": "uniform"}
    (missing,) = vidsift.caption(plain, 1, every=2, **options).missing
    assert (missing.start, missing.end, missing.error.kind) == (2, 4, "rejected")


@pytest.mark.parametrize("more", [(), ("--sheet",)])
def test_a_rerun_asks_only_for_the_missing_windows(cli, server, plain, tmp_path, more):
    def run(folder, *refused):
        server.then, server.requests[:] = refusing(*refused), []
        call = "caption", plain, *EVERY, *server.options, *more, "--json"
        result = cli(*call, "-o", tmp_path / folder)
        (stored,) = results_in(tmp_path / folder)
        missing = [(w["start"], w["error"]["kind"]) for w in stored.get("missing_windows", ())]
        assert result.records[0].get("missing_windows") == stored.get("missing_windows")
        return result.status, sorted(frame_in(body) for body, *_ in server.requests), missing

    assert run("out", 10, 30) == (1, [10, 30, 50], [(0, "rejected"), (2, "rejected")])
    assert cues((tmp_path / "out/plain/captions.vtt").read_text()) == ["Frame 50"]
    assert run("out", 10, 30) == (1, [10, 30], [(0, "rejected"), (2, "rejected")])
    assert run("out", 30) == (1, [10, 30], [(2, "rejected")])
    assert run("out") == (0, [30], [])
    assert run("out") == (0, [], [])

    assert run("at-once") == (0, [10, 30, 50], [])
    mended, whole = (tmp_path / name / "plain" for name in ("out", "at-once"))
    assert {path.name for path in mended.iterdir()} == {path.name for path in whole.iterdir()}
    for name in ("captions.vtt", "captions.srt", "captions.json"):
        assert (mended / name).read_bytes() == (whole / name).read_bytes()
    records = [json.dumps(results_in(folder.parent)) for folder in (mended, whole)]
    assert json.loads(records[0].replace(str(mended), str(whole))) == json.loads(records[1])
    if more:
        sheets = [np.asarray(Image.open(each / "sheet.png"), float) for each in (mended, whole)]
        assert np.abs(sheets[0] - sheets[1]).mean() < 1  # Stored frames have been through JPEG.


def test_a_server_that_goes_away_leaves_the_later_windows_missing(cli, server, plain):
    server.replies, server.then = [says("Frame 10")], (402, "no credit")
    result = cli("caption", plain, *EVERY, *server.options, "--concurrency", 1, "--json")
    (record,) = result.records
    assert (result.status, record["caption"]) == (1, "Frame 10")
    assert [window["start"] for window in record["missing_windows"]] == [2, 4]


def test_subtitles_change_where_the_scenes_do(cli, server, tmp_path):
    first, second, third = map(scenery.photo, range(3))
    place_at = scenery.show(tmp_path / "a.mp4", [first, second, first, third], [3.4, 7, 2.2, 5.4])
    call = "caption", tmp_path / "a.mp4", "--every", "scene", "-k", 1, *server.options
    windows = cli(*call, "--json").records[0]["windows"]
    assert [each["start"] for each in windows] == pytest.approx([0, 3.4, 10.4, 12.6], abs=0.01)
    assert [each["end"] for each in windows] == pytest.approx([3.4, 10.4, 12.6, 18], abs=0.01)
    assert [place_at(each["frames"][0]["time"]) for each in windows] == [0, 1, 2, 3]
    assert "00:00:03.400 --> 00:00:10.400" in cli(*call).out


@pytest.mark.parametrize("k", [1, 2])
def test_a_video_with_one_keyframe_is_walked_once(server, tmp_path, as_if_large, monkeypatch, k):
    """The search for scenes goes back only near the keyframe, where that costs little."""
    codec = stamped.X264[0], stamped.X264[1] | {"g": "999", "sc_threshold": "0"}
    video = stamped.write(tmp_path / "a.mp4", codec, range(320))
    monkeypatch.setattr("vidsift.scenes.effort._DECODING", 1e-4)  # as for large frames
    monkeypatch.setattr("vidsift.scenes.pool._KEPT_BYTES", 10**8)
    decoded, decode, counts = [], Run._decode, []
    monkeypatch.setattr(
        Run, "_decode", lambda run, data: decoded.append(data is not None) or decode(run, data)
    )
    for end in (16, 32):
        decoded.clear()
        vidsift.caption(video, k, every=8, end=end, endpoint=server.url, model="m")
        counts.append(sum(decoded))
    assert counts[1] - counts[0] == pytest.approx(160, abs=5)
    assert counts[0] < 3 * 160
