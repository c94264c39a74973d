import json
import os
import signal
import sys
import time
from pathlib import Path

import fsspec.config
import pyarrow.parquet
import pytest
from processes import free_port, is_listening, kinds, results_in, started, wait_for, workers_reading

from vidsift.storage import lance_options, open_folder, remote_path

QUICK = "-k", 1, "--selector", "uniform"


@pytest.fixture(scope="module")
def s3():
    port, quiet = free_port(), {"stdout": None, "stderr": None}
    settings = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_DEFAULT_REGION": "us-east-1"}
    settings |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    settings |= {"AWS_EC2_METADATA_DISABLED": "true"}
    pytest.importorskip("moto")
    moto = [sys.executable, "-m", "moto.server"]
    with (
        started("-H", "127.0.0.1", "-p", port, command=moto, **quiet),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in settings.items():
            patch.setenv(name, value)
        wait_for(lambda: is_listening(port))
        system, _ = remote_path("s3://bucket")
        system.mkdir("bucket")
        yield system


def remote_results(s3, folder):
    return [json.loads(line) for line in s3.cat(f"bucket/{folder}/results.jsonl").splitlines()]


def test_a_bucket_as_input_and_output(cli, s3, videos, plain):
    s3.put(str(videos), "bucket/in", recursive=True)
    call = "select", "s3://bucket/in", *QUICK, "-o", "s3://bucket/out", "--workers", 1, "--json"
    first = cli(*call, "--format", "parquet")
    assert kinds(first.records) == [None, "not_a_video", None, None]
    assert remote_results(s3, "out") == first.records
    assert s3.cat(first.records[0]["frames"][0]["path"]).startswith(b"\xff\xd8")
    table = pyarrow.parquet.read_table("bucket/out/results.parquet", filesystem=s3).to_pylist()
    assert (table[0]["frames"], table[1]["error_kind"]) == (
        first.records[0]["frames"],
        "not_a_video",
    )

    assert "0 done, 3 skipped, 1 failed" in cli(*call).err
    s3.put(str(plain), "bucket/in/broken.mp4")
    assert "1 done, 3 skipped, 0 failed" in cli(*call).err
    assert cli(*call, "-k", 2).status == 2
    assert cli("report", "s3://bucket/out").out.strip() == "s3://bucket/out/report.html"

    assert cli(*call, "--format", "csv").status == 0
    before = s3.cat("bucket/out", recursive=True, on_error="omit")
    assert cli("select", "s3://bucket/inn", *call[2:], "--overwrite").status == 1
    assert s3.cat("bucket/out", recursive=True, on_error="omit") == before
    new = cli("select", "s3://bucket/in/a.mp4", *call[2:], "-k", 2, "--overwrite")
    assert remote_results(s3, "out") == new.records
    assert len(s3.glob("bucket/out/*/*.jpg")) == 2
    assert not s3.exists("bucket/out/results.csv")
    assert s3.glob("bucket/out/*.edited.*") == []
    s3.pipe("bucket/out/results.jsonl", b"mine\n")
    cli("select", "s3://bucket/in/a.mp4", *call[2:], "--overwrite")
    assert s3.cat("bucket/out/results.edited.jsonl") == b"mine\n"


def test_remote_lists_globs_and_missing_objects(cli, s3, plain):
    s3.put(str(plain), "bucket/set/clips/v.mp4")
    s3.pipe("bucket/set/list.csv", b"video,start,end\nclips/v.mp4,4,6\n")
    for name, time_ in (("list.csv", 5), ("*/*.mp4", 3)):
        (record,) = cli("select", f"s3://bucket/set/{name}", *QUICK, "--json").records
        assert (record["source"], record["frames"][0]["time"]) == (
            "s3://bucket/set/clips/v.mp4",
            time_,
        )
    assert kinds(cli("select", "s3://bucket/none.mp4", *QUICK, "--json").records) == ["not_found"]


@pytest.mark.parametrize(
    "place", ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT", "fsspec", "profile"]
)
def test_lance_goes_to_the_server_that_s3fs_uses(s3, monkeypatch, tmp_path, place):
    import lancedb

    url, settings = os.environ["AWS_ENDPOINT_URL"], {}
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    if place.startswith("AWS"):
        monkeypatch.setenv(place, url)
    else:
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        profile = f"endpoint_url={url}\naws_access_key_id=mine\naws_secret_access_key=test\n"
        (tmp_path / "config").write_text(f"[profile minio]\n{profile}")
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        named = {"client_kwargs": {"endpoint_url": url}, "key": "mine", "secret": "test"}
        settings = named if place == "fsspec" else {"profile": "minio"}
    monkeypatch.setitem(fsspec.config.conf, "s3", settings)
    type(s3).clear_instance_cache()
    folder = open_folder(f"s3://bucket/{place}")
    options = lance_options(folder)
    # This comes before any request, so that a fault sends none to Amazon.
    assert options["aws_endpoint"] == url
    assert options.get("aws_access_key_id") == ("mine" if settings else None)
    lancedb.connect(str(folder), storage_options=options).create_table("rows", [{"number": 1}])
    assert "rows.lance" in folder.names()
    type(s3).clear_instance_cache()


@pytest.mark.parametrize(("age", "status"), [(0, 2), (1000, 0)])
def test_a_lease_from_another_machine_holds_until_it_lapses(cli, s3, plain, age, status):
    lease = {"host": "another-node", "pid": 1, "time": time.time() - age}
    s3.pipe(f"bucket/{age}/.vidsift.lock", json.dumps(lease).encode())
    assert cli("select", plain, *QUICK, "-o", f"s3://bucket/{age}").status == status


@pytest.mark.skipif(sys.platform != "linux", reason="finds workers in /proc")
def test_ray_loses_and_repeats_nothing_when_its_actors_are_killed(cli, s3, videos, stuck, tmp_path):
    def kill_the_actor(but=()):
        (worker,) = wait_for(lambda: set(workers_reading(stuck)) - set(but))
        os.kill(
            int(Path(f"/proc/{worker}/stat").read_text().rpartition(")")[2].split()[1]),
            signal.SIGKILL,
        )
        return worker

    s3.put(str(videos / "a.mp4"), "bucket/ray/c.mp4")
    inputs = videos, "s3://bucket/ray"
    with started(
        "select", *inputs, *QUICK, "-o", "s3://bucket/by-ray", "--engine", "ray", "--json"
    ) as run:
        kill_the_actor(but=[kill_the_actor()])
        out, err = run.communicate(timeout=240)
    records = remote_results(s3, "by-ray")
    assert kinds(records) == [None, "not_a_video", "crashed", None, None, None]
    assert out.splitlines() == list(map(json.dumps, records))
    assert all(line.startswith(("error:", "videos:", "4 done")) for line in err.splitlines()), err

    stuck.unlink()
    cli("select", *inputs, *QUICK, "-o", tmp_path / "out")
    text = json.dumps(results_in(tmp_path / "out")).replace(
        str(tmp_path / "out"), "s3://bucket/by-ray"
    )
    assert json.loads(text) == records[:2] + records[3:]


@pytest.mark.slow
def test_a_cluster_that_is_not_there_is_one_line(cli, plain):
    result = cli("select", plain, "--engine", "ray", "--address", f"127.0.0.1:{free_port()}")
    assert (result.status, result.out, len(result.err.splitlines())) == (1, "", 1), result.err
