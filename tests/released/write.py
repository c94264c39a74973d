"""Write the fixtures of a release. Run it once, with that release's source first on the path:

    git worktree add ../release 07a00cb
    PYTHONPATH=../release/src:tests python -m released.write tests/released/0.1.0

Never write a release's fixtures again with later code, as they would then prove nothing.
"""

import io
import json
import os
import shlex
import shutil
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

import numpy as np
import stamped
import timm
import torch
import transformers
from chat import chat_server
from file_server import file_server
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

from released.record import flags, json_fields, public_names, set_file_times
from vidsift.cli.main import run

# No such hosts exist. A server on loopback answers for them as a proxy, whatever its port.
SERVED = "--endpoint http://captions.invalid/v1 --model some-model"
SIGNED = "http://videos.invalid/a.mp4?id=7&token=made-up-secret"
SIGLIP = "--model siglip --frames 2"
TRAINED = "--scorer train-tokens --adaptive --calibration train-adaptive"
COMMANDS = {  # Each is run with `--json`, and with its name as the output folder.
    "train-frames": "train frames clips.jsonl --teacher siglip --encoder encoder --candidates 4",
    "train-tokens": f"train tokens clips.jsonl {SIGLIP} --epochs 1",
    "train-adaptive": f"train adaptive clips.jsonl {SIGLIP} --scorer train-tokens",
    "select": "select in segments.csv -k 2 --format csv",
    "select-trained": "select in/0.mp4 -k 1 --sheet --selector train-frames",
    "select-url": f"select {SIGNED} -k 1 --format csv",
    "caption": f"caption in/0.mp4 in/1.mp4 {SERVED}",
    "caption-windows": f"caption in/0.mp4 --every 2s -k 1 {SERVED}",
    "classify": f"classify in/0.mp4 {SIGLIP} --labels red,blue {TRAINED}",
    "evaluate-frames": "evaluate frames clips.jsonl --teacher siglip -k 1 --grid 4",
    "evaluate-captions": f"evaluate captions clips.jsonl -k 1 --no-oracle --examples 1 {SERVED}",
    "evaluate-tokens": f"evaluate tokens clips.jsonl {SIGLIP} --keep 0.5 --scorer random --timed 1",
}
WITHOUT_FOLDER = {"data-check": "data check segments.csv", "models": "models"}
WORDS = "<pad>", "<unk>", "a", "red", "green", "blue", "wall"


def write_inputs():
    generator = np.random.default_rng(0)
    Path("in/sub").mkdir(parents=True)
    rows = []
    for number, name in enumerate(["0", "1", "2", "3", "sub/0"]):
        colours = generator.integers(256, size=(4, 3, 4, 3), dtype=np.uint8)
        shots = [Image.fromarray(each).resize((64, 48), 0) for each in colours]
        stamped.write(f"in/{name}.mp4", numbers=range(40), picture=lambda n, s=shots: s[n // 10])
        rows.append({"video": f"in/{name}.mp4", "captions": [f"a {WORDS[2 + number]} wall"]})
    Path("in/broken.mp4").write_text("not a video")
    Path("clips.jsonl").write_text("\n".join(map(json.dumps, [*rows, {"video": "gone.mp4"}])))
    Path("segments.csv").write_text("video,start,end\nin/1.mp4,1,3\ngone.mp4,,\nin/1.mp4,3,1\n")


def write_models():
    torch.manual_seed(0)
    tower = {"hidden_size": 8, "intermediate_size": 8}
    tower |= {"num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.SiglipConfig(
        text_config=tower | {"vocab_size": len(WORDS), "bos_token_id": None, "eos_token_id": None},
        vision_config=tower | {"image_size": 32, "patch_size": 8},
    )
    transformers.SiglipModel(config).save_pretrained("siglip")
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
    images = transformers.SiglipImageProcessor(size={"height": 32, "width": 32})
    transformers.SiglipProcessor(images, tokenizer).save_pretrained("siglip")

    shape = {"embed_dim": 8, "depth": 1, "num_heads": 1, "img_size": 160, "patch_size": 8}
    encoder = timm.create_model("test_vit", num_classes=2, **shape)
    timm.models._hub.save_for_hf(
        encoder, Path("encoder"), model_args=shape, safe_serialization=True
    )


def run_command(arguments):
    set_file_times(Path())
    with redirect_stdout(io.StringIO()) as printed:
        status = run([*arguments, "--json"])
    records = [json.loads(line) for line in printed.getvalue().splitlines()]
    assert records, f"{arguments} printed nothing"
    return {"arguments": arguments, "status": status, "fields": sorted(json_fields(records))}


def write_project():
    write_inputs()
    write_models()
    os.environ.pop("no_proxy", None)
    os.environ["VIDSIFT_CACHE"] = "cache"
    commands = {}
    with chat_server() as chat, file_server(Path("in/0.mp4").read_bytes()) as files:
        for name, command in COMMANDS.items():
            os.environ["http_proxy"] = files.url if SIGNED in command else chat.url
            commands[name] = run_command([*shlex.split(command), "-o", name])
    for name in ("select", "select-url"):
        assert run(["report", name]) == 0
    return commands | {name: run_command(each.split()) for name, each in WITHOUT_FOLDER.items()}


def main(target):
    with tempfile.TemporaryDirectory() as project:
        with chdir(project):
            commands = write_project()
        shutil.copytree(project, target / "project")
    interface = {"commands": commands, "flags": flags(), "names": public_names()}
    for name, content in interface.items():
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        (target / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
