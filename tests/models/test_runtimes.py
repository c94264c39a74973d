from types import SimpleNamespace

import pytest

from vidsift import UsageError
from vidsift.models import SIGLIP_BASE, SMOLVLM_MEDIUM, SMOLVLM_SMALL, runtimes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("asked", "model", "device", "chosen"),
    [
        ("auto", SIGLIP_BASE, "cpu", "onnx"),
        ("auto", f"{SMOLVLM_SMALL}@main", "cpu", "onnx"),
        ("auto", SMOLVLM_MEDIUM, "cpu", "onnx"),
        ("auto", SIGLIP_BASE, "cuda", "torch"),
        ("auto", "owner/other", "cpu", "torch"),
        ("onnx", "owner/other", "auto", "onnx"),
        ("torch", SIGLIP_BASE, "cpu", "torch"),
    ],
)
def test_the_runtime_follows_the_model_and_the_device(asked, model, device, chosen):
    assert runtimes.choose_runtime(asked, model, device, "a test") == chosen


def test_a_gpu_without_pytorch_leaves_the_work_to_onnx_runtime(monkeypatch):
    monkeypatch.setattr(runtimes, "may_use_gpu", lambda _: True)
    monkeypatch.setattr(runtimes, "find_spec", lambda _: None)
    assert runtimes.choose_runtime("auto", SIGLIP_BASE, "auto", "a test") == "onnx"


@pytest.mark.parametrize(("asked", "device"), [("onnx", "cuda"), ("tensorrt", "cpu")])
def test_a_runtime_that_cannot_serve_is_refused(asked, device):
    with pytest.raises(UsageError, match="runtime"):
        runtimes.choose_runtime(asked, SIGLIP_BASE, device, "a test")


def test_a_gpu_is_told_by_its_device_file(tmp_path, monkeypatch):
    monkeypatch.setattr(runtimes, "_ROOT", tmp_path)
    monkeypatch.setattr(runtimes, "sys", SimpleNamespace(platform="linux"))
    assert list(map(runtimes.may_use_gpu, ("auto", "cpu", "cuda"))) == [False, False, True]
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/nvidiactl").touch()
    assert list(map(runtimes.may_use_gpu, ("auto", "cpu"))) == [True, False]


@pytest.mark.parametrize(
    ("name", "processor", "drivers", "expected"),
    [
        ("darwin", "arm64", [], True),
        ("darwin", "x86_64", [], False),
        ("win32", "AMD64", ["nvcuda"], True),
        ("win32", "AMD64", [], False),
    ],
)
def test_a_gpu_on_macos_and_windows(monkeypatch, name, processor, drivers, expected):
    monkeypatch.setattr(runtimes, "sys", SimpleNamespace(platform=name))
    monkeypatch.setattr("platform.machine", lambda: processor)
    monkeypatch.setattr("ctypes.util.find_library", lambda each: each if each in drivers else None)
    assert runtimes.may_use_gpu("auto") is expected
