import pytest

from vidsift.words import DEFAULT_SPEECH_MODELS


@pytest.fixture
def fetched(monkeypatch):
    monkeypatch.setattr("vidsift.cli.models.fetch_model", (names := []).append)
    return names


def test_a_near_miss_is_named_before_anything_is_fetched(cli, fetched):
    result = cli("models", "--fetch", "search", "--fetch", "captions")
    assert (result.status, fetched) == (1, [])
    assert result.err.endswith("did you mean caption?\n")


@pytest.mark.parametrize("has_extra", [True, False])
def test_all_has_the_speech_models_only_where_they_can_run(cli, fetched, monkeypatch, has_extra):
    monkeypatch.setattr("vidsift.cli.models.find_spec", lambda _: has_extra)
    result = cli("models", "--fetch", "all")
    assert (result.status, tuple(fetched[3:])) == (0, DEFAULT_SPEECH_MODELS if has_extra else ())
    assert ("words extra" in result.err) != has_extra
    assert all(name in cli("models").out for name in fetched)
