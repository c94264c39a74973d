"""Caption a folder of MP4s into a data set that `vidsift train` and `vidsift evaluate` read.

Usage: python folder_to_captions.py FOLDER CAPTIONS.jsonl

For thousands of videos, `vidsift caption FOLDER -o DIR` also uses workers and resumes.
"""

import json
import sys
from pathlib import Path

import vidsift

folder, output = map(Path, sys.argv[1:])
captioner = vidsift.Captioner()
with output.open("x", encoding="utf-8") as file:
    for video in sorted(folder.rglob("*.mp4")):
        try:
            caption = captioner.caption(video, k=2)
        except vidsift.VideoError as error:
            print(f"{video}: {error}", file=sys.stderr)
        else:
            print(json.dumps({"video": str(video.resolve()), "caption": caption.text}), file=file)
