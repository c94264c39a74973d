"""The pixels of a walk's candidates, and what has been computed from them so far."""

from __future__ import annotations

import threading
import zlib
from collections import OrderedDict
from collections.abc import Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray

from vidsift.models.encoder import OnnxEncoder
from vidsift.scenes.appearance import colours_of, shipped_calibration
from vidsift.scenes.change import Change, compare
from vidsift.scenes.thumbnail import Edges, Floats, Thumbnail, thumbnail_from, tints_of
from vidsift.video.decoding.threads import map_on_threads
from vidsift.video.pictures.picture import Picture

_BYTES_IN_MEMORY = 16_000_000  # of the candidates' pixels; more go to a temporary file
_PLAIN_BYTES = 200_000_000  # of that file; the rest is compressed, which takes longer
_EDGES_BYTES = 24_000_000


class Looks:
    """Candidates are named by their times. Comparisons and embeddings are remembered."""

    def __init__(self, encoder: OnnxEncoder, size: tuple[int, int]) -> None:
        """`size` is the one at which pictures are compared."""
        self._encoder, self.size = encoder, size
        self._pixels = _PixelStore()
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
        grey, crop = picture.grey(*self.size), self._encoder.preprocessing.crop(picture)
        self._pixels.put(picture.time, grey.tobytes() + crop.tobytes())
        self._remember(picture.time, edges := Edges(grey, tints_of(crop)))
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
            if before is not None and self.change(before, times[number]).is_slight:
                return before
            self._embed(times[number])
            return None

        for number, original in zip(new, map_on_threads(repeats_or_embed, new), strict=True):
            if original is not None:
                self.embeddings[times[number]] = self.embeddings[original]
                self.appearances[times[number]] = self.appearances[original]

    def _embed(self, time: float) -> None:
        _, crop = self._grey_and_crop(time)
        embedding = self._encoder.model.run(self._encoder.preprocessing.normalise(crop[None]))[0]
        self.appearances[time] = shipped_calibration().appearance(embedding, colours_of(crop))
        self.embeddings[time] = embedding

    def _edges_at(self, time: float) -> Edges:
        if not (edges := self._edges.get(time)):
            grey, crop = self._grey_and_crop(time)
            edges = Edges(grey, tints_of(crop))
        self._remember(time, edges)
        return edges

    def _remember(self, time: float, edges: Edges) -> None:
        with self._lock:
            self._edges[time] = edges
            self._edges.move_to_end(time)
            if len(self._edges) * (edges.grey.nbytes + 4 * edges.clear.nbytes) > _EDGES_BYTES:
                self._edges.popitem(last=False)

    def _grey_and_crop(self, time: float) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        (width, height), pixels = self.size, np.frombuffer(self._pixels.get(time), np.uint8)
        grey, crop = pixels[: width * height], pixels[width * height :]
        return grey.reshape(height, width), crop.reshape(self._encoder.preprocessing.height, -1, 3)


class _PixelStore:
    """Keeps the first candidates' bytes in memory, and the others in a temporary file."""

    def __init__(self) -> None:
        self._in_memory: dict[float, bytes] = {}
        self._file: IO[bytes] | None = None
        self._places: dict[float, tuple[int, int, bool]] = {}  # start, length, is it compressed
        self._file_bytes, self._lock = 0, threading.Lock()

    def put(self, time: float, pixels: bytes) -> None:
        if len(self._in_memory) * len(pixels) < _BYTES_IN_MEMORY:
            self._in_memory[time] = pixels
            return
        if is_compressed := self._file_bytes > _PLAIN_BYTES:
            packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
            pixels = packer.compress(pixels) + packer.flush()
        with self._lock:
            if self._file is None:
                from tempfile import TemporaryFile

                self._file = TemporaryFile()  # noqa: SIM115
            self._places[time] = self._file.seek(self._file_bytes), len(pixels), is_compressed
            self._file_bytes += self._file.write(pixels)

    def get(self, time: float) -> bytes:
        if self._file is None or time in self._in_memory:
            return self._in_memory[time]
        start, length, is_compressed = self._places[time]
        with self._lock:
            self._file.seek(start)
            pixels = self._file.read(length)
        return zlib.decompress(pixels) if is_compressed else pixels

    def close(self) -> None:
        self._in_memory.clear()
        if self._file:
            self._file.close()
