from string import ascii_letters, digits

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidsift.urls import identity, public_name, without_secrets

VIDEO = "https://host/a.mp4"
SIGNED = {
    "s3": "X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=A%2Fs3&X-Amz-Date=20260101T000000Z"
    "&X-Amz-Expires=60&X-Amz-SignedHeaders=host&X-Amz-Security-Token=t&X-Amz-Signature=f0",
    "old s3": "AWSAccessKeyId=A&Signature=x%3D&Expires=1",
    "cloudfront": "Policy=e30_&Signature=x~&Key-Pair-Id=K",
    "google": "X-Goog-Algorithm=RSA&X-Goog-Credential=a&X-Goog-Date=1&X-Goog-Signature=f",
    "old google": "GoogleAccessId=a@b.c&Expires=1&Signature=x",
    "azure": "sp=r&st=2026-01-01T00:00:00Z&se=2026-01-02&spr=https&sv=2024-11-04&sr=b&sig=x%3D",
}
NAMES = "token access_token authToken KEY apikey api-key client_secret password auth %74oken"


@pytest.mark.parametrize("fields", [*SIGNED.values(), *(f"{name}=x" for name in NAMES.split())])
def test_secret_fields_go_and_the_others_stay(fields):
    assert public_name(f"{VIDEO}?{fields}") == VIDEO
    assert public_name(f"{VIDEO}?id=1&{fields}&v=a%20b#t=5") == f"{VIDEO}?id=1&v=a%20b#t=5"
    assert without_secrets(f"error: {VIDEO}?{fields}: HTTP 403") == f"error: {VIDEO}: HTTP 403"


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://me:p@ss@host:8/a.mp4", "https://host:8/a.mp4"),
        ("https://me:p/s#s@host/a.mp4", VIDEO),
        ("s3://id:secret@bucket/a.mp4", "s3://bucket/a.mp4"),
        ("http://host/a b.mp4?token=x", "http://host/a b.mp4"),
        (f"{VIDEO}#access_token=x", VIDEO),
        (f"{VIDEO}?u=http%3A%2F%2Fb%2F%3Fkey%3Dx", f"{VIDEO}?u=http%3A%2F%2Fb%2F"),
    ],
)
def test_secrets_in_other_places(url, public):
    assert public_name(url) == public
    assert without_secrets(f"'{url}' or ({url}).") == f"'{public}' or ({public})."


@pytest.mark.parametrize(
    "name",
    [
        f"{VIDEO}?author=me&keyframe=2&monkey=1&st=30&expires=never&&x",
        f"{VIDEO}?",
        "https://host/get?key=talks%2Fa.mp4&code=en&title=CS101-Week3-Lecture2&at=1767225600000000",
        "https://host/watch?v=dQw4w9WgXcQ&id=1a2B3c4D5e6F7g8H9i0J1k2L3m4N5o6P7&versionId=3sL4kqtJlcpXroDTDmJ",
        "https://host/d/1a2B3c4D5e6F7g8H9i0J1k2L3m4N5o6P7/?u=123e4567-e89b-12d3-a456-426614174000",
        "https://host/0f1e2d3c4b5a69780f1e2d3c4b5a69780f1e2d3c4b5a69780f1e2d3c4b5a6978.mp4",
        "https://host/year=2026/Lecture_03_Linear-Algebra_Part2_1080p_x264_AAC.mp4",
        "https://host:8080/@me/a@2x.mp4",
        "http://[::1]:8080/@me.mp4",
        "abfs://container@account.dfs.core.windows.net/a.mp4",
        "folder/what?token=1.mp4",
    ],
)
def test_what_is_no_secret_stays_as_it_is(name):
    assert public_name(name) == without_secrets(name) == name


JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJtYWRlLXVwIn0.bWFkZS11cCBzaWduYXR1cmU"
HEX = "0f1e2d3c4b5a6978" * 4


@pytest.mark.parametrize(
    ("url", "public"),
    [
        (f"{VIDEO}?ex=65d9&is=65c6&hm={HEX}", VIDEO),
        (f"{VIDEO}?hm={HEX}&id=3", f"{VIDEO}?id=3"),
        (f"{VIDEO}?code=4/0AX4XfWh-madeup&lang=en", f"{VIDEO}?lang=en"),
        (f"{VIDEO}?md5=_e4Nc3iduzkWRm01TBBNYw&expires=2147483647", VIDEO),
        (f"{VIDEO}?hdnts=exp=1~acl=/*~hmac=0f1e", VIDEO),
        (f"{VIDEO}?t={JWT}&q=Zk3vT9xQ1mB7cR2dW8yL&x={HEX}", VIDEO),
        (f"{VIDEO}?{JWT}", VIDEO),
        (f"https://host/{JWT}/a.mp4", "https://host/REDACTED/a.mp4"),
        (f"https://host/file/bot1234567:{'AAb-c' * 7}/a", "https://host/file/botREDACTED/a"),
        (f"https://host/hdntl=exp=1~hmac={HEX}/a.mp4", "https://host/hdntl=REDACTED/a.mp4"),
        (f"{VIDEO};jsessionid={HEX[:32]}", f"{VIDEO};jsessionid=REDACTED"),
        (f"https://host/d/{'Zk3vT9xQ1mB7cR2dW8yL' * 3}/a.mp4", "https://host/d/REDACTED/a.mp4"),
    ],
)
def test_a_secret_is_known_by_its_shape(url, public):
    assert public_name(url) == public_name(public) == public
    assert without_secrets(f"'{url}' or ({url}).") == f"'{public}' or ({public})."


@pytest.mark.parametrize("fields", [*SIGNED.values(), "ex=1&is=2&hm=3", "hdnts=exp=1~hmac=0f"])
def test_a_signature_is_no_part_of_a_videos_identity(fields):
    assert identity(f"https://host/a.mp4?id=1&{fields}") == f"{VIDEO}?id=1"


@pytest.mark.parametrize(
    "url", ["?key={}", "?token={}&sig=1", "?md5={}", "/{}", "?u=http://b/?key={}"]
)
def test_any_other_secret_is(url):
    assert identity(VIDEO + url.format(JWT)) != identity(VIDEO + url.format(JWT + "x"))


def test_a_password_is_never_hashed():
    assert identity("https://me:pw@host/a.mp4?password=pw") == "https://me@host/a.mp4"


@given(st.text(), st.text(ascii_letters + digits + "%-_~+=", max_size=20), st.text())
def test_no_text_keeps_a_secret(before, tail, after):
    text = f"{before} https://me:SECRET{tail}@host/a?id=1&token=SECRET{tail} {after}"
    assert "SECRET" not in without_secrets(text)
    assert "https://host/a?id=1 " in without_secrets(text)
