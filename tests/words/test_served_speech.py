from importlib.util import find_spec

import pytest
from processes import served
from spoken import reading, sound_of, write_wav

import vidsift
from vidsift.models.hub import fetch_transformers_model
from vidsift.words import WHISPER_BASE

pytestmark = pytest.mark.usefixtures("real_speech")


@pytest.fixture
def speech(tmp_path):
    return write_wav(tmp_path / "a.wav", sound_of(24, {20: reading("young man")}))


def test_times_come_from_words_and_punctuation_from_segments(speech, server, monkeypatch):
    monkeypatch.setenv("VIDSIFT_API_KEY", "secret")
    times = {"Yes": (0.5, 1), "Go": (2, 2.2), "on": (2.2, 2.8)}
    words = [{"word": word, "start": start, "end": end} for word, (start, end) in times.items()]
    segments = [{"start": 0, "end": 3, "text": "Yes. Go on."}]
    server.then = 200, {"language": "english", "segments": segments, "words": words}
    first, second = vidsift.transcribe(speech, endpoint=server.url, model="theirs").cues
    assert (first.text, second.text, second.language) == ("Yes.", "Go on.", "en")
    assert 20 < first.start == pytest.approx(second.start - 1.5)
    [(body, headers, path, _)] = server.requests
    assert (path, headers["Authorization"]) == ("/v1/audio/transcriptions", "Bearer secret")
    assert b"theirs" in body
    assert len(body) < 200_000  # the silence is not sent


def test_a_server_that_tells_no_times_and_gets_no_foreign_key(speech, server, monkeypatch):
    def reply(body):
        refusal = 400, {"error": {"message": "response_format is not supported"}}
        return refusal if b"verbose_json" in body else (200, {"text": "A young man."})

    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    server.then = reply
    [cue] = vidsift.transcribe(speech, endpoint=server.url).cues
    assert (cue.text, round(cue.start), round(cue.end)) == ("A young man.", 20, 23)
    assert not any("secret" in str(headers) for _, headers, *_ in server.requests)


@pytest.mark.parametrize("reply", ["<html>", [], {"text": None}, {"segments": [{"text": "a"}]}])
def test_a_reply_that_is_no_transcript_is_one_line(speech, server, cli, reply):
    server.then = 200, reply
    result = cli("transcribe", speech, "--speech-endpoint", server.url)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "sent no transcript" in result.err


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("transformers"), reason="needs the torch extra")
def test_a_real_server(speech, cli):
    model = fetch_transformers_model(WHISPER_BASE)
    with served(model) as url:
        endpoint = "--speech-endpoint", url, "--model", model
        result = cli("transcribe", speech, *endpoint, "--json")
    assert result.status == 0, result.err
    [cue] = result.records[0]["cues"]
    assert ("young man" in cue["text"], round(cue["start"])) == (True, 20)
