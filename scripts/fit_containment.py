"""Fit the model that tells whether one frame shows all that another held, and write its weights.

Usage: python scripts/fit_containment.py --made FOLDER [--read VIDEO...] [--labelled VIDEO...]

`--made` is a folder from make_pages.py, of which every fifth video is held out. `--read` are screen
recordings, which are labelled by reading every second (the words extra). A `--labelled` video has
a truth.json beside it, as benchmarks/scenes.py takes it. `--footage` shows no pages.
The videos of `--test-read` and `--test-labelled` are only judged. The model's card has the command
that made the shipped weights.
"""

import argparse
import json
import pickle
import random
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import save_file

from vidsift.evaluation.intervals import Bootstrap
from vidsift.scenes.appearance import shipped_encoder
from vidsift.scenes.containment import WEIGHTS, spot_logits
from vidsift.scenes.looks import Looks
from vidsift.scenes.measures import NAMES, measure
from vidsift.scenes.motion import Motion
from vidsift.scenes.pool import Candidate
from vidsift.scenes.thumbnail import share, size_for
from vidsift.video.reader import Video

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

HIDDEN, ROUNDS, EPOCHS_A_ROUND, BATCH = (48, 24), 12, 4, 256
MOST_SPOTS = 160  # of a pair with a loss, as one with more is easy anyway
SUSPECTS = 6  # spots of a pair that one round learns from
SLIGHT_SHARE = 0.015  # of the cells
NEVER_AT_REST = {"presenter", "camera", "inset", "film", "visitors", "ticker", "flash"}
NEVER_AT_REST |= {"grain", "pan"}
UNLESS_MUCH_CHANGED = "no, unless much has changed"
# Is held content of the first frame missing from the second? None where that is not known.
Label = Callable[[int, int], bool | str | None]


class Pair(NamedTuple):
    spots: np.ndarray
    is_lost: bool


def pairs_of(path: Path, times: list[float], label: Label, lasts: float = 0) -> Iterator[Pair]:
    """Measure pairs as `-k auto` sees the video, and with the fewer looks of a given k.

    With `lasts`, each frame stays for so many seconds, as on a screen where all rests in between.
    """
    chance = random.Random(path.name)
    with Video(path) as video, closing(Looks(shipped_encoder(), size_for(video.size[0]))) as looks:
        seen = video.map(times, lambda picture: (picture.time, looks.examine(picture)))
        shown_at = np.searchsorted([time for time, _ in seen], np.add(times, 1e-3)) - 1
        plans = [list(range(len(times)))]
        for stride, follow_share in () if lasts else ((3, 0), (5, 0.4)):
            few = range(chance.randrange(stride), len(times) - 1, stride)
            plans.append(sorted([*few, *(n + 1 for n in few if chance.random() < follow_share)]))
        for plan in plans:
            plan = list({shown_at[n]: n for n in plan}.values())
            candidates = [
                Candidate(t, t + lasts, each) for t, each in (seen[shown_at[n]] for n in plan)
            ]
            motion = Motion(candidates, looks, (np.diff(plan) == 1).tolist())
            if chance.random() < 0.4:  # as if the video were idle for most of its time
                busy_share = np.float32(chance.choice([0.03, 0.1, 0.3]))
                motion.motion_rate = busy_share * motion.motion_rate
                motion.change_rate = busy_share * motion.change_rate
            wanted = [(n, n + 1) for n in range(len(plan))]
            wanted += [(n, n + chance.randint(2, 8)) for n in range(0, len(plan), 2)]
            for pair in (each for each in wanted if each[1] < len(plan)):
                for first, second in pair, pair[::-1]:
                    yield from measured(motion, first, second, label(plan[first], plan[second]))


def measured(motion: Motion, first: int, second: int, answer: bool | str | None) -> Iterator[Pair]:
    if answer is None or not (change := motion.change(first, second)).is_same_view:
        return
    if answer != UNLESS_MUCH_CHANGED or share(change.changed) <= SLIGHT_SHARE:
        spots, is_lost = measure(motion, first, second)[0], answer is True
        stride = 1 + len(spots) // MOST_SPOTS if is_lost else 1
        yield Pair(spots[::stride].astype(np.float16), is_lost)


