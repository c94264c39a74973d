import pytest
from small.captioners import checkpoints
from small.teacher import dataset, hub, teacher


@pytest.fixture(params=["onnx", "torch"])
def runtime(request):
    return request.param
