"""One picture of a selection: the chosen frames over the score curve and their spans."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

from PIL import Image, ImageDraw, ImageFont

from vidsift.times import format_spans, format_time

if TYPE_CHECKING:
    from vidsift.frames.choice import Curve
    from vidsift.frames.frame import Frame
    from vidsift.video.span import Span

_WIDTH, _MARGIN, _GAP = 1200, 20, 8
_TITLE_HEIGHT, _LABEL_HEIGHT, _CURVE_HEIGHT, _AXIS_HEIGHT = 48, 26, 170, 34
_MAX_CELL_HEIGHT = 380
_INK, _GREY, _RULE, _LINE, _PICK = "#1c2330", "#667085", "#e1e4ea", "#4a78c2", "#d9480f"
_SPAN = "#fde4d5"
_SMOOTHING = 2  # Pillow draws jagged lines, so the curve is drawn larger and shrunk
_TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)


def draw_sheet(
    frames: Sequence[Frame], curve: Curve, span: Span, source: str, selector: str
) -> Image.Image:
    grid, plot = _draw_frames(frames), _draw_curve(frames, curve, span)
    sheet = Image.new("RGB", (_WIDTH, _TITLE_HEIGHT + grid.height + plot.height), "white")
    sheet.paste(grid, (0, _TITLE_HEIGHT))
    sheet.paste(plot, (0, _TITLE_HEIGHT + grid.height))
    scored = f" of {len(curve)} scored" if curve else ""
    count = f"{len(frames)} frame{'s' * (len(frames) > 1)}"
    summary = f"{count}{scored}, selector {drawable(PurePath(selector).name, 30)}"
    draw = ImageDraw.Draw(sheet)
    name = drawable(PurePath(source.split("?")[0]).name, 60)
    draw.text((_MARGIN, 32), name, _INK, ImageFont.load_default(19), "ls")
    draw.text((_WIDTH - _MARGIN, 32), summary, _GREY, ImageFont.load_default(15), "rs")
    return sheet


def _draw_frames(frames: Sequence[Frame]) -> Image.Image:
    count, first = len(frames), frames[0].image
    widest = max(4 if first.width >= first.height else 8, math.ceil(math.sqrt(count)))
    rows = math.ceil(count / widest)
    columns = math.ceil(count / rows)
    width = (_WIDTH - 2 * _MARGIN + _GAP) // columns - _GAP
    height = max(1, min(_MAX_CELL_HEIGHT, round(width * first.height / first.width)))
    grid = Image.new("RGB", (_WIDTH, rows * (height + _LABEL_HEIGHT + _GAP)), "white")
    draw, font = ImageDraw.Draw(grid), ImageFont.load_default(14)
    for number, frame in enumerate(frames):
        row, column = divmod(number, columns)
        scale = min(width / frame.image.width, height / frame.image.height)
        small = frame.image.resize([max(1, round(side * scale)) for side in frame.image.size])
        left = _MARGIN + column * (width + _GAP) + (width - small.width) // 2
        top = row * (height + _LABEL_HEIGHT + _GAP)
        grid.paste(small, (left, top))
        if width >= 100:
            baseline = top + height + 18
            draw.text((left, baseline), str(number + 1), _PICK, font, "ls")
            draw.text((left + 26, baseline), format_time(frame.time), _INK, font, "ls")
            spans = format_spans(frame.spans, most=1)
            if draw.textlength(spans, font) <= small.width - 100:
                draw.text((left + small.width, baseline), spans, _GREY, font, "rs")
    return grid


def _draw_curve(frames: Sequence[Frame], curve: Curve, span: Span) -> Image.Image:
    z = _SMOOTHING
    height = _CURVE_HEIGHT if curve else 64
    plot = Image.new("RGB", (_WIDTH * z, (height + _AXIS_HEIGHT) * z), "white")
    draw, font = ImageDraw.Draw(plot), ImageFont.load_default(13 * z)
    start = min(span.start, frames[0].time)
    length = span.end - start
    scores = [score for _, score in curve] or [0.0]
    low, spread = min(scores), max(scores) - min(scores)

    def point(time: float, score: float | None) -> tuple[float, float]:
        share = (score - low) / spread if score is not None and spread else 0.5
        x = 2 * _MARGIN + (time - start) / length * (_WIDTH - 4 * _MARGIN)
        return x * z, (26 + (1 - share) * (height - 56)) * z

    step = next((tick for tick in _TICKS if length / tick <= 12), 3600 * math.ceil(length / 43200))
    for tick in range(math.ceil(start / step), math.floor(span.end / step) + 1):
        x = point(tick * step, None)[0]
        draw.line((x, 8 * z, x, height * z), _RULE, z)
        draw.text(
            (x, (height + 18) * z), format_time(tick * step, int(step < 1)), _GREY, font, "ms"
        )
    draw.line((_MARGIN * z, height * z, (_WIDTH - _MARGIN) * z, height * z), _GREY, z)
    for number, frame in enumerate(frames):
        for left, right in ([point(time, None)[0] for time in pair] for pair in frame.spans):
            bar = left + z, (height - 20) * z, max(left + z, right - z), (height - 3) * z
            draw.rectangle(bar, _SPAN)
            if right - left > 18 * z:
                draw.text(
                    ((left + right) / 2, (height - 7) * z), str(number + 1), _PICK, font, "ms"
                )
    points = [point(*candidate) for candidate in curve]
    draw.line(points, _LINE, 2 * z, joint="curve")
    for centre in points if len(points) <= 200 else ():
        draw.circle(centre, 3 * z, _LINE)
    for number, frame in enumerate(frames):
        x, y = point(frame.time, frame.score)
        draw.circle((x, y), 5 * z, _PICK)
        if len(frames) <= 48:
            draw.text((x, y - 10 * z), str(number + 1), _PICK, font, "ms")
    return plot.reduce(z)


def drawable(text: str, limit: int) -> str:
    """Keep to what Pillow's own font has, which is ASCII."""
    bare = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    plain = "".join(c if " " <= c <= "~" else "?" for c in bare)
    return plain if len(plain) <= limit else plain[: limit - 3] + "..."
