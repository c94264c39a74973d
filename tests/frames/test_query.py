import pytest
from coloured import colour_of, film, model  # noqa: F401

import vidsift


@pytest.mark.parametrize(
    "scenes",
    [("red", 4, "blue", 300, "green", 4), ("blue", 9, "red", 130, "blue", 9, "green", 4)],
    ids=["held through three parts", "back in a later part"],
)
def test_auto_returns_a_match_once_and_nothing_else(tmp_path, model, scenes):  # noqa: F811
    selector = vidsift.Selector(query="blue", query_model=model["model"], runtime="onnx")
    selection = selector.select(film(tmp_path / "v.mp4", *scenes, rate=1), "auto")
    assert list(map(colour_of, selection.images)) == ["blue"]
