import json
import os
import shutil

import numpy as np
import pytest
from chat import says
from PIL import Image
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

import vidsift
from vidsift.evaluation.captions.metrics import open_metrics, regroup, tokenised

pytestmark = pytest.mark.slow

SAID = ["A man's dog runs in the park.", "a cat sleeps on a sofa", "Two cars, racing!"]
HUMAN = [
    ["a dog runs in the park with a man", "The dog's running (fast)"],
    ["a cat sleeps on a sofa", "a pet rests"],
    ["cars are racing on a track", "a race"],
]


@pytest.mark.skipif(
    not shutil.which("java") and not os.environ.get("VIDSIFT_TEST_ALL"), reason="needs Java"
)
def test_the_figures_are_pycocoevalcaps():
    def theirs(groups):
        return PTBTokenizer().tokenize(
            {n: [{"caption": t} for t in g] for n, g in enumerate(groups)}
        )

    references, given = theirs(HUMAN), theirs([[text] for text in SAID])
    flat, with_java = tokenised([*SAID, "a\rb\u2028c", "", *(t for texts in HUMAN for t in texts)])
    assert (with_java, flat[3:5]) == (True, ["a b c", ""])
    with open_metrics(with_java) as metrics:
        counts = {n: m.counts(flat[:3], regroup(flat[5:], HUMAN)) for n, m in metrics.items()}
        ours = {n: m.figures(counts[n].sum(axis=0, keepdims=True))[0] for n, m in metrics.items()}
        meteor, _ = metrics["meteor"]._wrapper.compute_score(references, given)
    assert ours == pytest.approx(
        {
            "cider": Cider().compute_score(references, given)[0],
            "bleu4": Bleu().compute_score(references, given, verbose=0)[0][3],
            "meteor": meteor,
            "rouge_l": Rouge().compute_score(references, given)[0],
        }
    )


def test_equal_picks_are_captioned_once_and_an_empty_answer_is_not_kept(
    cli, server, dataset, teacher, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", "")
    server.replies, server.then = [says("")], says("A red wall, $x^$.")
    call = "evaluate", "captions", dataset, *server.options, "--teacher", teacher, "--json"
    call += "--timed", 1  # timed captions skip the cache, and two of these clips share a pick
    call += "--selector", "random,default", "--cache", tmp_path / "cache", "-o", tmp_path / "out"
    first = cli(*call)
    assert (first.records[0]["clips"], "1 left out as empty answer" in first.err) == (8, True)
    assert "METEOR is left out" in first.err

    (result,) = cli(*call).records
    picks = {(c["video"], *each["times"]) for c in result["captions"] for each in c["captions"]}
    assert (result["clips"], len(server.requests)) == (9, len(picks) + 1)
    assert [(row["selector"], row["k"]) for row in result["rows"]] == [
        (name, k) for k in (1, 2) for name in ("uniform", "random", "default", "oracle")
    ]
    default = result["rows"][2]
    assert default["gains"]["cider"] == {"value": 0, "low": 0, "high": 0}
    assert default["selection_share"] == default["select_seconds"] / default["caption_seconds"]
    assert json.loads((tmp_path / "out/captions.json").read_text()) == result
    for name in ("captions.png", "examples.png"):
        with Image.open(tmp_path / "out" / name) as picture:
            assert np.ptp(picture.convert("L")) > 200

    requests = len(server.requests)
    assert cli(*call[:-2], "--prompt", "Who?", "-k", 1, "--limit", 1, "--no-oracle").status == 0
    assert len(server.requests) > requests


def test_the_picker_enters_the_settings_and_the_cache(cli, server, dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    call = (
        "evaluate",
        "captions",
        dataset,
        *server.options,
        "--no-oracle",
        "--no-fit",
        "--limit",
        2,
        "-k",
        2,
    )
    call += "--timed", 1, "--cache", tmp_path / "cache", "--json"
    picked = {}
    for pick in ("stratified", "cover", "topk"):
        (result,) = cli(*call, "--pick", pick).records
        assert result["settings"]["pick"] == pick
        for clip in result["captions"]:
            (ours,) = (each for each in clip["captions"] if each["selector"] == "default")
            assert ours["times"] == vidsift.select(clip["video"], 2, pick=pick).times
            picked.setdefault(pick, []).append(ours["times"])
    assert picked["stratified"] != picked["cover"]

    requests = len(server.requests)
    assert cli(*call, "--pick", "cover", "-o", tmp_path / "out").status == 0
    assert len(server.requests) == requests
    refused = cli(*call, "-o", tmp_path / "out")
    assert (refused.status, "pick was cover" in refused.err) == (2, True)
