"""A plug-in for MarkItDown: `markitdown --use-plugins talk.mp4` prints the video's notes."""

from __future__ import annotations

from typing import Any, BinaryIO

from markitdown import DocumentConverter, DocumentConverterResult, MarkItDown, StreamInfo

import vidsift
from vidsift.datasets.files import is_video_name
from vidsift.logs import log

__plugin_interface_version__ = 1


def register_converters(markitdown: MarkItDown, **_: Any) -> None:
    markitdown.register_converter(NotesConverter())


class NotesConverter(DocumentConverter):
    def accepts(self, file_stream: BinaryIO, stream_info: StreamInfo, **_: Any) -> bool:
        if stream_info.charset:  # It is text, such as TypeScript in a file named .ts.
            return False
        is_media = (stream_info.mimetype or "").startswith(("video/", "audio/"))
        return is_media or is_video_name(f"file{stream_info.extension or ''}", sound=True)

    def convert(
        self, file_stream: BinaryIO, stream_info: StreamInfo, **_: Any
    ) -> DocumentConverterResult:
        # Only a path leads to the subtitles beside the video.
        notes = vidsift.notes(stream_info.local_path or file_stream)
        for warning in notes.warnings:
            log.warning("%s: %s", notes.source, warning)
        return DocumentConverterResult(notes.to_markdown(), title=notes.title)
