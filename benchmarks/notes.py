"""How much of a talk its notes hold, and what they cost.

Usage: python benchmarks/notes.py decks VIDEO DECK [VIDEO DECK]...
       python benchmarks/notes.py tables
       python benchmarks/notes.py scripts SENTENCES.txt...
       python benchmarks/notes.py budget TOKENS VIDEO...
       python benchmarks/notes.py cost OTHER_SRC VIDEO...

A deck is the .pptx or .pdf that the video shows. SENTENCES.txt has one sentence a line. OTHER_SRC
is the `src` folder of another release, and with it on PYTHONPATH the first three measure that one.
Intervals are 95%, from resampling the slides.
"""

import io
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import unicodedata
import zipfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import av
import numpy as np
import typst
from PIL import Image
from pypdf import PdfReader

import vidsift

LONGEST_TITLE = 140  # letters; some authors write a paragraph into the title's place
PAGE = "#set page(width: 960pt, height: 540pt, margin: 40pt)\n"
NOUNS = re.findall(r"\w+", "harbour ferry cargo tide crane berth pilot anchor vessel channel dock")


class Slide(NamedTuple):
    title: str
    text: str
    rows: list[str]


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text).lower())


def shared(true: str, found: str) -> int:
    return (Counter(words_of(true)) & Counter(words_of(found))).total()


def has_row(text: str, row: str) -> bool:
    """A row counts if one line has its words in order, and no others."""
    return words_of(row) in map(words_of, text.splitlines())


def report(name: str, counts: list[tuple[int, int]]) -> None:
    right, total = np.array([each for each in counts if each[1]] or [(0, 0)]).T
    if total.sum():
        draws = np.random.default_rng(0).integers(len(right), size=(2000, len(right)))
        low, high = np.percentile(right[draws].sum(1) / total[draws].sum(1), [2.5, 97.5])
        share = f"{right.sum() / total.sum():.1%} ({low:.1%} to {high:.1%})"
        print(f"{name}: {right.sum()} of {total.sum()}, {share}", flush=True)


def slides_in(deck: str) -> list[Slide]:
    """A title is what stands in the title's place, or else the first line."""
    if deck.endswith(".pdf"):
        texts = (page.extract_text(extraction_mode="layout") for page in PdfReader(deck).pages)
        return [Slide(text.strip().partition("\n")[0], text, []) for text in texts]

    def text_in(element: ElementTree.Element) -> str:
        return "\n".join(
            "".join(" " if e.tag.endswith("}br") else e.text or "" for e in paragraph.iter())
            for paragraph in element.iterfind(".//{*}p")
        ).strip()

    slides = []
    with zipfile.ZipFile(deck) as file:
        for name in filter(re.compile(r"ppt/slides/slide\d+\.xml").fullmatch, file.namelist()):
            root = ElementTree.fromstring(file.read(name))
            titles = [
                text_in(shape)
                for shape in root.iterfind(".//{*}sp")
                if any("itle" in ph.get("type", "")[-5:] for ph in shape.iterfind(".//{*}ph"))
                and shape.find(".//{*}ph[@type='subTitle']") is None
            ]
            title = titles[0] if titles else text_in(root).partition("\n")[0]
            slides.append(
                Slide(title, text_in(root), list(map(text_in, root.iterfind(".//{*}tr"))))
            )
    return slides


def decks(*files: str) -> None:
    """A slide is compared with the page that has most of its words. All slides count."""
    titles, words, rows, bare = [], [], [], []
    for video, deck in zip(files[::2], files[1::2], strict=True):
        pages = vidsift.notes(video).pages
        for slide in slides_in(deck):
            page = max(pages, key=lambda page: (shared(slide.text, page.text), -len(page.text)))
            words.append((shared(slide.text, page.text), len(words_of(slide.text))))
            rows += [(has_row(page.text, row), 1) for row in slide.rows]
            if missed := Counter(words_of(slide.text)) - Counter(words_of(page.text)):
                print(f"{Path(video).name} at {page.time:.0f} s lacks: {' '.join(missed)}")
            if words_of(slide.title) and len(slide.title.strip()) <= LONGEST_TITLE:
                title, count = getattr(page, "title", ""), len(words_of(slide.title))
                is_right = shared(slide.title, title) >= max(0.8 * count, len(words_of(title)) / 2)
                titles.append((is_right, 1))
                if not is_right:
                    print(f"{Path(video).name}: the title {slide.title!r} is {title!r}")
        for page in pages:
            lines = [line for line in page.text.splitlines() if " | " not in line]
            wordless = sum(not re.search(r"[^\W\d]{2}|[{}()]", line) for line in lines)
            bare.append((wordless, len(page.text.splitlines())))
    for name, counts in {"Titles": titles, "Words": words, "Rows": rows}.items():
        report(name, counts)
    report("Lines without a word, outside tables", bare)


def notes_of_slides(sources: list[str]) -> str:
    """Return the text in the notes of a compressed video of slides, which Typst sets."""
    with tempfile.TemporaryDirectory() as folder:
        with av.open(path := f"{folder}/talk.mp4", "w") as container:
            stream = container.add_stream("libx264", 1, {"crf": "26", "preset": "veryfast"})
            stream.codec_context.width, stream.codec_context.height = 1280, 720
            for source in sources:
                png = typst.compile((PAGE + source).encode(), format="png", ppi=96)
                image = Image.open(io.BytesIO(png[0] if isinstance(png, list) else png))
                for _ in range(5):
                    container.mux(stream.encode(av.VideoFrame.from_image(image.convert("RGB"))))
            container.mux(stream.encode())
        notes = vidsift.notes(path)
    print(*notes.warnings, sep="\n", end="\n" * bool(notes.warnings))
    return "\n".join(page.text for page in notes.pages)


