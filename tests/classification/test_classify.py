import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import stamped
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from processes import kinds, results_in

import vidsift
from vidsift.cache import Cache, key_of
from vidsift.classification.labels import read_labels
from vidsift.classification.model_settings import ModelSettings, _load
from vidsift.classification.sampling import Sampling
from vidsift.classification.views import Views
from vidsift.models import SHIPPED_CALIBRATION
from vidsift.tokens.pruner import Pruner
from vidsift.video.reader import Video
from vidsift.video.span import Span

pytestmark = pytest.mark.slow
LABELS = "Archery,high_jump"


def test_every_backbone_classifies_and_shows_its_tokens(cli, any_model, plain, tmp_path):
    model = "--model", any_model["model"], "--runtime", any_model["runtime"]
    call = "classify", plain, *model, "--labels", LABELS, "--json"
    (record,) = cli(*call, "--views", "2x1", "--scorer", "random", "--show", "-o", tmp_path).records
    assert sorted(each["label"] for each in record["labels"]) == LABELS.split(",")
    first, second = (each["score"] for each in record["labels"])
    assert (first >= second, first + second) == (True, pytest.approx(1, abs=1e-4))
    assert 2 * record["tokens_kept"] == record["tokens"]
    stored = json.loads((tmp_path / "vidsift.json").read_bytes())["settings"]
    assert record["runtime"] == stored["runtime"] == any_model["runtime"]
    with Image.open(record["picture"]) as picture:
        rows = np.array_split(np.asarray(picture).min(axis=2) < 200, 4)
    shown = [row[26:].mean() / rows[0][26:].mean() for row in rows[1:]]
    assert shown == pytest.approx([0.5, 0.3, 0.1], abs=0.08)


def test_videomae_sees_what_its_processor_makes_of_every_fourth_frame(folders, plain):
    with Video(plain) as video:
        images = video.map([n / 10 for n in range(14, 46, 4)], lambda picture: picture.image())
    processor = transformers.AutoImageProcessor.from_pretrained(folders / "videomae")
    model = transformers.AutoModelForVideoClassification.from_pretrained(folders / "videomae")
    expected = model(**processor(images, return_tensors="pt")).logits[0].softmax(dim=0).tolist()
    scores = dict(vidsift.classify(plain, model=folders / "videomae", keep=1).labels)
    assert [scores[model.config.id2label[n]] for n in range(6)] == pytest.approx(expected, abs=1e-4)


def test_views_span_the_video_and_the_picture(folders, plain):
    model = ModelSettings(str(folders / "videomae"), views=Views(2, 3)).load()
    with Video(plain) as video:
        sample = model.sample(video, Span(0, 6))
        whole = model.pretrained.prepare(video.map([0], lambda picture: picture.image())[0])
    assert [(times[0], times[-1]) for times in sample.times] == [(0, 2.8), (2.8, 5.6)]
    assert np.array_equal(sample.pixels[0, 0].cpu(), whole[..., :32])
    assert np.array_equal(sample.pixels[2, 0].cpu(), whole[..., -32:])


@given(st.floats(0.01, 100), st.floats(1, 120), st.sampled_from([None, 4]), st.integers(1, 5))
def test_every_window_lies_in_the_stretch(length, rate, stride, windows):
    found, warning = Sampling(16, stride).times(Span(5, 5 + length), rate, windows)
    assert np.shape(found) == (windows, 16)
    assert 5 <= np.min(found) <= np.max(found) < 5 + length
    assert warning or length * rate >= 15.5


def test_a_clip_shorter_than_the_window_gets_a_warning(any_model, tmp_path):
    short = stamped.write(tmp_path / "short.mp4", numbers=range(3))
    (warning,) = vidsift.classify(short, LABELS, **any_model).warnings
    assert warning.startswith("the clip ")


@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r"), ("cp1252", "\r\n")],
)
def test_a_labels_file_reads_however_it_was_saved(tmp_path, encoding, end):
    (path := tmp_path / "labels.txt").write_bytes(
        end.join(["Crêpe, thin ", "", "b", "B"]).encode(encoding)
    )
    assert read_labels(str(path)) == ("Crêpe, thin", "b")


