"""How far each way of saving moves the default captioner from what it would say with every token.

It prints the KL divergence a token, along the whole model's own caption. That is far steadier
than CIDEr, and needs no human captions, so it suits decisions on a few clips.
"""

import argparse

import numpy as np

import vidsift
from vidsift.captions.answer import Question
from vidsift.captions.pruning import Pruning
from vidsift.evaluation.intervals import Bootstrap
from vidsift.models.onnx.smolvlm import OnnxSmolVlm
from vidsift.tokens.arrays import softmax


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--scorer", default="v1,lite,random,fill,lite+fill,resize+fill")
    parser.add_argument("--keep", type=float, default=0.5)
    parser.add_argument("-k", type=int, default=2)
    parser.add_argument("--sets", type=int, default=1, help="of k frames from each video")
    options = parser.parse_args()
    captioner, names = vidsift.Captioner(runtime="onnx"), options.scorer.split(",")
    model, found = OnnxSmolVlm(captioner.model.folder), []

    def prompt(images, pruning):
        (ids, positions, values), _ = captioner.model.prompt(
            Question(images, pruning), captioner.preset
        )
        return model.embed_prompt(ids, values, positions[0])

    for video in options.videos:
        frames = vidsift.select(video, options.k * options.sets).images
        for first in range(0, len(frames), options.k):
            whole = prompt(images := frames[first : first + options.k], Pruning())
            ((caption, _),) = model.language.generate([whole], 16)
            pruned = (prompt(images, Pruning(options.keep, name)) for name in names)
            right, *others = (
                softmax(model.language.logits(each, caption)).clip(1e-30)
                for each in (whole, *pruned)
            )
            found.append([(right * np.log(right / each)).sum(axis=1).mean() for each in others])
    bootstrap = Bootstrap(list(map(str, range(len(found)))))
    print(f"{len(found)} sets of {options.k} frames, keep {options.keep}")
    for name, divergences in zip(names, np.transpose(found), strict=True):
        print(f"{name}: {bootstrap.mean(divergences).text('.3f')}")


if __name__ == "__main__":
    main()
