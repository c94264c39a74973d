import os
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vidsift
from vidsift import system
from vidsift.corpus import capacity
from vidsift.corpus.engine_settings import EngineSettings

GB = 10**9


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Return a function that writes the kernel's files of a machine with 20.48 GB free."""
    monkeypatch.setattr(capacity, "_ROOT", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=20_480_000_000))

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    ("groups", "limits", "spare"),
    [
        ("0::/", {"memory.max": "max"}, 20_480_000_000),
        ("0::/", {"memory.max": 4 * GB}, 4 * GB),
        ("0::/job/step", {"job/memory.max": 3 * GB, "job/step/memory.max": "max"}, 3 * GB),
        ("4:memory:/docker/a\n1:cpu:/\n0::/", {"memory/memory.limit_in_bytes": 2 * GB}, 2 * GB),
        ("0::/job", {"other/memory.max": GB}, 20_480_000_000),
    ],
)
def test_spare_memory_heeds_the_tightest_limit_above_this_process(machine, groups, limits, spare):
    machine({"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{k}": v for k, v in limits.items()})
    assert capacity.spare_memory() == spare


def test_memory_is_known_without_the_files_of_linux(tmp_path, monkeypatch):
    monkeypatch.setattr(capacity, "_ROOT", tmp_path)
    assert 0 < capacity.spare_memory() <= psutil.virtual_memory().total


@pytest.mark.parametrize(
    ("cores", "gigabytes", "copies"), [(1, 3, 1), (2, 3, 2), (8, 3, 4), (8, 5, 2), (8, 9, 1)]
)
def test_copies_fit_the_memory_and_divide_the_cores(machine, cores, gigabytes, copies):
    machine({})
    assert capacity.model_copies(cores, gigabytes * GB) == copies


@given(st.integers(1, 15), st.integers(0, 100 * GB), st.integers(GB, 50 * GB))
def test_a_second_copy_never_overfills_the_memory(cores, spare, each):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(capacity, "spare_memory", lambda: spare)
        copies = capacity.model_copies(cores, each)
    assert 1 <= copies <= cores
    assert copies == 1 or copies * each < spare


@pytest.mark.parametrize(("shown", "threads"), [(8, 8), (96, 2)])
def test_workers_share_only_the_cores_of_a_containers_quota(tmp_path, monkeypatch, shown, threads):
    (quota := tmp_path / "cpu.max").write_text("150000 100000\n")
    exists = os.path.exists
    monkeypatch.delenv("VIDSIFT_THREADS", raising=False)
    monkeypatch.setattr("os.cpu_count", lambda: shown)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(shown)), raising=False)
    monkeypatch.setattr("os.path.exists", lambda p: p == "/sys/fs/cgroup/cpu.max" or exists(p))
    monkeypatch.setattr("loky.backend.context.open", lambda _: quota.open(), raising=False)
    monkeypatch.setattr(system, "_cores_within_quota", system._cores_within_quota.__wrapped__)
    assert (system.allowed_cores(), system.core_count()) == (2, threads)


def test_gpu_workers_are_sized_by_the_nodes_that_have_the_gpus():
    nodes = [{"CPU": 96}, {"CPU": 8, "GPU": 4}, {"CPU": 32, "GPU": 2}]
    places = capacity.gpu_places(nodes, 1)
    assert (places, capacity.gpu_places(nodes, 0.4)) == ([0, 4, 2], [0, 8, 4])
    assert [capacity.cores_each([96, 8, 32], places, n) for n in (6, 2, 1)] == [2, 16, 32]
    with pytest.raises(vidsift.UsageError, match="8 GPUs"):
        capacity.gpu_places(nodes, 8)


@given(
    st.lists(st.tuples(st.integers(1, 64), st.integers(1, 20)), min_size=1, max_size=5), st.data()
)
def test_every_worker_finds_a_node(nodes, data):
    cores, places = zip(*nodes, strict=True)
    workers = data.draw(st.integers(1, sum(places)))

    def fitting(claim):
        return sum(min(most, size * 10_000 // round(claim * 10_000)) for size, most in nodes)

    claim = capacity.cores_each(cores, places, workers)
    assert fitting(claim) >= workers > fitting(int(claim) + 1)


@pytest.mark.parametrize(("gigabytes", "workers"), [(1, 1), (8, 3), (500, 8)])
def test_many_cores_start_no_more_workers_than_the_memory_holds(monkeypatch, gigabytes, workers):
    monkeypatch.setattr(capacity, "spare_memory", lambda: gigabytes * GB)
    task = SimpleNamespace(concurrency=0, holds_large_model=True, worker_memory=2 * GB)
    assert EngineSettings().worker_count(task, items=100, cores=64) == workers