@pytest.mark.parametrize(
    ("model", "options", "said"),
    [
        ("siglip", [], "give --labels"),
        ("siglip", ["--labels", "a,,a"], "different labels"),
        ("siglip", ["--labels", "gone.txt"], "cannot read the labels"),
        ("siglip", ["--labels", "a,b", "--views", "2x3"], "not crops"),
        ("siglip", ["--labels", "a,b", "--scorer", "lite"], "was made for google/siglip2"),
        ("siglip", ["--labels", "a,b", "--scorer", "lite", "--runtime", "onnx"], "was made for"),
        ("siglip", ["--labels", "a,b", "--scorer", "oracle", "--runtime", "onnx"], "gradients"),
        ("vivit", ["--runtime", "onnx"], "runs on PyTorch only"),
        ("vivit", ["--labels", "archery,golf"], "no class 'golf'"),
        ("vivit", ["--keep", "nan"], "keep must be"),
        ("vivit", ["--views", "0x3"], "views are"),
        ("vivit", ["--frames", "4"], "takes 8 frames"),
        ("vivit", ["--scorer", "best"], "unknown scorer"),
        ("vivit", ["--scorer", "random+motion"], "one token scorer"),
        ("vivit", ["--confidence", "x.onnx"], "need --adaptive"),
    ],
)
def test_a_wrong_call_is_one_line(cli, folders, plain, model, options, said):
    result = cli("classify", plain, "--model", folders / model, *options)
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)
    assert said in result.err


def test_an_unsupported_architecture_is_one_line(cli, plain, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "timesformer"}')
    result = cli("classify", plain, "--model", tmp_path)
    assert (result.status, "from a timesformer model" in result.err) == (1, True)


def test_label_embeddings_are_cached_for_each_runtime(folders, plain, monkeypatch):
    def labels(given, runtime):
        return vidsift.classify(plain, given, model=folders / "siglip", runtime=runtime).labels

    first = {name: labels(["a red wall", "a blue wall"], name) for name in ("torch", "onnx")}
    with Cache() as cache:
        for runtime, model in (("torch", "siglip.Siglip"), ("onnx", "onnx.siglip.OnnxSiglip")):
            monkeypatch.setattr(f"vidsift.models.{model}.embed_texts", None)
            _load.cache_clear()  # A loaded model holds on to its text tower.
            assert labels("a red wall, a blue wall", runtime) == first[runtime]
        settings = (ModelSettings(str(folders / "siglip"), runtime=name) for name in first)
        prompts = ["this is a photo of a red wall.", "this is a photo of a blue wall."]
        exact, rounded = (cache[key_of(each.load().identity, prompts)] for each in settings)
    assert 0 < np.abs(exact - rounded).max() < 0.02
    _load.cache_clear()


def test_a_damaged_cache_only_costs_time(folders, plain, monkeypatch, tmp_path):
    expected = vidsift.classify(plain, "red,blue", model=folders / "siglip").labels
    monkeypatch.setenv("VIDSIFT_CACHE", str(tmp_path))
    (tmp_path / "arrays-v1.sqlite").write_text("This is no database, and long enough to tell.")
    assert vidsift.classify(plain, "red,blue", model=folders / "siglip").labels == expected


def test_a_folder_goes_on_with_its_runtime(cli, folders, plain, tmp_path):
    call = "classify", plain, "--model", folders / "siglip", "--labels", LABELS, "-o", tmp_path
    assert cli(*call, "--runtime", "onnx").status == 0
    assert "1 skipped" in cli(*call).err
    assert "runtime was onnx, now torch" in cli(*call, "--runtime", "torch").err


def test_nothing_on_onnx_runtime_needs_pytorch(folders, labelled, plain, tmp_path):
    for name in ("torch", "transformers"):
        (tmp_path / f"{name}.py").write_text("raise ModuleNotFoundError(name=__name__)")
    model = "--model", folders / "siglip", "--runtime", "onnx", "--labels", "archery,high jump"
    adaptive = "--adaptive", "--calibration", "calibration"
    calls = [
        ("train", "adaptive", labelled, "--limit", 2, "-o", "calibration"),
        ("evaluate", "tokens", labelled, "--limit", 2, *adaptive),
        ("classify", plain, *adaptive, "--show", "-o", "shown"),
        ("classify", labelled, "--scorer", "resize+motion", "--workers", 2, "-o", "many"),
    ]
    calls = [list(map(str, (*call, *model))) for call in calls]
    script = f"from vidsift.cli.main import run; raise SystemExit(any(map(run, {calls})))"
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert ended.returncode == 0, ended.stderr.decode()
    assert {record["runtime"] for record in results_in(tmp_path / "many")} == {"onnx"}


def onnx_classifier(path, shape, logits):
    """One matrix product, whose output is `logits` whatever the input."""
    make, floats = onnx.helper, onnx.TensorProto.FLOAT
    arrays = {"weights": np.zeros((np.prod(shape), 2)), "bias": np.array(logits)}
    graph = make.make_graph(
        [
            make.make_node("Flatten", ["x"], ["flat"]),
            make.make_node("Gemm", ["flat", *arrays], ["y"]),
        ],
        "classifier",
        [make.make_tensor_value_info("x", floats, ["batch", *shape])],
        [make.make_tensor_value_info("y", floats, ["batch", 2])],
        [onnx.numpy_helper.from_array(a.astype(np.float32), name) for name, a in arrays.items()],
    )
    onnx.save(make.make_model(graph, ir_version=9, opset_imports=[make.make_opsetid("", 17)]), path)
    return path


