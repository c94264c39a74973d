"""A GPU provider that is installed but cannot start, around the real ONNX Runtime."""

import pytest

import vidsift
from vidsift.models.onnx_model import choose_providers, import_runtime
from vidsift.models.selector_folder import shipped_encoder_model

CPU, CUDA, AMD = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "MIGraphX"))


@pytest.fixture(autouse=True)
def fresh_sessions():
    shipped_encoder_model.cache_clear()
    yield
    shipped_encoder_model.cache_clear()


@pytest.fixture
def preloads(monkeypatch):
    runtime, preloads = import_runtime(), []
    create = runtime.InferenceSession._create_inference_session

    def create_without_cuda(session, providers, *others):
        if CUDA in providers:
            session._fallback_providers = [CPU]
            raise RuntimeError("libcublasLt.so: cannot open shared object file")
        create(session, providers, *others)

    monkeypatch.setattr(runtime.InferenceSession, "_create_inference_session", create_without_cuda)
    monkeypatch.setattr(runtime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(runtime, "preload_dlls", lambda: preloads.append(print("Failed to load")))
    return preloads


def test_the_cpu_takes_over_with_a_warning_and_prints_nothing(preloads, plain, capsys, caplog):
    assert len(vidsift.Selector().select(plain, 2).frames) == 2
    assert (capsys.readouterr().out, len(preloads)) == ("", 1)
    assert "the CPU is used instead" in caplog.text


def test_a_demanded_gpu_that_cannot_start_is_refused(preloads, plain, capsys):
    with pytest.raises(vidsift.ModelError, match=f"cannot start its {CUDA}"):
        vidsift.Selector(device="cuda").select(plain, 2)
    assert (capsys.readouterr().out, len(preloads)) == ("", 1)


def test_a_provider_that_compiles_is_used_only_on_demand():
    assert [choose_providers([AMD, CPU], each)[0] for each in ("auto", "cuda")] == [CPU, AMD]


def test_only_the_captioner_needs_the_gpu(cli, server, plain, monkeypatch):
    monkeypatch.setattr(import_runtime(), "get_available_providers", lambda: [CPU])
    assert cli("select", plain, "--device", "cuda").status == 1
    assert cli("caption", plain, *server.options, "--device", "cuda").status == 0
    assert vidsift.caption(plain, endpoint=server.url, model="m", device="cuda").text
