"""Turn a recorded lecture into a PDF with a page for each slide.

Usage: python lecture_to_slides.py LECTURE SLIDES.pdf
"""

import sys

import vidsift

lecture, pdf = sys.argv[1:]
selection = vidsift.select(lecture, k="auto", max_side=1280)
for warning in selection.warnings:
    print(warning, file=sys.stderr)
for page, frame in enumerate(selection.frames, 1):
    shown = ", ".join(f"{start:.0f} to {end:.0f} s" for start, end in frame.spans)
    print(f"page {page}: {shown}")

first, *others = selection.images
with open(pdf, "xb") as file:
    first.save(file, "PDF", save_all=True, append_images=others)
