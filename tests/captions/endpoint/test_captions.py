import base64
import io
import json
import threading
import time
from itertools import pairwise

import pytest
import stamped
from chat import says
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from processes import free_port, kinds, results_in

import vidsift
from vidsift.captions.answer import Answer, caption_in
from vidsift.captions.windows import cut_windows
from vidsift.cli.select import select
from vidsift.video.span import Span

QUICK = "--selector", "uniform"
KEY = "sk-made-up-for-this-test"


def pictures_in(body):
    urls = (part.get("image_url", {}).get("url") for part in body["messages"][0]["content"])
    return [Image.open(io.BytesIO(base64.b64decode(u.split(",")[1]))) for u in urls if u]


def names_its_frames(body):
    return says(f"Frames {[stamped.number_of(each) for each in pictures_in(body)]}")


def test_the_request_is_plain_and_its_frames_are_apart_and_in_order(cli, server, plain):
    server.then = names_its_frames
    (record,) = cli("caption", plain, *server.options, *QUICK, "--prompt", "Who?", "--json").records
    ((body, headers, path, _),) = server.requests
    assert (record["caption"], path) == ("Frames [15, 45]", "/v1/chat/completions")
    assert [frame["time"] for frame in record["frames"]] == [1.5, 4.5]
    assert set(record["timings"]) == {"load", "select", "caption"}
    content = body["messages"][0]["content"]
    assert [part["type"] for part in content] == ["image_url", "text"] * 2
    assert (content[-1]["text"], "Authorization" in headers) == ("Who?", False)
    assert set(body) == {"model", "messages", "max_tokens", "temperature"}


def test_a_question_follows_frames_that_each_follow_their_time(server, plain):
    server.replies = [(400, {"error": {"message": "Use another field instead of max_tokens."}})]
    server.then = says("One thing. And another.")
    captioner = vidsift.Captioner("SmolVLM2-256M", endpoint=server.url)
    selection = vidsift.select(plain, 2, selector="uniform")
    assert captioner.describe(selection.images).text == "One thing."
    answer = captioner.ask(selection, "Who?")
    assert (answer.text, answer.prompt, answer.runtime) == ("One thing. And another.", "Who?", None)
    bodies = [body for body, *_ in server.requests]
    texts = [part.get("text") for part in bodies[-1]["messages"][0]["content"]]
    assert texts == ["Frame at 0:01.50:", None, "Frame at 0:04.50:", None, "Who?"]
    assert [body.get("max_completion_tokens") for body in bodies] == [None, 30, 128]
    with pytest.raises(vidsift.UsageError, match="question is empty"):
        captioner.ask(selection, " ")


def test_it_takes_every_option_of_select():
    from vidsift.cli.caption import caption

    assert {p.name for p in select.params} - {p.name for p in caption.params} == {"explain"}


def test_large_frames_are_shrunk_and_vendor_fields_are_opt_in(server):
    endpoint = vidsift.Endpoint(f"{server.url}/api/", thinking_off="ollama", extra_body={"seed": 1})
    vidsift.Captioner("m", endpoint=endpoint).describe([Image.new("RGB", (3072, 1536))])
    ((body, _, path, _),) = server.requests
    assert (pictures_in(body)[0].size, path) == ((768, 384), "/api/chat/completions")
    assert (body["reasoning_effort"], body["seed"]) == ("none", 1)


def test_a_field_that_the_server_names_is_changed_once_for_all_videos(server, plain):
    server.replies = [
        (400, {"error": {"message": "Use 'max_completion_tokens' instead of 'max_tokens'."}}),
        (400, {"error": {"message": "Unsupported value", "param": "temperature"}}),
    ]
    captioner = vidsift.Captioner("m", endpoint=server.url)
    assert [captioner.caption(plain).text for _ in range(2)] == ["A caption."] * 2
    assert len(server.requests) == 4
    assert set(server.requests[-1][0]) == {"model", "messages", "max_completion_tokens"}


def test_passing_faults_are_retried_no_sooner_than_asked(cli, server, plain):
    server.replies = [
        (429, "slow down", ("Retry-After", "0.3")),
        (503, "<html>busy</html>"),
        lambda _: time.sleep(3) or says("Too late."),
    ]
    result = cli("caption", plain, *server.options, *QUICK, "--request-timeout", 1, "--json")
    assert (result.records[0]["caption"], len(server.requests)) == ("A caption.", 4)
    assert server.requests[1][3] - server.requests[0][3] >= 0.3


@pytest.mark.parametrize(
    ("reply", "requests", "said"),
    [
        ((429, {"error": {"code": "insufficient_quota", "message": "no credit"}}), 1, "no credit"),
        ((429, "later", ("Retry-After", "86400")), 1, "later"),
        ((500, {"error": {"message": "you may need to provide the mmproj"}}), 1, "takes images"),
        ((502, "<html><h1>Bad\nGateway</h1></html>"), 4, "502: Bad Gateway"),
        ((400, {"object": "error", "message": "At most 1 image(s) allowed"}), 1, "lower -k"),
        ((404, {"error": "model not found"}), 1, "check --model"),
        ((422, {"detail": [{"msg": "bad field"}]}), 1, "422: bad field"),
        ((400, '"just words"'), 1, "400: just words"),
        ((401, {"error": {"message": f"Incorrect key {KEY}"}}), 1, "Incorrect key [key]"),
        ((307, "", ("Location", "/elsewhere")), 1, "redirects are not followed"),
        ((200, "<html>a login page</html>"), 1, "no chat completion"),
        (says(None, "length"), 2, "--max-tokens"),
        (says("<think>Hmm, so"), 1, "empty"),
    ],
)
def test_a_failure_is_one_line_without_the_key(
    cli, server, plain, tmp_path, monkeypatch, reply, requests, said
):
    monkeypatch.setenv("VIDSIFT_API_KEY", KEY)
    server.then = reply
    result = cli("caption", plain, *server.options, *QUICK, "-o", tmp_path, "--json")
    assert (result.status, len(result.err.splitlines()), len(server.requests)) == (1, 1, requests)
    assert said in result.err
    assert set(result.records[0]) == {"source", "error"}
    assert server.requests[0][1]["Authorization"] == f"Bearer {KEY}"
    stored = "".join(path.read_text() for path in tmp_path.rglob("*.json*"))
    assert KEY not in result.out + result.err + stored


