"""`list_videos`"""

from __future__ import annotations

import math
import os

from vidsift.errors import UsageError, VideoError
from vidsift.integrations.mcp.jobs import Job
from vidsift.integrations.mcp.reply import TEXT_BYTES, Reply, size_of
from vidsift.integrations.mcp.root import Root
from vidsift.integrations.mcp.searching import Finder
from vidsift.retrieval.index import is_index
from vidsift.times import format_time
from vidsift.video.recording import Recording
from vidsift.words.sidecars import find_sidecars

VIDEOS_A_REPLY = 100


def list_folder(job: Job, root: Root, finder: Finder, folder: str, offset: int) -> Reply:
    if not os.path.isdir(folder):
        raise UsageError(f"{root.name_of(folder)} is no folder")
    job.begin("listing the videos")
    paths, indexes = [], []
    if is_index(folder):
        paths = sorted(finder.indexed(folder).values())
    else:
        for parent, videos in root.walk(folder):
            job.progress(0, 1)
            paths += videos
            indexes += [root.name_of(parent)] * is_index(parent)
    lines: list[str] = []

    def reply() -> Reply:
        last = offset + len(lines)
        head = f"Videos {offset + 1} to {last} of {len(paths)}." if lines else "No videos."
        if last < len(paths):
            head += f" Call again with offset={last} for the others."
        searchable = [f"Indexes, which search_video takes: {', '.join(indexes)}"] * bool(indexes)
        return ["\n".join([head, *searchable, *lines])]

    job.so_far = reply
    wanted = paths[offset : offset + VIDEOS_A_REPLY]
    for path in wanted:
        job.progress(len(lines), len(wanted))
        lines.append(f"{root.name_of(path)}: {_described(root, path)}")
        if sum(map(size_of, lines)) > TEXT_BYTES:
            break
    return reply()


def _described(root: Root, path: str) -> str:
    try:
        with Recording(path) as recording:
            seconds, kind = recording.duration, "" if recording.has_video else ", sound only"
    except VideoError as error:
        return f"cannot be read ({error.message})"
    length = format_time(seconds, 0 if seconds >= 10 else 1) if seconds < math.inf else "no length"
    beside = [each for each in find_sidecars(path) if root.may_read(each.path)]
    languages = sorted({each.language for each in beside if each.language})
    subtitles = f", subtitles ({', '.join(languages)})" if languages else ", subtitles"
    return length + kind + subtitles * bool(beside)
