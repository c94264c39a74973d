"""One graph of a converted model, loaded when it is first run."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidsift.errors import AnswerError, ModelError, VidsiftError, first_line
from vidsift.models.onnx import Floats
from vidsift.models.onnx.store import Converted
from vidsift.models.onnx_model import import_runtime

# Sessions whose threads stayed behind in a fork. Freeing one would wait for them for ever.
_inherited: list[Any] = []


class Session:
    """Any number of threads may run it at once."""

    def __init__(self, converted: Converted, graph: str, threads: int) -> None:
        self._converted, self._graph, self._threads = converted, graph, threads
        self._session: Any = None
        self._loading, self._process = threading.Lock(), os.getpid()

    def load(self) -> Any:
        self._notice_fork()
        with self._loading, self.reporting():
            if self._session is None:
                self._session = self._open()
            return self._session

    def unload(self) -> None:
        """Give the memory back. A later call loads the graph again."""
        self._notice_fork()
        with self._loading:
            self._session = None

    def run(self, **inputs: NDArray[Any]) -> Floats:
        with self.reporting():
            return self.checked(self.load().run(None, inputs)[0])

    def checked(self, output: Floats) -> Floats:
        if not np.isfinite(output).all():
            raise ModelError(f"{self._converted.source} gave values that are not numbers")
        return output

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn a failure into one line."""
        try:
            yield
        except VidsiftError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no base class
            cause = first_line(error)
            if isinstance(error, MemoryError) or "bad_alloc" in cause or "to allocate" in cause:
                raise AnswerError("the model ran out of memory", "out_of_memory") from None
            raise ModelError(f"cannot run {self._converted.source}: {cause}") from None

    def _notice_fork(self) -> None:
        """A forked process, such as a data loader's worker, has none of its parent's threads."""
        if self._process != os.getpid():
            self._loading, self._process = threading.Lock(), os.getpid()
            if self._threads > 1:
                _inherited.append(self._session)
                self._session = None

    def _open(self) -> Any:
        onnxruntime = import_runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 4
        # The graphs are written in their fused form, so optimising would only slow the start.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # A memory plan is kept for each length of input, and pruning makes many lengths.
        options.enable_mem_pattern = False
        # Idle threads would otherwise spin on the cores that the next graph needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        path = self._converted.file(f"{self._graph}.onnx")
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
