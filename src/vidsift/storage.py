"""A folder on this machine, or on storage that fsspec reaches."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from vidsift.errors import VidsiftError, first_line, needs_extra, output_error
from vidsift.system import is_partial, sync, write_atomically
from vidsift.urls import public_name, without_secrets

# Not every fsspec protocol: a data set's row must not be able to name a chain or an archive.
_REMOTE = re.compile(r"(s3a?|gs|gcs|az|abfss?|hdfs)://")
_AMAZON = re.compile(r"https://s3(\.[a-z0-9-]+)?\.amazonaws\.com(\.cn)?")


def is_stored_remotely(name: object) -> bool:
    return isinstance(name, str) and _REMOTE.match(name) is not None


def remote_path(url: str) -> tuple[Any, str]:
    """Return the file system, and the path on it."""
    scheme = url.partition(":")[0]
    with needs_extra("ray", "remote storage"):
        import fsspec

        if scheme.startswith("s3"):
            import s3fs  # noqa: F401

    # fsspec reads "::" as a chain of file systems. In a file's name it must stay part of the name,
    # so the file system is made from the start of the URL, which names its host or account.
    if "::" in (root := _root(url)):
        raise OSError("a host's or bucket's name cannot hold '::'")
    options = _s3_options() if scheme.startswith("s3") else {}
    # Other processes write there too, so no listing stays true.
    system, _ = fsspec.core.url_to_fs(root, use_listings_cache=False, **options)
    return system, system._strip_protocol(url)


def _s3_options() -> dict[str, Any]:
    """Heed `AWS_ENDPOINT`, which Lance reads and s3fs does not, unless s3fs has an endpoint."""
    from fsspec.config import conf

    settings = conf.get("s3", {})
    has_own = (
        settings.get("endpoint_url")
        or settings.get("client_kwargs", {}).get("endpoint_url")
        or any(map(os.environ.get, ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")))
    )
    endpoint = os.environ.get("AWS_ENDPOINT")
    return {"endpoint_url": endpoint} if endpoint and not has_own else {}


def lance_options(folder: Folder) -> dict[str, str]:
    """Return the storage options that send Lance to the S3 server and account that s3fs uses.

    s3fs also finds them in fsspec's settings and in `~/.aws/config`, where Lance does not look.
    """
    if folder.is_local or not str(folder).startswith("s3"):
        return {}
    from fsspec.asyn import sync as run_on_loop

    with folder._errors():
        system, _ = remote_path(str(folder))
        endpoint, region = system.s3.meta.endpoint_url, system.s3.meta.region_name
        options = {}
        if not _AMAZON.fullmatch(endpoint):  # At Amazon, Lance finds a bucket's region by itself.
            options = {"aws_endpoint": endpoint, "aws_region": region}
            options["allow_http"] = str(endpoint.startswith("http://")).lower()
            if region in (None, "aws-global"):
                options["aws_region"] = "us-east-1"
        if system.anon:
            return options | {"aws_skip_signature": "true"}
        given = system.client_kwargs
        keys = [
            system.key or given.get("aws_access_key_id"),
            system.secret or given.get("aws_secret_access_key"),
            system.token or given.get("aws_session_token"),
        ]
        # Keys from the environment or a role are left to Lance, which can renew them.
        if not keys[0] and system.kwargs.get("profile"):
            credentials = run_on_loop(system.loop, system.session.get_credentials)
            keys = list(run_on_loop(system.loop, credentials.get_frozen_credentials)[:3])
    names = "aws_access_key_id", "aws_secret_access_key", "aws_session_token"
    return options | {name: key for name, key in zip(names, keys, strict=True) if key}


def remote_url(beside: str, path: str) -> str:
    """Return the URL of a path that the file system of the URL `beside` has listed."""
    root = _root(beside)
    root_path = remote_path(root)[1].strip("/")  # a bucket or container, but not HDFS's host
    return root + path.lstrip("/").removeprefix(root_path).lstrip("/")


def _root(url: str) -> str:
    return "/".join(url.split("/")[:3]) + "/"


def check_version(
    stored: Mapping[str, Any], newest: int, path: object, error: type[VidsiftError]
) -> int:
    """Return the version of a stored file, which may be any up to the newest of its format."""
    version = stored.get("version")
    if type(version) is not int or version < 1:
        raise error(f"{path} is damaged: its version is {version!r}")
    if version > newest:
        raise error(f"{path} was written by a newer vidsift: upgrade to use it")
    return version


@contextmanager
def remote_errors() -> Iterator[None]:
    """Each back end has errors of its own; make them all an `OSError`."""
    try:
        yield
    except (VidsiftError, OSError):
        raise
    except Exception as error:
        raise OSError(without_secrets(first_line(error))) from None


def open_folder(location: str | Path) -> Folder:
    return RemoteFolder(str(location)) if is_stored_remotely(location) else Folder(str(location))


class Folder:
    """Names are relative and use `/`. Every write is all or nothing."""

    is_local = True

    def __init__(self, location: str) -> None:
        self._location = str(Path(location))

    def __str__(self) -> str:
        return self._location

    def path(self, name: str) -> str:
        return name if self._location == "." else os.path.join(self._location, name)

    def exists(self, name: str) -> bool:
        return os.path.lexists(self.path(name))

    def size(self, name: str) -> int | None:
        """Return a local file's bytes, or None if it is missing."""
        with suppress(OSError):
            return os.path.getsize(self.path(name))
        return None

    def names(self, inside: str = "") -> list[str]:
        with self._errors(), suppress(FileNotFoundError, NotADirectoryError):
            return sorted(os.listdir(self.path(inside) or "."))
        return []

    def lines(self, name: str) -> Iterator[bytes]:
        with self._errors(), open(self.path(name), "rb") as file:
            yield from file

    def begins_with(self, name: str, beginning: bytes) -> bool:
        with suppress(OSError), open(self.path(name), "rb") as file:
            return file.read(len(beginning)) == beginning
        return False

    def read(self, name: str) -> bytes | None:
        with suppress(OSError):
            return Path(self.path(name)).read_bytes()
        return None

    def write(
        self, name: str, data: bytes | Iterable[bytes], *, durable: bool | None = None
    ) -> None:
        write_atomically(Path(self.path(name)), data, durable=durable)

    def create(self, name: str, data: bytes) -> bool:
        """Write a file unless it exists, and tell which."""
        with self._errors(), suppress(FileExistsError), open(self.path(name), "xb") as file:
            file.write(data)
            return True
        return False

    def remove(self, name: str) -> None:
        with self._errors():
            Path(self.path(name)).unlink(missing_ok=True)

    def sync(self, inside: str = "") -> None:
        """Wait until the disk knows which files a folder holds."""
        with self._errors(), suppress(FileNotFoundError):
            sync(self.path(inside) or ".")

    def sync_tree(self, inside: str = "") -> None:
        """Wait until the disk has all the files under a folder, which a library has written."""
        with self._errors():
            for folder, _, names in os.walk(self.path(inside) or ".", topdown=False):
                for name in (*names, ""):
                    with suppress(FileNotFoundError):
                        sync(os.path.join(folder, name))

    def tidy(self, inside: str = "") -> None:
        """Remove what killed writes left, and then a subfolder that is empty."""
        for name in filter(is_partial, self.names(inside)):
            self.remove(f"{inside or '.'}/{name}")
        if inside:
            with suppress(OSError):
                os.rmdir(self.path(inside))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with remote_errors():
                yield
        except OSError as error:
            raise output_error(f"cannot use {self}", error) from None