def made(path: Path, lasts: float = 0) -> Iterator[Pair]:
    frames = json.loads(path.with_suffix(".json").read_text())["frames"]

    def label(first: int, second: int) -> bool | None:
        if set(frames[first]["seen"]) - set(frames[second]["there"]):
            return True
        return None if set(frames[first]["there"]) - set(frames[second]["there"]) else False

    return pairs_of(path, [n / 10 for n in range(len(frames))], label, lasts)


def made_slow(path: Path) -> Iterator[Pair]:
    """The same video as if its pointer rested at each place, and its clock showed each second."""
    about = json.loads(path.with_suffix(".json").read_text())
    return made(path, lasts=1) if NEVER_AT_REST.isdisjoint(about["disturbances"]) else iter(())


def read(path: Path) -> Iterator[Pair]:
    from readings import readings

    seconds = [
        set(re.findall(r"\w{3,}", " ".join(line.text for line in lines if line.confidence > 0.9)))
        for lines in readings(path)
    ]

    def label(first: int, second: int) -> bool | str | None:
        neighbours = [*seconds[max(0, first - 1) : first], *seconds[first + 1 : first + 2]]
        held = max((seconds[first] & each for each in neighbours), key=len)
        if not (lost := held - seconds[second]):
            return UNLESS_MUCH_CHANGED  # Reading does not see pictures.
        return True if len(lost) >= 3 else None  # One or two may be misreadings.

    return pairs_of(path, list(range(len(seconds))), label)


def labelled(path: Path) -> Iterator[Pair]:
    scenes = json.loads(path.with_name("truth.json").read_text())[path.name]["scenes"]
    looks = sorted(
        {
            (min(start + offset, end - 0.5), number)
            for number, spans in enumerate(scenes)
            for start, end in spans
            for offset in (0.5, 1.5, 2.5, end)
        }
    )
    return pairs_of(path, [time for time, _ in looks], lambda a, b: looks[a][1] != looks[b][1])


def footage(path: Path) -> Iterator[Pair]:
    """Whatever changes within one of its views is no held content."""
    with Video(path) as video:
        times = np.arange(0, video.duration, 0.6).tolist()
    return pairs_of(path, times, lambda *_: False)