def test_an_unreachable_server_stops_the_run_and_is_no_videos_failure(cli, videos, tmp_path):
    nobody = "--endpoint", f"http://127.0.0.1:{free_port()}/v1?key={KEY}", "--model", "m"
    result = cli("caption", videos / "sub", *nobody, *QUICK, "-o", tmp_path / "out", "--json")
    assert (kinds(result.records), len(result.err.splitlines())) == (["unreachable"] * 2, 1)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["vidsift.json"]
    assert KEY not in result.err + (tmp_path / "out/vidsift.json").read_text()


@pytest.mark.parametrize(
    "options",
    [
        ["--endpoint", "localhost:8000", "--model", "m"],
        ["--endpoint", "http://127.0.0.1:1"],
        ["--concurrency", "2"],
        ["--every", "0"],
        ["--format", "srt"],
        ["--prompt", " "],
    ],
)
def test_a_wrong_call_is_one_line(cli, plain, options):
    result = cli("caption", plain, *options)
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)


@pytest.mark.parametrize("inputs", [["sub"], ["a.mp4", "--every", "3"]])
def test_requests_are_concurrent(cli, server, videos, inputs):
    both = threading.Barrier(2, timeout=60)
    server.then = lambda _: says(f"Number {both.wait()}")
    assert cli("caption", videos / inputs[0], *inputs[1:], *server.options, *QUICK).status == 0
    assert len(server.requests) == 2


def test_a_folder_resumes_and_refuses_another_prompt(cli, server, videos, tmp_path):
    call = "caption", videos / "sub", *server.options, *QUICK, "-o", tmp_path / "out"
    server.replies = [says("")]
    assert [cli(*call).status, cli(*call).status, cli(*call, "--retry-failed").status] == [1, 1, 0]
    assert [r["caption"] for r in results_in(tmp_path / "out")] == ["A caption."] * 2
    assert (cli(*call, "--prompt", "Who?").status, len(server.requests)) == (2, 3)


def test_each_window_is_captioned_from_its_own_frames(cli, server, plain, tmp_path):
    server.then = names_its_frames
    call = "caption", plain, "--every", "2.5s", "-k", 1, *server.options, *QUICK
    assert cli(*call).out.strip().split("\n\n") == [
        "WEBVTT",
        "NOTE vidsift descriptions: what is seen, not what is said",
        "00:00:00.000 --> 00:00:02.500\nFrames [12]",
        "00:00:02.500 --> 00:00:05.000\nFrames [37]",
        "00:00:05.000 --> 00:00:06.000\nFrames [55]",
    ]
    (record,) = cli(*call, "-o", tmp_path, "--sheet", "--json").records
    assert record["windows"][2]["frames"][0]["path"].endswith("plain_00h00m05.500s.jpg")
    srt = (tmp_path / "plain/captions.srt").read_text()
    assert srt.startswith("1\n00:00:00,000 --> 00:00:02,500\t  \nFrames [12]\n\n2\n")
    assert cli(*call, "--format", "srt").out.strip() == srt.strip()
    assert json.loads((tmp_path / "plain/captions.json").read_text())[2]["end"] == 6


def test_an_empty_answer_leaves_a_gap_and_a_warning(server, plain):
    server.replies = [says("One."), says("")]
    endpoint = vidsift.Endpoint(server.url, concurrency=1)
    result = vidsift.caption(plain, every=2, endpoint=endpoint, model="m", selector="uniform")
    assert [window.start for window in result.windows] == [0, 4]
    assert result.warnings == ("no caption at 0:02.00: the model's answer is empty",)


@given(st.floats(0, 100), st.floats(0.01, 500), st.floats(0.1, 60))
def test_windows_cover_the_stretch_without_a_gap(start, length, seconds):
    windows = cut_windows(Span(start, start + length), seconds)
    assert (windows[0][0], windows[-1][1]) == (start, start + length)
    assert all(one[1] == two[0] for one, two in pairwise(windows))
    assert all(0 < end - begin <= 1.26 * seconds for begin, end in windows)


@pytest.mark.parametrize(
    ("said", "caption"),
    [
        ("<think>Hmm.\nSo.</think> A dog runs.", "A dog runs."),
        ("Hmm.</think>A dog runs.", "A dog runs."),
        ("A dog runs. It is", "A dog runs."),
        ("Mr. Lee runs 2.5 km in the U.S. Open. He", "Mr. Lee runs 2.5 km in the U.S. Open."),
        ("A dog runs, with a tree in the", "A dog runs."),
    ],
)
def test_the_caption_is_one_whole_sentence_without_thinking(said, caption):
    assert caption_in(Answer(said, was_cut=True), one_sentence=True) == Answer(caption)
