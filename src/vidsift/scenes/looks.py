"""The pixels of a walk's candidates, and what has been computed from them so far."""

from __future__ import annotations

import io
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray

from vidsift.models.encoder import OnnxEncoder
from vidsift.scenes.appearance import colours_of, shipped_calibration
from vidsift.scenes.change import Change, compare
from vidsift.scenes.thumbnail import (
    HEIGHT,
    WIDTH,
    Edges,
    Floats,
    Thumbnail,
    grey_of,
    thumbnail_from,
)
from vidsift.video.decoding.threads import map_on_threads
from vidsift.video.pictures.picture import Picture

_BYTES_IN_MEMORY = 12_000_000  # about 100 candidates; more go to a temporary file
_CACHED_EDGES = 24  # at 0.3 MB each


class Looks:
    """Candidates are named by their times. Comparisons and embeddings are remembered."""

    def __init__(self, encoder: OnnxEncoder, also: Callable[[Picture], None] | None) -> None:
        self._encoder, self._also = encoder, also
        self._pixels: IO[bytes] = io.BytesIO()
        self._places: dict[float, int] = {}
        self._edges: OrderedDict[float, Edges] = OrderedDict()
        self._changes: dict[tuple[float, float], Change] = {}
        self._older_changes: dict[tuple[float, float], Change] = {}
        self._lock = threading.Lock()
        self.embeddings: dict[float, Floats] = {}
        self.appearances: dict[float, Floats] = {}
        self.is_in_transition: dict[tuple[float, ...], bool] = {}  # by the times around a frame

    def close(self) -> None:
        """The pool outlives the walk and refers to this, so give the memory back now."""
        self._pixels.close()
        for cache in self._edges, self._changes, self._older_changes, self.is_in_transition:
            cache.clear()

    def forget_unused(self) -> None:
        """Let go of the comparisons that nobody has asked for since the last call."""
        self._older_changes, self._changes = self._changes, {}

    def examine(self, picture: Picture) -> Thumbnail:
        """Called from several threads at once."""
        if self._also:
            self._also(picture)
        edges, crop = Edges(grey_of(picture)), self._encoder.preprocessing.crop(picture)
        with self._lock:
            place = self._places[picture.time] = self._pixels.seek(0, io.SEEK_END)
            if place > _BYTES_IN_MEMORY and isinstance(self._pixels, io.BytesIO):
                from tempfile import TemporaryFile

                in_memory, self._pixels = self._pixels, TemporaryFile()  # noqa: SIM115
                self._pixels.write(in_memory.getbuffer())
            self._pixels.write(edges.grey.tobytes() + crop.tobytes())
        self._remember(picture.time, edges)
        return thumbnail_from(edges)

    def change(self, first: float, second: float, *, may_align: bool = True) -> Change:
        if first > second:
            return self.change(second, first, may_align=may_align).reversed()
        if (first, second) not in self._changes:
            known = self._older_changes.pop((first, second), None)
            self._changes[first, second] = known or compare(
                self._edges_at(first), self._edges_at(second), may_align=may_align
            )
        return self._changes[first, second]

    def embed(self, times: Sequence[float]) -> None:
        """Embed the new ones among the sorted times. A repeated picture costs nothing."""
        new = [number for number, time in enumerate(times) if time not in self.embeddings]
        # The first can only repeat the nearest that is embedded.
        befores = [next((time for time in times if time in self.embeddings), None), *times]

        def repeats_or_embed(number: int) -> float | None:
            before = befores[number]
            if before is not None and not self.change(before, times[number]).stirred:
                return before
            self._embed(times[number])
            return None

        for number, original in zip(new, map_on_threads(repeats_or_embed, new), strict=True):
            if original is not None:
                self.embeddings[times[number]] = self.embeddings[original]
                self.appearances[times[number]] = self.appearances[original]

    def _embed(self, time: float) -> None:
        preprocessing = self._encoder.preprocessing
        crop = self._read(time, HEIGHT * WIDTH, (preprocessing.height, preprocessing.width, 3))
        embedding = self._encoder.model.run(preprocessing.normalise(crop[None]))[0]
        self.appearances[time] = shipped_calibration().appearance(embedding, colours_of(crop))
        self.embeddings[time] = embedding

    def _edges_at(self, time: float) -> Edges:
        edges = self._edges.get(time) or Edges(self._read(time, 0, (HEIGHT, WIDTH)))
        self._remember(time, edges)
        return edges

    def _remember(self, time: float, edges: Edges) -> None:
        with self._lock:
            self._edges[time] = edges
            self._edges.move_to_end(time)
            if len(self._edges) > _CACHED_EDGES:
                self._edges.popitem(last=False)

    def _read(self, time: float, offset: int, shape: tuple[int, ...]) -> NDArray[np.uint8]:
        with self._lock:
            self._pixels.seek(self._places[time] + offset)
            return np.frombuffer(self._pixels.read(int(np.prod(shape))), np.uint8).reshape(shape)
