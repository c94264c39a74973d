import pytest

from vidsift.choices import did_you_mean


@pytest.mark.parametrize(
    ("word", "ending"),
    [("scenes", "; did you mean scene?"), ("AUTO", "; did you mean auto?"), ("7", ""), ("", "")],
)
def test_only_a_near_miss_gets_a_suggestion(word, ending):
    assert did_you_mean(word, ["scene", "auto"]) == ending


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        ("select a.mp4 --format parket", "parquet"),
        ("select a.mp4 --runtime pytorch", "torch"),
        ("caption a.mp4 --engine locale", "local"),
    ],
)
def test_every_option_with_choices_suggests_one(cli, call, meant):
    result = cli(*call.split())
    assert (result.status, result.err.endswith(f"; did you mean {meant}?\n")) == (2, True)
