import json

import numpy as np
from coloured import film, flags, model  # noqa: F401


def test_recall_and_warnings_are_counted_against_the_right_clips(cli, flags, tmp_path):  # noqa: F811
    """The blue clip's caption is wrong, and the yellow clip is not among the three joined."""
    captions = {"red": "red", "green": "green", "yellow": "yellow", "blue": "red"}
    order = "red", "yellow", "green", "blue"
    rows = [
        {"video": str(film(tmp_path / f"{c}.mp4", c, 4)), "captions": [captions[c]]} for c in order
    ]
    (tmp_path / "clips.jsonl").write_text("\n".join(map(json.dumps, rows)))
    call = "evaluate", "search", tmp_path / "clips.jsonl", "--limit", 3, "-o", tmp_path / "out"
    result = cli(*call, "--baseline-runtime", "onnx", *flags)
    stored = json.loads((tmp_path / "out/search.json").read_text())
    assert (result.status, stored["clips"], stored["duration"]) == (0, 3, 12)
    assert [row["frames"] for row in stored["rows"]] == [3, 3, 12, 12]
    for row in stored["rows"]:
        assert (row["recall_at_1"]["value"], row["recall_at_5"]["value"]) == (2 / 3, 1)
        assert row["recall_at_1"]["low"] < 2 / 3 < row["recall_at_1"]["high"]
    assert (stored["warned_present"]["value"], stored["warned_absent"]["value"]) == (0, 1)
    assert "66.7%" in result.out
    assert np.load(tmp_path / "out/embeddings.npz")["queries"].shape == (3, 32)
