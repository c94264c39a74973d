import io
import sqlite3

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import vidsift
from vidsift.tokens.names import ORACLES
from vidsift.training.tokens.adaptive import lowest_threshold
from vidsift.training.tokens.cleaning import oracle_targets
from vidsift.training.tokens.descent import ScorerTraining

pytestmark = pytest.mark.slow


@pytest.fixture
def train(cli, labelled, tmp_path):
    def call(model, *options, data=labelled, output="selector"):
        return cli(
            "train", "tokens", data, "--model", model, "-o", tmp_path / output, "--json", *options
        )

    return call


def test_every_backbone_learns_and_its_selector_refuses_another(train, folder, plain, tmp_path):
    result = train(folder, "--epochs", 6, "--block", 1, "--oracle", "grad-norm")
    history = result.records[0]["training"]["history"]
    assert history[-1]["loss"] < history[0]["loss"]
    assert "the grad-norm oracle" in result.err
    options = {"labels": "archery,bowling", "scorer": tmp_path / "selector"}
    ours = vidsift.classify(plain, model=folder, **options)
    assert 2 * ours.tokens_kept == ours.tokens
    with pytest.raises(vidsift.UsageError, match="trained for block 1"):
        vidsift.classify(plain, model=folder, block=0, **options)
    other = folder.with_name("videomae-first" if folder.name == "videomae" else "videomae")
    with pytest.raises(vidsift.UsageError, match=f"was made for {folder.name}"):
        vidsift.classify(plain, model=other, **options)


@pytest.mark.parametrize(
    ("scorer", "source", "task"),
    [
        ("mlp5", "clips.jsonl", "captions"),
        ("transformer", "", "predictions"),
        ("transformer3", "clips.jsonl", "captions"),
        ("context", "clips.jsonl", "captions"),
        ("global", "*.mp4", "predictions"),
    ],
)
def test_each_network_and_each_kind_of_answer(
    train, folders, dataset, plain, tmp_path, scorer, source, task
):
    options = "--network", scorer, "--epochs", 1, "--clean", "edges,peaks,sharpen"
    training = train(folders / "siglip", *options, data=dataset.parent / source).records[0][
        "training"
    ]
    assert training["task"] == task
    gains = {name: training["checks"][name]["gain"]["value"] for name in ORACLES}
    assert training["recipe"]["oracle"] == max(gains, key=gains.get)
    joined = f"frames+{tmp_path / 'selector'}"
    options = {"model": folders / "siglip", "scorer": joined, "template": "{}"}
    exact, rounded = (
        vidsift.classify(plain, "red,blue", **options, runtime=r) for r in ("torch", "onnx")
    )
    assert exact.tokens_kept == rounded.tokens_kept == 64
    assert dict(rounded.labels) == pytest.approx(dict(exact.labels), abs=0.05)


def test_an_oracle_that_loses_is_named(train, folders, monkeypatch):
    # Whatever the weights, an oracle that keeps what random keeps gains nothing.
    from vidsift.tokens.scorers.random import Random

    monkeypatch.setattr("vidsift.training.tokens.train.StoredOracle", lambda *_: Random(0))
    result = train(folders / "vivit", "--epochs", 1)
    assert "is no better than random" in result.err
    assert "warning: learning from" in result.err


def test_the_paper_preset_resumes_to_the_same_weights(train, folders, monkeypatch):
    call = folders / "videomae", "--recipe", "paper"
    (whole,) = train(*call, output="whole").records
    recipe = whole["training"]["recipe"]
    assert [recipe[n] for n in ("oracle", "epochs", "batch_size", "learning_rate")] == [
        "grad-cam",
        20,
        4,
        1e-4,
    ]
    epochs, real = [], ScorerTraining._train_epoch

    def interrupted_once(self, epoch):
        epochs.append(epoch)
        if len(epochs) == 8:
            raise KeyboardInterrupt
        return real(self, epoch)

    monkeypatch.setattr(ScorerTraining, "_train_epoch", interrupted_once)
    monkeypatch.setattr("vidsift.training.tokens.class_oracle.oracle_maps", None)  # they are cached
    assert train(*call).status == 130
    assert (train(*call).records[0], len(epochs)) == (whole, 21)


