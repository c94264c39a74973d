"""An MCP server that lets an agent see the videos under one folder."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import PIL.Image

from vidsift import __version__
from vidsift.errors import UsageError, VideoError, VidsiftError, first_line, needs_extra
from vidsift.frames.frame import Frame
from vidsift.frames.grid import GRID_SIDE, draw_grid
from vidsift.frames.selection import encode
from vidsift.frames.selector import Selector
from vidsift.logs import log_cause
from vidsift.retrieval.searching import search
from vidsift.scenes.pool import Progress
from vidsift.times import format_spans, format_time, parse_time
from vidsift.urls import is_url
from vidsift.video.picture import Picture
from vidsift.video.reader import Video

with needs_extra("mcp", "the MCP server"):
    import anyio
    from mcp.server.mcpserver import Context, Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations
    from pydantic import Field

MAX_FRAMES, MAX_MEGAPIXELS = 32, 9  # a reply; about 12,000 tokens for most models
SMALL_SIDE = 512
_REPORT_SECONDS = 0.25

_INSTRUCTIONS = """These tools show you the videos under {root}. Look widely first, then zoom in: \
select_frames gives an overview, search_video finds a moment by its description, and get_frames \
shows exact times or a short stretch closely. They see pictures and hear no sound. A reply holds \
at most {frames} frames."""

Reply = list[str | Image]
VideoName = Annotated[str, Field(description="A video's path, relative to the server's folder.")]
Time = Annotated[
    float | str | None, Field(description='Seconds, or a clock time such as "1:23.5".')
]
Count = Annotated[int, Field(ge=1, le=MAX_FRAMES)]
Side = Annotated[
    int, Field(ge=64, le=GRID_SIDE, description="A frame's longer side. Raise it to read text.")
]
AsGrid = Annotated[bool, Field(description="Return one picture of all frames, with their times.")]


class _CancelledError(Exception):
    pass


class Tools:
    """A method's docstring is what the agent reads about that tool."""

    def __init__(self, root: Path, selector: Selector, *, allow_urls: bool = False) -> None:
        self._root, self._selector, self._allows_urls = root.resolve(), selector, allow_urls

    def server(self) -> MCPServer[Any]:
        instructions = _INSTRUCTIONS.format(root=self._root, frames=MAX_FRAMES)
        server: MCPServer[Any] = MCPServer(
            "vidsift", instructions=instructions, version=__version__, log_level="WARNING"
        )
        hints = ToolAnnotations(read_only_hint=True, open_world_hint=self._allows_urls)
        for tool in (self.select_frames, self.search_video, self.get_frames):
            server.tool(annotations=hints, structured_output=False)(tool)
        return server

    async def select_frames(
        self,
        context: Context,
        video: VideoName,
        k: Annotated[
            Count | Literal["auto"], Field(description='How many; "auto" is one for each scene.')
        ] = 8,
        start: Time = None,
        end: Time = None,
        max_side: Side = SMALL_SIDE,
        grid: AsGrid = False,
    ) -> Reply:
        """Start here, to look widely: get the few frames that together show the most of a video.

        Each comes after its time and the stretches that it stands for. Use k="auto" for slides and
        screen recordings. Then zoom in: call this again with start and end, or call get_frames.
        """

        def work(progress: Progress) -> Reply:
            selection = self._selector.select(
                self._allowed(video),
                k,
                start=start,
                end=end,
                max_side=max_side,
                max_frames=MAX_FRAMES if k == "auto" else None,
                progress=progress,
            )
            notes = [
                warning.replace("raise --max-frames", "use start and end to see the others")
                for warning in selection.warnings
            ]
            labels = [f"stands for {format_spans(frame.spans)}" for frame in selection.frames]
            return [*_shown(selection.frames, grid, labels), _about(selection.duration, notes)]

        return await _run(context, work)

    async def search_video(
        self,
        context: Context,
        video: VideoName,
        query: Annotated[str, Field(description='What is in the picture: "a dog on a sofa".')],
        top: Count = 4,
        start: Time = None,
        end: Time = None,
        max_side: Side = SMALL_SIDE,
        grid: AsGrid = False,
    ) -> Reply:
        """Find the moments that fit a description of the picture, the best first.

        Check each hit with your own eyes, then zoom in on its stretch with get_frames. The first
        search of a long video is slow, and later ones are quick.
        """

        def work(progress: Progress) -> Reply:
            options = self._selector.options
            hits = search(
                query,
                self._allowed(video),
                top,
                start=start,
                end=end,
                runtime=options.runtime,
                device=options.device,
                progress=progress,
            )
            frames = [Frame(hit.image(max_side), hit.time, hit.score) for hit in hits]
            details = [
                f"score {hit.score:.3f}, in {format_spans([(hit.start, hit.end)])}" for hit in hits
            ]
            is_doubtful = all(hit.is_weak for hit in hits)
            return _shown(frames, grid, details) + ["Note: nothing fits well."] * is_doubtful

        return await _run(context, work)

    async def get_frames(
        self,
        context: Context,
        video: VideoName,
        times: Annotated[list[float | str] | None, Field(max_length=MAX_FRAMES)] = None,
        start: Time = None,
        end: Time = None,
        count: Count = 8,
        max_side: Side = SMALL_SIDE,
        grid: AsGrid = False,
    ) -> Reply:
        """Zoom in, once select_frames or search_video has shown where to look.

        Give times for the exact frames at those times, with a large max_side to read small text.
        Or give start and end for `count` evenly spaced frames, to follow an action step by step.
        """

        def work(progress: Progress) -> Reply:
            if bool(times) == (start is not None or end is not None):
                raise UsageError("give either times, or start and end")
            source = self._allowed(video)
            if times:
                return _at_times(
                    source, [parse_time(each) for each in times], max_side, grid, progress
                )
            selection = Selector("uniform").select(
                source, count, start=start, end=end, max_side=max_side, progress=progress
            )
            return [*_shown(selection.frames, grid), _about(selection.duration, selection.warnings)]

        return await _run(context, work)

    def _allowed(self, video: str) -> str:
        """Playlists and other files that name further files are refused when they are opened."""
        if is_url(video) and self._allows_urls:
            return video
        if "://" in video:
            raise UsageError("this server opens no such URL: http(s) needs its flag --allow-urls")
        try:
            path = (self._root / video).resolve()
        except (OSError, ValueError, RuntimeError) as error:
            raise UsageError(f"{video!r} is no usable path: {first_line(error)}") from None
        if not path.is_relative_to(self._root):
            raise UsageError(f"{video} lies outside {self._root}, the only folder that may be read")
        if not path.is_file():  # reading a pipe or a device might never end
            raise VideoError(f"there is no file {video} in {self._root}", "not_found")
        return str(path)


