import pytest

from vidsift.words import WHISPER_BASE


@pytest.fixture
def fetched(monkeypatch):
    monkeypatch.setattr("vidsift.cli.models.fetch_model", (names := []).append)
    return names


def test_a_near_miss_is_named_before_anything_is_fetched(cli, fetched):
    result = cli("models", "--fetch", "search", "--fetch", "captions")
    assert (result.status, fetched) == (1, [])
    assert result.err.endswith("did you mean caption?\n")


@pytest.mark.parametrize("has_extra", [True, False])
def test_all_has_the_speech_model_only_where_it_can_run(cli, fetched, monkeypatch, has_extra):
    monkeypatch.setattr("vidsift.cli.models.find_spec", lambda _: has_extra)
    result = cli("models", "--fetch", "all")
    assert (result.status, len(fetched), WHISPER_BASE in fetched) == (0, 2 + has_extra, has_extra)
    assert ("words extra" in result.err) != has_extra
    assert WHISPER_BASE in cli("models").out
