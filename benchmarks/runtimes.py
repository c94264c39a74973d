"""Give the same work to ONNX Runtime in 8 bits, and to transformers and OpenVINO in float32.

Prints each one's time after loading, and how far the 8-bit results lie from transformers'.
OpenVINO runs the three encoders, if it can be imported. VIDSIFT_THREADS sets the threads of all.
"""

import argparse
import json
import statistics
import time
from collections import defaultdict
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import transformers

import vidsift
from vidsift.models import SIGLIP_BASE, SMOLVLM_SMALL
from vidsift.models.hub import fetch_transformers_model
from vidsift.models.onnx.siglip import OnnxSiglip
from vidsift.models.onnx.smolvlm import OnnxSmolVlm
from vidsift.system import core_count

QUESTION = "What is happening? Answer in one short sentence of under ten words."
MAX_TOKENS, BATCH = 30, 4
OURS, TORCH, OPENVINO = "ONNX Runtime", "transformers", "OpenVINO"

timings = defaultdict(list)


def timed(work, runtime, call, *arguments, count=1, **named):
    wall, cpu = time.perf_counter(), time.process_time()
    result = call(*arguments, **named)
    spent = time.perf_counter() - wall, time.process_time() - cpu
    timings[work, runtime].append([seconds / count for seconds in spent])
    return result


class Method(torch.nn.Module):
    """OpenVINO converts a module that returns a tensor."""

    def __init__(self, model, call):
        super().__init__()
        self.model, self.call = model, call

    def forward(self, inputs):
        return self.call(inputs)


def on_openvino(model, call, example):
    if not find_spec("openvino"):
        return None
    import openvino

    traced = torch.jit.trace(Method(model, call), example, check_trace=False)
    converted = openvino.convert_model(traced, example_input=example, input=list(example.shape))
    settings = {"INFERENCE_NUM_THREADS": core_count(), "INFERENCE_PRECISION_HINT": "f32"}
    return openvino.compile_model(converted, "CPU", settings)


def compare(work, model, theirs, ours, batches):
    """`batches` has the input of transformers, and ours, for each call. Runtimes take turns."""
    third, cosines = on_openvino(model, theirs, batches[0][0]), []
    ours(batches[0][1])
    for tensor, own in batches:
        exact = timed(work, TORCH, theirs, tensor, count=len(tensor))
        found = torch.tensor(timed(work, OURS, ours, own, count=len(tensor)))
        cosines += torch.cosine_similarity(exact, found, dim=-1).flatten().tolist()
        if third and tensor.shape == batches[0][0].shape:
            timed(work, OPENVINO, third, tensor.numpy(), count=len(tensor))
    print(f"{work}: cosine {statistics.mean(cosines):.4f}, at worst {min(cosines):.4f}")


def in_batches(items):
    return [items[first : first + BATCH] for first in range(0, len(items), BATCH)]


def siglip(images, texts):
    folder = fetch_transformers_model(SIGLIP_BASE)
    ours, model = OnnxSiglip(folder), transformers.AutoModel.from_pretrained(folder)
    processor = transformers.AutoProcessor.from_pretrained(folder)
    padding = {"padding": "max_length", "max_length": 64, "truncation": True}
    frames = [
        (processor(images=batch, return_tensors="pt").pixel_values, list(map(ours.prepare, batch)))
        for batch in in_batches(images)
    ]
    words = [
        (processor.tokenizer(batch, return_tensors="pt", **padding).input_ids, batch)
        for batch in in_batches(texts)
    ]
    vision, text = model.vision_model, model.text_model
    compare("SigLIP, a frame", vision, lambda x: vision(x).pooler_output, ours.embed_pixels, frames)
    compare("SigLIP, a text", text, lambda x: text(x).pooler_output, ours.embed_texts, words)


def smolvlm(images):
    folder = fetch_transformers_model(SMOLVLM_SMALL)
    ours, processor = OnnxSmolVlm(folder), transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder, dtype="float32")
    ours.load()
    exact, found = [], []

    def their_tower(pixels):
        exact.append(model.model.connector(model.model.vision_model(pixels).last_hidden_state))
        return exact[-1]

    def our_tower(pixels):
        found.append(ours.see(ours.embed_groups(pixels[None])[0]))
        return found[-1][None]

    untiled = {"do_image_splitting": False, "return_tensors": "pt"}
    frames = [
        (processor.image_processor([image], **untiled).pixel_values[0], ours.prepare(image))
        for image in images
    ]
    compare("SmolVLM's tower, a frame", model, their_tower, our_tower, frames)
    write(model, ours, exact[-len(images) :], found[-len(images) :])


def write(model, ours, exact, found):
    """Both write as many tokens as transformers' caption has. The divergence is along that one."""
    ids, language = ours.prompt_ids([""], QUESTION), ours.language
    prompts, divergences, same = [ours.embed_prompt(ids, seen) for seen in found], [], 0
    options = {"do_sample": False, "use_cache": True, "max_new_tokens": MAX_TOKENS}
    options |= {"output_logits": True, "return_dict_in_generate": True}
    work = "SmolVLM's language model, a caption"
    for seen, prompt in zip(exact, prompts, strict=True):
        values = model.get_input_embeddings()(torch.tensor(ids))
        values[ids == ours.image_token] = seen[0]
        theirs = timed(work, TORCH, model.generate, inputs_embeds=values[None], **options)
        answer = theirs.sequences[0].tolist()
        ends, language.end_ids = language.end_ids, frozenset()
        same += timed(work, OURS, language.generate, [prompt], len(answer))[0].ids == answer
        language.end_ids = ends
        right = torch.cat(theirs.logits).log_softmax(dim=-1)
        near = torch.tensor(language.logits(prompt, answer)).log_softmax(dim=-1)
        divergences.append((right.exp() * (right - near)).sum(dim=-1).mean().item())
    for batch in in_batches(prompts):
        together = f"{work}, {BATCH} at once"
        timed(together, OURS, language.generate, batch, MAX_TOKENS, count=len(batch))
    print(f"Captions: KL {statistics.mean(divergences):.4f} a token", end=", ")
    print(f"at worst {max(divergences):.4f}; {same} of {len(prompts)} are the same")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="JSON lines with a video and its captions")
    parser.add_argument("--frames", type=int, default=16, help="clips for SigLIP")
    parser.add_argument("--captions", type=int, default=8, help="clips for SmolVLM")
    options = parser.parse_args()
    torch.set_num_threads(core_count())
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()

    with options.clips.open() as lines:
        rows = list(map(json.loads, islice(lines, max(options.frames, options.captions))))
    videos = (options.clips.parent / row["video"] for row in rows)
    images = [vidsift.select(video, 1, selector="uniform").frames[0].image for video in videos]
    if options.frames:
        siglip(images[: options.frames], [row["captions"][0] for row in rows[: options.frames]])
    if options.captions:
        smolvlm(images[: options.captions])
    print(f"\nMedians on {core_count()} threads\n\n| Work | Runtime | ms | CPU ms |")
    print("|---|---|---|---|")
    for (work, runtime), spent in timings.items():
        wall, cpu = 1000 * np.median(spent, axis=0)
        print(f"| {work} | {runtime} | {wall:.0f} | {cpu:.0f} |")


if __name__ == "__main__":
    main()
