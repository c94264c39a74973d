"""How a model server is treated: its key, its errors, its outages and its cut prompts."""

import itertools
import json
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from chat import KeptAlive, chat_server, says
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from processes import kinds

import vidsift
from vidsift.captions.endpoint.chat import mended
from vidsift.captions.endpoint.model import THINKING_TOKENS
from vidsift.errors import AnswerError
from vidsift.logs import publishable
from vidsift.models.served.api_key import ApiKey
from vidsift.models.served.complaint import Complaint

KEY = "sk-made-up-for-this-test"
FRAME = Image.new("RGB", (32, 32))


def error(status, message, **fields):
    return status, {"error": {"message": message} | fields}


def llama_cpp(status, kind, message, **fields):
    return error(status, message, type=f"{kind}_error", code=status, **fields)


def vllm(message, param=None):
    return error(400, message, type="BadRequestError", param=param, code=400)


def ollama(status, message):
    return error(status, message, type="api_error", param=None, code=None)


def gemini(message):
    return 400, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]


def anthropic(message):
    return error(400, message, type="invalid_request_error")


LOADING = llama_cpp(503, "unavailable", "Loading model")
WRONG_KEY = llama_cpp(401, "authentication", "Invalid API Key")
OVERFLOW = "request (1110 tokens) exceeds the available context size (256 tokens)"
NO_PROJECTOR = "image input is not supported - hint: you may need to provide the mmproj"
TOO_LONG = (
    "The decoder prompt (length 9001) is longer than the maximum model length of 8192. Make sure "
    "that `max_model_len` is no smaller than the number of text tokens plus multimodal tokens."
)
NO_ROOM = (
    "'max_tokens' or 'max_completion_tokens' is too large: 64. This model's maximum context "
    "length is 2048 tokens and your request has 2000 input tokens (64 > 2048 - 2000)."
)


def captioner_of(server, **options):
    return vidsift.Captioner("m", endpoint=vidsift.Endpoint(server.url, **options))


def failure_of(captioner):
    with pytest.raises(vidsift.ModelError) as caught:
        captioner.describe([FRAME])
    return caught.value


def keys_sent(server):
    return [headers["Authorization"] for _, headers, *_ in server.requests]


@pytest.fixture
def clock(server, monkeypatch):
    """Make the waits between requests pass at once, at their real lengths."""
    clock = SimpleNamespace(now=1.0, after_sleep=lambda: None)

    def sleep(seconds):
        clock.now += seconds
        clock.after_sleep()

    fake = SimpleNamespace(sleep=sleep, monotonic=lambda: clock.now)
    monkeypatch.setattr("vidsift.models.served.connection.time", fake)
    monkeypatch.setattr("vidsift.web.FIRST_WAIT", 0.5)
    return clock


@pytest.mark.parametrize(
    ("url", "base", "is_sent"),
    [
        ("https://api.openai.com/v1", "", True),
        ("https://EU.api.openai.com", "http://[", True),
        ("http://api.openai.com/v1", "", False),
        ("https://api.openai.com.example.invalid", "", False),
        ("https://example.invalid/api.openai.com", "http://[", False),
        ("https://example.invalid:443/v2", "https://example.invalid/v1", True),
        ("http://example.invalid", "https://example.invalid/v1", False),
        ("http://localhost:8001", "http://localhost:8000/v1", False),
    ],
)
def test_openais_key_goes_only_where_it_belongs(monkeypatch, url, base, is_sent):
    monkeypatch.delenv("VIDSIFT_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", base)
    assert ApiKey(url).to_send == (KEY if is_sent else "")


@pytest.mark.parametrize("demand", [WRONG_KEY, (403, ""), gemini("Please pass a valid API key")])
@pytest.mark.parametrize(("own", "sent"), [("", None), ("wrong", "Bearer wrong")])
def test_no_demand_gets_another_server_openais_key(server, monkeypatch, demand, own, sent):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("VIDSIFT_API_KEY", own)
    server.then = demand
    failure = failure_of(captioner_of(server))
    assert (failure.kind, keys_sent(server)) == ("refused", [sent])
    assert "VIDSIFT_API_KEY" in failure.message


def test_a_key_that_is_a_word_changes_no_answer_and_no_message(server, monkeypatch):
    monkeypatch.setenv("VIDSIFT_API_KEY", "nothing")
    monkeypatch.setenv("HF_TOKEN", KEY)
    server.then = says(text := "There is nothing on the kitchen table.")
    captioner = vidsift.Captioner("m", endpoint=f"{server.url}/v1?room=kitchen")
    assert captioner.describe([FRAME]).text == text
    assert publishable(f"nothing matches {KEY}") == "nothing matches <HF_TOKEN>"