def made_up_table(seed: int) -> tuple[str, list[str]]:
    """Return a slide and its rows. It has a grid, lines, bands or nothing, and cells may wrap."""
    draw = random.Random(seed)
    kinds = [
        lambda n: str(2015 + n),
        lambda _: f"{draw.randrange(10**6):,}",
        lambda _: f"{draw.uniform(0, 99):.1f}%",
        lambda _: " ".join(draw.sample(NOUNS, draw.randint(1, 2))).capitalize(),
        lambda _: " ".join(draw.sample(NOUNS, draw.randint(3, 6))).capitalize(),
    ]
    columns = draw.sample(kinds, draw.randint(2, 4))
    rows = [[name.title() for name in draw.sample(NOUNS, len(columns))]]
    rows += [[cell(n) for cell in columns] for n in range(draw.randint(3, 5))]
    style = [
        "stroke: 1pt",
        "stroke: (y: 1pt + gray)",
        "stroke: none, fill: (_, y) => if calc.even(y) { luma(225) }",
        "stroke: none",
    ][seed % 4]
    widths = ", ".join("270pt" if cell is kinds[-1] else "190pt" for cell in columns)
    align = f"{draw.choice(['left', 'center'])} + {draw.choice(['top', 'horizon'])}"
    font = draw.choice(["DejaVu Sans", "Libertinus Serif"])
    cells = ", ".join(json.dumps(cell) for row in rows for cell in row)
    table = f"#table(columns: ({widths}), inset: 10pt, align: {align}, {style}, {cells})"
    heading = f'#set text({draw.randint(16, 20)}pt, font: "{font}")\n#text(32pt)[Table {seed}]\n'
    return heading + table, list(map(" ".join, rows))


def tables(first: str = "100", count: str = "20") -> None:
    made = [made_up_table(seed) for seed in range(int(first), int(first) + int(count))]
    text = notes_of_slides([source for source, _ in made])
    counts = [(sum(has_row(text, row) for row in rows), len(rows)) for _, rows in made]
    report("Rows", counts)
    for number, style in enumerate(["a grid", "lines", "bands", "no lines"]):
        report(f"With {style}", counts[(number - int(first)) % 4 :: 4])


def scripts(*files: str) -> None:
    for file in files:
        lines = [" ".join(line.split()[:7]) for line in Path(file).read_text().splitlines()[:16]]
        slides = [
            f'#set text(26pt, font: "{("DejaVu Sans", "Libertinus Serif")[first // 4 % 2]}")\n'
            + "\n\n".join(f"#{json.dumps(line, ensure_ascii=False)}" for line in lines[first:][:4])
            for first in range(0, len(lines), 4)
        ]
        true, text = " ".join(lines), notes_of_slides(slides)
        right = shared(true, text)
        wrong = len(words_of(text)) - right
        print(f"{Path(file).name}: {right} of {len(words_of(true))} words right, {wrong} wrong")


def budget(tokens: str, *videos: str) -> None:
    from vidsift.documents.excerpt import excerpt

    for video in videos:
        notes = vidsift.notes(video)
        words, fitted = excerpt(notes.pages, max_pictures=0), excerpt(notes.pages, int(tokens))
        parts = notes.to_openai(max_tokens=int(tokens))
        true = " ".join(f"{page.text} {page.speech}" for page in notes.pages)
        kept = set(words_of(true)) <= set(words_of(" ".join(p.get("text", "") for p in parts)))
        pictures = sum("image_url" in part for part in parts)
        print(
            f"{Path(video).name}, {notes.duration:.0f} s: {words.tokens} tokens of words, "
            f"{fitted.tokens} with {pictures} of {len(notes.pages)} pictures; every word: {kept}"
        )


def cost(other: str, *videos: str) -> None:
    """Whole processes, with nothing cached. Subtitles beside a video leave out listening."""
    totals = {"ours": np.zeros(2), other: np.zeros(2)}
    for video in videos:
        for name, total in totals.items():
            with tempfile.TemporaryDirectory() as cache:
                path = {"PYTHONPATH": other} if name == other else {}
                call = [sys.executable, "-m", "vidsift", "notes", video, "--json"]
                environment = os.environ | path | {"VIDSIFT_CACHE": cache}
                process = subprocess.Popen(call, stdout=subprocess.PIPE, env=environment)
                pages = len(json.load(process.stdout)["pages"])
                used = os.wait4(process.pid, 0)[2]
            total += (seconds := used.ru_utime + used.ru_stime), pages
            memory = f"{used.ru_maxrss >> 10} MB"
            print(f"{Path(video).name}, {name}: {pages} pages, {seconds:.1f} CPU s, {memory}")
    ours, theirs = (seconds / pages for seconds, pages in totals.values())
    print(f"CPU s a page: {ours:.2f} against {theirs:.2f}, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (decks, tables, scripts, budget, cost)}
    jobs[sys.argv[1]](*sys.argv[2:])
