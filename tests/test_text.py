import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidsift.text import decode_text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", ["é", "café", "a.mp4,it costs £5", "20°C", "¿Qué?", "São João", "a “hi” \u2013 €5"]
)
def test_short_files_from_excel(text, encoding):
    assert decode_text(f"{text}\r\n".encode(encoding)) == f"{text}\n"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff")))
def test_utf8_is_never_taken_for_anything_else(text):
    assert decode_text(text.encode()) == text
    cue = f"1\n00:00:01,000 --> 00:00:02,000\nHello.\n神经网络 {text}\n"
    assert decode_text(cue.encode()) == cue


@pytest.mark.parametrize(
    ("encoding", "sentence"),
    [
        ("cp1252", "Não há solução para você."),
        ("cp1250", "Dzień dobry, proszę usiąść."),
        ("cp1254", "Bugün hava çok güzel, değil mi?"),
        ("cp1251", "Привет, как твои дела сегодня вечером?"),
        ("cp932", "今日はとても良い天気ですね。"),
        ("gb18030", "今天的天气非常好。我们去公园吧。"),
        ("utf-16-le", "Ça va très bien."),
        ("utf-16-le", "All is well."),
        ("utf-8", "♪ ♪"),
    ],
)
def test_subtitles_in_other_scripts(encoding, sentence):
    text = "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{sentence}\n\n" for n in range(6))
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize(("encoding", "label"), [("cp1251", "стрельба"), ("gb18030", "射箭比赛")])
def test_a_list_in_another_scripts_code_page(encoding, label):
    text = f"video,label\na.mp4,{label}\n"
    assert decode_text(text.encode(encoding)) == text
