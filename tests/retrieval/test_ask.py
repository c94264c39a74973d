import pytest
from chat import says

from vidsift.retrieval.asking import is_about_the_whole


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


def test_whole_questions_are_told_from_those_that_name_something():
    whole = "What is this video about?", "what happens in the clip", "Describe it.", "TL;DR please"
    particular = "What happens to the dog?", "Describe the car", "What is the sign about?"
    assert all(map(is_about_the_whole, whole))
    assert not any(map(is_about_the_whole, particular))


def test_a_failure_is_one_line(ask, tmp_path):
    gone = ask("red", "--json", video=tmp_path / "gone.mp4")
    assert (gone.status, gone.records[0]["error"]["kind"]) == (1, "not_found")
    assert [ask(*call).status for call in ([" "], ["red", "-k", 0])] == [2, 2]
