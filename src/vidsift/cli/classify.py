"""`vidsift classify`"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from vidsift.classification.labels import MAX_LABELS, TEMPLATE, TOP, read_labels
from vidsift.classification.views import parse_views
from vidsift.cli import options
from vidsift.cli.batch import INPUT_HELP, Batch, input_options, run_options
from vidsift.cli.help import MODEL, OUTPUT, PICK, Decorator, command, under
from vidsift.cli.terminal import print_table, printable
from vidsift.models import SIGLIP_BASE
from vidsift.times import parse_stretch
from vidsift.tokens.names import CLASSIFY_SCORERS, runtime_for

if TYPE_CHECKING:
    from vidsift.classification.model_settings import ModelSettings


def backbone_options_with(other_models: str) -> Decorator:
    return under(
        MODEL,
        click.option(
            "--model",
            default=SIGLIP_BASE,
            metavar="NAME",
            help=f"A hub id or a folder: SigLIP, VideoMAE, ViViT or Video Swin{other_models}.",
        ),
        click.option("--labels", metavar="FILE|a,b,c", help="A file holds one label a line."),
        click.option(
            "--template", default=TEMPLATE, metavar="TEXT", help="Around each label, for SigLIP."
        ),
        click.option(
            "--frames", type=int, metavar="N", help="Frames a view.  [default: the model's]"
        ),
    )


backbone_options = backbone_options_with("")
views_option = under(
    MODEL, click.option("--views", default="1x1", metavar="TxC", help="Stretches in time by crops.")
)
block_option = under(
    PICK,
    click.option(
        "--block",
        type=int,
        metavar="N",
        help="Drop tokens before this block.  [default: the scorer's, or 0]",
    ),
)
budget_options = options.together(options.keep(0.5), options.scorer(CLASSIFY_SCORERS), block_option)
confidence_option = under(
    PICK,
    click.option(
        "--confidence",
        metavar="NAME",
        help="The ONNX or transformers classifier that tells easy clips.  [default: a small pass]",
    ),
)
adaptive_options = under(
    PICK,
    click.option("--adaptive", is_flag=True, help="Give easy clips a smaller share."),
    click.option("--calibration", metavar="DIR", help="What `vidsift train adaptive` wrote."),
    confidence_option,
)


def take_model_settings(asked: dict[str, Any], runtime: str) -> ModelSettings:
    from vidsift.classification.model_settings import ModelSettings

    labels, views = asked.pop("labels"), parse_views(asked.pop("views", "1x1"))
    given = options.take(asked, "model", "template", "frames", "seed", "device")
    return ModelSettings(
        labels=None if labels is None else read_labels(labels),
        views=views,
        runtime=runtime,
        **given,
    )


@command(
    "classify clip.mp4 --labels cooking,sport,news",
    "classify videos/ --labels labels.txt -o results",
    epilog=INPUT_HELP,
)
@input_options
@backbone_options
@views_option
@budget_options
@adaptive_options
@under(
    OUTPUT,
    click.option(
        "--top",
        type=click.IntRange(1, MAX_LABELS),
        default=TOP,
        metavar="N",
        help="Labels to return.",
    ),
)
@options.show
@options.stretch
@options.strict
@run_options()
def classify(
    start: str | None, end: str | None, top: int, show: bool, strict: bool, **asked: Any
) -> int:
    """Classify videos on a fraction of their tokens."""
    batch, stretch = Batch.take(asked), parse_stretch(start, end)
    asked["runtime"] = batch.runtime(runtime_for([asked["scorer"]], asked["runtime"]))
    if show:
        batch.need_folder("--show")

    from vidsift.classification.classifier import Classifier
    from vidsift.corpus.tasks.classify import ClassifyTask

    return batch.run(
        ClassifyTask(Classifier(**asked), batch.folder, *stretch, top, show, strict), _print
    )


def _print(record: dict[str, Any]) -> None:
    click.echo(
        f"{printable(record['source'])} ({record['tokens_kept']} of {record['tokens']} tokens)"
    )
    rows = [[f"{each['score']:.3f}", each["label"]] for each in record["labels"]]
    if record.get("picture", "").endswith(".png"):
        rows.append(["shown", record["picture"]])
    print_table(rows, right=(0,), indent=2)
