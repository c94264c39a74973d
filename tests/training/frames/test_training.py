import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import stamped
import timm
import torch

import vidsift
from vidsift.cache import Cache
from vidsift.cli.main import run
from vidsift.datasets.records import Clip
from vidsift.evaluation.footage import Footage
from vidsift.evaluation.teacher import Teacher
from vidsift.models.selector_folder import open_folder, shipped_folder
from vidsift.models.siglip import Siglip
from vidsift.training.frames import descent
from vidsift.training.frames.examples import Example, split_by_video
from vidsift.training.frames.relative_scorer import RelativeScorer


@pytest.fixture(scope="module")
def trained(dataset, teacher, tmp_path_factory):
    folder = tmp_path_factory.mktemp("selector")
    assert run(["train", "frames", str(dataset), "-o", str(folder), "--teacher", str(teacher)]) == 0
    return folder


@pytest.fixture
def train(cli, dataset, teacher):
    return lambda folder, *options: cli(
        "train", "frames", dataset, "-o", folder, "--teacher", teacher, *options
    )


def test_it_learns_and_its_card_says_so(trained):
    training = json.loads((trained / "selector.json").read_text())["training"]
    assert (training["clips"], training["videos"], training["left_out"]) == (
        9,
        8,
        {"missing_video": 1},
    )
    assert training["metrics"]["spearman"]["value"] > 0.6
    assert f"{training['metrics']['spearman']['value']:.3f}" in (trained / "README.md").read_text()
    assert sys.prefix.encode() not in (trained / "scorer.onnx").read_bytes()


def test_the_folder_runs_without_pytorch(trained, plain):
    script = "import sys; sys.modules['torch'] = None; from vidsift.cli.main import main; main()"
    arguments = [sys.executable, "-c", script, "select", plain, "--selector", trained, "--json"]
    record = json.loads(subprocess.check_output(arguments))
    assert [f["time"] for f in record["frames"]] == vidsift.select(plain, selector=trained).times


def test_a_hub_id_loads_from_the_hubs_cache(trained, plain, hub):
    shutil.copytree(trained, hub("someone/selector"), dirs_exist_ok=True)
    by_id = vidsift.select(plain, selector="someone/selector")
    assert by_id.curve == vidsift.select(plain, selector=trained).curve
    with pytest.raises(vidsift.ModelError, match="someone/else"):
        vidsift.Selector("someone/else")


def test_onnx_scores_match_the_stored_pytorch_weights(trained):
    embeddings = np.random.default_rng(0).random((1, 13, 1536), np.float32)
    for folder in (open_folder(str(trained)), shipped_folder()):
        model = RelativeScorer(1536)
        model.load_state_dict(safetensors.torch.load_file(folder.path / "scorer.safetensors"))
        expected = model(torch.tensor(embeddings)).detach()
        np.testing.assert_allclose(folder.scorer().run(embeddings), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("selector.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "newer"),
        ("selector.json", lambda data: data[:50], "manifest"),
        ("selector.json", lambda data: data.replace(b'"window"', b'"w"'), "lacks 'window'"),
        ("encoder.onnx", lambda data: data[:5000], "cannot load"),
    ],
)
def test_a_broken_folder_is_one_line(cli, trained, plain, tmp_path, file, change, cause):
    folder = shutil.copytree(trained, tmp_path / "copy")
    (folder / file).write_bytes(change((folder / file).read_bytes()))
    result = cli("select", plain, "--selector", folder)
    assert (result.status, len(result.err.splitlines()), cause in result.err) == (1, 1, True)


def test_other_settings_and_other_peoples_files_are_refused(train, trained, tmp_path):
    assert "--overwrite" in train(trained, "--seed", 1).err
    (tmp_path / "README.md").write_text("mine")
    assert train(tmp_path, "--overwrite").status == 2
    assert (tmp_path / "README.md").read_text() == "mine"


@pytest.mark.parametrize("loss", ["listmle", "mse-pairwise"])
def test_an_interrupted_run_resumes_to_the_same_weights(train, tmp_path, monkeypatch, loss):
    options, epochs, train_epoch = (
        ("--loss", loss, "--epochs", 6, "--batch-size", 2),
        [],
        descent._train_epoch,
    )
    history = train(tmp_path / "whole", *options, "--json").records[0]["training"]["history"]
    assert history[-1]["loss"] < history[0]["loss"]

    def interrupted_once(*arguments):
        epochs.append(arguments[-1])
        if len(epochs) == 2:
            raise KeyboardInterrupt
        return train_epoch(*arguments)

    monkeypatch.setattr(descent, "_train_epoch", interrupted_once)
    monkeypatch.setattr("vidsift.evaluation.footage.Video", None)  # all is in the cache by now
    assert train(tmp_path / "broken", *options).status == 130
    assert (
        train(tmp_path / "broken", *options, "--json").records[0]["training"]["history"] == history
    )
    assert epochs == [0, 1, 1, 2, 3, 4, 5]
    assert (
        len({(tmp_path / name / "scorer.safetensors").read_bytes() for name in ("whole", "broken")})
        == 1
    )


