import time
from email.utils import formatdate

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import free_port

from vidsift import web


@pytest.fixture
def proxies(monkeypatch):
    def name(proxy, but=""):
        for variable in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(variable, proxy)
        monkeypatch.setenv("no_proxy", but)

    return name


@pytest.mark.parametrize("scheme", ["http", "socks5", "nonsense"])
def test_loopback_is_reached_whatever_the_proxy(server, proxies, scheme):
    proxies(f"{scheme}://127.0.0.1:{free_port()}")
    with web.new_client(5) as client:
        assert client.post(server.url, json={}).status_code == 200
    assert server.requests[0][1]["User-Agent"] == "vidsift"


def test_other_hosts_go_by_the_proxy_unless_they_are_excepted(proxies):
    proxies("proxy.invalid:3128", but=".inside.invalid")
    assert web.proxy_for("https", "far.invalid") == "http://proxy.invalid:3128"
    assert web.proxy_for("https", "a.inside.invalid", 8000) is None


def test_no_name_for_this_machine_goes_by_the_proxy(proxies):
    proxies("proxy.invalid:3128")
    here = "localhost LOCALHOST. a.localhost 127.8.0.1 127.1 ::1 ::ffff:127.0.0.1 0.0.0.0 0 :: [::]"
    assert [host for host in here.split() if web.proxy_for("http", host, 8000)] == []
    far = "localhost.invalid mylocalhost 127.0.0.1.invalid 192.0.2.1 ::ffff:192.0.2.1 2001:db8::1"
    assert all(web.proxy_for("http", host, 8000) for host in far.split())


def test_a_request_takes_the_proxy_and_a_bad_one_is_not_quoted(server, proxies, monkeypatch):
    monkeypatch.setattr(web, "is_this_machine", lambda _: False)
    url = f"http://127.0.0.1:{free_port()}/far"
    with web.new_client(5) as client:
        proxies(server.url)
        client.post(url, json={})
        assert server.requests[0][2] == url
        proxies(f"nonsense://me:secret@127.0.0.1:{free_port()}")
        with pytest.raises(httpx2.ProxyError, match=r"^http_proxy must name an HTTP proxy$"):
            client.post(url, json={})


def test_retry_after_holds_seconds_or_a_date():
    headers = "2.5", "-1", "nan", "soon", None, "Sun Nov  6 08:49:37 1994"
    assert [web.retry_after(each) for each in headers] == [2.5, 0, None, None, None, 0]
    assert 500 < web.retry_after(formatdate(time.time() + 600, usegmt=True)) <= 600


@given(st.integers(1, 5000))
def test_waits_grow_to_a_limit_and_obey_the_server(failures):
    assert 0 < web.back_off(failures) <= web.back_off(failures + 1) <= web.LONGEST_WAIT
    assert (web.back_off(failures, 7), web.back_off(failures, 86400)) == (7, None)
