import numpy as np
import pytest
from hypothesis import given, strategies
from hypothesis.extra.numpy import array_shapes, arrays

from vidsift.models.onnx.convert.graph import Graph
from vidsift.models.onnx.convert.products import Factor, quantised
from vidsift.models.onnx_model import OnnxModel

VALUES = strategies.floats(-4, 4, width=32)


def multiplied(folder, values, weight, rotation=1, source=""):
    graph = Graph(folder, "product")
    factor = Factor(graph, graph.input("values"), weight.shape[1], rotation, source)
    graph.save(factor.times(weight))
    return OnnxModel(folder / "product.onnx", "cpu").run(values)


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=VALUES))
def test_no_two_neighbours_can_overflow_sixteen_bits(weight):
    whole, scales = quantised(weight)
    pairs = np.pad(whole.astype(int), [(0, 0), (0, weight.shape[1] % 2)]).reshape(-1, 2)
    assert 255 * pairs.clip(min=0).sum(axis=1).max() < 2**15
    assert 255 * pairs.clip(max=0).sum(axis=1).min() >= -(2**15)
    assert (np.abs(whole * scales[:, None] - weight) <= 0.501 * scales[:, None]).all()


@pytest.mark.parametrize("tokens", [1, 7])
def test_the_largest_bytes_do_not_saturate_on_this_processor(tmp_path, tokens):
    """The rows are large in every pair, and also across pairs, where nothing limits them."""
    patterns = [[1, 1, 1, 1], [-1, -1, -1, -1], [0, 1, 1, 0], [1, 0, 1, 0], [1, 0, 0, 1]]
    weight = np.tile(np.array(patterns, np.float32), (8, 384))
    values = np.ones((tokens, 1536), np.float32)
    assert multiplied(tmp_path, values, weight) == pytest.approx(values @ weight.T, rel=0.01)


@pytest.mark.parametrize("options", [{}, {"rotation": 32}, {"source": "Gelu"}])
def test_a_huge_token_does_not_drown_the_others(tmp_path, options):
    generator = np.random.default_rng(0)
    weight, values = generator.normal(size=(2, 64, 64)).astype(np.float32)
    values = values.clip(min=-0.17)
    values[0], values[1] = 1e4 * np.abs(values[0]), 0
    found, exact = multiplied(tmp_path, values, weight, **options), values @ weight.T
    assert (np.linalg.norm(found - exact, axis=1) <= 0.03 * np.linalg.norm(exact, axis=1)).all()