class RemoteFolder(Folder):
    is_local = False

    def __init__(self, location: str) -> None:
        self._url = location.rstrip("/")
        self._location = public_name(self._url)

    def path(self, name: str) -> str:
        return f"{self._location}/{name}"

    def exists(self, name: str) -> bool:
        with self._at(name) as (system, path):
            return bool(system.exists(path))

    def names(self, inside: str = "") -> list[str]:
        with self._at(inside) as (system, path), suppress(FileNotFoundError):
            entries = (entry.rstrip("/") for entry in system.ls(path, detail=False))
            return sorted(entry.rpartition("/")[2] for entry in entries if entry != path)
        return []

    def lines(self, name: str) -> Iterator[bytes]:
        with self._at(name) as (system, path), system.open(path, "rb") as file:
            rest = b""
            while block := file.read(1 << 20):
                *whole, rest = (rest + block).split(b"\n")
                yield from whole
            yield from filter(None, [rest])

    def begins_with(self, name: str, beginning: bytes) -> bool:
        with self._at(name) as (system, path), system.open(path, "rb", cache_type="none") as file:
            return bool(file.read(len(beginning)) == beginning)

    def read(self, name: str) -> bytes | None:
        with self._at(name) as (system, path), suppress(FileNotFoundError):
            return bytes(system.cat_file(path))
        return None

    def write(
        self, name: str, data: bytes | Iterable[bytes], *, durable: bool | None = None
    ) -> None:
        import tempfile

        with self._at(name) as (system, path):
            if isinstance(data, bytes):
                system.pipe_file(path, data)
                return
            # A remote file that is closed after an error would be stored as far as it got.
            with tempfile.TemporaryDirectory() as scratch:
                with open(os.path.join(scratch, "whole"), "wb") as whole:
                    whole.writelines(data)
                system.put_file(whole.name, path)  # Windows opens it only once it is closed.

    def create(self, name: str, data: bytes) -> bool:
        with self._at(name) as (system, path), suppress(FileExistsError):
            if not system.exists(path):  # not every server honours the condition
                system.pipe_file(path, data, mode="create")
                return True
        return False

    def remove(self, name: str) -> None:
        with self._at(name) as (system, path), suppress(FileNotFoundError):
            system.rm_file(path)

    def sync(self, inside: str = "") -> None:
        """A remote write returns only once it is stored."""

    sync_tree = tidy = sync

    @contextmanager
    def _at(self, name: str) -> Iterator[tuple[Any, str]]:
        with self._errors():
            yield remote_path(f"{self._url}/{name}")
