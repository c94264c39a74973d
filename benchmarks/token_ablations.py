"""Repeat tables 1, 3 and 4 of LITE's supplement on SigLIP 2, at a size that suits a laptop.

Everything is cached or resumes, so it can be stopped and run again.
"""

import argparse
from pathlib import Path

from vidsift.cli.main import run

VARIANTS = {
    "mlp": [],
    "edges": ["--clean", "edges"],
    "peaks": ["--clean", "peaks"],
    "sharpen": ["--clean", "sharpen"],
    "global": ["--network", "global"],
    "mlp5": ["--network", "mlp5"],
    "transformer": ["--network", "transformer"],
    "transformer3": ["--network", "transformer3"],
    "block2": ["--block", "2"],
    "block5": ["--block", "5"],
    "block8": ["--block", "8"],
    "grad-cam": ["--oracle", "grad-cam"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="captioned or labelled clips")
    parser.add_argument("test", help="labelled clips")
    parser.add_argument("labels")
    parser.add_argument("--folder", type=Path, default=Path("build/ablations"))
    parser.add_argument("--clips", default="50", help="to train on")
    parser.add_argument("--frames", default="2")
    options = parser.parse_args()

    shared = ["--frames", options.frames, "--limit", options.clips, "--max-captions", "6"]
    shared += ["--oracle", "grad-norm", "--epochs", "5", "--check-clips", "1"]
    folders = [options.folder / name for name in VARIANTS]
    for folder, changes in zip(folders, VARIANTS.values(), strict=True):
        call = ["train", "tokens", options.train, "-o", str(folder), *shared, *changes]
        if not (folder / "selector.json").exists() and (status := run(call)):
            raise SystemExit(status)
    call = ["evaluate", "tokens", options.test, "--labels", options.labels, "--keep", "0.5"]
    call += ["--runtime", "torch"]
    call += ["--frames", options.frames, "--timed", "1", "-o", str(options.folder / "results")]
    raise SystemExit(run([*call, *(f"--scorer={name}" for name in ("random", *folders))]))


if __name__ == "__main__":
    main()