def _at_times(source: str, times: list[float], side: int, grid: bool, progress: Progress) -> Reply:
    frames: list[Frame] = []
    with Video(source) as video:
        if max(times) > video.duration:
            late, length = format_time(max(times)), format_time(video.duration)
            raise VideoError(f"{late} is past the video's end, {length}", "out_of_range")

        def keep(picture: Picture) -> None:
            frames.append(Frame(picture.image(side), picture.time, None))
            progress(len(frames), len(times))

        video.map(times, keep)
        if not frames:
            raise VideoError("no frame at those times can be decoded", "damaged")
        frames.sort(key=lambda frame: frame.time)
        return [*_shown(frames, grid), _about(video.duration, video.warnings)]


def _shown(frames: Sequence[Frame], grid: bool, details: Sequence[str] = ()) -> Reply:
    labels = [f"Frame at {frame.time:.3f} s ({format_time(frame.time)})" for frame in frames]
    if details:
        labels = [f"{label}, {detail}" for label, detail in zip(labels, details, strict=True)]
    if grid:
        return ["\n".join(labels), _jpeg(draw_grid(frames, GRID_SIDE))]
    megapixels = sum(frame.image.width * frame.image.height for frame in frames) / 1e6
    if megapixels > MAX_MEGAPIXELS:
        cause = (
            f"the reply would hold {megapixels:.1f} megapixels, and the limit is {MAX_MEGAPIXELS}"
        )
        raise UsageError(f"{cause}: ask for fewer frames, a smaller max_side or a grid")
    return [part for n, label in enumerate(labels) for part in (label, _jpeg(frames[n].image))]


def _jpeg(image: PIL.Image.Image) -> Image:
    return Image(data=encode(image, "jpeg"), format="jpeg")


def _about(duration: float, warnings: Sequence[str]) -> str:
    return "\n".join(
        [f"The video lasts {format_time(duration)}.", *(f"Note: {w}" for w in warnings)]
    )


async def _run(context: Context, work: Callable[[Progress], Reply]) -> Reply:
    """Work on a thread, report its progress, and stop it at its next frame when cancelled."""
    is_over, latest = threading.Event(), [0, 0]

    def progress(done: int, total: int) -> None:
        if is_over.is_set():
            raise _CancelledError
        latest[:] = done, total

    def attempt() -> Reply | ToolError:
        try:
            return work(progress)
        except Exception as error:  # the SDK would hide the cause from the agent
            log_cause(error, "a tool call")
            is_ours = isinstance(error, VidsiftError)
            return ToolError(str(error) if is_ours else f"unexpected {first_line(error)}")

    async def report() -> None:
        reported = -1
        while True:
            if (now := tuple(latest))[0] > reported:  # the protocol wants it to grow
                await context.report_progress(reported := now[0], now[1] or None)
            await anyio.sleep(_REPORT_SECONDS)

    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(report)
            outcome = await anyio.to_thread.run_sync(attempt, abandon_on_cancel=True)
            tasks.cancel_scope.cancel()
    finally:
        is_over.set()
    if isinstance(outcome, ToolError):
        raise outcome
    return outcome