def test_the_paper_preset_over_a_timm_encoder(train, plain, tmp_path):
    encoder = timm.create_model("test_resnet", num_classes=3)
    timm.models._hub.save_for_hf(encoder, tmp_path, safe_serialization=True)
    result = train(tmp_path / "out", "--recipe", "paper", "--encoder", tmp_path, "--json")
    recipe = result.records[0]["training"]["recipe"]
    assert (recipe["candidates"], recipe["batch_size"], recipe["lower_case"]) == (
        "all",
        1024,
        False,
    )
    assert len(stamped.assert_true_frames(vidsift.select(plain, selector=tmp_path / "out"))) == 4


def test_a_worker_trains_the_same_selector(train, trained, tmp_path):
    assert train(tmp_path / "out", "--workers", 1, "--cache", tmp_path / "cache").status == 0
    ours, theirs = (
        json.loads((f / "selector.json").read_text()) for f in (tmp_path / "out", trained)
    )
    assert ours["fingerprint"] == theirs["fingerprint"]


def test_the_shipped_encoder_can_be_built_again(train, tmp_path):
    assert train(tmp_path, "--encoder", "rebuilt").status == 0
    built, shipped = open_folder(str(tmp_path)).encoder(), shipped_folder().encoder()
    pixels = built.preprocessing.normalise(np.asarray(stamped.draw(5).resize((128, 128)))[None])
    ours, theirs = built.model.run(pixels)[0], shipped.model.run(pixels)[0]
    assert built.preprocessing == shipped.preprocessing
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_the_cache_goes_by_content_and_settings(teacher, plain, tmp_path, monkeypatch):
    calls, embed = [], Siglip.embed_prepared
    monkeypatch.setattr(
        Siglip, "embed_prepared", lambda *a: (calls.append(len(a[1])), embed(*a))[1]
    )

    def scores(video, *captions, **options):
        with (
            Cache(tmp_path) as cache,
            Footage(Clip(str(video), captions=captions), cache) as footage,
        ):
            return Teacher(str(teacher), cache, **options).scores(footage, footage.grid_times(3))

    red, blue, copy = scores(plain, "RED"), scores(plain, "blue"), shutil.copy(plain, tmp_path)
    np.testing.assert_allclose(scores(copy, "red", "blue"), (red + blue) / 2, atol=1e-6)
    assert not np.allclose(scores(plain, "RED", lower_case=False), red)
    assert calls == [3]
    assert not np.allclose(scores(stamped.write(copy, numbers=range(60, 120)), "red"), red)


def test_no_video_is_on_both_sides_of_the_split():
    examples = [Example(str(n % 10), None, None, str(n), None) for n in range(40)]
    training, validation = ({e.video for e in part} for part in split_by_video(examples, 0.2, 0))
    assert (len(training), len(validation), training & validation) == (8, 2, set())


def test_evaluation_reports_what_select_picks(cli, trained, dataset, teacher, tmp_path):
    selectors = f"{trained},random,central"
    call = "evaluate", "frames", dataset, "--selector", selectors, "-k", "1,2", "--teacher", teacher
    (record,) = cli(*call, "-o", tmp_path, "--json").records
    gaps = {row["selector"]: row["gap_closed"] for row in record["rows"] if row["k"] == 1}
    assert (gaps["uniform"]["value"], gaps["oracle"]["value"]) == (0, 1)
    assert gaps[str(trained)]["low"] > max(0, gaps["random"]["value"])
    for pick in record["picks"][0]["picks"]:
        if pick["selector"] != "oracle":
            chosen = vidsift.select(
                dataset.parent / "0.mp4", pick["k"], selector=pick["selector"], pick="stratified"
            )
            assert pick["times"] == chosen.times
    assert record == json.loads((tmp_path / "frames.json").read_text())
    assert (tmp_path / "frames.png").read_bytes().startswith(b"\x89PNG")
    assert "gap closed" in cli(*call).out
