"""FFmpeg's filter graphs, freed as soon as their work is done.

In PyAV a graph and its filters refer to each other, and there is no call to close it. Its threads
and frames would stay until Python's collector comes by, which counts only objects.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.filter import Graph


@contextmanager
def filter_graph() -> Iterator[Graph]:
    graph = Graph()
    graph.threads = 1  # It would start a thread for each core.
    try:
        yield graph
    finally:
        _drop_filters(graph)


@contextmanager
def resampling(sample_format: str, layout: str, rate: int) -> Iterator[av.AudioResampler]:
    resampler = av.AudioResampler(sample_format, layout, rate)
    try:
        yield resampler
    finally:
        free_resampler(resampler)


def free_resampler(owner: av.AudioResampler | av.AudioCodecContext) -> None:
    """An encoder of sound has a private resampler, and a resampler has a private graph."""
    for part in gc.get_referents(owner):
        if isinstance(part, av.AudioResampler):
            free_resampler(part)
        elif isinstance(part, Graph):
            _drop_filters(part)


def _drop_filters(graph: Graph) -> None:
    for filters in gc.get_referents(graph):
        if isinstance(filters, dict | list):
            filters.clear()