def test_the_three_cleanings():
    values = torch.full((1, 7, 7), 0.2)
    values[0, 1, 1], values[0, 4, 2:5] = 1, 0.8
    edges, peaks, sharp = (
        oracle_targets(values, "grad-cam", [n])[0] for n in ("edges", "peaks", "sharpen")
    )
    assert [edges[0, 3], edges[3, 3]] == pytest.approx([0.1, 0.2])
    assert [peaks[1, 1], peaks[4, 2]] == pytest.approx([0.2, 0.8])
    assert [sharp[3, 3], sharp[4, 2]] == pytest.approx([1 / 17, 16 / 17])
    assert oracle_targets(-values, "grad-cam").tolist() == torch.zeros(1, 7, 7).tolist()


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-1, 1)), min_size=1), st.floats(0, 0.5))
def test_the_threshold_keeps_to_the_stated_loss_and_wastes_none(clips, limit):
    confidences, losses = np.array(clips).T[:, None] / [[[10]], [[1]]]
    threshold = lowest_threshold(confidences, losses, limit)

    def upper_bound(level):
        lost = losses * (confidences >= level)
        return lost.mean() + 1.96 * lost.std() / lost.size**0.5

    assert upper_bound(threshold) <= limit + 1e-9
    if (below := confidences[confidences < threshold]).size:
        assert upper_bound(below.max()) > limit - 1e-9


def test_the_evaluation_agrees_with_classify(cli, folders, labelled, tmp_path):
    model, calibration = folders / "videomae", tmp_path / "calibration"
    shared = labelled, "--model", model, "--labels", "archery,high jump", "--json"
    (stored,) = cli("train", "adaptive", *shared, "-o", calibration, "--max-loss", 30).records
    adaptive = "--adaptive", "--calibration", calibration
    (result,) = cli("evaluate", "tokens", *shared, *adaptive, "-o", tmp_path / "out").records
    rows = {(row["scorer"], row["keep"]): row for row in result["rows"]}
    assert {name for name, keep in rows if keep == 0.25} == {
        "default",
        "random",
        "resize",
        "frames",
    }
    assert rows["all", 1]["agreement"]["value"] == 100
    assert result["adaptive"][0]["gflops_saved"] == pytest.approx(
        stored["calibration"]["gflops_saved"]
    )
    assert rows["default, adaptive", 0.5]["gflops"]["confidence"] > 0
    assert (tmp_path / "out/tokens.png").exists()

    for row, options in (
        ("random", {"scorer": "random"}),
        ("default, adaptive", {"adaptive": True, "calibration": calibration}),
    ):
        classifier = vidsift.Classifier(model, labels="archery,high jump", **options)
        said = [
            classifier.classify(labelled.with_name(f"{n}.mp4")).labels[0].label for n in range(8)
        ]
        right = np.mean([label == ["archery", "high jump"][n % 2] for n, label in enumerate(said)])
        assert rows[row, 0.5]["top1"]["value"] == 100 * right
    with pytest.raises(vidsift.UsageError, match=r"made for keep 0\.5"):
        vidsift.classify(
            labelled.with_name("0.mp4"),
            model=model,
            keep=0.7,
            adaptive=True,
            calibration=calibration,
        )


def test_a_pass_gives_the_same_in_a_worker(cli, folders, dataset, tmp_path):
    call = "evaluate", "tokens", dataset, "--model", folders / "siglip", "--keep", 0.5, "--json"
    call += "--runtime", "onnx"  # Its worker starts in a fraction of the time.
    results = [
        cli(*call, "--cache", tmp_path / str(n), *options).records[0]
        for n, options in enumerate([(), ("--workers", 1)])
    ]
    assert (results[1]["task"], results[1]["rounds"]) == ("captions", 2)
    for here, there in zip(results[0]["rows"], results[1]["rows"], strict=True):
        for figure in ("top1", "similarity"):
            # Sums round differently with another number of threads.
            assert there[figure] == pytest.approx(here[figure], rel=1e-4, abs=1e-4, nan_ok=True)


def test_an_evaluation_shares_no_cached_output_between_runtimes(cli, folders, dataset, tmp_path):
    call = "evaluate", "tokens", dataset, "--model", folders / "siglip", "--keep", 0.5, "--json"
    call += "--limit", 4, "--timed", 1, "--cache", tmp_path, "--runtime"
    exact, rounded = (cli(*call, runtime).records[0] for runtime in ("torch", "onnx"))
    assert (exact["settings"]["runtime"], rounded["settings"]["runtime"]) == ("torch", "onnx")
    assert rounded["rows"][0]["gflops"] == exact["rows"][0]["gflops"]
    with sqlite3.connect(tmp_path / "arrays-v1.sqlite") as database:
        arrays = [np.load(io.BytesIO(npy)) for (npy,) in database.execute("SELECT npy FROM arrays")]
    outputs = [array for array in arrays if array.shape == (1, 32)]
    assert len(outputs) == 2 * len(exact["rows"]) * exact["clips"]
