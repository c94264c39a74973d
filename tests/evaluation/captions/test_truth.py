import json

import pytest
from chat import says

from vidsift.evaluation.captions.truth import names_a_person, names_label


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("a group of People are dancing", True),
        ("Two women and a child.", True),
        ("A man's hand.", True),
        ("A user interface with many buttons.", False),
        ('A slide titled "man" about the man command.', False),
    ],
)
def test_a_person_is_told_from_a_word_that_looks_like_one(caption, expected):
    assert names_a_person(caption) is expected


@pytest.mark.parametrize(
    ("caption", "label", "expected"),
    [
        ("A band marches.", "marching", True),
        ("A dog runs.", "Running", True),
        ("A bird is flying.", "flying kite", False),
        ("A man with a bow.", "archery|bow", True),
        ("A rainbow.", "archery|bow|", False),
    ],
)
def test_a_label_is_found_in_any_form(caption, label, expected):
    assert names_label(caption, label) is expected


@pytest.mark.slow
def test_clips_without_human_captions_are_judged_by_labels_and_fit(cli, server, dataset, tmp_path):
    labels = "nobody", "nobody", "standing", "jumping"
    rows = [f"{dataset.with_name('0.mp4')},{n},{n + 1},{name}" for n, name in enumerate(labels)]
    (listed := tmp_path / "shots.csv").write_text("\n".join(["video,start,end,label", *rows]))
    server.replies, server.then = [says("A green wall.")], says("A man stands on a ship.")
    call = "evaluate", "captions", listed, *server.options, "-k", 1, "--selector", "uniform"
    result = cli(*call, "--grid", 1, "--timed", 0, "--cache", tmp_path, "-o", tmp_path / "out")
    assert (result.status, "people invented" in result.out) == (0, True), result.err
    stored = json.loads((tmp_path / "out/captions.json").read_bytes())
    (row,) = stored["rows"]
    assert (row["truth"]["people_invented"]["value"], row["scores"]) == (0.5, {})
    assert row["truth"]["label_named"]["value"] == 0.5
    wall, *ships = (clip["captions"][0]["fit"] for clip in stored["captions"])
    assert wall > max(ships)
    assert row["truth"]["fit"]["value"] == pytest.approx((wall + sum(ships)) / 4)