def fit(pairs: list[Pair], loss_weight: float) -> dict[str, np.ndarray]:
    """A pair has lost content if any of its spots has, so the highest logit is the pair's.

    Each round finds every pair's most suspect spots, and then learns from those.
    """
    import torch

    torch.manual_seed(0)
    pairs = [pair for pair in pairs if len(pair.spots)]
    spots = torch.from_numpy(np.concatenate([pair.spots for pair in pairs]))
    answers = torch.tensor([float(pair.is_lost) for pair in pairs])
    ends = np.cumsum([0, *(len(pair.spots) for pair in pairs)])
    mean, deviation = spots[::7].float().mean(0), spots[::7].float().std(0) + 0.1
    layers = [torch.nn.Linear(*sizes) for sizes in pairwise((len(NAMES), *HIDDEN, 1))]
    network = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], torch.nn.ReLU(), layers[2])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    steps = ROUNDS * EPOCHS_A_ROUND * -(-len(pairs) // BATCH)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    # A clock or a logo may stand further from the side than it does in any made-up video.
    jitter = torch.tensor([0.6 if name == "from_side" else 0.2 for name in NAMES])
    for number in range(ROUNDS):
        with torch.no_grad():
            parts = [network((part.float() - mean) / deviation) for part in spots.split(4096)]
        # The noise lets a spot be tried that the network does not suspect yet.
        doubt = (torch.cat(parts)[:, 0] + torch.randn(len(spots))).numpy()
        places = [a + np.resize(np.argsort(-doubt[a:b]), SUSPECTS) for a, b in pairwise(ends)]
        suspects = (spots[torch.from_numpy(np.array(places))].float() - mean) / deviation
        softness = max(0.25, 2 - 4 * number / ROUNDS)  # At first, many spots share the blame.
        for _ in range(EPOCHS_A_ROUND):
            for batch in torch.randperm(len(pairs)).split(BATCH):
                noise = jitter * torch.randn(len(batch), 1, len(NAMES))
                logits = network(suspects[batch] + noise)[..., 0]
                logit = (logits * (logits.detach() / softness).softmax(1)).sum(1)
                loss = torch.nn.functional.binary_cross_entropy_with_logits(
                    logit, answers[batch], pos_weight=torch.tensor(loss_weight)
                )
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                rates.step()
    with torch.no_grad():
        layers[0].weight /= deviation
        layers[0].bias -= layers[0].weight @ mean
    return {
        f"{number}.{name}": np.ascontiguousarray(tensor.detach().numpy().T)
        if name == "weight"
        else tensor.detach().numpy()
        for number, layer in enumerate(layers)
        for name, tensor in layer.named_parameters()
    }


def report(name: str, videos: dict[Path, list[Pair]], score: Callable, threshold: float) -> None:
    counts = []
    for pairs in videos.values():
        says = np.array([score(pair) > threshold for pair in pairs], bool)
        is_lost = np.array([pair.is_lost for pair in pairs], bool)
        counts.append([sum(is_lost & ~says), sum(is_lost), sum(says & ~is_lost), sum(~is_lost)])
    missed, lost, alarms, shown = np.array(counts).T
    bootstrap = Bootstrap([str(path) for path in videos])
    print(
        f"| {name} | {len(videos)} | {bootstrap.ratio(missed, lost).text('.1%')} of {lost.sum()}"
        f" | {bootstrap.ratio(alarms, shown).text('.1%')} of {shown.sum()} |"
    )


def by_network(pair: Pair) -> float:
    return spot_logits(pair.spots.astype("f")).max(initial=-np.inf)


def by_counting(pair: Pair) -> float:
    """The baseline: the most held edges that one line has lost."""
    return pair.spots[:, NAMES.index("lost_edges_in_line")].max(initial=0)


def best_count(pairs: list[Pair]) -> float:
    scores = np.array([by_counting(pair) for pair in pairs])
    is_lost = np.array([pair.is_lost for pair in pairs])
    return min(np.linspace(0, 4, 81), key=lambda limit: np.sum((scores > limit) != is_lost))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--made", type=Path, required=True)
    for name in "read", "labelled", "footage", "test-read", "test-labelled":
        parser.add_argument(f"--{name}", type=Path, nargs="+", default=[])
    parser.add_argument("--cache", type=Path, default=Path("build/containment"), help="for pairs")
    parser.add_argument("--loss-weight", type=float, default=2.0, help="of a miss to a false alarm")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)

    def pairs(paths: list[Path], *sources: Callable) -> dict[Path, list[Pair]]:
        found: dict[Path, list[Pair]] = {path: [] for path in paths}
        for path, source in product(paths, sources):
            if not (stored := options.cache / f"{path.name}.{source.__name__}").exists():
                stored.write_bytes(pickle.dumps(list(source(path))))
            found[path] += pickle.loads(stored.read_bytes())
        return found

    labels = sorted(options.made.glob("*.json"), key=lambda path: int(path.stem))
    videos = [path.with_suffix(".mp4") for path in labels]
    fitted = {
        "Made-up, fitted": pairs([v for v in videos if v not in videos[::5]], made, made_slow),
        "Read, fitted": pairs(options.read, read),
        "Labelled, fitted": pairs(options.labelled, labelled) | pairs(options.footage, footage),
    }
    unseen = {
        "Made-up, unseen": pairs(videos[::5], made, made_slow),
        "Read, unseen": pairs(options.test_read, read),
        "Labelled, unseen": pairs(options.test_labelled, labelled),
    }
    examples = [pair for group in fitted.values() for each in group.values() for pair in each]
    save_file(fit(examples, options.loss_weight), WEIGHTS)
    print("| Pairs | Videos | Losses missed | False alarms |\n|---|---|---|---|")
    limit = best_count(examples)
    for name, group in (fitted | unseen).items():
        if group:
            report(name, group, by_network, 0)
        if group and name in unseen:
            report(f"{name}, by counting edges", group, by_counting, limit)


if __name__ == "__main__":
    main()
