"""Compare two sets of captions of the same clips by their CIDEr, with paired intervals.

Each set is a file of what `vidsift caption --json` printed. Clips that one lacks are left out.
"""

import argparse
import json
from pathlib import Path

from vidsift.datasets.reader import read_dataset
from vidsift.evaluation.captions.metrics import WITHOUT_JAVA, open_metrics, regroup, tokenised
from vidsift.evaluation.intervals import Bootstrap


def captions_in(path: Path) -> dict[str, str]:
    records = map(json.loads, path.read_text().splitlines())
    return {Path(each["source"]).name: each["caption"] for each in records if "caption" in each}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", help="the clips, with their human captions")
    parser.add_argument("baseline", type=Path)
    parser.add_argument("other", type=Path)
    options = parser.parse_args()

    sets = captions_in(options.baseline), captions_in(options.other)
    human = {Path(clip.video).name: clip.captions for clip in read_dataset(options.dataset).clips}
    names = [name for name in human if all(name in each for each in sets)]
    groups = [[each[name] for name in names] for each in sets] + [human[name] for name in names]
    flat, with_java = tokenised([text for group in groups for text in group])
    first, second, *references = regroup(flat, groups)
    bootstrap = Bootstrap(names)
    with open_metrics(with_java=False) as metrics:  # Only METEOR needs it.
        cider = metrics["cider"]
        baseline, other = (
            100 * cider.figures(bootstrap.sums(cider.counts(said, references)))
            for said in (first, second)
        )
    same = sum(one == two for one, two in zip(first, second, strict=True))
    print(f"{len(names)} clips, of which {same} have the same caption")
    for title, figures, style in (
        (options.baseline, baseline, ".1f"),
        (options.other, other, ".1f"),
        ("difference", other - baseline, "+.1f"),
        ("share", other / baseline, ".0%"),
    ):
        print(f"{title}: {bootstrap.estimate(figures).text(style)}")
    if not with_java:
        print(WITHOUT_JAVA)


if __name__ == "__main__":
    main()
