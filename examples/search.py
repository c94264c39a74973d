"""Add videos to an index, and print the moments that fit a text. A rerun adds only what is new.

Usage: python search.py INDEX TEXT VIDEO...
"""

import sys

import vidsift

folder, text, *videos = sys.argv[1:]
index = vidsift.Index(folder)
for video in videos:
    index.add(video)
for hit in index.search(text, top=3):
    print(f"{hit.time:.1f} s in {hit.source} ({hit.start:.1f} to {hit.end:.1f} s)")
