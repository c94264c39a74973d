"""`train tokens` for a captioner, and `evaluate captions --keep`."""

import json

import numpy as np
import pytest
from PIL import Image

import vidsift
from vidsift.training.tokens.caption_oracle import CaptionOracle

pytestmark = pytest.mark.slow

SMALL, QWEN25, QWEN35 = "SmolVLM-256M-Instruct", "Qwen2.5-VL-3B-Instruct", "Qwen3.5-4B"
ON_BOTH = "SmolVLM2-small"
QUICK = "--epochs", 2, "--limit", 4, "--check-clips", 1, "--json"


@pytest.mark.parametrize("name", [SMALL, "SmolVLM2-2.2B-Instruct", QWEN25, QWEN35])
def test_a_trained_scorer_prunes_its_own_captioner_only(
    cli, checkpoints, dataset, plain, tmp_path, name
):
    model, folder = ("--model", checkpoints / name), tmp_path / "scorer"
    trained = cli("train", "tokens", dataset, *model, *QUICK, "-o", folder)
    assert trained.status == 0, trained.err
    assert set(trained.records[0]["training"]["checks"]) == {"grad-cam", "grad-norm", "selector"}
    assert "the grad-norm oracle" in trained.err
    assert "vidsift caption" in (folder / "README.md").read_text()

    call = "caption", plain, "--keep", 0.75, "--scorer", folder, "--max-tokens", 2, "--json"
    (record,) = cli(*call, *model).records
    assert record["tokens_kept"] == pytest.approx(record["tokens"] * 0.75, abs=0.5)
    other = cli(*call, "--model", checkpoints / (QWEN25 if name == SMALL else SMALL))
    assert (other.status, "made for" in other.err) == (2, True)


def test_a_trained_scorer_keeps_the_same_tokens_on_either_runtime(
    cli, checkpoints, dataset, plain, tmp_path
):
    model, folder = checkpoints / ON_BOTH, tmp_path / "scorer"
    assert cli("train", "tokens", dataset, "--model", model, *QUICK, "-o", folder).status == 0
    options = {"model": model, "keep": 0.5, "scorer": folder, "max_tokens": 1}
    onnx, torch = (vidsift.caption(plain, runtime=r, **options).seen for r in ("onnx", "torch"))
    assert (onnx.tokens_kept, torch.tokens_kept) == (16, 16)
    assert (onnx.mask & torch.mask).sum() >= 15


def test_a_clip_without_captions_learns_from_the_models_own(
    cli, checkpoints, dataset, tmp_path, monkeypatch
):
    videos = [str(dataset.with_name(f"{number}.mp4")) for number in range(3)]
    rows = [{"video": videos[0], "captions": ["a red wall"]}, *({"video": v} for v in videos[1:])]
    (tmp_path / "clips.jsonl").write_text("\n".join(map(json.dumps, rows)))
    targets, maps = [], CaptionOracle._maps
    monkeypatch.setattr(
        CaptionOracle, "_maps", lambda *given: targets.append(given[2]) or maps(*given)
    )
    model = "--model", checkpoints / QWEN25
    call = "train", "tokens", tmp_path / "clips.jsonl", *model, *QUICK, "--cache", tmp_path / "c"
    assert cli(*call, "-o", tmp_path / "scorer").status == 0
    captioned = cli("caption", *videos[1:], *model, "--pick", "stratified", "--json")
    own = [[record["caption"]] for record in captioned.records]
    assert targets == [["A red wall."], *own]


def test_a_clip_whose_captions_give_no_token_is_left_out(cli, checkpoints, dataset, tmp_path):
    captions = ["red"], ["red", "xyz"], ["wall"], ["xyz"]
    rows = [
        {"video": str(dataset.with_name(f"{number}.mp4")), "captions": texts}
        for number, texts in enumerate(captions)
    ]
    (tmp_path / "clips.jsonl").write_text("\n".join(map(json.dumps, rows)))
    model = "--model", checkpoints / QWEN35
    run = cli("train", "tokens", tmp_path / "clips.jsonl", *model, *QUICK, "-o", tmp_path / "s")
    assert run.records[0]["training"]["left_out"] == {"no_caption": 1}


@pytest.mark.parametrize("runtime", ["onnx", "torch"])
def test_pruned_rows_stand_beside_whole_frames_of_equal_cost(
    cli, checkpoints, dataset, tmp_path, monkeypatch, runtime
):
    monkeypatch.setenv("PATH", "")
    model = "--model", checkpoints / ON_BOTH, "--max-tokens", 4, "--runtime", runtime
    call = "evaluate", "captions", dataset, *model, "--limit", 3, "--no-oracle", "--timed", 1
    call += "-k", 2, "--keep", "1,0.5,0.25", "--reference", 3, "--cache", tmp_path / "cache"
    run = cli(*call, "-o", tmp_path / "out", "--json")
    assert run.status == 0, run.err
    (result,) = run.records
    assert result["settings"]["runtime"] == runtime
    rows = {(r["selector"], r["k"], r["keep"], r["scorer"]): r for r in result["rows"]}
    scorers = "default", "random", "evs", "resize"
    assert set(rows) == {
        *((name, k, 1, None) for name in ("uniform", "default") for k in (1, 2)),
        *(("default", 2, keep, scorer) for keep in (0.5, 0.25) for scorer in scorers),
        ("uniform", 3, 1, None),
    }
    assert all(row["seconds"] > 0 for row in rows.values())
    assert [rows["default", 2, 0.25, name]["token_share"] for name in ("random", "evs")] == [
        0.25,
        0.5,
    ]
    assert rows["uniform", 3, 1, None]["over_reference"]["value"] == 0
    with Image.open(tmp_path / "out/seconds.png") as picture:
        assert np.ptp(picture.convert("L")) > 200

    clip = result["captions"][1]
    for each in (each for each in clip["captions"] if each["keep"] == 0.5):
        pruning = "--keep", 0.5, "--scorer", each["scorer"], "--pick", "stratified"
        (alone,) = cli("caption", clip["video"], *model, *pruning, "--json").records
        assert alone["caption"] == each["caption"]

    monkeypatch.setattr("vidsift.captions.local.model.LocalModel._new_network", None)
    assert "quality against cost" in cli(*call).out