@pytest.mark.parametrize(
    ("reply", "kind", "advice"),
    [
        (llama_cpp(400, "exceed_context_size", OVERFLOW, n_ctx=256), "rejected", "lower -k"),
        (llama_cpp(500, "server", NO_PROJECTOR), "refused", "takes images"),
        (llama_cpp(500, "server", "Context size has been exceeded."), "server_error", ""),
        (WRONG_KEY, "refused", "VIDSIFT_API_KEY"),
        (vllm(TOO_LONG), "rejected", "lower -k"),
        (vllm(NO_ROOM, "max_tokens"), "rejected", "lower --max-tokens"),
        (vllm("At most 4 image(s) may be provided in one prompt."), "rejected", "image limit"),
        (vllm("At most 0 image(s) may be provided in one prompt."), "refused", "takes images"),
        (vllm("m is not a multimodal model"), "refused", "takes images"),
        (ollama(500, "this model is missing data required for image input"), "refused", "images"),
        (ollama(500, "this model only supports one image"), "rejected", "lower -k"),
        (ollama(404, "model 'm' not found"), "unknown_model", "--model"),
        (error(400, "No.", code="context_length_exceeded"), "rejected", "lower -k"),
        (error(400, "No.", code="model_not_found"), "unknown_model", "--model"),
        (error(500, "The multimodal projector ran out of memory"), "server_error", ""),
        (gemini("API key expired. Please renew the API key."), "refused", "VIDSIFT_API_KEY"),
        (gemini("Unable to process input image."), "rejected", ""),
        (anthropic("Your credit balance is too low to access the Anthropic API."), "quota", ""),
        (anthropic("You have reached your specified workspace API usage limits."), "quota", ""),
        (error(429, "At most 5 images a minute"), "server_error", ""),
        (error(400, "Cannot read 'insufficient_quota.jpg'"), "rejected", ""),
    ],
)
def test_only_what_fails_every_request_stops_a_run(server, reply, kind, advice):
    server.then = reply
    failure = failure_of(captioner_of(server, retries=1))
    assert (failure.kind, len(server.requests)) == (kind, 2 if kind == "server_error" else 1)
    assert isinstance(failure, AnswerError) == (kind in ("rejected", "server_error"))
    assert advice in failure.message


@given(
    st.integers(201, 599),
    st.recursive(
        st.none() | st.integers() | st.sampled_from(["", "max_tokens", "temperature unknown"]),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.dictionaries(st.sampled_from(["error", "msg", "code", "loc", "param"]), inner)
        ),
    ),
)
def test_any_json_is_understood_and_mending_comes_to_an_end(status, content):
    complaint = Complaint.read(status, json.dumps(content))
    verdict = complaint.verdict()
    assert verdict.stops_the_run or verdict.kind in ("rejected", "server_error")
    settings = {"max_tokens": 1, "temperature": 0}
    for _ in range(3):
        settings = settings and mended(settings, complaint)
    assert not settings


def test_a_changed_field_that_did_not_help_is_changed_back(server):
    server.replies = [vllm("Bad picture in {'temperature': 0}")] * 2
    captioner = captioner_of(server)
    assert failure_of(captioner).kind == "rejected"
    captioner.describe([FRAME])
    assert server.requests[-1][0]["temperature"] == 0


def test_a_loading_server_is_waited_for(server, clock, caplog):
    server.then = lambda _: LOADING if clock.now < 200 else says("Ready.")
    assert captioner_of(server).describe([FRAME]).text == "Ready."
    (warning,) = caplog.messages
    assert "Loading model; waiting up to 300 s" in warning
    assert clock.now < 207


def test_waiting_uses_up_no_retries(server, clock):
    server.replies = [*[LOADING] * 10, (500, "Still warming up.")]
    assert captioner_of(server, retries=1).describe([FRAME]).text == "A caption."


def test_one_outage_is_waited_for_once_and_the_next_again(server, clock):
    server.then, captioner = LOADING, captioner_of(server, server_wait=100)
    assert (failure_of(captioner).kind, clock.now) == ("server_error", pytest.approx(101))
    assert (failure_of(captioner).kind, clock.now < 107) == ("server_error", True)
    server.replies = [says("Back."), *[(502, "Bad Gateway")] * 10, says("Back again.")]
    assert [captioner.describe([FRAME]).text for _ in range(2)] == ["Back.", "Back again."]


@pytest.mark.parametrize("options", [["--server-wait", "0.05"], ["--retries", "0"]])
def test_the_command_gives_up_when_told_to(cli, server, plain, options):
    server.then = LOADING
    result = cli("caption", plain, *server.options, "--selector", "uniform", *options, "--json")
    assert kinds(result.records) == ["server_error"]
    assert (len(server.requests) == 1) == ("--retries" in options)


def test_a_restart_is_waited_for_and_a_server_that_stays_away_stops_the_run(clock):
    with chat_server() as first:
        captioner = captioner_of(first, server_wait=60)
        captioner.describe([FRAME])
    with ExitStack() as later:

        def come_back():
            if clock.now > 30:
                later.enter_context(chat_server(first.server_port)).replies = [LOADING] * 2
                clock.after_sleep = lambda: None

        clock.after_sleep = come_back
        assert captioner.describe([FRAME]).text == "A caption."
    began, failure = clock.now, failure_of(captioner)
    assert (failure.kind, isinstance(failure, AnswerError)) == ("unreachable", False)
    assert clock.now - began == pytest.approx(60)


