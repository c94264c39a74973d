"""Run LITE's own recipe on a transformer that attends across time, with real weights.

The model is a stand-in for VideoMAE: DINOv2-small, inflated to joint space-time attention in
ViViT's class, under a linear head that is fitted to the training clips. Every step resumes.
"""

import argparse
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional

from vidsift.classification.model_settings import ModelSettings
from vidsift.cli.main import run
from vidsift.datasets.reader import read_dataset
from vidsift.video.reader import Video
from vidsift.video.span import span_of

FRAMES, PATCHES, PATCH = 4, 10, 14  # so 400 tokens
LAYERS = {
    "layernorm_before": "norm1",
    "layernorm_after": "norm2",
    "attention.q_proj": "attention.attention.query",
    "attention.k_proj": "attention.attention.key",
    "attention.v_proj": "attention.attention.value",
    "attention.o_proj": "attention.output.dense",
    "mlp.fc1": "mlp.fc1",
    "mlp.fc2": "mlp.fc2",
}
SCALED = {"attention.o_proj": "layer_scale1", "mlp.fc2": "layer_scale2"}


def inflated(labels):
    """Every frame gets the picture's positions, so a still clip gives what the image model does."""
    image = load_file(hf_hub_download("facebook/dinov2-small", "model.safetensors"))
    config = transformers.VivitConfig(
        image_size=PATCHES * PATCH,
        num_frames=FRAMES,
        tubelet_size=[1, PATCH, PATCH],
        hidden_size=384,
        num_attention_heads=6,
        intermediate_size=1536,
        hidden_act="gelu",
        id2label=dict(enumerate(labels)),
    )
    first, table = image["embeddings.position_embeddings"].tensor_split([1], dim=1)
    table = functional.interpolate(table.mT.reshape(1, -1, 37, 37), PATCHES, mode="bicubic")
    projection = "embeddings.patch_embeddings.projection"
    same = "embeddings.cls_token", f"{projection}.bias", "layernorm.weight", "layernorm.bias"
    weights = {name: image[name] for name in same} | {
        f"{projection}.weight": image[f"{projection}.weight"][:, :, None],
        "embeddings.position_embeddings": torch.cat([first, *[table.flatten(2).mT] * FRAMES], 1),
    }
    for block in range(config.num_hidden_layers):
        for ours, theirs in LAYERS.items():
            scale = image.get(f"encoder.layer.{block}.{SCALED.get(ours)}.lambda1", 1)
            for kind in ("weight", "bias"):
                values = image[f"encoder.layer.{block}.{theirs}.{kind}"]
                weights[f"layers.{block}.{ours}.{kind}"] = (values.t() * scale).t()
    model = transformers.VivitForVideoClassification(config).eval()
    model.vivit.load_state_dict(weights)
    return model


def fit_head(features, answers, classes):
    """Fit a logistic regression, with the penalty that does best in five-fold cross-validation."""
    centre, spread = features.mean(dim=0), features.std(dim=0)
    features = (features - centre) / spread

    def fit(rows, penalty):
        head = torch.nn.Linear(features.shape[1], classes)
        optimiser = torch.optim.LBFGS(head.parameters(), max_iter=60, line_search_fn="strong_wolfe")

        def loss():
            optimiser.zero_grad()
            value = functional.cross_entropy(head(features[rows]), answers[rows])
            (value := value + penalty * head.weight.square().sum()).backward()
            return value.detach()

        optimiser.step(loss)
        return head.requires_grad_(False)

    def held_out_loss(penalty):
        folds = (torch.arange(len(answers)) % 5 == fold for fold in range(5))
        return sum(
            functional.cross_entropy(fit(~out, penalty)(features[out]), answers[out])
            for out in folds
        )

    head = fit(slice(None), min((0.01, 0.03, 0.1, 0.3, 1), key=held_out_loss))
    weight = head.weight / spread
    return {"weight": weight, "bias": head.bias - weight @ centre}


def build(train: Path, folder: Path) -> None:
    torch.manual_seed(0)
    clips = read_dataset(train).clips
    labels = sorted({clip.label for clip in clips})
    model, headless = inflated(labels), folder.with_name("headless")
    sides = {"size": {"shortest_edge": PATCHES * PATCH}, "crop_size": PATCHES * PATCH}
    colours = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
    for each in (headless, folder):
        transformers.VideoMAEImageProcessor(**sides, **colours).save_pretrained(each)
    model.save_pretrained(headless)
    loaded, features = ModelSettings(str(headless), device="cpu").load(), []
    for clip in clips:
        with Video(clip.video) as video, torch.no_grad():
            pixels = loaded.sample(video, span_of(video, clip.start or 0, clip.end)).pixels
            features.append(model.vivit(pixels).last_hidden_state[0, 0].clone())
    answers = torch.tensor([labels.index(clip.label) for clip in clips])
    model.classifier.load_state_dict(fit_head(torch.stack(features), answers, len(labels)))
    model.save_pretrained(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="labelled clips")
    parser.add_argument("test", help="others")
    parser.add_argument("--folder", type=Path, default=Path("build/stand-in"))
    parser.add_argument("--clips", default="200", help="to train the scorers on")
    options = parser.parse_args()
    if not ((model := options.folder / "model") / "model.safetensors").exists():
        build(options.train, model)

    recipes = {"paper": ["--recipe", "paper"], "ours": ["--oracle", "flow"]}
    for name, recipe in recipes.items():
        call = ["train", "tokens", str(options.train), "--model", str(model), *recipe]
        call += ["-o", str(options.folder / name), "--limit", options.clips, "--check-clips", "8"]
        if not (options.folder / name / "selector.json").exists() and (status := run(call)):
            raise SystemExit(status)
    scorers = "grad-cam", *(options.folder / name for name in recipes), "random", "tome", "rlt"
    call = ["evaluate", "tokens", options.test, "--model", str(model), "--keep", "0.5"]
    call += ["--timed", "1", "-o", str(options.folder / "results")]
    raise SystemExit(run([*call, *(f"--scorer={name}" for name in scorers)]))


if __name__ == "__main__":
    main()
