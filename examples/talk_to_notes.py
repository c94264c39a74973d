"""Turn a recorded talk into notes, and list their pages.

Usage: python talk_to_notes.py TALK NOTES.pdf    (or NOTES.md)
"""

import sys

import vidsift

talk, path = sys.argv[1:]
notes = vidsift.notes(talk, max_side=1280)
for warning in notes.warnings:
    print(warning, file=sys.stderr)
for page in notes.pages:
    heading = page.text.partition("\n")[0]
    print(f"{page.time:.0f} s: {heading} ({len(page.speech.split())} words said)")
notes.save(path)