@pytest.mark.parametrize("seconds", [-1, float("inf"), float("nan")])
def test_a_wrong_wait_is_refused(seconds):
    with pytest.raises(vidsift.UsageError, match="wait"):
        vidsift.Endpoint("http://localhost", server_wait=seconds)


def test_one_connection_serves_many_requests():
    with chat_server(handler=KeptAlive) as server:
        captioner = captioner_of(server)
        for _ in range(3):
            captioner.describe([FRAME])
    assert (len(server.requests), len(server.clients)) == (3, 1)


def trickle():
    while True:
        yield b" "
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("reply", "timeout", "kind"),
    [
        (lambda _: (200, trickle()), 0.3, "timeout"),
        (lambda _: (200, itertools.repeat(b"x" * 65536)), 60, "no_answer"),
        (lambda _: (200, iter([b"{"]), ("Content-Length", 99)), 60, "server_error"),
    ],
    ids=["trickling", "endless", "dropped"],
)
def test_a_reply_that_never_completes_costs_one_video(server, reply, timeout, kind):
    server.then = reply
    failure = failure_of(captioner_of(server, timeout=timeout, retries=0))
    assert (failure.kind, type(failure)) == (kind, AnswerError)


def like_ollama(context, a_frame):
    """Count as Ollama does: the latest parts stay, as many as fit."""

    def reply(body):
        parts = reversed(body["messages"][0]["content"])
        totals = itertools.accumulate(a_frame if "image_url" in part else 5 for part in parts)
        usage = {"prompt_tokens": 20 + max(total for total in totals if total <= context)}
        return 200, says("A caption.")[1] | {"system_fingerprint": "fp_ollama", "usage": usage}

    return reply


@pytest.mark.parametrize(
    ("context", "a_frame", "frames", "seen"),
    [(4096, 768, 8, 5), (4096, 768, 5, 5), (8192, 768, 8, 8), (2048, 64, 30, 29)],
)
def test_each_answer_for_which_ollama_dropped_frames_fails(server, context, a_frame, frames, seen):
    server.then, captioner = like_ollama(context, a_frame), captioner_of(server)
    for _ in range(3):
        if seen == frames:
            assert captioner.describe([FRAME] * frames).text == "A caption."
        else:
            with pytest.raises(AnswerError, match=f"only the last {seen} of the {frames} frames"):
                captioner.describe([FRAME] * frames)
    assert len(server.requests) == 3 + 2


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (like_ollama(1000, 768), "dropped_frames"),
        (says("A man holds a", "content_filter"), "content_filter"),
        (says(None, "content_filter: PROHIBITED_CONTENT"), "content_filter"),
        (error(400, "The prompt was filtered.", code="content_filter"), "content_filter"),
        (says("A man holds a", "abort"), "server_error"),
    ],
)
def test_an_answer_that_is_not_whole_is_asked_for_again(cli, server, plain, tmp_path, reply, kind):
    call = "caption", plain, *server.options, "--selector", "uniform", "-o", tmp_path, "--json"
    server.then = reply
    assert kinds(cli(*call).records) == [kind]
    server.then = says("Whole.")
    assert cli(*call).records[0]["caption"] == "Whole."


def like_a_reasoner(thoughts, cut_off):
    def reply(body):
        return says("A caption.") if body["max_tokens"] > thoughts else cut_off

    return reply


def cut_with(usage):
    return 200, says("A", "length")[1] | {"usage": usage}


@pytest.mark.parametrize(
    "cut_off",
    [
        says("", "length"),
        says("<think>The frames show", "length"),
        cut_with({"completion_tokens_details": {"reasoning_tokens": 60}}),
        cut_with({"prompt_tokens": 500, "completion_tokens": 1, "total_tokens": 563}),
    ],
)
def test_a_model_that_thinks_is_given_room_after_one_wasted_request(server, caplog, cut_off):
    server.then, captioner = like_a_reasoner(1400, cut_off), captioner_of(server)
    assert [captioner.describe([FRAME]).text for _ in range(3)] == ["A caption."] * 3
    assert [body["max_tokens"] for body, *_ in server.requests] == [64] + [64 + THINKING_TOKENS] * 3
    assert len(caplog.messages) == 1


def test_a_long_answer_gets_no_more_room(server):
    server.then = cut_with({"prompt_tokens": 500, "completion_tokens": 64, "total_tokens": 564})
    assert (captioner_of(server).describe([FRAME]).text, len(server.requests)) == ("A", 1)


def test_endless_thinking_stops_the_run_unless_the_model_has_answered_before(server):
    server.then, captioner = says("", "length"), captioner_of(server)
    assert not isinstance(failure_of(captioner), AnswerError)
    server.replies = [says("A caption.")]
    captioner.describe([FRAME])
    assert failure_of(captioner).kind == "empty_answer"


def test_a_failed_count_loses_no_caption(server, caplog):
    server.replies, server.then = [like_ollama(4096, 768)], vllm("No.")
    assert captioner_of(server).describe([FRAME] * 8).text == "A caption."
    assert "may have read only" in caplog.text
