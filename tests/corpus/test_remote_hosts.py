"""A URL's host or account reaches its file system, and stays in the names that are listed."""

from typing import ClassVar

import pytest
from fsspec.implementations.memory import MemoryFileSystem
from fsspec.registry import _registry
from fsspec.utils import infer_storage_options

from vidsift.corpus.items import list_items
from vidsift.storage import remote_path


class Hosted(MemoryFileSystem):
    """Files in memory, under URLs that are read as fsspec's HDFS reads them."""

    store: ClassVar = {}
    pseudo_dirs: ClassVar = [""]

    @staticmethod
    def _get_kwargs_from_urls(url):
        return {"host": infer_storage_options(url)["host"]}

    @classmethod
    def _strip_protocol(cls, url):
        return infer_storage_options(url)["path"].rstrip("/")


class InContainers(Hosted):
    """As in adlfs, the part before the @ is the first folder of the path."""

    @classmethod
    def _strip_protocol(cls, url):
        parts = infer_storage_options(url)
        container = f"/{parts['username']}" if "username" in parts else ""
        return container + parts["path"].rstrip("/")


@pytest.mark.parametrize(
    ("root", "system"), [("hdfs://node:8020", Hosted), ("abfs://container@node", InContainers)]
)
def test_a_listed_video_keeps_its_host(monkeypatch, root, system):
    monkeypatch.setitem(_registry, root[:4], system)
    found, path = remote_path(f"{root}/clips/a::b.mp4")
    assert (type(found), found.storage_options["host"]) == (system, "node")
    found.pipe_file(path, b"video")
    assert [item.source for item in list_items([f"{root}/clips"])] == [f"{root}/clips/a::b.mp4"]


def test_a_url_cannot_name_a_chain_of_file_systems():
    with pytest.raises(OSError, match="'::'"):
        remote_path("hdfs://node::memory://a.mp4")
