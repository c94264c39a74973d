import io
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest

from vidsift import UsageError
from vidsift.cache import Cache, Parts

LIMIT = 1_000_000
TENTH = np.zeros(LIMIT // 10, np.uint8)


@pytest.fixture(autouse=True)
def _small_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("VIDSIFT_CACHE", str(tmp_path))
    monkeypatch.setenv("VIDSIFT_CACHE_GB", str(LIMIT / 1e9))
    monkeypatch.setattr("vidsift.cache._SAME_USE_SECONDS", 0)


def test_it_stays_within_its_size_and_keeps_what_is_in_use():
    for number in range(30):
        with Cache() as cache:
            cache.put({str(number): TENTH})
            assert cache.path.stat().st_size <= LIMIT
        with Cache() as cache:
            assert cache.get("0") is not None
    with Cache() as cache:
        kept = [number for number in range(30) if str(number) in cache]
    assert len(kept) >= 7
    assert kept == [0, *range(31 - len(kept), 30)]


def test_a_value_larger_than_the_cache_is_still_returned():
    with Cache() as cache:
        assert len(cache.remember("large", lambda: np.ones(LIMIT))) == LIMIT
        assert "large" not in cache


def test_nothing_is_evicted_until_a_pinned_run_ends():
    with Cache() as cache, Cache() as other:
        with cache.pinned():
            other.put({str(number): TENTH for number in range(20)})
            assert all(str(number) in cache for number in range(20))
        assert cache.path.stat().st_size <= LIMIT


def test_the_pin_of_a_killed_run_holds_nothing():
    with Cache() as cache:
        with closing(sqlite3.connect(cache.path)) as database, database:
            pins = [(2**22 + 1, time.time()), (1, 0.0)]  # no such process, and a later one
            database.executemany("INSERT INTO pins VALUES (?, ?)", pins)
        cache.put({str(number): TENTH for number in range(20)})
        assert cache.path.stat().st_size <= LIMIT


def test_a_cache_that_grew_without_a_limit_shrinks(tmp_path):
    with closing(sqlite3.connect(tmp_path / "arrays-v1.sqlite")) as database, database:
        database.execute("CREATE TABLE arrays (key TEXT PRIMARY KEY, npy BLOB)")
        database.executemany("INSERT INTO arrays VALUES (?, ?)", enumerate([bytes(TENTH)] * 30))
    with Cache() as cache:
        cache.put({"new": TENTH})
        assert ("new" in cache, cache.path.stat().st_size <= LIMIT) == (True, True)


@pytest.mark.parametrize("seed", range(12))
def test_what_a_power_cut_left_as_zeros_is_computed_again(tmp_path, caplog, seed):
    values = {number: ["café", *range(40 * number**3)] for number in range(6)}
    parts, file = Parts("video"), tmp_path / "arrays-v1.sqlite"
    for number, value in values.items():
        parts.put(value, number)
    pages = np.fromfile(file, np.uint8).reshape(-1, 4096)
    pages[np.random.default_rng(seed).random(len(pages)) < (1 if seed == 0 else 0.15)] = 0
    pages.tofile(file)
    for _ in ("finds the ruin", "computes what went with the ruined file"):
        assert {n: parts.remember(lambda n=n: values[n], n) for n in values} == values
    assert {number: parts.remember(pytest.fail, number) for number in values} == values
    assert caplog.text == ""


def test_a_forgotten_video_leaves_no_word_in_the_file(tmp_path):
    Parts("a").put(["the secret word"], "speech")
    Parts("ab").put(["another video"], "speech")
    Parts("a").forget()
    assert (Parts("a").get("speech"), Parts("ab").get("speech")) == (None, ["another video"])
    assert b"secret" not in (tmp_path / "arrays-v1.sqlite").read_bytes()


def test_a_released_cache_keeps_its_arrays_and_loses_its_words(tmp_path):
    with closing(sqlite3.connect(tmp_path / "arrays-v1.sqlite")) as database, database:
        database.execute("CREATE TABLE arrays (key TEXT PRIMARY KEY, npy BLOB)")
        for key, array in {"scores": np.arange(3), "words": np.array(b'["secret"]')}.items():
            np.save(file := io.BytesIO(), array)
            database.execute("INSERT INTO arrays VALUES (?, ?)", (key, file.getvalue()))
    with Cache() as cache:
        assert (cache["scores"].tolist(), "words" in cache) == ([0, 1, 2], False)
        assert b"secret" not in cache.path.read_bytes()


@pytest.mark.parametrize("setting", ["lots", "-1", "nan"])
def test_a_wrong_size_is_one_line(monkeypatch, setting):
    monkeypatch.setenv("VIDSIFT_CACHE_GB", setting)
    with pytest.raises(UsageError, match="VIDSIFT_CACHE_GB"):
        Cache()
