import json

import pytest
from chat import says


@pytest.fixture
def ask(cli, server, model, story):
    finding = "--query-model", model["model"], "--runtime", "onnx"
    return lambda *more, video=story: cli("ask", *more, video, *server.options, *finding)


def test_the_model_gets_the_fitting_frame_with_its_time(ask, server):
    server.then = says("It is green.\nVery.")
    (record,) = ask("green ?", "-k", 1, "--json").records
    (time,) = record["times"]
    assert (4 <= time < 7, record["answer"]) == (True, "It is green.\nVery.")
    parts = server.requests[0][0]["messages"][-1]["content"]
    texts = " ".join(part.get("text", "") for part in parts)
    assert (f"Frame at 0:0{time:.2f}" in texts, "green ?" in texts) == (True, True)
    assert ask("green ?", "-k", 1).out.endswith(f"Very.\n  (from the frames at 0:0{time:.2f})\n")


@pytest.mark.parametrize("question", ["Summarise this", "Worum geht es hier?"])
def test_a_question_about_the_whole_gets_frames_from_all_of_it(ask, question):
    times = ask(question, "-k", 4, "--json").records[0]["times"]
    shown = {"blue" if time >= 10 else "green" if 4 <= time < 7 else "red" for time in times}
    assert (len(times), len(shown)) == (4, 3)


def test_no_word_makes_a_question_one_about_the_whole(ask):
    (time,) = ask("plot summary of green", "-k", 1, "--json").records[0]["times"]
    assert 4 <= time < 7


def test_the_model_gets_the_speech_that_the_question_points_to(ask, server, story, tmp_path):
    subtitles = tmp_path / "story.srt"
    subtitles.write_text("1\n00:00:11,000 --> 00:00:13,000\nThe password is swordfish.\n")
    asked = "What is the password?", "-k", 1, "--subtitles", subtitles, "--json"
    (record,) = ask(*asked).records
    assert (record["times"], record["words"]) == ([11], ["Said: The password is swordfish."])
    assert "swordfish" in json.dumps(server.requests[0][0]["messages"])


def test_the_question_comes_first_and_in_quotes(cli):
    assert "the text comes first" in cli("ask", "a.mp4", "Who is this?").err
    assert "vidsift ask 'Who is this?' a.mp4" in cli("ask", "Who", "is", "this?", "a.mp4").err


def test_a_failure_is_one_line(ask, tmp_path):
    gone = ask("red", "--json", video=tmp_path / "gone.mp4")
    assert (gone.status, gone.records[0]["error"]["kind"]) == (1, "not_found")
    assert [ask(*call).status for call in ([" "], ["red", "-k", 0])] == [2, 2]
