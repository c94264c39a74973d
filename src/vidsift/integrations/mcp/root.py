"""The one folder that an agent may read. Links are followed before anything is allowed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from vidsift.datasets.files import is_video_name
from vidsift.errors import UsageError, VideoError, first_line
from vidsift.urls import is_url, public_name

# How Windows begins a path to another machine or to a device: \\host\share, \\?\UNC\, \??\UNC\.
_UNC = re.compile(r"[\\/]([\\/]|\?\?[\\/])")


class Root:
    def __init__(self, folder: Path, *, allow_urls: bool = False) -> None:
        self.folder, self.allows_urls = folder.resolve(), allow_urls

    def locate(self, name: str) -> str:
        """Return the path of a file or a folder that an agent named, or a URL that is allowed."""
        if is_url(name) and self.allows_urls:
            return name
        if "://" in name:
            raise UsageError("this server opens no such URL: http(s) needs its flag --allow-urls")
        outside = UsageError(f"{name} lies outside {self.folder}, the only folder that may be read")
        if self._is_on_another_share(name):
            raise outside
        try:
            path = self.folder / name
            # Subtitles lie beside the name, which may be a link to the video.
            real, beside = path.resolve(), path.parent.resolve() / path.name
            exists = real.is_file() or real.is_dir()  # Reading a pipe might never end.
        except (OSError, ValueError, RuntimeError) as error:
            raise UsageError(f"{name!r} is no usable path: {first_line(error)}") from None
        if not real.is_relative_to(self.folder):
            raise outside
        if not exists:
            raise VideoError(f"there is no file {name} in {self.folder}", "not_found")
        return str(beside if real.is_file() and beside.is_relative_to(self.folder) else real)

    def holds(self, path: str) -> bool:
        """Tell whether a path leads into the folder, or is a URL that is allowed."""
        if "://" in path:
            return is_url(path) and self.allows_urls
        if self._is_on_another_share(path):
            return False
        return Path(os.path.realpath(path)).is_relative_to(self.folder)

    def _is_on_another_share(self, path: str) -> bool:
        """Decide by the text alone: Windows resolves such a path by logging in to its host."""
        share = PureWindowsPath(self.folder).drive
        is_own = bool(_UNC.match(share)) and PureWindowsPath(path).drive.lower() == share.lower()
        return bool(_UNC.match(path)) and not is_own

    def may_read(self, path: str) -> bool:
        """Tell whether a video or a subtitle file may be opened."""
        return self.holds(path) and (is_url(path) or os.path.isfile(path))

    def refuse_links_out(self, folder: str) -> None:
        """Check a folder whose files a library will open by itself."""
        for parent, folders, files in os.walk(folder):
            for path in (os.path.join(parent, name) for name in (*folders, *files)):
                if os.path.islink(path) and not self.holds(path):
                    raise UsageError(f"{self.name_of(path)} leads outside {self.folder}")

    def name_of(self, path: str) -> str:
        """Return what an agent can pass back to name the file."""
        if "://" in path:
            return public_name(path)
        inside = path if Path(path).is_relative_to(self.folder) else os.path.realpath(path)
        return Path(inside).relative_to(self.folder).as_posix()

    def walk(self, folder: str) -> Iterator[tuple[str, list[str]]]:
        """Yield each folder that is not hidden, with the paths of its videos and sound files."""
        for parent, folders, files in os.walk(folder):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            names = (name for name in sorted(files) if is_video_name(name, sound=True))
            paths = (os.path.join(parent, name) for name in names)
            yield parent, list(filter(self.may_read, paths))

    def videos_in(self, folder: str) -> list[str]:
        return [path for _, paths in self.walk(folder) for path in paths]
