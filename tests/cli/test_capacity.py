import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidsift.corpus import capacity

GB = 10**9


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Return a function that writes the kernel's files of a machine with 20.48 GB free."""
    monkeypatch.setattr(capacity, "_ROOT", tmp_path)

    def write(files):
        for name, text in ({"proc/meminfo": "MemAvailable:   20000000 kB\n"} | files).items():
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


def test_where_memory_is_unknown_a_model_is_held_once(machine):
    assert capacity.model_copies(8, GB) == 1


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


def test_a_gpu_is_told_by_its_device_file(machine):
    assert list(map(capacity.may_use_gpu, ("auto", "cpu", "cuda"))) == [False, False, True]
    machine({"dev/nvidiactl": ""})
    assert list(map(capacity.may_use_gpu, ("auto", "cpu"))) == [True, False]
