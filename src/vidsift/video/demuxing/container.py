"""Open a source with FFmpeg and find its video, or say why there is none."""

from __future__ import annotations

import os

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from vidsift.errors import VideoError, first_line
from vidsift.video.demuxing.boxes import end_of_whole_fragments, is_image_file
from vidsift.video.sources.ffmpeg import open_input
from vidsift.video.sources.source import Source, SourceView

MAX_PIXELS = 8192 * 8192


def open_container(source: Source) -> tuple[InputContainer, VideoStream]:
    container = _open(source, {"max_pixels": str(MAX_PIXELS)})
    try:
        source.check()
        stream = _video_stream(container)
        if not stream.codec_context.width:  # as when the decoder has refused the size
            with _open(source, {"skip_frame": "all"}) as undecoded:
                _video_stream(undecoded)
        return container, stream
    except VideoError:
        container.close()
        raise


def open_any(source: Source) -> InputContainer:
    """Open a file that need not hold a video."""
    return _open(source, {})


def _open(source: Source, probing: dict[str, str], end: int | None = None) -> InputContainer:
    try:
        return open_input(SourceView(source) if end is None else _ViewUpTo(source, end), probing)
    except av.FFmpegError as error:
        source.check()
        # FFmpeg refuses the whole of a fragmented MP4 that ends inside a fragment's header.
        if end is None and (whole := end_of_whole_fragments(source)):
            return _open(source, probing, whole)
        raise _why_unreadable(source, error) from None


class _ViewUpTo(SourceView):
    def __init__(self, source: Source, end: int) -> None:
        super().__init__(source)
        self._end = end

    def read(self, count: int) -> bytes:
        return super().read(min(count, self._end - self.tell())) if self.tell() < self._end else b""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            return super().seek(self._end + offset)
        return super().seek(offset, whence)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        message = f"the picture is {width}x{height}; the limit is {MAX_PIXELS:,} pixels (8192x8192)"
        raise VideoError(message, "too_large")


def _video_stream(container: InputContainer) -> VideoStream:
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    moving = [stream for stream in container.streams.video if not stream.disposition & stills]
    if not moving:
        held = "only audio" if container.streams.audio else "no video"
        raise VideoError(f"no video stream: the file holds {held}", "no_video_stream")
    # An animated AVIF also holds a still picture, for viewers that show no more.
    moving = [stream for stream in moving if stream.frames != 1] or moving
    best = container.streams.best("video")
    stream = next((stream for stream in moving if best and stream.index == best.index), moving[0])
    if stream.codec_context is None:
        raise VideoError("the video's codec is not supported", "unsupported_codec")
    check_size(stream.codec_context.width, stream.codec_context.height)
    return stream


def _why_unreadable(source: Source, error: av.FFmpegError) -> VideoError:
    head = source.read_at(0, 1024)
    text = head.lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if not head:
        return VideoError("the file is empty", "empty_file")
    if text.startswith((b"#extm3u", b"ffconcat", b"v=0")) or b"<mpd" in text:
        return VideoError("this is a playlist, which names other files; give the video", "playlist")
    if is_image_file(source):
        return VideoError("not a video: it is a still image", "not_a_video")
    if head[4:8] == b"ftyp":
        cause = "the MP4 index (moov) is missing or broken: an unfinished recording or download"
        return VideoError(cause, "damaged")
    if text.startswith(b"version https://git-lfs"):
        cause = "it is a Git LFS pointer; run git lfs pull"
    elif text.startswith((b"<!doctype html", b"<html")):
        cause = "it is a web page"
    elif all(byte >= 32 or byte in b"\t\r\n" for byte in head):
        cause = "it is text"
    else:
        cause = f"its format is unknown or its header is broken ({first_line(error)})"
    return VideoError(f"not a video: {cause}", "not_a_video")