@pytest.mark.parametrize("shape", [(4, 16, 16, 3), (3, 4, 16, 16), (3, 16, 16)])
def test_an_onnx_models_confidence_sets_the_budget(folders, plain, tmp_path, shape):
    for logits, keep in (([9, 0], 0.25), ([0, 0], 0.5)):
        model = onnx_classifier(tmp_path / f"{keep}.onnx", shape, logits)
        result = vidsift.classify(plain, model=folders / "vivit", adaptive=True, confidence=model)
        assert (result.keep, result.tokens_kept) == (keep, keep * result.tokens)
        assert "is guessed" in result.warnings[0]


def test_an_onnx_models_cost_is_counted(cli, folders, labelled, tmp_path):
    model = onnx_classifier(tmp_path / "m.onnx", (4, 16, 16, 3), [9, 0])
    call = "evaluate", "tokens", labelled, "--model", folders / "vivit", "--keep", "0.5,0.25"
    (result,) = cli(*call, "--adaptive", "--confidence", model, "--limit", 2, "--json").records
    cost = {(row["scorer"], row["keep"]): row["gflops"] for row in result["rows"]}
    extra = cost["default, adaptive", 0.5]["total"] - cost["default", 0.25]["total"]
    assert extra * 1e9 == pytest.approx(4 * 16 * 16 * 3 * 2)


@pytest.mark.parametrize("source", ["videomae", "vivit"])
def test_a_transformers_model_can_give_the_confidence(folders, plain, source):
    result = vidsift.classify(
        plain, model=folders / "swin", adaptive=True, confidence=folders / source
    )
    assert 1 / 6 < result.confidence < 1


def test_a_folder_runs_in_a_worker_and_refuses_changed_weights(cli, folders, videos, tmp_path):
    model = shutil.copytree(folders / "videomae", tmp_path / "model")
    call = "classify", videos, "--model", model, "-o", tmp_path / "out", "--format", "parquet"
    assert "3 done" in cli(*call).err
    assert kinds(records := results_in(tmp_path / "out")) == [None, "not_a_video", None, None]
    assert (
        records[0]["labels"][0]["label"]
        == vidsift.classify(videos / "a.mp4", model=model).labels[0].label
    )
    (model / "config.json").write_text(json.dumps(json.loads((model / "config.json").read_text())))
    assert "model_id was" in cli(*call).err


@pytest.mark.parametrize("options", [{}, {"scorer": "lite"}, {"adaptive": True}])
def test_the_real_siglip_with_what_ships(tmp_path_factory, options):
    blue = Image.new("RGB", (64, 64), "blue")
    video = stamped.write(tmp_path_factory.mktemp("blue") / "v.mp4", picture=lambda _: blue)
    frames = None if "adaptive" in options else 2
    result = vidsift.classify(
        video, "the colour red,the colour blue", frames=frames, device="cpu", **options
    )
    assert (result.labels[0].label, result.warnings) == ("the colour blue", ())
    assert result.runtime == "onnx"
    assert result.tokens_kept == pytest.approx(result.keep * result.tokens, rel=0.03)


@pytest.mark.parametrize(
    ("frames", "keep", "steps", "share_of_each"),
    [(8, 0.5, 4, 1), (8, 0.25, 2, 1), (8, 0.125, 2, 0.5), (2, 0.5, 2, 0.5), (2, 0.25, 1, 0.5)],
)
def test_whole_frames_go_first_and_the_last_two_are_thinned(frames, keep, steps, share_of_each):
    pixels = np.zeros((1, frames, 3, 224, 224), np.float32)
    plan = Pruner(ModelSettings(runtime="onnx").load().backbone).plan(pixels, keep)
    assert plan.grid.steps == steps
    assert plan.tokens / steps / 196 == pytest.approx(share_of_each, abs=0.02)


def test_an_earlier_versions_calibration_loads_and_says_that_its_scorer_changed(plain, tmp_path):
    stored = json.loads((SHIPPED_CALIBRATION / "adaptive.json").read_bytes())
    stored["conditions"]["scorer"], stored["threshold"] = "default+70981b8d2899e4b4 at block 0", 0

    def classify(version):
        stored["calibration"]["vidsift"] = version
        (tmp_path / "adaptive.json").write_text(json.dumps(stored))
        return vidsift.classify(plain, "red,blue", adaptive=True, calibration=tmp_path)

    result = classify("0.0.1")
    assert (result.keep < 0.5, "by vidsift 0.0.1" in result.warnings[0]) == (True, True)
    with pytest.raises(vidsift.UsageError, match="made for scorer"):
        classify(vidsift.__version__)
