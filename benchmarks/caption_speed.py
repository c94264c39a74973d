"""Time the default captioner after loading, beside transformers with the processor's defaults."""

import argparse
import statistics
import time

import transformers

import vidsift


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("--repeats", type=int, default=3, help="of vidsift")
    parser.add_argument("--runtime", default="auto")
    options = parser.parse_args()

    captioner = vidsift.Captioner(runtime=options.runtime)
    (frame,) = captioner.caption(options.video, 1).frames
    ours = {}
    for k in (1, 2):
        timings = [captioner.caption(options.video, k).timings for _ in range(options.repeats)]
        select, caption = (
            statistics.median(t[stage] for t in timings) for stage in ("select", "caption")
        )
        ours[k] = caption
        print(
            f"k = {k}: select {select:.2f} s, caption {caption:.2f} s, {caption / k:.2f} s a frame"
        )

    model = transformers.AutoModelForImageTextToText.from_pretrained(
        captioner.name, dtype="float32"
    )
    processor = transformers.AutoProcessor.from_pretrained(captioner.name)
    content = [
        {"type": "image", "image": frame.image},
        {"type": "text", "text": captioner.preset.prompt},
    ]
    began = time.perf_counter()
    inputs = processor.apply_chat_template(
        [{"role": "user", "content": content}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    )
    model.generate(
        **inputs, do_sample=False, max_new_tokens=captioner.preset.max_tokens, use_cache=True
    )
    theirs = time.perf_counter() - began
    print(
        f"The processor's defaults at k = 1: {theirs:.1f} s, {theirs / ours[1]:.1f} times as long"
    )


if __name__ == "__main__":
    main()
