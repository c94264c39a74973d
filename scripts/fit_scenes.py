"""Fit what the walk needs to know of the shipped encoder, and write it into its manifest.

Run it again after `vidsift train frames` has replaced the shipped encoder:

    python scripts/fit_scenes.py --shots KINETICS_CLIPS --labelled FOLDER...

`--shots` holds short clips of real footage that are each, as a rule, one shot. A labelled folder
has a truth.json as benchmarks/make_scenes.py writes it. Videos with a `background` are used.
"""

import argparse
import json
from itertools import combinations
from pathlib import Path

import numpy as np

from vidsift.models import SHIPPED
from vidsift.models.selector_folder import MANIFEST
from vidsift.scenes.appearance import Calibration, colours_of, shipped_encoder
from vidsift.video.reader import Video
from vidsift.video.span import Span

FRAMES_A_SHOT, FRAMES_A_ROOM = 4, 150
KEPT_WHOLE, RECOGNISED = 0.7, 0.5  # shares of the pairs from one clip; some clips hold a cut


def seen_in(path: Path, count: int) -> list[tuple[float, np.ndarray, np.ndarray]]:
    """Return the time, the embedding and the colours of evenly spaced frames."""
    encoder = shipped_encoder()
    with Video(path) as video:
        times = [slot.centre for slot in Span(0, video.duration).cut(count)]
        return video.map(
            times, lambda p: (p.time, encoder.embed(p), colours_of(encoder.preprocessing.crop(p)))
        )


def best_split(near: np.ndarray, far: np.ndarray) -> float:
    """Return the middle of the thresholds that err least, weighing both kinds of error alike."""
    thresholds = np.linspace(0, 1, 201)
    errors = (near[:, None] >= thresholds).mean(axis=0) + (far[:, None] < thresholds).mean(axis=0)
    return float(np.median(thresholds[errors <= errors.min() + 0.02]))


def room_distances(folders: list[Path], calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances among empty frames, and those between empty and visited ones."""
    near, far = [], []
    for folder in folders:
        for name, truth in json.loads((folder / "truth.json").read_text()).items():
            if not truth.get("background"):
                continue
            visits = [span for scene in truth["scenes"] for span in scene]
            seen = seen_in(folder / name, FRAMES_A_ROOM)
            looks = np.array([calibration.appearance(*each[1:]) for each in seen])
            is_visited = np.array([any(a <= each[0] < b for a, b in visits) for each in seen])
            empty = looks[~is_visited]
            near.append(1 - (empty @ empty.T).mean(axis=1))
            far.append(1 - (looks[is_visited] @ empty.T).mean(axis=1))
    return np.concatenate(near), np.concatenate(far)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", type=Path, required=True)
    parser.add_argument("--labelled", type=Path, nargs="+", required=True)
    options = parser.parse_args()
    shots = [seen_in(path, FRAMES_A_SHOT) for path in sorted(options.shots.rglob("*.mp4"))]
    centre = np.mean([embedding for shot in shots for _, embedding, _ in shot], axis=0)
    centred = Calibration(centre, cut=1, entrance=1, comeback=1)
    looks = [[centred.appearance(*each[1:]) for each in shot] for shot in shots]
    within = np.array([1 - a @ b for shot in looks for a, b in combinations(shot, 2)])
    across = np.array([1 - a[0] @ b[-1] for a, b in combinations(looks, 2)])
    empty, visited = room_distances(options.labelled, centred)
    fitted = {
        "cut": round(float(np.quantile(within, KEPT_WHOLE)), 3),
        "comeback": round(float(np.quantile(within, RECOGNISED)), 3),
        "entrance": round(best_split(empty, visited), 3),
    }
    print(f"{len(shots)} shots and {len(empty) + len(visited)} frames of rooms: {fitted}")
    print(f"pairs of different shots within the cut: {(across < fitted['cut']).mean():.2%}")
    print(f"empty frames past the entrance: {(empty >= fitted['entrance']).mean():.1%}")
    print(f"visited frames within it: {(visited < fitted['entrance']).mean():.1%}")
    manifest = json.loads((SHIPPED / MANIFEST).read_bytes())
    manifest["scenes"] = fitted | {"centre": " ".join(f"{value:.3g}" for value in centre)}
    (SHIPPED / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")


if __name__ == "__main__":
    main()
